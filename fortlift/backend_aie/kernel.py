"""Writes a routine as a C++ function on the AIE API, with the Fortran names."""

from collections import Counter
from collections.abc import Iterable, Iterator

from fortlift.backend_aie import expressions
from fortlift.backend_aie.expressions import ELEMENTS, NATIVE
from fortlift.decompose.plan import Span
from fortlift.frontend.nest import Type
from fortlift.hlaie import ir
from fortlift.hostcode.names import Names, comment
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import ArrayBound, Axis, Cell, Node
from fortlift.tensor.ops import READS, Op, identity
from fortlift.tensor.text import access_text

LONGEST_UNNAMED = 56  # characters, of an expression that is written where it is used


def kernel_body(routine: ir.Routine) -> list[str]:
    return _Writer(routine).function()


def _uses(body: Iterable[ir.Statement], depth: int = 0) -> Iterator[tuple[Node, int]]:
    """Each use of a value, with the number of loops around it."""
    for statement in body:
        match statement:
            case ir.For(body=inner) | ir.Lanes(inner) | ir.AfterLastChunk(inner):
                yield from _uses(inner, depth + isinstance(statement, ir.For))
            case ir.Let(node):
                yield from ((arg, depth) for arg in node.args)
            case ir.Save(node) | ir.SkipUnless(node) | ir.Reduce("add", node):
                yield node, depth
            case ir.AddSums(carry):
                yield carry.initial, depth
            case ir.Carried("resume" | "advance" as phase, carries):
                yield from ((carry.initial if phase == "resume" else carry.next, depth) for carry in carries)


