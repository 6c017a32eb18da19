"""Plans a matrix product for the whole array, and chooses that plan where it beats the general one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fortlift.decompose.aie import windows
from fortlift.decompose.aie.cuts import CODE_MARGIN, code_bytes
from fortlift.decompose.aie.estimate import estimate, typical_extents
from fortlift.decompose.aie.packets import pack
from fortlift.decompose.aie.plan import (
    Choices,
    Costs,
    Packet,
    Panels,
    Plan,
    Precision,
    Span,
    Stage,
    Tiling,
    Traffic,
    Window,
    Wiring,
    ceil_div,
    fit_one_core,
)
from fortlift.decompose.aie.schedule import Switches
from fortlift.decompose.aie.search import Decomposition
from fortlift.decompose.aie.sharing import share
from fortlift.decompose.aie.tiling import dimension_of
from fortlift.ops import Type
from fortlift.tensor.graph import Axis, Node, walk
from fortlift.tensor.products import MatrixProduct, matrix_product

SIDE = 64  # of a core's tile; the kernel library has the same
DEPTHS = {"f32": (32, 16), "bf16": (64, 48, 40, 32, 16)}  # of a panel: the deepest that fits is best
PIECES = 3  # bfloat16s that make a float
TYPICAL_POINTS = 512**3  # of a product whose bounds only a run knows
LIBRARY_CODE_BYTES = 3500  # an estimate for fortlift_product.cc, without the float multiply


def share_with_products(parts: Sequence[Decomposition], costs: Costs) -> list[list[tuple[int, Plan]]]:
    """As `share`, but a matrix product goes to a design for products if that pays."""
    plans = [plan_product(part, costs) for part in parts]
    alone = all(plans)
    chosen = {n: plan for n, plan in enumerate(plans) if plan and _wins(plan, parts[n].plan, alone)}
    groups: list[list[tuple[int, Plan]]] = []
    for number, plan in chosen.items():
        if home := next((group for group in groups if _fit([plan, *(each for _, each in group)], costs)), None):
            home.append((number, plan))
        else:
            groups.append([(number, plan)])
    others = [number for number in range(len(parts)) if number not in chosen]
    general = share([parts[number] for number in others], costs)
    return [[(others[place], plan) for place, plan in group] for group in general] + groups


def plan_product(part: Decomposition, costs: Costs) -> Plan | None:
    """None if the graph is no matrix product, if the user asked for another kind of plan, or if it does not fit."""
    choices, general = part.choices, part.plan
    is_free = choices.strategy in ("auto", "iterations") and choices.vectorize and not choices.tile
    if not is_free or choices.switches != Switches() or len(general.stages) > 1:
        return None
    (store, *_), parallel = general.graph.stores, general.graph.parallel
    if not store.access.axes.issuperset(parallel):
        return None
    product = matrix_product(general.graph, min(parallel, key=lambda axis: dimension_of(store.access, axis)))
    plans = _plans(product, general, choices) if product else ()
    return next((plan for plan in plans if _fit([plan], costs)), None)


def _wins(plan: Plan, general: Plan, alone: bool) -> bool:
    """Beside other loops it needs a design of its own, and loading that takes time too."""
    extents = typical_extents(plan.graph, TYPICAL_POINTS)
    loading = 0 if alone else plan.wiring.device.rates.reconfiguration
    return estimate(plan, extents).cycles + loading < estimate(general, extents).cycles


def _plans(product: MatrixProduct, general: Plan, choices: Choices) -> Iterator[Plan]:
    graph, tiling = general.graph, Tiling(*product.axes)
    (store,) = graph.stores
    # Without its terms, the graph is what a core does with a tile of finished sums.
    finishing = replace(graph, carries=(replace(product.carry, next=product.factor or product.carry.initial),))
    scalars, reads = windows.operands(finishing, tiling)
    sizes = dict.fromkeys(product.axes, SIDE)
    operands = [windows.sized(window, sizes) for window in reads]
    result = windows.sized(windows.result(store, tiling), sizes)
    # The results replace the sums where they lie.
    if result.type is not Type.F32 or any(span.mirrored for span in result.spans):
        return
    if product.factor and product.factor not in scalars:
        return
    nodes = dict.fromkeys([*walk([product.carry.initial]), *walk([store.value])])  # the final value needs the initial
    cut = replace(general.stages[0].cut, nodes=tuple(nodes))
    words = sum(window.words for window in operands)
    for depth in DEPTHS[choices.matmul]:
        left, right = (_panel(read, product.axes[2], depth) for read in (product.left, product.right))
        panels = _panels(choices, depth, _transposed(choices.matmul, product.axes[2], left, right))
        size = SIDE * depth // (2 if panels.precision == "bf16" else 1)
        # Floats are cut into pieces in scratch, which frees their only buffer for the next panel.
        pieces, buffers = (PIECES * size, 1) if panels.precision == "f32" else (0, 2)
        receives = Traffic(size, (Packet((left,)), Packet((right,))), pack(operands, words))
        sends = Traffic(result.words, (), (Packet((result,)),))
        stage = Stage(cut, receives, sends, scratch_words=max(pieces, ceil_div(words, size) * size))
        cores, packet_words = panels.columns * panels.rows, (size, result.words)
        wiring = Wiring(choices.device, cores, packet_words, feeds_per_column=2, depth=buffers, panels=panels)
        yield replace(
            general,
            tiling=tiling,
            tile=(SIDE, SIDE, depth),
            scalars=scalars,
            stages=(stage,),
            wiring=wiring,
            product=product,
        )


def _panel(read: Node, serial: Axis, depth: int) -> Window:
    """In the order of memory."""
    access = read.access
    axes = sorted(read.axes, key=lambda axis: (dimension_of(access, axis), axis is serial), reverse=True)
    spans = tuple(Span(axis, depth if axis is serial else SIDE) for axis in axes)
    return Window(access.array.name, read.type, spans, ((read, (0, 0)),), access)


def _panels(choices: Choices, depth: int, transposed: tuple[bool, bool]) -> Panels:
    """Each row of cores needs the spare shim channel of a column, so there are no more rows than columns."""
    device = choices.device
    grids = ((c, r) for c in range(1, device.shim_columns + 1) for r in range(1, min(c, device.core_rows) + 1))
    fitting = (grid for grid in grids if grid[0] * grid[1] <= choices.most_cores)
    columns, rows = max(fitting, key=lambda grid: (grid[0] * grid[1], grid[1]))
    return Panels(choices.matmul, columns, rows, depth, transposed)


def _transposed(precision: Precision, serial: Axis, left: Window, right: Window) -> tuple[bool, bool]:
    """The host lays out what it converts, so then the design is the same either way."""
    if precision == "bf16":
        return False, False
    return left.spans[-1].axis is serial, right.spans[0].axis is serial


def _fit(plans: Sequence[Plan], costs: Costs) -> bool:
    """In one design."""
    wiring = plans[0].wiring
    code = LIBRARY_CODE_BYTES + code_bytes([plan.stages[0].cut for plan in plans], costs)
    is_alike = all(plan.wiring == wiring for plan in plans)
    return is_alike and fit_one_core(plans) and code <= wiring.device.program_bytes // CODE_MARGIN
