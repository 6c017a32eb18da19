"""How a kernel reaches its windows: pointers, loads and stores, and the tidying before and after the loops."""

from collections.abc import Mapping

from fortlift.backend_aie.expressions import ELEMENTS, NARROW_ELEMENTS, NATIVE
from fortlift.decompose.aie.windows import is_native
from fortlift.decompose.windows import Span
from fortlift.hlaie import ir
from fortlift.hostcode.names import Names, comment
from fortlift.ops import Type
from fortlift.tensor.graph import Axis
from fortlift.tensor.text import access_text


class Windows:
    def __init__(self, routine: ir.Routine, names: Names, counters: Mapping[Axis, str]) -> None:
        self._plan, self._counters = routine.plan, counters
        self._vectorized = routine.plan.lanes > 1
        self._slots = {slot: each for each in routine.body if isinstance(each, ir.Transfer) for slot in each.slots}
        self.pointers: dict[ir.Slot, str] = {}
        for slot, transfer in self._slots.items():
            window = slot.window
            name = (
                window.name
                if window.store or window.access
                else routine.program.names.get(window.contents[0].node, window.name)
            )
            self.pointers[slot] = names.fresh(name if isinstance(transfer, ir.StreamRead) else f"{name}_out")

    def size(self, axis: Axis) -> str:
        return f"tile.size[{self._plan.axes.index(axis)}]"

    def opening(self) -> list[str]:
        lines = list(map(self._declare, self._slots))
        for slot, transfer in self._slots.items():
            if isinstance(transfer, ir.StreamRead) and slot.window.transposed:
                lines.append("if (tile.first_chunk) " * (transfer.every == "tile") + self._transpose(slot))
        return lines

    def closing(self) -> list[str]:
        lines: list[str] = []
        for slot, transfer in self._slots.items():
            if slot.window.store and slot.window.spans:
                parts = (f"{{{self.size(s.axis)}, {s.size}{', true' * s.mirrored}}}" for s in slot.window.spans)
                calls = [self._transpose(slot)] if slot.window.transposed else []
                calls.append(f"core::make_dense({self.pointers[slot]}, {', '.join(parts)});")
                lines += ("if (tile.last_chunk) " * (transfer.every == "tile") + call for call in calls)
        return lines

    def _declare(self, slot: ir.Slot) -> str:
        window = slot.window
        # Only a window that is not moved about through another pointer may be promised to have none.
        restrict = " __restrict" * (not window.transposed)
        element = NARROW_ELEMENTS.get((window.type, window.element_bytes), ELEMENTS[window.type])
        element = f"const {element}" if isinstance(self._slots[slot], ir.StreamRead) else element
        access = window.in_memory
        note = f"  // {comment(access_text(access))}" if access and access.subscripts else ""
        place = f"core::at<{element}>(buffers.{slot.buffer}, {slot.offset // 4})"
        return f"auto*{restrict} {self.pointers[slot]} = {place};{note}"

    def _transpose(self, slot: ir.Slot) -> str:
        pitch = slot.window.spans[-1].size
        return f"core::transpose_blocks({self.pointers[slot]}, {slot.window.bytes // 4 // pitch}, {pitch});"

    def load(self, slot: ir.Slot, offsets: tuple[int, ...]) -> str:
        (address, aligned), spans = self._address(slot, offsets), slot.window.spans
        if all(span.axis is not self._plan.along.lane for span in spans):
            return f"fl::load_splat({address})"
        if aligned and not is_native(slot.window):
            return f"fl::load({address})"
        return self._turned(spans[-1], self.vector_load(address, slot.window.type, aligned))

    def save(self, slot: ir.Slot, value: str) -> str:
        address, _ = self._address(slot, slot.window.contents[0].offsets)
        if self._plan.has_odd_rows:
            return f"fl::store_unaligned({address}, {value});"
        if not is_native(slot.window):
            return f"fl::store({address}, {value});"
        return self.vector_store(address, slot.window.type, self._turned(slot.window.spans[-1], value))

    def vector_load(self, address: str, type: Type, aligned: bool = True) -> str:
        if self._vectorized and not aligned:
            return f"fl::load_unaligned({address})"
        return f"aie::load_v<16>({address})" if self._vectorized and type in NATIVE else f"fl::load({address})"

    def vector_store(self, address: str, type: Type, value: str) -> str:
        return f"{'aie::store_v' if self._vectorized and type in NATIVE else 'fl::store'}({address}, {value});"

    def element_name(self, slot: ir.Slot, offsets: tuple[int, ...]) -> str:
        """`u_i1_j0` is the vector that starts one element, and no rows, into the window of u."""
        pairs = reversed(list(zip(slot.window.spans, offsets, strict=True)))
        places = (span.axis.name + str(offset - span.first) * bool(span.halo) for span, offset in pairs)
        return "_".join([self.pointers[slot], *places])

    def _turned(self, span: Span, value: str) -> str:
        return f"aie::reverse({value})" if span.mirrored and self._vectorized else value

    def _address(self, slot: ir.Slot, offsets: tuple[int, ...]) -> tuple[str, bool]:
        """Of a vector's lowest element, and whether that is aligned."""
        window, lane = slot.window, self._plan.along.lane
        aligned = slot.offset % self._plan.wiring.device.alignment(window.element_bytes) == 0
        terms, constant, pitch = [], 0, 1
        for span, offset in reversed(list(zip(window.spans, offsets, strict=True))):
            constant += pitch * self._start(span, offset)
            counter = self._counters[span.axis] if pitch == 1 else f"{pitch} * {self._counters[span.axis]}"
            terms.append(f" {'-' if span.mirrored else '+'} {counter}")
            aligned &= span.axis is lane or pitch % 16 == 0 or window.transposed
            pitch *= span.size
        if window.transposed:
            run = window.spans[-1]
            terms[:2] = [f" + core::across({self._counters[lane]}, {self._counters[run.axis]}, {run.size})"]
        text = self.pointers[slot] + f" + {constant}" * bool(constant) + "".join(reversed(terms))
        return text, aligned and constant % 16 == 0 and not self._plan.has_odd_rows

    def _start(self, span: Span, offset: int) -> int:
        if not span.mirrored:
            return offset - span.first
        width = self._plan.lanes if span.axis is self._plan.along.lane else 1
        return self._plan.size(span.axis) - width + span.first + span.halo - offset
