"""Plans a matrix product for the whole array, and chooses that plan where it beats the general one."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fortlift.decompose import schedule
from fortlift.decompose.aie import windows
from fortlift.decompose.aie.cuts import CODE_MARGIN, Operations, least_code_bytes
from fortlift.decompose.aie.estimate import estimate, typical_extents
from fortlift.decompose.aie.packets import pack
from fortlift.decompose.aie.plan import (
    Choices,
    Costs,
    Cut,
    Packet,
    Panels,
    Plan,
    Stage,
    TileAxes,
    Traffic,
    Wiring,
    fit_one_core,
)
from fortlift.decompose.aie.search import Decomposition
from fortlift.decompose.tiles import round_up
from fortlift.decompose.windows import Window, dimension_of, holding
from fortlift.ops import Op, Type
from fortlift.tensor.arithmetic import Rounding
from fortlift.tensor.graph import Axis, Graph, Node, walk
from fortlift.tensor.products import MatrixProduct, matrix_product

DEPTHS = {"f32": (32, 16), "bf16": (64, 48, 32, 16)}  # of a panel: the deepest that fits is best
PIECES = 3  # bfloat16s that make a float
PIECE_BYTES = 2
LEAST_COPY = 4  # vectors, which the loop that copies an operand to scratch promises its compiler
TYPICAL_POINTS = 512**3  # of a product whose bounds only a run knows
LIBRARY_CODE_BYTES = 7400  # an estimate for what one arithmetic links of fortlift_product.cc, beyond a design's frame


def plan_product(part: Decomposition, costs: Costs) -> Plan | None:
    """Gives None if the graph is no matrix product, if the user asked for another kind of plan, or if none fits."""
    choices, general = part.outline.choices, part.plan
    is_free = choices.strategy in ("auto", "iterations") and choices.vectorize and not choices.tile
    if not is_free or choices.switches != schedule.Switches() or len(general.stages) > 1:
        return None
    if choices.arithmetic is Rounding.STRICT:  # a product sums its terms in another order
        return None
    (store, *_), parallel = general.graph.stores, general.graph.parallel
    if not store.access.axes.issuperset(parallel):
        return None
    product = matrix_product(general.graph, min(parallel, key=lambda axis: dimension_of(store.access, axis)))
    plans = _plans(product, general, costs, choices) if product else ()
    return next((plan for plan in plans if fit_together([plan], costs)), None)


def wins(plan: Plan, general: Plan, alone: bool) -> bool:
    """Beside other loops it needs a design of its own, and loading that takes time too. So does a launch to round."""
    extents = typical_extents(plan.graph, TYPICAL_POINTS)
    loading = 0 if alone else plan.device.rates.reconfiguration
    rounding = plan.device.rates.launch if plan.wiring.panels and plan.wiring.panels.precision == "bf16" else 0
    return estimate(plan, extents).cycles + loading + rounding < estimate(general, extents).cycles


def _plans(product: MatrixProduct, general: Plan, costs: Costs, choices: Choices) -> Iterator[Plan]:
    graph, device, along = general.graph, choices.device, TileAxes(*product.axes)
    (store,), side, k = graph.stores, device.product.side, product.axes[2]
    # Without its terms, the graph is what a core does with a tile of finished sums.
    finishing = replace(graph, carries=(replace(product.carry, next=product.factor or product.carry.initial),))
    scalars = windows.launch_scalars(finishing, device)
    square = dict.fromkeys(product.axes, side)
    operands = [window.sized(square) for window in windows.operands(finishing, along, scalars)]
    result = windows.result(store, along).sized(square)
    # The results replace the sums where they lie.
    if result.type is not Type.F32 or any(span.mirrored for span in result.spans):
        return
    if product.factor and product.factor not in scalars:
        return
    fastest = _finishing_cut(product, graph, costs, choices)
    operand_bytes = sum(window.bytes for window in operands)
    columns, rows = _grid(choices)
    history = schedule.scheduled(choices.switches, columns * rows)
    # Where code is short, even a slow finish beats the general plan.
    for cut, depth in itertools.product((fastest, replace(fastest, bodies=())), DEPTHS[choices.matmul]):
        tiling = along.tiling(graph, (side, side, depth), schedule.last(history))
        left, right = (_panel(read, k, tiling.tile) for read in (product.left, product.right))
        panels = Panels(choices.matmul, columns, rows, depth, left.spans[-1].axis is k, right.spans[0].axis is k)
        if choices.matmul == "bf16":
            size, buffers = side * depth * PIECE_BYTES, 2
            scratch = round_up(operand_bytes, LEAST_COPY * device.vector_bytes)
        else:
            # Both panels are cut into pieces in scratch, which frees their only buffers for the next.
            size, buffers = left.bytes, 1
            scratch = max(2 * side * depth * PIECES * PIECE_BYTES, round_up(operand_bytes, size))
        receives = Traffic(size, (Packet((left,)), Packet((right,))), pack(operands, operand_bytes, device))
        sends = Traffic(result.bytes, (), (Packet((result,)),))
        stage = Stage(cut, receives, sends, scratch_bytes=scratch)
        wiring = Wiring(device, tiling.schedule.workers, (size, result.bytes), device.shim.channels, buffers, panels)
        yield Plan(graph, along, tiling, history, general.lanes, scalars, (stage,), wiring, product)


def _finishing_cut(product: MatrixProduct, graph: Graph, costs: Costs, choices: Choices) -> Cut:
    """The add that joins the initial value to the sums has no node in the graph, yet takes time and code like one."""
    (store,), carry = graph.stores, product.carry
    nodes = [*dict.fromkeys([*walk([carry.initial]), *walk([store.value])])]
    joining = Node(Op.ADD, Type.F32, (carry.initial, carry.final), None, frozenset(graph.parallel), -1)
    return replace(Operations(graph, costs, choices).describe_apart([*nodes, joining]), nodes=tuple(nodes))


def _panel(read: Node, serial: Axis, tile: Mapping[Axis, int]) -> Window:
    """A panel keeps the order of memory, since the memory tile makes blocks of it."""
    axes = sorted(read.axes, key=lambda axis: (dimension_of(read.access, axis), axis is serial), reverse=True)
    return windows.located(replace(holding(read, read.access.array.name, axes), access=read.access)).sized(tile)


def _grid(choices: Choices) -> tuple[int, int]:
    """Each row of cores needs the spare shim channel of a column, so there are no more rows than columns."""
    device = choices.device
    grids = ((c, r) for c in range(1, device.shim_columns + 1) for r in range(1, min(c, device.core_rows) + 1))
    _, rows, columns = max((c * r, r, c) for c, r in grids if c * r <= choices.most_cores)
    return columns, rows


def fit_together(plans: Sequence[Plan], costs: Costs) -> bool:
    """Whether one design can hold all these products."""
    wiring = plans[0].wiring
    code = LIBRARY_CODE_BYTES + least_code_bytes([plan.stages[0].cut for plan in plans], costs)
    is_alike = all(plan.wiring == wiring for plan in plans)
    return is_alike and fit_one_core(plans) and code <= wiring.device.program_bytes // CODE_MARGIN
