"""How deep a program's stack can grow, read from its machine code.

The compiler's own figure leaves out spilled vectors, and says nothing of its run-time library.
"""

import struct
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass

_RA, _SP, _T0 = 1, 2, 5
_VLENB = 0xC22
_LUI, _AUIPC, _JAL, _JALR, _IMMEDIATE, _REGISTER, _LOAD, _SYSTEM = 0x37, 0x17, 0x6F, 0x67, 0x13, 0x33, 0x03, 0x73
_ADD, _SHIFT_LEFT = 0, 1  # in funct3
_MULTIPLY = 1  # in funct7


@dataclass(frozen=True)
class _Frame:
    bytes: int
    targets: frozenset[int]  # of its calls and jumps
    outlined: tuple[int, ...]  # pieces of its own code, called through t0, which may move sp for it


def deepest_stack(functions: Mapping[int, bytes], entry: int, vector_bytes: int) -> int | None:
    """An upper bound in bytes, given each function's code by address.

    There is none if the program recurses, calls through a pointer, or has a frame of variable size.
    """
    starts = sorted(functions)
    depths: dict[int, int | None] = {}

    def depth(start: int) -> int | None:
        if start not in depths:
            depths[start] = None  # what a recursive call finds
            if frame := _frame(start, functions[start], vector_bytes):
                callees = {starts[bisect_right(starts, target) - 1] for target in frame.targets} - {start}
                below = [depth(callee) for callee in callees]
                if None not in below:
                    own = frame.bytes + sum(depth(piece) or 0 for piece in frame.outlined if piece in functions)
                    depths[start] = own + max(filter(None, below), default=0)
        return depths[start]

    return depth(entry)


def _signed(value: int, bits: int) -> int:
    return value - (1 << bits) if value >> (bits - 1) else value


@dataclass(frozen=True)
class _Instruction:
    word: int

    def _field(self, low: int, bits: int) -> int:
        return (self.word >> low) & ((1 << bits) - 1)

    @property
    def opcode(self) -> int:
        return self._field(0, 7)

    @property
    def rd(self) -> int:
        return self._field(7, 5)

    @property
    def rs1(self) -> int:
        return self._field(15, 5)

    @property
    def subtracts(self) -> bool:
        return self.opcode == _REGISTER and self._field(25, 7) == 0x20

    def operands(self, known: Mapping[int, int]) -> tuple[int | None, int | None]:
        """rs1, and rs2 or the immediate, where they are known."""
        right = known.get(self._field(20, 5)) if self.opcode == _REGISTER else _signed(self._field(20, 12), 12)
        return known.get(self.rs1), right

    def target(self, pc: int, known: Mapping[int, int]) -> int | None:
        """The address that a jump goes to, if that is known."""
        if self.opcode == _JALR:
            base, offset = self.operands(known)
            return None if base is None or offset is None else base + offset
        field = self._field
        return pc + _signed(field(31, 1) << 20 | field(12, 8) << 12 | field(20, 1) << 11 | field(21, 10) << 1, 21)

    def result(self, pc: int, known: Mapping[int, int], vector_bytes: int) -> int | None:
        """The instruction's result, if it is a constant of the kinds that a prologue computes."""
        if self.opcode in (_LUI, _AUIPC):
            return _signed(self.word & 0xFFFFF000, 32) + (pc if self.opcode == _AUIPC else 0)
        if self.opcode == _SYSTEM:
            return vector_bytes if self._field(20, 12) == _VLENB else None
        left, right = self.operands(known)
        if self.opcode not in (_IMMEDIATE, _REGISTER) or self.rd == _SP or left is None or right is None:
            return None
        function = self._field(12, 3)
        if function == _ADD and self.opcode == _REGISTER and self._field(25, 7) == _MULTIPLY:
            return left * right
        if function == _ADD:
            return left - right if self.subtracts else left + right
        return left << (right & 31) if function == _SHIFT_LEFT else None


def _frame(start: int, code: bytes, vector_bytes: int) -> _Frame | None:
    """Adds up every step down of sp, following just the constants that a prologue computes."""
    size, known = 0, {0: 0}  # by the number of the register
    targets: set[int] = set()
    outlined: list[int] = []
    for number, (word,) in enumerate(struct.iter_unpack("<I", code)):
        pc, instruction = start + 4 * number, _Instruction(word)
        opcode, rd = instruction.opcode, instruction.rd
        if opcode in (_JAL, _JALR):
            target = instruction.target(pc, known)
            if rd == _RA and target in (None, start):
                return None
            if target is not None:
                targets.add(target)
                if rd == _T0:
                    outlined.append(target)
            known = {0: 0}
            continue
        if opcode in (_IMMEDIATE, _REGISTER) and instruction.rs1 == _SP:
            sp, step = instruction.operands(known)
            if step is None and instruction.subtracts:
                return None
            # Start-up code loads sp with a constant. An AND that aligns sp takes at most what an ADD would.
            if rd == _SP and sp is None and step is not None:
                size += max(0, step if instruction.subtracts else -step)
        if rd and opcode in (_LUI, _AUIPC, _IMMEDIATE, _REGISTER, _LOAD, _SYSTEM):
            if (value := instruction.result(pc, known, vector_bytes)) is None:
                known.pop(rd, None)
            else:
                known[rd] = value
    return _Frame(size, frozenset(targets), tuple(outlined))
