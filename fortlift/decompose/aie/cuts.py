"""Shares a graph's operations among the cores of a pipeline."""

import bisect
import copy
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import networkx as nx

from fortlift.decompose.aie.fast import Forms, Pairs, long_forms, pairs_for, spare_bytes, tally, use_for_both
from fortlift.decompose.aie.plan import Choices, Costs, Cut, FastBody, use_of
from fortlift.decompose.aie.tiling import lanes_for
from fortlift.decompose.aie.windows import launch_scalars
from fortlift.decompose.dependences import Dependences
from fortlift.decompose.remedies import SPLIT_THE_INNER_LOOP
from fortlift.decompose.tiles import ceil_div
from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import READS, Op, Type
from fortlift.tensor.arithmetic import Care, Rounding
from fortlift.tensor.care import care_needed
from fortlift.tensor.graph import Axis, Graph, Node, walk

# The estimate of code has the nops that fill its waits, but not its spills, so a ninth of program memory is kept free.
CODE_MARGIN = 1.125
FRAME_CODE_BYTES = 1600  # counting tiles, and moving and passing on packets, once in a design
LOOP_CODE_BYTES = 160
ACCESS_CODE_BYTES = 16  # for each register
# Nothing checks the stack on the chip, so these are generous. The library's longer routines call others.
BASE_STACK_BYTES = 3072
LIBRARY_STACK_BYTES = 4096
FRAME_STACK_BYTES = 1024  # under a fast body, which calls little
SHORT_LIBRARY_BYTES = 3500  # routines with less code than this need no stack of their own
SPILLS = 2  # vectors that a fast body may spill for each value that is alive: a float and its pieces, or a double
MOST_SPILLED_BYTES = 5120
IN_FLIGHT = (2, 1)  # vectors in a pass of the loop; with more, a long body's values no longer fit the registers
RECURRENCES_IN_FLIGHT = (8, 4, *IN_FLIGHT)  # whose loop is never pipelined
KEPT_FOR_PASSING_ON = (1024, 2048, 4096)  # bytes of code
MOST_PLACES = 48  # at which to consider a cut, which bounds the search


class TooLongForACore(KeepOnCpu):
    """Operations that no pipeline can part need more code than a core holds."""


class TooLongForTheArray(KeepOnCpu):
    """A pipeline would need more cores than there are."""


def code_bytes(cuts: Sequence[Cut], costs: Costs) -> int:
    """Estimates the code of one core that holds all these kernels."""
    uses = frozenset().union(
        *(cut.uses - cut.fast.spared | cut.fast.routines if cut.fast else cut.uses for cut in cuts)
    )
    fast = sum(cut.fast.code_bytes for cut in cuts if cut.fast)
    return FRAME_CODE_BYTES + costs.code_bytes(uses) + sum(cut.code_bytes for cut in cuts) + fast


def least_code_bytes(cuts: Sequence[Cut], costs: Costs) -> int:
    """The same, with the smallest of their fast bodies. With none, a float's sum takes a hundred times as long."""
    return code_bytes([replace(cut, bodies=cut.bodies[-1:]) for cut in cuts], costs)


