"""Reads a design's text, and rejects what is wrong in any one declaration."""

import re
from pathlib import Path

from fortlift.devices import AIE_CHIPS
from fortlift.diagnostics import FortliftError
from fortlift.frontend.mlir import Group, Item, Operation, read_mlir, tokens
from fortlift.simulator.aie import syntax
from fortlift.simulator.aie.design import (
    ELEMENT_BYTES,
    WORD_BYTES,
    Core,
    Fifo,
    FifoEnd,
    FifoLink,
    KernelSignature,
    Memref,
    ParsedDesign,
    Tile,
    TileBuffer,
)
from fortlift.simulator.aie.syntax import look_up, nth

DEFAULT_STACK_BYTES = 1024
_SCALAR_PARAMETERS = ("i1", "i8", "i16", "i32", "i64", "index", "f32")


def read_design(path: Path) -> ParsedDesign:
    operations = read_mlir(path)
    while modules := [op for op in operations if op.name in ("module", "builtin.module") and op.regions]:
        operations = modules[0].regions[0]
    devices = [op for op in operations if op.name == "aie.device"]
    if len(devices) != 1:
        raise FortliftError(f"{path}: expected one aie.device, found {len(devices)}")
    return _Reader(devices[0]).design(path.name)


class _Reader:
    def __init__(self, op: Operation) -> None:
        widths = (chip.with_columns(n + 1) for chip in AIE_CHIPS for n in range(chip.silicon_columns))
        devices = {device.name: device for device in widths}
        name = nth(op, tokens(op.items), 0, "a device's name")
        self.device = look_up(op, devices, name, f"one of {', '.join(devices)}")
        self.body = nth(op, op.regions, 0, "a body")
        self.tiles: dict[str, Tile] = {}
        self.symbols: set[str] = set()

    def design(self, name: str) -> ParsedDesign:
        buffers: dict[str, TileBuffer] = {}
        fifos: dict[str, Fifo] = {}
        kernels: dict[str, KernelSignature] = {}
        cores: dict[Tile, Core] = {}
        links, constants, sequences = [], [], []
        for op in self.body:
            match op.name:
                case "aie.tile":
                    self.tile(op)
                case "aie.buffer":
                    buffers[nth(op, op.results, 0, "a result")] = self.buffer(op)
                case "aie.objectfifo":
                    fifos[syntax.symbol(op)] = self.fifo(op)
                case "aie.objectfifo.link":
                    links.append(op)
                case "func.func":
                    kernels[syntax.symbol(op)] = self.kernel(op)
                case "aie.core":
                    core = self.core(op)
                    if cores.setdefault(core.tile, core) is not core:
                        raise op.error(f"{core.tile} already has a core")
                case "arith.constant":
                    constants.append(op)
                case "aie.runtime_sequence" | "aiex.runtime_sequence":
                    sequences.append(op)
                case "aie.end":
                    pass
                case _:
                    raise op.error("the simulator does not model this operation")
        return ParsedDesign(
            name,
            self.device,
            buffers,
            fifos,
            tuple(_link(op, fifos) for op in links),
            kernels,
            tuple(cores.values()),
            tuple(constants),
            sequences[0] if sequences else None,
        )

    def declare(self, op: Operation, name: str) -> str:
        if name in self.symbols:
            raise op.error(f"@{name} is declared twice")
        self.symbols.add(name)
        return name

    def tile_named(self, op: Operation, items: tuple[Item, ...]) -> Tile:
        return look_up(op, self.tiles, nth(op, tokens(items, "%"), 0, "a tile"), "a tile")

    def tile(self, op: Operation) -> None:
        numbers = syntax.integers(op, nth(op, op.groups("("), 0, "a column and a row"))
        tile = Tile(nth(op, numbers, 0, "a column"), nth(op, numbers, 1, "a row"))
        columns = self.device.shim_columns if tile.is_shim else self.device.columns
        if not (0 <= tile.column < columns and 0 <= tile.row < self.device.rows):
            raise op.error(f"{self.device.name} has no {tile}")
        if tile in self.tiles.values():
            raise op.error(f"{tile} is declared twice")
        self.tiles[nth(op, op.results, 0, "a result")] = tile

    def buffer(self, op: Operation) -> TileBuffer:
        syntax.only_attributes(op, "sym_name", "address", "mem_bank")
        tile, memref = self.tile_named(op, op.items), syntax.memref(op, op.items)
        name = self.declare(op, str((op.attributes.get("sym_name") or op.results)[0]).strip('"'))
        return TileBuffer(
            name, tile, memref, syntax.integer_attribute(op, "address"), _initial(op, memref), op.position
        )

    def fifo(self, op: Operation) -> Fifo:
        syntax.only_attributes(op, "prod_dma_channel", "cons_dma_channels", "via_DMA")
        name, memref = self.declare(op, syntax.symbol(op)), syntax.memref(op, op.items)
        parts = nth(op, op.groups("("), 0, "a producer, consumers and a depth").parts
        if len(parts) != 3 or not all(parts) or not isinstance(parts[1][0], Group) or not parts[1][0].items:
            raise op.error("expected a producer, consumers in braces, and a depth")
        ends = [parts[0], *parts[1][0].parts]
        depth = parts[2][0]
        depths = syntax.integers(op, depth) if isinstance(depth, Group) else [syntax.integer(op, depth)] * len(ends)
        if len(depths) != len(ends) or min(depths) < 1:
            raise op.error(f"@{name} needs a depth of at least 1 for each of its {len(ends)} ends")
        pins = re.findall(r"(?<![\w-])-?\d{1,9}", " ".join(tokens(op.attributes.get("cons_dma_channels", ()))))
        channels = [syntax.integer_attribute(op, "prod_dma_channel"), *map(int, pins or ["-1"] * (len(ends) - 1))]
        if len(channels) != len(ends):
            raise op.error(f"@{name} needs one entry of cons_dma_channels for each consumer")
        producer, *consumers = (
            FifoEnd(self.tile_named(op, end), depth, None if channel == -1 else channel, syntax.dimensions(op, end))
            for end, depth, channel in zip(ends, depths, channels, strict=True)
        )
        if len({end.tile for end in consumers}) != len(consumers):
            raise op.error(f"@{name} names a consumer twice")
        for end in (producer, *consumers):
            if end.tile.is_shim and end.dimensions:
                raise op.error(f"{end.tile}: a shim cannot re-lay the objects of @{name}")
        if memref.bytes % WORD_BYTES:
            raise op.error(f"{producer.tile}: an object of @{name} is not a whole number of 32-bit words")
        via_dma = syntax.flag_attribute(op, "via_DMA")
        return Fifo(name, memref, producer, tuple(consumers), isinstance(depth, Group), via_dma, op.position)

    def kernel(self, op: Operation) -> KernelSignature:
        name = self.declare(op, syntax.symbol(op))
        if op.regions or "->" in op.items or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise op.error(f"@{name} must declare a C function, with no body and no result")
        parts = nth(op, op.groups("("), 0, "a list of arguments").parts
        parameters = tuple(str(nth(op, part, 2 if ":" in part else 0, "a type")) for part in parts)
        for kind in parameters:
            if kind not in _SCALAR_PARAMETERS:
                syntax.memref(op, [kind])
        return KernelSignature(name, parameters, op.position)

    def core(self, op: Operation) -> Core:
        tile = self.tile_named(op, op.items)
        if not tile.is_core:
            raise op.error(f"{tile} has no core")
        stack = syntax.integer_attribute(op, "stack_size")
        if stack is not None and (stack <= 0 or stack % 32):
            raise op.error(f"{tile}: a stack of {stack} bytes leaves buffers misaligned; use a multiple of 32")
        return Core(tile, stack or DEFAULT_STACK_BYTES, nth(op, op.regions, 0, "a body"), op.position)