class _Writer:
    def __init__(self, routine: ir.Routine) -> None:
        self._routine, self._plan = routine, routine.plan
        self._vectorized = routine.plan.lanes > 1
        self._names = Names(["tile", "buffers"])
        self._counters = {axis: self._names.fresh(axis.name) for axis in routine.plan.axes}
        uses = list(_uses(routine.body))
        self._use_count, self._use_depth = Counter(node for node, _ in uses), dict(uses)
        self._text: dict[Node, str] = {}
        self._pointers: dict[ir.Slot | Node, str] = {}
        self._totals: dict[ir.Slot, str] = {}

    def function(self) -> list[str]:
        body = self._routine.body
        lines = [self._declare(slot) for each in body if isinstance(each, ir.Transfer) for slot in each.slots]
        lines += self._block(body, 0)
        for write in (each for each in body if isinstance(each, ir.StreamWrite)):
            lines += (
                self._make_dense(slot, write.every) for slot in write.slots if slot.window.store and slot.window.spans
            )
        return lines

    def _declare(self, slot: ir.Slot) -> str:
        window = slot.window
        is_input = any(slot in each.slots for each in self._routine.body if isinstance(each, ir.StreamRead))
        name = (
            self._routine.program.names.get(window.values[0][0], window.name)
            if not window.store and not window.access
            else window.name
        )
        self._pointers[slot] = self._names.fresh(name if is_input else f"{name}_out")
        element = "const " * is_input + ELEMENTS[window.type]
        access = window.store.access if window.store else window.access
        note = f"  // {comment(access_text(access))}" if access and access.subscripts else ""
        place = f"core::at<{element}>(buffers.{slot.buffer}, {slot.offset})"
        return f"auto* __restrict {self._pointers[slot]} = {place};{note}"

    def _make_dense(self, slot: ir.Slot, every: ir.Period) -> str:
        spans = (f"{{{self._size(s.axis)}, {s.size}{', true' * s.mirrored}}}" for s in slot.window.spans)
        return (
            "if (tile.last_chunk) " * (every == "tile")
            + f"core::make_dense({self._pointers[slot]}, {', '.join(spans)});"
        )

    def _size(self, axis: Axis) -> str:
        return f"tile.size[{self._plan.axes.index(axis)}]"

    def _block(self, body: Iterable[ir.Statement], depth: int) -> list[str]:
        return [line for statement in body for line in self._statement(statement, depth)]

    def _statement(self, statement: ir.Statement, depth: int) -> list[str]:
        match statement:
            case ir.For(axis, body, step):
                i = self._counters[axis]
                head = (
                    f"for (int {i} = 0; {i} < {self._size(axis)}; {f'{i} += fl::lanes' if step > 1 else f'++{i}'}) {{"
                )
                return [head, *(f"  {line}" for line in self._block(body, depth + 1)), "}"]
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
                return self._define(node, self._expression(node), self._name_for(node), depth)
            case ir.Load(node, slot, offsets):
                return self._define(node, self._load(slot, offsets), self._element_name(slot, offsets), depth)
            case ir.AddSums(carry, sums):
                total = f"aie::add({self._text[carry.initial]}, {self._load(sums, (0, 0))})"
                return self._define(carry.final, total, "total", depth)
            case ir.Save(node, slot):
                return [self._save(slot, self._text[node])]
            case ir.Reduce(phase, node, slot):
                return self._reduce(phase, node, slot)
            case ir.Carried():
                return self._carry(statement)
        return []

    def _define(self, node: Node, text: str, name: str, depth: int) -> list[str]:
        """A value gets a name if Fortran gave it one, if it is used again or further in, or if its text is long."""
        used_once_here = self._use_count[node] == 1 and self._use_depth[node] == depth
        is_plain = node not in self._routine.program.names and len(text) <= LONGEST_UNNAMED
        if node.op is Op.SPLAT or (used_once_here and is_plain) or not self._use_count[node]:
            self._text[node] = text
            return []
        self._text[node] = self._names.fresh(self._routine.program.names.get(node, name))
        return [f"const auto {self._text[node]} = {text};"]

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
            here = f"{origin} + {self._counters[node.axis]}" if node.axis in self._plan.tiling.axes else origin
            return f"fl::iota({here})" if node.axis is self._plan.tiling.lane else f"fl::splat({here})"
        if node in self._plan.scalars:
            offset = sum(each.type.words for each in self._plan.scalars[: self._plan.scalars.index(node)])
            return f"fl::load_splat(core::at<const {ELEMENTS[node.type]}>(buffers.scalars, {offset}))"
        args = [self._text[arg] for arg in node.args]
        if expressions.takes_a_plain_count(node):
            args[1] = str(int(constant_of(node.args[1]) or 0) % (32 * node.type.words))
        return f"{expressions.function(node.op, node.type, self._vectorized)}({', '.join(args)})"

    def _address(self, slot: ir.Slot, offsets: tuple[int, ...]) -> tuple[str, bool]:
        """Of a vector's lowest element, and whether that is aligned."""
        window, lane = slot.window, self._plan.tiling.lane
        terms, constant, pitch, aligned = [], 0, 1, slot.offset % 16 == 0
        for span, offset in reversed(list(zip(window.spans, offsets, strict=True))):
            constant += pitch * self._start(span, offset)
            counter = self._counters[span.axis] if pitch == 1 else f"{pitch} * {self._counters[span.axis]}"
            terms.append(f" {'-' if span.mirrored else '+'} {counter}")
            aligned &= span.axis is lane or pitch % 16 == 0
            pitch *= span.size
        text = self._pointers[slot] + f" + {constant}" * bool(constant) + "".join(reversed(terms))
        return text, aligned and constant % 16 == 0

    def _start(self, span: Span, offset: int) -> int:
        if not span.mirrored:
            return offset - span.first
        width = self._plan.lanes if span.axis is self._plan.tiling.lane else 1
        return self._plan.size(span.axis) - width + span.first + span.halo - offset

    def _load(self, slot: ir.Slot, offsets: tuple[int, ...]) -> str:
        (address, aligned), spans = self._address(slot, offsets), slot.window.spans
        if not spans or spans[-1].axis is not self._plan.tiling.lane:
            return f"fl::load_splat({address})"
        return self._turned(spans[-1], self._vector_load(address, slot.window.type, aligned))

    def _vector_load(self, address: str, type: Type, aligned: bool = True) -> str:
        load = "load" if aligned or not self._vectorized else "load_unaligned"
        return f"aie::{load}_v<16>({address})" if self._vectorized and type in NATIVE else f"fl::{load}({address})"

    def _vector_store(self, address: str, type: Type, value: str) -> str:
        return f"{'aie::store_v' if self._vectorized and type in NATIVE else 'fl::store'}({address}, {value});"

    def _turned(self, span: Span, value: str) -> str:
        return f"aie::reverse({value})" if span.mirrored and self._vectorized else value

    def _save(self, slot: ir.Slot, value: str) -> str:
        address, _ = self._address(slot, slot.window.values[0][1])
        return self._vector_store(address, slot.window.type, self._turned(slot.window.spans[-1], value))

    def _element_name(self, slot: ir.Slot, offsets: tuple[int, ...]) -> str:
        """`u_i1_j0` is the vector that starts one element, and no rows, into the window of u."""
        pairs = reversed(list(zip(slot.window.spans, offsets, strict=True)))
        places = (span.axis.name + str(offset - span.first) * bool(span.halo) for span, offset in pairs)
        return "_".join([self._pointers[slot], *places])

    def _reduce(self, phase: str, node: Node, slot: ir.Slot) -> list[str]:
        store, type, pointer = slot.window.store, slot.window.type, self._pointers[slot]
        assert store and store.combiner
        combine = expressions.function(store.combiner, type, self._vectorized)
        nothing = expressions.splat(identity(store.combiner, type), type)
        if phase == "start":
            self._totals[slot] = self._names.fresh(slot.window.name)
            return [f"auto {self._totals[slot]} = {nothing};"]
        total, lane = self._totals[slot], self._plan.tiling.lane
        if phase == "add":
            term = self._text[node]
            if self._vectorized:  # the last vector may reach past the tile's end
                term = f"fl::select(core::lanes_below({self._size(lane)} - {self._counters[lane]}), {term}, {nothing})"
            return [f"{total} = {combine}({total}, {term});"]
        lines = [f"{total} = fl::reduce_{store.combiner.label}({total});"]
        if not store.access.axes:
            lines.append(f"if (!tile.first_step) {total} = {combine}(fl::load_splat({pointer}), {total});")
        return [*lines, f"fl::store_first({pointer}, {total});"]

    def _carry(self, statement: ir.Carried) -> list[str]:
        tiling, text = self._plan.tiling, self._text
        row = f" + {self._plan.size(tiling.lane)} * {self._counters[tiling.row]}" if tiling.row else ""
        lines, updates = [], []
        for carry, offset in zip(statement.carries, statement.offsets, strict=True):
            assert isinstance(carry.value.detail, Cell)
            type, name = carry.value.type, carry.value.detail.name
            waiting = f"core::at<{ELEMENTS[type]}>(buffers.scratch, {offset}){row} + {self._counters[tiling.lane]}"
            if statement.phase == "resume":
                text[carry.value] = text[carry.final] = self._names.fresh(f"{name}_carried")
                self._pointers[carry.value] = kept = self._names.fresh(f"{name}_kept")
                lines.append(f"auto* const {kept} = {waiting};")
                start = f"tile.first_chunk ? {text[carry.initial]} : {self._vector_load(kept, type)}"
                lines.append(f"auto {text[carry.value]} = {start};")
            elif statement.phase == "suspend":
                lines.append(self._vector_store(self._pointers[carry.value], type, text[carry.value]))
            elif len(statement.carries) == 1:
                lines.append(f"{text[carry.value]} = {text[carry.next]};")
            else:  # each new value may need the old values of the others
                following = self._names.fresh(f"{name}_next")
                lines.append(f"const auto {following} = {text[carry.next]};")
                updates.append(f"{text[carry.value]} = {following};")
        return lines + updates