class Operations:
    """Cuts the graph of dependences into stages, so that every edge between two leads to an earlier one."""

    def __init__(self, graph: Graph, costs: Costs, choices: Choices, leaves_room: bool = True) -> None:
        """If it `leaves_room`, each stage is so short that a fast body fits its core too. Otherwise none has one."""
        device, self._leaves_room = choices.device, leaves_room and choices.vectorize
        self._graph, self._costs, self._device, self._choices = graph, costs, device, choices
        self._care = care_needed(graph, choices.arithmetic)
        # A reduction's step has no node in the graph, yet takes time and code like one.
        self._combining = [
            Node(store.combiner, store.value.type, (store.value, store.value), None, frozenset(store.axes), -1)
            for store in graph.stores
            if store.combiner
        ]
        if choices.arithmetic is Rounding.STRICT:
            self._care |= {node: Care.EXACT for node in self._combining if node.type is Type.F32}
        self._limit, self._lanes = int(device.program_bytes / CODE_MARGIN), lanes_for(graph, device)
        self._kept_free = 0
        self._dependences = dependences = Dependences(graph)
        order, scalars = dependences.order, set(launch_scalars(graph, device))
        # Windows arrive at the first core. Carried values go round within one core: the last, which also stores.
        self._first = [node for node in order if node.op in READS and node not in scalars]
        self._last = dependences.made_from(node for node in order if node.op in (Op.CARRY, Op.FINAL))
        # What needs neither, and does not vary, is cheaper to work out again on each core than to send.
        bound = {*self._last, *dependences.made_from(self._first)}
        self._free = {node for node in order if node not in bound and (not node.axes or node.op is Op.IOTA)}
        self._movable = [node for node in order if node.args and node not in self._free and node not in self._last]

    @property
    def most_stages(self) -> int:
        return max(1, len(self._movable) + any(node.args for node in self._last))

    @property
    def fewest_stages(self) -> int:
        """A quick lower bound, from the size of the code."""
        return ceil_div(self._costs.code_bytes(map(use_of, self._movable)), self._limit)

    @property
    def fits_one_core(self) -> bool:
        return self.fewest_stages <= 1 and self._fits(self._movable + self._dependences.in_order(self._last))

    def cut(self, stages: int) -> tuple[Cut, ...]:
        """That many stages of about equal work, or more where the code of one would not fit a core.

        What a stage passes on is known only once all are cut. If it crowds out a fast body, they are cut shorter.
        """
        first = self._cut(stages)
        if len(first) > 1 and self._offers_bodies(self._movable) and not all(cut.bodies for cut in first):
            for kept in KEPT_FOR_PASSING_ON:
                shorter = copy.copy(self)
                shorter._kept_free = kept
                with suppress(KeepOnCpu):
                    cuts = shorter._cut(stages)
                    if len(cuts) <= self._choices.most_cores and all(cut.bodies for cut in cuts):
                        return cuts
        return first

    def _cut(self, stages: int) -> tuple[Cut, ...]:
        groups = [part for group in self._balanced(stages) for part in self._within_program_memory(group)]
        last = self._dependences.in_order(self._last)
        if not groups or stages > len(self._movable) or not self._fits(groups[-1] + last):
            groups.append([])
        groups[-1] = groups[-1] + last
        if not all(map(self._fits, groups)):
            raise TooLongForACore(
                f"its inner loop needs more code than a core holds, by an estimate; {SPLIT_THE_INNER_LOOP}"
            )
        groups[0] = self._first + groups[0]
        return self._connected(groups)

    def passes(self) -> list[list[Node]]:
        """Groups of operations that each fit a core, in order. They have no work on carried values.

        A routine that fills half a core leaves room for little else, so its uses come together where they can.
        """
        phase: dict[Node, int] = {}
        for node in self._movable:
            is_long = 2 * self._costs.code_bytes([use_of(node)]) > self._limit
            latest = max(phase.get(arg, 0) for arg in node.args)
            phase[node] = latest + (latest % 2 != is_long)
        in_loop = [node for node in self._movable if self._is_in_loop(node)]
        phases = itertools.groupby(sorted(in_loop, key=phase.__getitem__), phase.__getitem__)
        return [part for _, group in phases for part in self._within_program_memory(list(group))]

    def _is_in_loop(self, node: Node) -> bool:
        return not self._graph.serial or not node.axes.isdisjoint(self._graph.serial)

    def describe_apart(self, nodes: list[Node]) -> Cut:
        """Describes only these operations, for a core that runs them outside the graph's serial loops."""
        return self._with_fast_bodies(self._describe(nodes, []), is_recurrent=False)

    def _connected(self, groups: list[list[Node]]) -> tuple[Cut, ...]:
        """From the last stage back, each is sent what it or a later one needs, and cannot work out again."""
        dependences, cuts = self._dependences, []
        needed, sends = set(self._graph.roots), list[Node]()
        for group in reversed(groups):
            needed |= dependences.operands_of(group)
            own = {*group, *self._repeated(needed)}
            described = self._describe(dependences.in_order(own), sends)
            cuts.append(self._with_fast_bodies(described, is_recurrent=bool(self._graph.carries)))
            needed -= own
            sends = dependences.in_order(needed)
        return tuple(reversed(cuts))

    def _offers_bodies(self, nodes: Iterable[Node]) -> bool:
        """A power's rare operands take so long that running it twice would halve the loops that the watchdog allows."""
        return self._leaves_room and not (self._graph.serial and any(node.op is Op.POWI for node in nodes))

    def _with_fast_bodies(self, cut: Cut, is_recurrent: bool) -> Cut:
        """Offers as many vectors in flight as the core has room for, in code and on the stack."""
        if not self._offers_bodies(cut.nodes):
            return cut
        varying = [node for node in cut.nodes if node.axes]
        spilled = SPILLS * self._lanes * _most_alive(varying, [*cut.sends, *self._graph.roots], self._device.word_bytes)
        # A vector that may be skipped takes a branch of its own.
        wanted = (1,) if self._graph.live else RECURRENCES_IN_FLIGHT if is_recurrent else IN_FLIGHT
        counts = tuple(count for count in wanted if count == 1 or count * spilled <= MOST_SPILLED_BYTES)
        offered = (self._body(cut, *shape) for shape in self._shapes(cut, counts))
        bodies = [each for each in offered if code_bytes([replace(cut, bodies=(each,))], self._costs) <= self._limit]
        spills = (FRAME_STACK_BYTES + each.in_flight * spilled for each in bodies if each.in_flight > 1)
        spare = max((each.spare_bytes for each in bodies), default=0)
        return replace(cut, bodies=tuple(bodies), stack_bytes=max([cut.stack_bytes, *spills]) + spare)

    def _shapes(self, cut: Cut, counts: Sequence[int]) -> Iterable[tuple[int, Forms, Pairs]]:
        """The vectors in flight, the long forms and the routines for pairs, from the fastest body to the smallest."""
        forms, pairs = long_forms(self._with_reductions(cut.nodes), self._costs), pairs_for(cut.nodes, self._costs)
        # A product gains most from its routine for two vectors, even if there is only one.
        products = pairs & {use_for_both(Op.MUL, Type.F64)}
        shapes = [(count, forms, pairs) for count in counts if count > 1]
        if pairs and len(counts) > 1:
            shapes += [(counts[-2], forms, products or pairs), (counts[-2], Forms(), pairs)]
        return dict.fromkeys([*shapes, (1, forms, products), (1, forms, Pairs()), (1, Forms(), Pairs())])

    def _body(self, cut: Cut, in_flight: int = 1, forms: Forms = frozenset(), pairs: Pairs = frozenset()) -> FastBody:
        """The smallest calls the careful forms of the long operations, and has only the short ones inline."""
        nodes = self._with_reductions(cut.nodes)
        arithmetic = self._choices.arithmetic
        found = tally(self._graph, nodes, self._care, arithmetic, forms, pairs, in_flight, self._costs)
        spare = spare_bytes(self._graph, found)
        cycles, loads = found.cycles, [node for node in cut.nodes if node.op in READS]
        for node in loads:
            cycles[node.axes] += self._device.rates.load * self._registers(node)
        for op, type in map(use_of, nodes[len(cut.nodes) :]):  # after the tile, a reduction's lanes are folded
            is_fast = arithmetic is not Rounding.STRICT and self._costs.offers(f"fast::reduce_{op}", type)
            cycles[frozenset()] += round(self._costs.cycles(f"fast::reduce_{op}" if is_fast else f"reduce_{op}", type))
        ends = [*loads, *cut.sends, *(root for root in self._graph.roots if root in cut.nodes)]
        size = found.varying_bytes + ACCESS_CODE_BYTES * sum(self._registers(node) for node in ends if node.axes)
        code, spared = (in_flight - 1) * size, set[tuple[str, str]]()
        if found.has_fast_form:
            code += LOOP_CODE_BYTES + found.invariant_bytes + size
        else:  # it takes the careful body's place, whose routines for one vector only a reduction then needs
            spared = {use_of(node) for node in cut.nodes if use_for_both(node.op, node.type) in pairs}
            spared -= set(map(use_of, nodes[len(cut.nodes) :]))
        body = FastBody(arithmetic, self._care, forms, cycles, found.latency, code, self._costs, in_flight, spare)
        return replace(body, routines=found.routines, spared=frozenset(spared))

    def _with_reductions(self, nodes: Sequence[Node]) -> list[Node]:
        return [*nodes, *(step for step in self._combining if step.args[0] in nodes)]

    def _repeated(self, wanted: Iterable[Node]) -> list[Node]:
        """Each core works out the free values for itself, from their operands."""
        return walk(self._free.intersection(wanted))

    def _balanced(self, stages: int) -> list[list[Node]]:
        """The cuts are a shortest path, where a stage's length is the square of its work."""
        count = len(self._movable)
        stages = min(stages, count)
        if stages <= 1:
            return [self._movable] if stages else []
        before = [0.0, *itertools.accumulate(self._costs.cycles(*use_of(node)) for node in self._movable)]
        pieces = min(count, MOST_PLACES)
        places = sorted({round(count * number / pieces) for number in range(pieces + 1)})
        cuts: nx.DiGraph[tuple[int, int]] = nx.DiGraph()
        for stage, (start, end) in itertools.product(range(stages), itertools.combinations(places, 2)):
            cuts.add_edge((stage, start), (stage + 1, end), weight=(before[end] - before[start]) ** 2)
        path = nx.shortest_path(cuts, (0, 0), (stages, count), weight="weight")
        return [self._movable[start:end] for (_, start), (_, end) in itertools.pairwise(path)]

    def _within_program_memory(self, group: list[Node]) -> list[list[Node]]:
        """Cuts as few pieces as fit, and equal ones unless a long library routine leaves room for little else."""
        if self._fits(group):
            return [group]
        filled, rest = [], group
        while rest:
            length = self._longest_that_fits(rest)
            filled.append(rest[:length])
            rest = rest[length:]
        parts = len(filled)
        equal = [group[len(group) * k // parts : len(group) * (k + 1) // parts] for k in range(parts)]
        return equal if all(map(self._fits, equal)) else filled

    def _longest_that_fits(self, group: list[Node]) -> int:
        lengths = range(1, len(group) + 1)
        return max(1, bisect.bisect(lengths, False, key=lambda length: not self._fits(group[:length])))

    def _fits(self, group: list[Node]) -> bool:
        operands = [arg for node in group for arg in node.args]
        nodes = dict.fromkeys([*self._repeated(operands), *group])
        loads = sum(arg not in nodes for arg in set(operands))
        cut = self._describe(list(nodes), [])
        if self._leaves_room:
            cut = replace(cut, bodies=(self._body(cut),))
        return code_bytes([cut], self._costs) + loads * ACCESS_CODE_BYTES <= self._limit - self._kept_free

    def _describe(self, nodes: list[Node], sends: list[Node]) -> Cut:
        costs, load = self._costs, self._device.rates.load
        uses = [use_of(node) for node in self._with_reductions(nodes) if node.args]
        cycles: Counter[frozenset[Axis]] = Counter()
        for node in nodes:
            cycles[node.axes] += round(costs.cycles(*use_of(node)) if node.args else load * self._registers(node))
        accesses = sum(self._registers(node) for node in [*nodes, *sends] if not node.args or node in sends)
        shared_code = costs.code_bytes(set(uses))
        own_code = LOOP_CODE_BYTES + costs.code_bytes(uses) - shared_code + ACCESS_CODE_BYTES * accesses
        stack = BASE_STACK_BYTES + self._lanes * _most_alive(nodes, [*sends, *self._graph.roots])
        if shared_code > SHORT_LIBRARY_BYTES:
            stack += LIBRARY_STACK_BYTES
        return Cut(tuple(nodes), tuple(sends), dict(cycles), frozenset(uses), own_code, stack)

    def _registers(self, node: Node) -> int:
        return ceil_div(self._lanes * node.type.bytes, self._device.vector_bytes)


def _most_alive(nodes: list[Node], results: list[Node], most_each: int = Type.F64.bytes) -> int:
    """The most bytes of one lane that are alive at once, all of which might be spilled."""
    last_use = {arg: place for place, node in enumerate(nodes) for arg in node.args}
    last_use |= dict.fromkeys(results, len(nodes))
    changes = [0] * (len(nodes) + 2)
    for place, node in enumerate(nodes):
        changes[place] += min(most_each, node.type.bytes)
        if node.axes:  # a value that does not vary stays for the whole loop
            changes[last_use.get(node, place) + 1] -= min(most_each, node.type.bytes)
    return max(itertools.accumulate(changes))
