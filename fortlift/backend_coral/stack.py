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
    return (value & (1 << bits) - 1) - (value & 1 << bits - 1) * 2


def _frame(start: int, code: bytes, vector_bytes: int) -> _Frame | None:
    """Adds up every step down of sp, following just the constants that a prologue computes."""
    size, known = 0, {0: 0}
    targets: set[int] = set()
    outlined: list[int] = []
    for number, (word,) in enumerate(struct.iter_unpack("<I", code)):
        pc, opcode, rd, kind = start + 4 * number, word & 0x7F, word >> 7 & 31, word >> 12 & 7
        rs1, immediate = word >> 15 & 31, _signed(word >> 20, 12)
        left, right = known.get(rs1), known.get(word >> 20 & 31) if opcode == _REGISTER else immediate
        subtracts = opcode == _REGISTER and word >> 25 == 0x20
        value = None
        if opcode in (_JAL, _JALR):
            offset = word >> 31 << 20 | (word >> 21 & 0x3FF) << 1 | (word >> 20 & 1) << 11 | word & 0xFF000
            target = pc + _signed(offset, 21) if opcode == _JAL else None if left is None else left + immediate
            if rd == _RA and target in (None, start):
                return None
            if target is not None:
                targets.add(target)
                outlined += [target] if rd == _T0 else []
            known = {0: 0}
        elif opcode in (_LUI, _AUIPC):
            value = _signed(word & 0xFFFFF000, 32) + (pc if opcode == _AUIPC else 0)
        elif opcode == _SYSTEM and word >> 20 == _VLENB:
            value = vector_bytes
        elif subtracts and rs1 == _SP and right is None:
            return None
        elif opcode in (_IMMEDIATE, _REGISTER) and rd == _SP:
            # Start-up code loads sp with a constant. An AND that aligns sp takes at most what an ADD would.
            if rs1 == _SP and left is None and right is not None:
                size += max(0, right if subtracts else -right)
        elif opcode in (_IMMEDIATE, _REGISTER) and left is not None and right is not None:
            if kind == 0 and opcode == _REGISTER and word >> 25 == 1:
                value = left * right
            elif kind == 0:
                value = left - right if subtracts else left + right
            elif kind == 1:
                value = left << (right & 31)
        elif opcode not in (_IMMEDIATE, _REGISTER, _LOAD, _SYSTEM):
            continue
        if value is None:
            known.pop(rd or _SP, None)
        elif rd:
            known[rd] = value
    return _Frame(size, frozenset(targets), tuple(outlined))
