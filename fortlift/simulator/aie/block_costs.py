"""What the timing model must know of each basic block of a kernel, judged from its x86-64 instructions."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from fortlift.simulator.aie.blocks import (
    AssemblyLoop,
    BasicBlock,
    choices,
    innermost_loops,
    predecessors_of,
    successors_of,
)
from fortlift.simulator.aie.hints import LEAST_TRIPS

# Cycles. docs/simulator.md gives the sources. A core has no scalar float unit and no divider, and no measurement of
# the routines that stand in for them has been published, so the last four are estimates.
DELAY_SLOTS = 5
INTEGER_CYCLES = 1
INTEGER_MULTIPLY_CYCLES = 2
INTEGER_DIVIDE_CYCLES = 40
FLOAT_CYCLES = {"mul": 50, "div": 150, "sqrt": 300}
OTHER_FLOAT_CYCLES = 10
DOUBLE_FACTOR = 3

_LONGEST_ARM = 8  # instructions, with the moves that only x86 needs

API_FUNCTION = re.compile(r"_ZZ*N[KRO]*(3aie|7aie_sim|8bfloat16)")
_HOOK = re.compile(r"fortlift_core_|__ubsan_|\.L")
_FLOAT = re.compile(r"v?(add|sub|mul|div|sqrt|min|max|u?comi|cmp\w*|round|cvt\w*?)([sp])([sd])(2\w+|[lq])?")
_INTEGER = re.compile(r"(add|adc|sub|sbb|neg|inc|dec|and|or|xor|not|s[ah][lr]d?|ro[lr]|cmp|test|bs[fr])[bwlq]?")


class Start(IntEnum):
    CONTINUES = 0
    BLOCK = 1
    LOOP = 2
    CALL = 3


class BlockFacts(NamedTuple):
    """machine/stopwatch.h has the same struct, and says what each is."""

    start: Start = Start.CONTINUES
    alone: int = 0
    beside: int = 0
    routines: int = 0
    floats: int = 0
    branches: int = 0
    least_trips: int = 0

    @classmethod
    def of_call(cls) -> "BlockFacts":
        """There is a jump each way."""
        return cls(Start.CALL, routines=2 * (1 + DELAY_SLOTS))


def is_real_call(line: str, inlined: Container[str]) -> bool:
    """A core's compiler is taken to inline each function of the same file, unless the source forbids that."""
    mnemonic, _, operand = line[1:].partition("\t")
    callee = operand.removesuffix("@PLT")
    return mnemonic in ("call", "jmp") and not (callee in inlined or _HOOK.match(callee) or API_FUNCTION.match(callee))


def block_facts(blocks: Sequence[BasicBlock]) -> list[BlockFacts]:
    """A core's compiler makes a selection of a short choice between scalars, and so works out both of its arms."""
    successors = successors_of(blocks)
    plain = {number for number, block in enumerate(blocks) if _is_plain(block)}
    instructions = [list(block.instructions) for block in blocks]
    for branch, choice in choices(successors, plain).items():
        merged = [each for number in (branch, *choice.arms) for each in instructions[number] if each[0][0] != "j"]
        for arm in choice.arms:
            instructions[arm], successors[arm] = [], []
        instructions[branch], successors[branch] = [*merged, *[("cmov", "")] * len(choice.arms)], [choice.join]
    predecessors = predecessors_of(successors)
    starts = [
        Start.BLOCK if len(before) > 1 or any(len(successors[each]) > 1 for each in before) else Start.CONTINUES
        for before in predecessors
    ]
    trips: dict[int, int] = {}
    for loop in innermost_loops(successors):
        tests = [member for member in loop.members if len(successors[member]) > 1]
        if len(tests) == 1:
            trips |= dict.fromkeys(loop.members, _least_trips(loop, blocks))
            for member in loop.members:
                starts[member] = Start.LOOP if member == loop.header else Start.CONTINUES
    return [
        _scalar_work(work, number in trips)._replace(start=starts[number], least_trips=trips.get(number, 0))
        for number, work in enumerate(instructions)
    ]


def _is_plain(block: BasicBlock) -> bool:
    """Each load, store and vector operation is a call here."""
    calls = any(mnemonic == "call" or is_real_call(f"\t{mnemonic}\t{to}", ()) for mnemonic, to in block.instructions)
    return (
        len(block.instructions) <= _LONGEST_ARM and not calls and not _scalar_work(block.instructions, False).routines
    )


def _least_trips(loop: AssemblyLoop, blocks: Sequence[BasicBlock]) -> int:
    """A mark that is there more than once is that of an inner loop, which has been unrolled."""
    lines = (line.strip() for member in loop.members for line in blocks[member].lines)
    marks = Counter(line for line in lines if line.startswith(LEAST_TRIPS))
    return max((int(mark.rpartition("$")[2]) for mark, times in marks.items() if times == 1), default=0)


def _scalar_work(instructions: Iterable[tuple[str, str]], is_in_hardware_loop: bool) -> BlockFacts:
    """The machine adds each load and store."""
    alone = beside = routines = floats = branches = 0
    for mnemonic, operands in instructions:
        if mnemonic.startswith("mov"):  # the commonest by far
            continue
        if match := _FLOAT.fullmatch(mnemonic):
            double = match[3] == "d"
            lanes = 1 if match[2] == "s" else (32 if "%ymm" in operands else 16) // (8 if double else 4)
            routines += lanes * FLOAT_CYCLES.get(match[1], OTHER_FLOAT_CYCLES) * (DOUBLE_FACTOR if double else 1)
            floats += lanes
        elif mnemonic.startswith(("div", "idiv")):
            routines += INTEGER_DIVIDE_CYCLES
        elif mnemonic.startswith(("mul", "imul")):
            alone += INTEGER_MULTIPLY_CYCLES
            beside += 1
        elif mnemonic.startswith("j") and mnemonic != "jmp" and not is_in_hardware_loop:
            alone += DELAY_SLOTS
            branches += 1
        elif "%rsp" not in operands and (_INTEGER.fullmatch(mnemonic) or mnemonic.startswith(("cmov", "leal"))):
            alone += INTEGER_CYCLES
            beside += not _is_free_beside_vectors(mnemonic, operands, is_in_hardware_loop)
    return BlockFacts(alone=alone, beside=beside, routines=routines, floats=floats, branches=branches)


def _is_free_beside_vectors(mnemonic: str, operands: str, is_in_hardware_loop: bool) -> bool:
    """A load or store steps its own pointer, and a hardware loop has its own counter."""
    steps = mnemonic in ("addq", "subq") or "(%rbp)" in operands
    return steps or (
        is_in_hardware_loop and (mnemonic.startswith("cmp") or (mnemonic in ("addl", "subl") and operands[0] == "$"))
    )
