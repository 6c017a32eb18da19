"""Translates a core's body to the instructions that machine/core.cc interprets."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from fortlift.frontend.mlir import Item, Operation, tokens
from fortlift.simulator.aie import syntax
from fortlift.simulator.aie.design import ELEMENT_BYTES, Core, Memref, ParsedDesign
from fortlift.simulator.aie.layout import DesignLayout
from fortlift.simulator.aie.rings import EndKey, Ring
from fortlift.simulator.aie.syntax import look_up, nth

# machine/image.h lists these in the same order, and says what their operands are.
Opcode = IntEnum(
    "Opcode",
    "END JUMP JUMP_UNLESS NEXT ACQUIRE RELEASE OBJECT CALL LOAD STORE INDEX COPY COPY_IF "
    "ZERO_EXTEND ADD SUB MUL DIV REM AND OR XOR SHL SHR MIN MAX EQUAL LESS DIV_U REM_U SHR_U MIN_U MAX_U LESS_U",
    start=0,
)

_SIGNED = {
    "addi": Opcode.ADD,
    "subi": Opcode.SUB,
    "muli": Opcode.MUL,
    "divsi": Opcode.DIV,
    "remsi": Opcode.REM,
    "andi": Opcode.AND,
    "ori": Opcode.OR,
    "xori": Opcode.XOR,
    "shli": Opcode.SHL,
    "shrsi": Opcode.SHR,
    "minsi": Opcode.MIN,
    "maxsi": Opcode.MAX,
}
# Registers hold integers sign-extended, so the operands of these are zero-extended first.
_UNSIGNED = {
    "divui": Opcode.DIV_U,
    "remui": Opcode.REM_U,
    "shrui": Opcode.SHR_U,
    "minui": Opcode.MIN_U,
    "maxui": Opcode.MAX_U,
}
_BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64, "f32": 32, "bf16": 16}


class CoreInstruction(NamedTuple):
    opcode: Opcode
    a: int = 0
    b: int = 0
    c: int = 0
    bits: int = 64  # the result's width


@dataclass(frozen=True)
class MemrefView:
    """A memref in a core: a buffer, or the object of a FIFO whose number a register holds."""

    type: Memref
    buffer: str | None = None
    port: int = 0
    register: int = 0


@dataclass(frozen=True)
class Call:
    kernel: str
    arguments: tuple[tuple[bool, int], ...]  # whether it is a view, and the number of the view or register


@dataclass(frozen=True)
class CoreCode:
    registers: list[int]  # their first values
    ports: list[tuple[Ring, bool]]  # the FIFO ends in use, and whether the core produces
    views: list[MemrefView]
    calls: list[Call]
    code: list[CoreInstruction]


def translate(core: Core, design: ParsedDesign, layout: DesignLayout) -> CoreCode:
    translator = _Translator(core, design, layout)
    translator.block([*design.constants, *core.body])
    translator.emit(Opcode.END)
    return translator.program


class _Translator:
    def __init__(self, core: Core, design: ParsedDesign, layout: DesignLayout) -> None:
        self.tile, self.design, self.layout = core.tile, design, layout
        self.program = CoreCode([], [], [], [], [])
        # A value is a register, a memref or a subview.
        self.values: ChainMap[str, int | MemrefView | list[MemrefView]] = ChainMap()
        self.exits: list[int] = []  # the jumps out of the `scf.while` that is being translated

    def emit(self, opcode: Opcode, a: int = 0, b: int = 0, c: int = 0, bits: int = 64) -> int:
        self.program.code.append(CoreInstruction(opcode, a, b, c, bits))
        return len(self.program.code) - 1

    def land(self, jump: int) -> None:
        self.program.code[jump] = self.program.code[jump]._replace(a=len(self.program.code))

    def register(self, value: int = 0) -> int:
        self.program.registers.append(value)
        return len(self.program.registers) - 1

    def compute(self, opcode: Opcode, b: int, c: int = 0, bits: int = 64) -> int:
        result = self.register()
        self.emit(opcode, result, b, c, bits)
        return result

    def define(self, op: Operation, values: Sequence[int | MemrefView | list[MemrefView]]) -> None:
        if len(values) != len(op.results):
            raise op.error(f"expected {len(values)} results")
        self.values.update(zip(op.results, values, strict=True))

    def scalars(self, op: Operation, items: Sequence[Item], count: int) -> list[int]:
        names = tokens(items, "%")
        if len(names) != count:
            raise op.error(f"expected {count} operands")
        registers = [value for name in names if isinstance(value := self.values.get(name), int)]
        if len(registers) != count:
            raise op.error(f"{', '.join(names)}: expected scalars that are defined here")
        return registers

    def view(self, op: Operation, name: str) -> tuple[int, Memref]:
        view = self.values.get(name)
        if not isinstance(view, MemrefView):
            buffer = look_up(op, self.design.buffers, name, "a buffer or an acquired object")
            if not self.tile.reaches(buffer.tile):
                raise op.error(f"{self.tile} cannot address @{buffer.name}, which is in {buffer.tile}")
            view = MemrefView(buffer.type, buffer=name)
        if view not in self.program.views:
            self.program.views.append(view)
        return self.program.views.index(view), view.type

    def block(self, body: Sequence[Operation], results: Sequence[int] = ()) -> None:
        """What the block yields goes to the registers `results`."""
        self.values = self.values.new_child()
        for op in body:
            match op.name:
                case "aie.objectfifo.acquire":
                    self.acquire(op)
                case "aie.objectfifo.release":
                    port, count = self.port(op)
                    self.emit(Opcode.RELEASE, port, count)
                case "aie.objectfifo.subview.access":
                    subview = self.values.get(nth(op, tokens(op.items, "%"), 0, "a subview"))
                    index = nth(op, syntax.integers(op, nth(op, op.groups("["), 0, "an index")), 0, "an index")
                    if not isinstance(subview, list) or not 0 <= index < len(subview):
                        raise op.error(f"{self.tile}: object {index} was not acquired")
                    self.define(op, [subview[index]])
                case "func.call" | "call":
                    self.call(op)
                case "scf.for":
                    self.loop(op)
                case "scf.while":
                    self.repeat(op)
                case "scf.condition":
                    self.exits.append(self.emit(Opcode.JUMP_UNLESS, 0, self.scalars(op, op.items, 1)[0]))
                case "scf.if":
                    self.branch(op)
                case "scf.yield":
                    copies = [self.compute(Opcode.COPY, value) for value in self.scalars(op, op.items, len(results))]
                    for result, copy in zip(results, copies, strict=True):
                        self.emit(Opcode.COPY, result, copy)
                case "memref.load" | "memref.store":
                    self.access(op)
                case "arith.constant":
                    self.define(op, [self.register(_wrap(syntax.constant(op), _bits(op, op.items[-1])))])
                case "aie.end":
                    self.emit(Opcode.END)
                case _:
                    self.define(op, [self.arithmetic(op)])
        self.values = self.values.parents

    def port(self, op: Operation) -> tuple[int, int]:
        """The FIFO end that an acquire or release names, and the number of objects."""
        name, words = syntax.symbol(op), tokens(nth(op, op.groups("("), 0, "Produce or Consume").items)
        produces = look_up(op, {"Produce": True, "Consume": False}, nth(op, words, 0, "a port"), "Produce or Consume")
        ring = self.layout.core_ends.get(EndKey(name, self.tile, produces))
        if ring is None:
            raise op.error(f"{self.tile} does not {words[0].lower()} @{name}")
        count = syntax.integer(op, words[-1]) if len(words) > 1 else len(op.results)
        if not 1 <= count <= ring.depth:
            raise op.error(f"{self.tile} cannot hold {count} objects of @{name}, whose depth here is {ring.depth}")
        if (ring, produces) not in self.program.ports:
            self.program.ports.append((ring, produces))
        return self.program.ports.index((ring, produces)), count

    def acquire(self, op: Operation) -> None:
        port, count = self.port(op)
        fifo = self.program.ports[port][0].fifo
        if syntax.memref(op, op.items) != fifo.type:
            raise op.error(f"{self.tile}: the objects of @{fifo.name} are {fifo.type}")
        self.emit(Opcode.ACQUIRE, port, count)
        objects = [
            MemrefView(fifo.type, None, port, self.compute(Opcode.OBJECT, port, index)) for index in range(count)
        ]
        self.define(op, [objects] if tokens(op.items, "!aie.objectfifosubview") else objects)

    def call(self, op: Operation) -> None:
        kernel = look_up(op, self.design.kernels, syntax.symbol(op), "a declared function")
        names = tokens(op.items, "%")
        if len(names) != len(kernel.parameters):
            raise op.error(f"@{kernel.name} takes {len(kernel.parameters)} arguments")
        arguments = []
        for name, parameter in zip(names, kernel.parameters, strict=True):
            if not parameter.startswith("memref"):
                arguments.append((False, self.scalars(op, [name], 1)[0]))
                continue
            view, memref = self.view(op, name)
            if str(memref) != parameter:
                raise op.error(f"{name} is a {memref}, where @{kernel.name} takes a {parameter}")
            arguments.append((True, view))
        self.program.calls.append(Call(kernel.name, tuple(arguments)))
        self.emit(Opcode.CALL, len(self.program.calls) - 1)

    def loop(self, op: Operation) -> None:
        # %i = %start to %stop step %step iter_args(%carried = %first, ...)
        names = tokens(op.items, "%")
        if len(names) != 4 + 2 * len(op.results):
            raise op.error("expected a variable, two bounds, a step, and a first value for each result")
        start, stop, step, *firsts = self.scalars(op, names[1:4] + names[5::2], 3 + len(op.results))
        variable, *carried = (self.compute(Opcode.COPY, value) for value in (start, *firsts))
        skip = self.emit(Opcode.JUMP_UNLESS, 0, self.compute(Opcode.LESS, variable, stop))
        self.values = self.values.new_child(dict(zip([names[0], *names[4::2]], [variable, *carried], strict=True)))
        self.block(op.regions[0] if op.regions else (), carried)
        self.values = self.values.parents
        self.emit(Opcode.ADD, variable, variable, step)
        self.emit(Opcode.NEXT, skip + 1, variable, stop)
        self.land(skip)
        self.define(op, carried)

    def repeat(self, op: Operation) -> None:
        if tokens(op.items, "%") or len(op.regions) != 2:
            raise op.error("expected two regions; the simulator does not model values that this loop carries")
        start, outer, self.exits = len(self.program.code), self.exits, []
        for region in op.regions:
            self.block(region)
        # The machine takes a loop with such a bound for one that may be polling.
        self.emit(Opcode.NEXT, start, self.register(0), self.register(2**32))
        for jump in self.exits:
            self.land(jump)
        self.exits = outer

    def branch(self, op: Operation) -> None:
        results = [self.register() for _ in op.results]
        to_else = self.emit(Opcode.JUMP_UNLESS, 0, self.scalars(op, op.items, 1)[0])
        self.block(nth(op, op.regions, 0, "a body"), results)
        to_end = self.emit(Opcode.JUMP)
        self.land(to_else)
        self.block(op.regions[1] if len(op.regions) > 1 else (), results)
        self.land(to_end)
        self.define(op, results)

    def access(self, op: Operation) -> None:
        stores = op.name == "memref.store"
        view, memref = self.view(op, nth(op, tokens(op.items, "%"), int(stores), "a memref"))
        flat = self.compute(Opcode.COPY, self.register(0))
        for index, extent in zip(self.scalars(op, op.groups("["), len(memref.shape)), memref.shape, strict=True):
            self.emit(Opcode.INDEX, flat, index, extent)
        bits = 8 * ELEMENT_BYTES[memref.element]
        if stores:
            self.emit(Opcode.STORE, self.scalars(op, op.items[:1], 1)[0], view, flat, bits)
        else:
            self.define(op, [self.compute(Opcode.LOAD, view, flat, bits)])

    def arithmetic(self, op: Operation) -> int:
        name = op.name.removeprefix("arith.")
        types = op.items[op.items.index(":") + 1 :] if ":" in op.items[:-1] else ("none",)

        def operands(count: int, unsigned: bool = False) -> list[int]:
            values = self.scalars(op, op.items, count)
            if not unsigned:
                return values
            return [self.compute(Opcode.ZERO_EXTEND, value, 0, _bits(op, types[0])) for value in values]

        if name in _SIGNED or name in _UNSIGNED:
            left, right = operands(2, name in _UNSIGNED)
            return self.compute((_SIGNED | _UNSIGNED)[name], left, right, _bits(op, types[0]))
        if name in ("index_cast", "index_castui", "extsi", "extui", "trunci", "bitcast"):
            return self.compute(Opcode.COPY, operands(1, name.endswith("ui"))[0], 0, _bits(op, types[-1]))
        if name == "select":
            condition, yes, no = operands(3)
            result = self.compute(Opcode.COPY, no)
            self.emit(Opcode.COPY_IF, result, yes, condition)
            return result
        if name == "cmpi":
            predicate = str(nth(op, op.items, 0, "a predicate"))
            left, right = operands(2, predicate.startswith("u"))
            relation = look_up(op, _RELATIONS, predicate, "a predicate")
            if relation.swapped:
                left, right = right, left
            holds = self.compute(relation.opcode, left, right, bits=1)
            return self.compute(Opcode.EQUAL, holds, self.register(0), bits=1) if relation.negated else holds
        raise op.error("the simulator does not model this operation in a core; do the work in a kernel")


class _Relation(NamedTuple):
    opcode: Opcode
    swapped: bool = False
    negated: bool = False


_RELATIONS = {
    "eq": _Relation(Opcode.EQUAL),
    "ne": _Relation(Opcode.EQUAL, negated=True),
    "slt": _Relation(Opcode.LESS),
    "sge": _Relation(Opcode.LESS, negated=True),
    "sgt": _Relation(Opcode.LESS, swapped=True),
    "sle": _Relation(Opcode.LESS, swapped=True, negated=True),
    "ult": _Relation(Opcode.LESS_U),
    "uge": _Relation(Opcode.LESS_U, negated=True),
    "ugt": _Relation(Opcode.LESS_U, swapped=True),
    "ule": _Relation(Opcode.LESS_U, swapped=True, negated=True),
}


def _bits(op: Operation, kind: Item) -> int:
    return 1 if kind in ("true", "false") else look_up(op, _BITS, kind, "a scalar type that a core has")


def _wrap(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half