def _initial(op: Operation, memref: Memref) -> bytes | None:
    if "=" not in op.items:
        return None
    text = nth(op, tokens(op.items, "dense<"), 0, "a dense initial value")[len("dense<") : -1]
    size = ELEMENT_BYTES[memref.element]
    values = [syntax.literal_bits(op, word, memref.element) for word in re.findall(r"[^\s,\[\]]+", text)]
    if len(values) not in (1, memref.bytes // size):
        raise op.error(f"{len(values)} initial values do not fill a {memref}")
    return b"".join((value % 256**size).to_bytes(size, "little") for value in values)


def _link(op: Operation, fifos: dict[str, Fifo]) -> FifoLink:
    inputs, outputs = (
        tuple(look_up(op, fifos, name, "an object FIFO") for name in tokens(group.items, "@"))
        for group in (nth(op, op.groups("["), side, "[inputs] -> [outputs]") for side in (0, 1))
    )
    if min(len(inputs), len(outputs)) != 1:
        raise op.error("a link forwards, splits or joins, so one side must name exactly one FIFO")
    lists = [item for group in op.groups("(") for item in group.items if isinstance(item, Group)]
    parts = max(len(inputs), len(outputs))
    offsets = syntax.integers(op, nth(op, lists, 0 if len(inputs) > 1 else 1, "offsets")) if parts > 1 else [0]
    if len(offsets) != parts:
        raise op.error(f"{parts} parts need {parts} offsets, not {len(offsets)}")
    return FifoLink(inputs, outputs, tuple(offsets), op.position)
