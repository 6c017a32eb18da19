"""Writes a routine as a C++ function on the AIE API, with the Fortran names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from fortlift.backend_aie import expressions
from fortlift.backend_aie.expressions import ELEMENTS
from fortlift.backend_aie.kernel_windows import Windows
from fortlift.hlaie import ir
from fortlift.hostcode.citations import Citations, cited
from fortlift.hostcode.names import Names
from fortlift.ops import READS, Op, Type, identity
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import ArrayBound, Cell, Node

PIPELINED_TRIPS = 4
LONGEST_UNNAMED = 56  # characters, of an expression that is written where it is used


def kernel_body(routine: ir.Routine) -> list[str]:
    return _Writer(routine).function()


def _flat(body: Iterable[ir.Statement], depth: int = 0) -> Iterator[tuple[ir.Statement, int]]:
    """Each statement, with the number of loops around it."""
    for statement in body:
        yield statement, depth
        if isinstance(statement, ir.For | ir.Lanes | ir.AfterLastChunk):
            yield from _flat(statement.body, depth + isinstance(statement, ir.For))


class _Writer:
    def __init__(self, routine: ir.Routine) -> None:
        self._routine, self._plan = routine, routine.plan
        self._vectorized = routine.plan.lanes > 1
        self._names = Names(["tile", "buffers"])
        self._counters = {axis: self._names.fresh(axis.name) for axis in routine.plan.axes}
        uses = [(node, depth) for statement, depth in _flat(routine.body) for node in ir.values_used(statement)]
        self._division_depths: dict[Node, list[int]] = defaultdict(list)
        for statement, depth in _flat(routine.body):
            if isinstance(statement, ir.Let) and statement.node.op is Op.DIV:
                self._division_depths[statement.node.args[1]].append(depth)
        self._divisors: dict[Node, str] = {}
        self._use_count, self._use_depth = Counter(node for node, _ in uses), dict(uses)
        self._text: dict[Node, str] = {}
        self._citations = Citations()
        self._windows = Windows(routine, self._names, self._counters)
        self._kept: dict[Node, str] = {}
        self._totals: dict[ir.Slot, str] = {}

    def function(self) -> list[str]:
        return [*self._windows.opening(), *self._block(self._routine.body, 0), *self._windows.closing()]

    def _block(self, body: Iterable[ir.Statement], depth: int) -> list[str]:
        return [line for statement in body for line in self._statement(statement, depth)]

    def _statement(self, statement: ir.Statement, depth: int) -> list[str]:
        match statement:
            case ir.For(body=body):
                return [*self._loop_head(statement), *(f"  {line}" for line in self._block(body, depth + 1)), "}"]
            case ir.Lanes(body):
                return self._block(body, depth)
            case ir.AfterLastChunk(body):
                return ["if (tile.last_chunk) {", *(f"  {line}" for line in self._block(body, depth)), "}"]
            case ir.SkipUnless(node):
                return [
                    f"if ({self._text[node]}.empty()) continue;"
                    if self._vectorized
                    else f"if (!{self._text[node]}) continue;"
                ]
            case ir.Let(node):
                lines = self._define(node, self._expression(node), self._name_for(node), depth)
                return lines + self._prepare_division(node, depth)
            case ir.Load(node, slot, offsets):
                if not slot.window.access:
                    self._citations.disown(node)
                lines = self._define(
                    node, self._windows.load(slot, offsets), self._windows.element_name(slot, offsets), depth
                )
                return lines + self._prepare_division(node, depth)
            case ir.AddSums(carry, sums):
                total = f"aie::add({self._text[carry.initial]}, {self._windows.load(sums, (0, 0))})"
                self._text[carry.final] = name = self._names.fresh("total")
                return [cited(f"const auto {name} = {total};", filter(None, [carry.next.position]))]
            case ir.Save(node, slot):
                return [self._saving(self._windows.save(slot, self._text[node]), node, slot)]
            case ir.Reduce(phase, node, slot):
                return self._reduce(phase, node, slot)
            case ir.Carried():
                return self._carry(statement)
        return []

    def _loop_head(self, loop: ir.For) -> list[str]:
        i, end = self._counters[loop.axis], self._windows.size(loop.axis)
        if loop.step == 1:
            return [f"for (int {i} = 0; {i} < {end}; ++{i}) {{"]
        promised, lines = min(PIPELINED_TRIPS, self._plan.size(loop.axis) // loop.step), []
        if promised > 1 and not any(isinstance(inner, ir.For) for inner, _ in _flat(loop.body)):
            lines.append(f"#pragma clang loop min_iteration_count({promised})")
            end = f"core::at_least({promised * loop.step}, {end})"
        counter = self._names.fresh(f"next_{i}") if self._plan.has_odd_rows else i
        lines.append(f"for (int {counter} = 0; {counter} < {end}; {counter} += fl::lanes) {{")
        last = self._plan.size(loop.axis) - loop.step
        return lines + [f"  const int {i} = core::at_most({last}, {counter});"] * self._plan.has_odd_rows

    def _define(self, node: Node, text: str, name: str, depth: int) -> list[str]:
        """A value gets a name if Fortran gave it one, if it is used again or further in, or if its text is long."""
        used_once_here = self._use_count[node] == 1 and self._use_depth[node] == depth
        is_plain = node not in self._routine.program.names and len(text) <= LONGEST_UNNAMED
        if node.op is Op.SPLAT or (used_once_here and is_plain) or not self._use_count[node]:
            self._text[node] = text
            self._citations.leave_unnamed(node, node.args)
            return []
        self._text[node] = self._names.fresh(self._routine.program.names.get(node, name))
        return [cited(f"const auto {self._text[node]} = {text};", self._citations.of_definition(node, node.args))]

    def _saving(self, line: str, node: Node, slot: ir.Slot) -> str:
        store = slot.window.store
        return cited(line, self._citations.of_uses([node]) | ({store.position} if store else set()))

    def _prepare_division(self, node: Node, depth: int) -> list[str]:
        """Most of the work of dividing by a value is done once, outside the loops that divide by it."""
        depths = self._division_depths.get(node, [])
        if not (self._vectorized and node.type is Type.F32 and (len(depths) > 1 or max(depths, default=0) > depth)):
            return []
        self._divisors[node] = self._names.fresh(
            f"by_{self._text[node] if self._text[node].isidentifier() else 'constant'}"
        )
        return [f"const auto {self._divisors[node]} = fl::divisor({self._text[node]});"]

    @staticmethod
    def _name_for(node: Node) -> str:
        if node.op in READS:
            return node.access.array.name
        if isinstance(node.detail, ArrayBound):
            return f"{node.detail.array.name}_{'upper' if node.detail.upper else 'lower'}"
        nouns = {Op.ADD: "sum", Op.SUB: "difference", Op.MUL: "product", Op.DIV: "quotient", Op.SELECT: "choice"}
        return "condition" if node.type is Type.BOOL else nouns.get(node.op, node.op.label)

    def _expression(self, node: Node) -> str:
        if (constant := constant_of(node)) is not None:
            return expressions.splat(constant, node.type)
        if node.op is Op.IOTA:
            origin = f"tile.origin[{self._plan.axes.index(node.axis)}]"
            here = f"{origin} + {self._counters[node.axis]}" if node.axis in self._plan.along.axes else origin
            return f"fl::iota({here})" if node.axis is self._plan.along.lane else f"fl::splat({here})"
        if node in self._plan.scalars:
            offset = sum(each.type.bytes // 4 for each in self._plan.scalars[: self._plan.scalars.index(node)])
            return f"fl::load_splat(core::at<const {ELEMENTS[node.type]}>(buffers.scalars, {offset}))"
        args = [self._text[arg] for arg in node.args]
        if node.op is Op.DIV:
            args[1] = self._divisors.get(node.args[1], args[1])
        if expressions.takes_a_plain_count(node):
            args[1] = str(int(constant_of(node.args[1]) or 0) % (node.type.bits))
        return f"{expressions.function(node.op, node.type, self._vectorized)}({', '.join(args)})"

    def _reduce(self, phase: str, node: Node, slot: ir.Slot) -> list[str]:
        store, type, pointer = slot.window.store, slot.window.type, self._windows.pointers[slot]
        assert store and store.combiner
        combine = expressions.function(store.combiner, type, self._vectorized)
        nothing = expressions.splat(identity(store.combiner, type), type)
        if phase == "start":
            self._totals[slot] = self._names.fresh(slot.window.name)
            return [f"auto {self._totals[slot]} = {nothing};"]
        total, lane = self._totals[slot], self._plan.along.lane
        if phase == "add":
            term = self._text[node]
            if self._vectorized:  # the last vector may reach past the tile's end
                left = f"{self._windows.size(lane)} - {self._counters[lane]}"
                term = f"fl::select(core::lanes_below({left}), {term}, {nothing})"
            return [self._saving(f"{total} = {combine}({total}, {term});", node, slot)]
        lines = [f"{total} = fl::reduce_{store.combiner.label}({total});"]
        if not store.access.axes:
            lines.append(f"if (!tile.first_step) {total} = {combine}(fl::load_splat({pointer}), {total});")
        return [*lines, f"fl::store_first({pointer}, {total});"]

    def _carry(self, statement: ir.Carried) -> list[str]:
        tiling, text = self._plan.along, self._text
        row = f" + {self._plan.size(tiling.lane)} * {self._counters[tiling.row]}" if tiling.row else ""
        lines, updates = [], []
        for carry, offset in zip(statement.carries, statement.offsets, strict=True):
            assert isinstance(carry.value.detail, Cell)
            type, name = carry.value.type, carry.value.detail.name
            waiting = f"core::at<{ELEMENTS[type]}>(buffers.scratch, {offset // 4}){row} + {self._counters[tiling.lane]}"
            origins = self._citations.of_uses([carry.next])
            if statement.phase == "resume":
                text[carry.value] = text[carry.final] = self._names.fresh(f"{name}_carried")
                self._kept[carry.value] = kept = self._names.fresh(f"{name}_kept")
                lines.append(f"auto* const {kept} = {waiting};")
                start = f"tile.first_chunk ? {text[carry.initial]} : {self._windows.vector_load(kept, type)}"
                lines.append(cited(f"auto {text[carry.value]} = {start};", self._citations.of_uses([carry.initial])))
            elif statement.phase == "suspend":
                lines.append(self._windows.vector_store(self._kept[carry.value], type, text[carry.value]))
            elif len(statement.carries) == 1:
                lines.append(cited(f"{text[carry.value]} = {text[carry.next]};", origins))
            else:  # each new value may need the old values of the others
                following = self._names.fresh(f"{name}_next")
                lines.append(cited(f"const auto {following} = {text[carry.next]};", origins))
                updates.append(f"{text[carry.value]} = {following};")
        return lines + updates
