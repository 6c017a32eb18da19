"""Finds the loops that can run in chains, and shares designs among them.

The runtime plans a chain, since only it knows which loops follow each other. All that it needs of a loop is a kernel
that computes one row of the results from rows of the operands, wherever those lie in a core's memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fortlift.decompose.aie.cuts import CODE_MARGIN, Operations, code_bytes
from fortlift.decompose.aie.estimate import LONGEST_PIPELINED
from fortlift.decompose.aie.fast import waits
from fortlift.decompose.aie.plan import Choices, Costs, Cut, FastBody, Wiring
from fortlift.decompose.aie.windows import launch_scalars
from fortlift.devices import AieDevice
from fortlift.ops import READS, Op, identity
from fortlift.parameters import ChainCommands
from fortlift.tensor import index
from fortlift.tensor.arithmetic import Rounding
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Access, Axis, Graph, Index, Node, Program, Store, walk
from fortlift.tensor.patterns import made_from, term_of

MOST_KERNELS = 2**ChainCommands.kernel_bits
MOST_OPERANDS = 100
# The smallest body that a loop takes to share a design is at most so many times slower than its fastest.
SLOWEST_BODY = 1.6
MOST_LOST = 150  # and by at most so many cycles a vector, which on a large grid is more than changing designs costs


@dataclass(frozen=True)
class RowPace:
    """A kernel's estimated cycles: for each vector of a row, for each block of those, and for the row besides."""

    vector: float = 0
    block: float = 0
    row: float = 0
    block_elements: int = 1


@dataclass(frozen=True)
class RowPlan:
    """A graph with only parallel axes, as work on one row."""

    graph: Graph
    lane: Axis | None  # it runs along the rows; without one, a row has one element
    reads: tuple[Node, ...]  # one for each operand
    scalars: tuple[Node, ...]
    counted: tuple[Axis, ...]  # those whose iteration it computes with
    cut: Cut | None  # a loop that only copies has no kernel
    device: AieDevice

    @property
    def writes(self) -> list[Store]:
        return [store for store in self.graph.stores if not store.combiner]

    @property
    def reductions(self) -> list[Store]:
        return [store for store in self.graph.stores if store.combiner]

    @property
    def in_flight(self) -> int:
        return self.cut.fast.in_flight if self.cut and self.cut.fast else 1

    @property
    def cycles(self) -> tuple[float, float]:
        """An estimate for each vector, and for each row besides."""
        if not (cut := self.cut):
            return 0, 0
        spent = (cut.fast or cut).cycles
        slots = sum(cycles for axes, cycles in spent.items() if self.lane in axes)
        rates, fast = self.device.rates, cut.fast
        idle = waits(fast, slots, self.in_flight, rates, may_split=True) if fast else rates.loop_latency
        is_pipelined = fast and slots * self.in_flight <= LONGEST_PIPELINED
        return slots + (0 if is_pipelined else idle), sum(spent.values()) - slots + idle


def wiring(device: AieDevice) -> Wiring:
    """One shim channel each way serves a whole column, since DMA tasks are dear and one task serves all its cores."""
    chains = device.chains
    return Wiring(device, device.cores, (chains.in_bytes, chains.out_bytes), feeds_per_column=1, depth=chains.depth)


def plan_rows(program: Program, choices: Choices, costs: Costs) -> RowPlan | None:
    """None if the loop cannot be in a chain. The runtime also checks what depends on strides and bounds."""
    if len(program.graphs) != 1 or program.temporaries:
        return None
    graph = _all_parallel(program.graphs[0], choices.arithmetic)
    if not graph or graph.live or any(axis.varies_along for axis in graph.axes):
        return None
    nodes, scalars = walk(graph.roots), launch_scalars(graph, choices.device)
    reads = tuple(node for node in nodes if node.op in READS and node not in scalars)
    written = [store.access for store in graph.stores if not store.combiner]
    accesses = [*written, *(node.access for node in reads)]
    if not accesses or len(accesses) > MOST_OPERANDS or not all(map(_is_in_step, accesses)):
        return None
    if not all(_is_plain(store, graph) for store in graph.stores):
        return None
    lead = max(accesses, key=lambda access: len(access.axes))
    lane = next(iter(lead.subscripts[0].axes), None)
    if len(lead.axes) < len(graph.axes) or any(lane in each.axes for at in accesses for each in at.subscripts[1:]):
        return None
    counted = tuple(node.axis for node in nodes if node.op is Op.IOTA)
    if all(map(_is_a_copy, graph.stores)):
        return RowPlan(graph, lane, tuple(store.value for store in graph.stores), (), (), None, choices.device)
    operations = Operations(graph, costs, choices)
    cuts = operations.cut(1) if operations.fewest_stages <= 1 else ()
    return RowPlan(graph, lane, reads, scalars, counted, cuts[0], choices.device) if len(cuts) == 1 else None


