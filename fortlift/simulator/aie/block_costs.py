"""What each basic block of a kernel costs a core, judged from its x86-64 instructions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto

from fortlift.simulator.aie.blocks import BasicBlock, innermost_loops

# Cycles. docs/simulator.md gives the sources. A core has no scalar float unit and no divider, and no measurement of
# the routines that stand in for them has been published, so the last four are estimates.
LOAD_LATENCY = 7
ARITHMETIC_LATENCY = 11  # from a vector's load to its store; fitted
DELAY_SLOTS = 5
INTEGER_CYCLES = 1
INTEGER_MULTIPLY_CYCLES = 2
INTEGER_DIVIDE_CYCLES = 40
FLOAT_CYCLES = {"mul": 50, "div": 150, "sqrt": 300}
OTHER_FLOAT_CYCLES = 10
DOUBLE_FACTOR = 3

API_FUNCTION = re.compile(r"_ZZ*N[KRO]*(3aie|7aie_sim|8bfloat16)")
_SCALAR_LOAD = re.compile(r"fortlift_core_load[1248]$")
_FLOAT = re.compile(r"v?(add|sub|mul|div|sqrt|min|max|u?comi|cmp\w*|round|cvt\w*?)([sp])([sd])(2\w+|[lq])?")
_INTEGER = re.compile(r"(add|adc|sub|sbb|neg|inc|dec|and|or|xor|not|s[ah][lr]d?|ro[lr]|cmp|test|bs[fr])[bwlq]?")
PIPELINED = "# pipelined"  # marks such a loop in the assembly


class _Work(Flag):
    """What a call does with vectors."""

    NONE = 0
    LOAD = auto()
    STORE = auto()
    ARITHMETIC = auto()
    MATRIX = auto()
    ROUTINE = auto()  # in another file, so that no compiler would inline it


_LATENCIES = {_Work.LOAD: LOAD_LATENCY, _Work.ARITHMETIC: ARITHMETIC_LATENCY}


@dataclass(frozen=True)
class BlockCost:
    beside: int  # uses of the scalar slot, beside vector work
    alone: int  # cycles in which nothing else happens
    floats: int


def block_costs(functions: Mapping[str, Sequence[BasicBlock]]) -> dict[str, list[BlockCost]]:
    """`functions` are a source's own, without those of the stand-in API."""
    known: dict[str, _Work] = {}
    return {
        name: _costs(blocks, [_work(block.callees, functions, known) for block in blocks])
        for name, blocks in functions.items()
    }


def _work(callees: Iterable[str], own: Mapping[str, Sequence[BasicBlock]], known: dict[str, _Work]) -> _Work:
    total = _Work.NONE
    for name in callees:
        if name not in known:
            known[name] = _Work.NONE  # ends a recursion
            inner = (callee for block in own.get(name, ()) for callee in block.callees)
            known[name] = _work(inner, own, known) if name in own else _work_by_name(name)
        total |= known[name]
    return total


def _work_by_name(name: str) -> _Work:
    if re.match(r"_ZN3aie\d+load_|fortlift_core_loadN", name):
        return _Work.LOAD
    if re.match(r"_ZN3aie\d+store_|fortlift_core_storeN", name):
        return _Work.STORE
    if re.match(r"fortlift_core_|__ubsan_|_ZNK?8bfloat16", name):
        return _Work.NONE
    if re.match(r"_ZNK?3aie4mmul", name):
        return _Work.MATRIX
    return _Work.ARITHMETIC if API_FUNCTION.match(name) else _Work.ARITHMETIC | _Work.ROUTINE


def _costs(blocks: Sequence[BasicBlock], works: Sequence[_Work]) -> list[BlockCost]:
    beside_vectors = [bool(work) for work in works]
    latches: set[int] = set()
    latencies = [0] * len(blocks)
    for loop in innermost_loops(blocks):
        work = _Work.NONE
        for member in loop.members:
            work |= works[member]
        for member in loop.members:
            beside_vectors[member] = bool(work)
        latches |= loop.latches
        if _Work.MATRIX in work:  # aie::mmul counts its own stalls
            continue
        # A pipelined loop waits for its first result only, and any other for that of each iteration.
        is_marked = any(line.endswith(PIPELINED) for member in loop.members for line in blocks[member].lines)
        for number in loop.entries if is_marked and _Work.ROUTINE not in work else (loop.header,):
            latencies[number] += sum(latency for kind, latency in _LATENCIES.items() if kind in work)

    costs = []
    for number, block in enumerate(blocks):
        cycles, floats = _scalar_work(block, beside_vectors[number], number in latches)
        beside, alone = (cycles, 0) if beside_vectors[number] else (0, cycles)
        costs.append(BlockCost(beside, alone + latencies[number], floats))
    return costs


def _scalar_work(block: BasicBlock, beside_vectors: bool, is_latch: bool) -> tuple[int, int]:
    """Cycles and float operations. The machine adds a cycle for each load and store."""
    cycles = floats = 0
    for mnemonic, operands in block.instructions:
        if mnemonic.startswith("mov"):  # the commonest by far
            continue
        if match := _FLOAT.fullmatch(mnemonic):
            double = match[3] == "d"
            lanes = 1 if match[2] == "s" else (32 if "%ymm" in operands else 16) // (8 if double else 4)
            cycles += lanes * FLOAT_CYCLES.get(match[1], OTHER_FLOAT_CYCLES) * (DOUBLE_FACTOR if double else 1)
            floats += lanes
        elif mnemonic.startswith(("div", "idiv")):
            cycles += INTEGER_DIVIDE_CYCLES
        elif mnemonic.startswith(("mul", "imul")):
            cycles += INTEGER_MULTIPLY_CYCLES
        elif mnemonic.startswith("j") and mnemonic != "jmp":
            cycles += 0 if is_latch else DELAY_SLOTS  # an innermost loop is run by hardware
        elif beside_vectors and _is_free_beside_vectors(mnemonic, operands, is_latch):
            pass
        elif "%rsp" not in operands and (_INTEGER.fullmatch(mnemonic) or mnemonic.startswith(("cmov", "leal"))):
            cycles += INTEGER_CYCLES
    for callee in block.callees:
        if _SCALAR_LOAD.match(callee) and not beside_vectors:
            cycles += LOAD_LATENCY - 1
    return cycles, floats


def _is_free_beside_vectors(mnemonic: str, operands: str, is_latch: bool) -> bool:
    """A load or store steps its own pointer, and a hardware loop has its own counter."""
    return mnemonic in ("addq", "subq") or (is_latch and mnemonic.startswith("cmp")) or "(%rbp)" in operands
