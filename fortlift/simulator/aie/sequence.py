"""The instruction stream for a design's own runtime sequence, word for word as MLIR-AIE's tools give it."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from fortlift.devices import TileKind
from fortlift.diagnostics import FortliftError
from fortlift.frontend.mlir import Group, Operation, tokens
from fortlift.simulator.aie import syntax
from fortlift.simulator.aie.design import ELEMENT_BYTES, WORD_BYTES, DmaDimension, ParsedDesign, Tile
from fortlift.simulator.aie.layout import lay_out
from fortlift.simulator.aie.reader import read_design
from fortlift.simulator.aie.syntax import look_up, nth

# machine/sequencer.cc decodes these.
_VERSION = 0x0100
_WRITE, _BLOCK_WRITE, _MASKED_WRITE, _WAIT, _PATCH = 0, 1, 3, 0x80, 0x81  # the kinds of record
_DESCRIPTORS, _CONTROL = 0x1D000, 0x1D200  # a shim's registers


def instruction_words(path: Path) -> list[int]:
    design = read_design(path)
    if design.sequence is None:
        raise FortliftError(f"{path}: the design has no aie.runtime_sequence")
    records = _Encoder(design, design.sequence).records
    words = [word for record in records for word in record]
    device = design.device
    header = device.rows << 24 | device.generation << 16 | _VERSION
    return [header, 1 << 8 | device.columns, len(records), WORD_BYTES * (4 + len(words)), *words]


@dataclass(frozen=True)
class _Channel:
    tile: Tile
    number: int
    reads: bool  # from main memory


@dataclass(frozen=True)
class _Task:
    channel: _Channel
    descriptor: int
    repeats: int
    token: bool


class _Encoder:
    def __init__(self, design: ParsedDesign, sequence: Operation) -> None:
        self.design, self.layout = design, lay_out(design)
        self.arguments = {name: number for number, name in enumerate(tokens(sequence.items, "%"))}
        self.constants: dict[str, int] = {}
        self.tasks: dict[str, _Task] = {}
        self.reserved: dict[Tile, set[int]] = defaultdict(set)
        self.records: list[list[int]] = []
        for op in (*design.constants, *(op for region in sequence.regions for op in region)):
            self.encode(op)

    def encode(self, op: Operation) -> None:
        match op.name:
            case "arith.constant":
                self.constants[nth(op, op.results, 0, "a result")] = syntax.constant(op)
            case "aiex.npu.rtp_write":
                self.write_parameter(op)
            case "aiex.npu.dma_memcpy_nd":
                self.copy(op)
            case "aiex.npu.dma_wait":
                self.wait(self.channel(op, tokens(op.attributes.get("symbol", ()))))
            case "aiex.dma_configure_task_for":
                self.configure_task(op)
            case "aiex.dma_start_task":
                self.start(self.task(op))
            case "aiex.dma_await_task" | "aiex.dma_free_task":
                task = self.task(op)
                if op.name == "aiex.dma_await_task":
                    self.wait(task.channel)
                self.reserved[task.channel.tile].discard(task.descriptor)
            case "aie.end":
                pass
            case _:
                raise op.error("the simulator does not model this operation in a runtime sequence")

    def numbers(self, op: Operation, group: Group) -> list[int]:
        return [self.number(op, word) for word in tokens(group.items) if word != ","]

    def number(self, op: Operation, word: str) -> int:
        return look_up(op, self.constants, word, "a constant") if word[0] == "%" else syntax.integer(op, word)

    def task(self, op: Operation) -> _Task:
        return look_up(op, self.tasks, nth(op, tokens(op.items, "%"), 0, "a task"), "a task")

    def channel(self, op: Operation, symbols: list[str]) -> _Channel:
        stream = look_up(op, self.layout.streams, nth(op, symbols, 0, "a FIFO"), "a FIFO that reaches a shim")
        port = nth(op, [p for p in (stream.source, *stream.targets) if p.tile.is_shim], 0, "a FIFO that reaches a shim")
        return _Channel(port.tile, port.channel, port is stream.source)

    def write_parameter(self, op: Operation) -> None:
        values = {buffer.name: value for value, buffer in self.design.buffers.items()}
        value = look_up(op, values, syntax.symbol(op), "a buffer")
        numbers = [self.number(op, word) for word in tokens(nth(op, op.groups("("), 0, "operands").items)[2::2]]
        index, word = nth(op, numbers, 0, "an index"), nth(op, numbers, 1, "a value")
        buffer = self.design.buffers[value]
        if not 0 <= index < buffer.type.bytes // WORD_BYTES:
            raise op.error(f"{buffer.tile}: word {index} is out of the bounds of @{buffer.name}")
        self.write(_address(buffer.tile, self.layout.addresses[value] + WORD_BYTES * index), word % 2**32)

    def copy(self, op: Operation) -> None:
        operands = nth(op, op.groups("("), 0, "operands").items
        lists = [self.numbers(op, item) for item in operands if isinstance(item, Group)]
        if [len(numbers) for numbers in lists] != [4, 4, 4]:
            raise op.error("expected four offsets, four sizes and four strides")
        offsets, sizes, strides = lists
        channel = self.channel(op, tokens(op.attributes.get("metadata", ())))
        token = syntax.flag_attribute(op, "issue_token") or not channel.reads
        task = _Task(channel, syntax.integer_attribute(op, "id") or 0, sizes[0], token)
        offset = sum(steps * stride for steps, stride in zip(offsets, strides, strict=True))
        self.describe(op, task, offset, list(map(DmaDimension, sizes, strides)))
        self.start(task)

    def configure_task(self, op: Operation) -> None:
        channel = self.channel(op, tokens(op.items, "@"))
        body = [inner for region in op.regions for inner in region if inner.name != "aie.end"]
        if [inner.name for inner in body] != ["aie.dma_bd"]:
            raise op.error("the simulator models tasks of exactly one aie.dma_bd")
        free = sorted(set(range(self.design.device.shim.descriptors)) - self.reserved[channel.tile])
        if not free:
            raise op.error(f"{channel.tile}: too many descriptors: await or free a task first")
        self.reserved[channel.tile].add(free[0])
        repeats = 1 + (syntax.integer_attribute(op, "repeat_count") or 0)
        task = _Task(channel, free[0], repeats, syntax.flag_attribute(op, "issue_token"))
        self.describe(body[0], task, *self.pattern(body[0]))
        self.tasks[nth(op, op.results, 0, "a result")] = task

    def pattern(self, op: Operation) -> tuple[int, list[DmaDimension]]:
        """The offset and four dimensions of an aie.dma_bd, in the spelling of either before or after release 1.4."""
        operands = nth(op, op.groups("("), 0, "operands").items
        lists = [item for item in operands if isinstance(item, Group)]
        numbers = [self.number(op, w) for w in operands[1:] if isinstance(w, str) and (w[0] == "%" or w.isdecimal())]
        offset, length = nth(op, numbers, 0, "an offset"), nth(op, numbers, 1, "a length")
        if "sizes" in operands:
            found = list(map(DmaDimension, self.numbers(op, nth(op, lists, 0, "sizes")), self.numbers(op, lists[-1])))
        else:
            found = list(syntax.dimensions(op, lists)) or [DmaDimension(length, 1)]
        if len(found) > 4 or math.prod(size for size, _ in found[-3:]) != length:
            raise op.error("expected at most four dimensions, of which the inner three make up the length")
        return offset, [DmaDimension(1, 0)] * (4 - len(found)) + found

    def describe(self, op: Operation, task: _Task, offset: int, dimensions: list[DmaDimension]) -> None:
        tile = task.channel.tile
        if not 0 <= task.descriptor < self.design.device.shim.descriptors:
            raise op.error(f"{tile}: too many descriptors: there is none with id {task.descriptor}")
        if not 1 <= task.repeats <= 256:
            raise op.error(f"{tile}: a task runs from 1 to 256 times")
        argument = look_up(op, self.arguments, nth(op, tokens(op.items, "%"), 0, "a memref"), "a sequence's argument")
        element = ELEMENT_BYTES[syntax.memref(op, op.items).element]
        if not 0 <= offset * element < 2**48 or offset * element % WORD_BYTES:
            raise op.error(f"{tile}: the offset must be a whole number of 32-bit words, and not negative")
        address = _address(tile, _DESCRIPTORS + 0x20 * task.descriptor)
        descriptor = _descriptor(op, tile, self.design.device.shim, dimensions, element)
        high, low = divmod(offset * element, 2**32)
        self.records.append([_BLOCK_WRITE, 0, address, 48, *descriptor])
        self.records.append([_PATCH, 48, 0, 0, 0, 0, address + 4, 0, argument, 0, low, high])

    def start(self, task: _Task) -> None:
        control = _address(task.channel.tile, _CONTROL + 0x10 * task.channel.reads + 8 * task.channel.number)
        if task.token:
            self.records.append([_MASKED_WRITE, 0, control, 0, 15 << 8, 0x1F00, 28])
        self.write(control + 4, task.descriptor | (task.repeats - 1) << 16 | task.token << 31)

    def wait(self, channel: _Channel) -> None:
        self.records.append([_WAIT, 16, channel.reads | channel.tile.column << 16, 0x10100 | channel.number << 24])

    def write(self, address: int, value: int) -> None:
        self.records.append([_WRITE, 0, address, 0, value, 24])


def _address(tile: Tile, offset: int) -> int:
    return tile.column << 25 | tile.row << 20 | offset


def _descriptor(op: Operation, tile: Tile, shim: TileKind, dimensions: list[DmaDimension], element: int) -> list[int]:
    """The eight words of a shim's descriptor."""

    def words(elements: int) -> int:
        if elements * element % WORD_BYTES:
            raise op.error(f"{tile}: sizes and strides must be whole numbers of 32-bit words")
        return elements * element // WORD_BYTES

    if min(size for size, _ in dimensions) < 1:
        raise op.error(f"{tile}: a size is below 1")
    *outer, inner = dimensions
    if element > WORD_BYTES or (element < WORD_BYTES and inner.stride != 1):
        raise op.error(f"{tile}: a shim moves 32-bit words, or contiguous runs of smaller elements")
    size3, size2, size1, size0 = *(size for size, _ in outer), words(inner.size)
    stride3, stride2, stride1 = (words(stride) if size > 1 else 1 for size, stride in outer)
    stride0 = inner.stride if size0 > 1 else 1
    length = size0 * size1 * size2
    if stride3 == 0:  # only the task repeats
        size3, stride3 = 1, 1
    if stride0 == 1 and (size1 == 1 or stride1 == size0) and (size2 == 1 or stride2 == size0 * size1):
        size0, size1, stride1, stride2 = 0, 0, 1, 1
    if not all(1 <= stride <= shim.longest_stride_words for stride in (stride0, stride1, stride2, stride3)):
        raise op.error(f"{tile}: strides must be from 1 to {shim.longest_stride_words} words")
    if max(size0, size1) > shim.largest_size or size3 > 64 or length > shim.longest_transfer_words:
        raise op.error(f"{tile}: the two inner sizes must be at most {shim.largest_size}, and the outermost at most 64")
    return [
        length,
        0,
        0,
        size0 << 20 | stride0 - 1,
        2 << 30 | size1 << 20 | stride1 - 1,
        2 << 24 | stride2 - 1,
        (size3 - 1) << 20 | stride3 - 1,
        1 << 25,
    ]