def _all_parallel(graph: Graph, arithmetic: Rounding) -> Graph | None:
    """A reduction of inner reductions is one reduction of all their terms."""
    if not graph.serial:
        return graph
    carries, stores = {carry.final: carry for carry in graph.carries}, []
    for store in graph.stores:
        carry = carries.get(store.value)
        term = carry and term_of(carry)
        if not (carry and term and store.combiner is carry.next.op and store.axes == graph.parallel):
            return None
        # In another order, a product of ordinary factors may overflow.
        is_strict_sum = store.combiner is Op.ADD and arithmetic is Rounding.STRICT
        keeps_order = term.type.is_real and (is_strict_sum or store.combiner is Op.MUL)
        is_carried = made_from(Op.CARRY, (term,)) or made_from(Op.FINAL, (term,))
        if keeps_order or is_carried or constant_of(carry.initial) != identity(carry.next.op, term.type):
            return None
        stores.append(replace(store, value=term, axes=graph.axes))
    return Graph(graph.axes, (), (), tuple(stores))


def _is_in_step(access: Access) -> bool:
    """Whether its elements lie in memory as a core has them, and each subscript is constant or moves with one axis."""
    array = access.array
    if not (access.subscripts and array.element_bytes == array.type.bytes >= 4 and index.is_slice(access)):
        return False
    strides = (stride for each in access.subscripts if (split := index.split(each)) for stride in split[1].values())
    return all(stride == Index(1) for stride in strides)


def _is_plain(store: Store, graph: Graph) -> bool:
    """Whether it happens in every iteration, and is to an element of its own or a reduction into one."""
    array = store.access.array
    axes = frozenset() if store.combiner else frozenset(graph.axes)
    return store.guard.detail is True and store.access.axes == axes and array.element_bytes == array.type.bytes >= 4


def _is_a_copy(store: Store) -> bool:
    def axes(access: Access) -> list[frozenset[Axis]]:
        return [subscript.axes for subscript in access.subscripts]

    value = store.value
    return not store.combiner and value.op in READS and bool(value.axes) and axes(value.access) == axes(store.access)


def share(plans: Sequence[RowPlan], costs: Costs) -> Iterator[dict[int, RowPlan]]:
    """The loops of each design, by their numbers. Neighbours in the text tend to run in turn, so they stay together."""
    group: dict[int, RowPlan] = {}
    for number, plan in enumerate(map(_without_slow_bodies, plans)):
        cuts = [each.cut for each in (*group.values(), plan) if each.cut]
        smallest = [replace(cut, bodies=cut.bodies[-1:]) for cut in cuts]
        # Their fastest bodies may take less room than their smallest, if those call the same routines.
        fits = _fit(smallest, plan.device, costs) or _fit(cuts, plan.device, costs)
        if len(cuts) > 1 and (len(cuts) > MOST_KERNELS or not fits):
            yield _with_room(group, costs)
            group = {}
        group[number] = plan
    if group:
        yield _with_room(group, costs)


def _fit(cuts: Sequence[Cut], device: AieDevice, costs: Costs) -> bool:
    return code_bytes(cuts, costs) <= device.program_bytes // CODE_MARGIN


def _with_bodies(plan: RowPlan, bodies: Sequence[FastBody]) -> RowPlan:
    return replace(plan, cut=plan.cut and replace(plan.cut, bodies=tuple(bodies)))


def _without_slow_bodies(plan: RowPlan) -> RowPlan:
    """A body must be faster than every smaller one."""
    cycles = [(body, _with_bodies(plan, [body]).cycles[0]) for body in (plan.cut.bodies if plan.cut else ())]
    least = min((each for _, each in cycles), default=0)
    bearable = min(SLOWEST_BODY * least, least + MOST_LOST)
    kept = list[FastBody]()
    for body, own in reversed(cycles):
        if own <= bearable:
            kept.insert(0, body)
            bearable = own - 1
    return _with_bodies(plan, kept)


def _with_room(plans: dict[int, RowPlan], costs: Costs) -> dict[int, RowPlan]:
    """Until their fast bodies fit together, the one that loses least for each byte gives way."""

    def loss(plan: RowPlan, bodies: Sequence[FastBody]) -> float:
        slower = _with_bodies(plan, bodies[1:]).cycles[0] - plan.cycles[0]
        return slower / max(1, bodies[0].code_bytes - bodies[1].code_bytes)

    device = next(iter(plans.values())).device
    while not _fit([plan.cut for plan in plans.values() if plan.cut], device, costs):
        bodies = {number: plan.cut.bodies for number, plan in plans.items() if plan.cut and plan.cut.bodies[1:]}
        number = min(bodies, key=lambda each: loss(plans[each], bodies[each]))
        plans[number] = _with_bodies(plans[number], bodies[number][1:])
    return plans
