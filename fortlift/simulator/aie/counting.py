"""Makes a kernel's scalar work and its loops visible to the machine, without touching its source file.

The compiler's address sanitiser calls a hook before each load and store; those calls are pointed at the machine. The
stand-in API opts out of the sanitiser, which also stops it being inlined, so what is left in a kernel's own functions
is its scalar work. On x86-64 each basic block of those then adds its cost to `fortlift_core_scalar_work`.
"""

import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto

from fortlift.simulator.aie.blocks import Block, innermost_loops, is_instruction, split
from fortlift.simulator.aie.processor import has_avx2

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

_FUNCTION = re.compile(r"^\t\.type\t(\S+), [@%]function$", re.MULTILINE)
_API_FUNCTION = re.compile(r"_ZZ*N[KRO]*(3aie|7aie_sim|8bfloat16)")
_HOOK = re.compile(r"\b__asan_(load|store)(\d+|N)_noabort\b")
_IDLE_HOOK = re.compile(r"^\t(call|bl)\t__asan_.*\n", re.MULTILINE)
_BLOCK_MOVE = re.compile(r"(?<=\t)(memcpy|memmove|memset)\b")
_SCALAR_LOAD = re.compile(r"fortlift_core_load[1248]$")
_FLOAT = re.compile(r"v?(add|sub|mul|div|sqrt|min|max|u?comi|cmp\w*|round|cvt\w*?)([sp])([sd])(2\w+|[lq])?")
_INTEGER = re.compile(r"(add|adc|sub|sbb|neg|inc|dec|and|or|xor|not|s[ah][lr]d?|ro[lr]|cmp|test|bs[fr])[bwlq]?")
_HINT = re.compile(r"^#pragma clang loop .*min_iteration_count.*\n(?:\s*#.*\n)*\s*(?:for|while)\s*\(", re.MULTILINE)
_UNROLL = re.compile(r"^#pragma (?:unroll|clang loop unroll\(full\))[ \t]*$", re.MULTILINE)
_AVX2 = ("-mavx2", "-mmove-max=256", "-mstore-max=256")  # a vector that is copied in halves is slow to load whole
_MARK = "# pipelined"


class _Work(Flag):
    """What a call does with vectors."""

    NONE = 0
    LOAD = auto()
    STORE = auto()
    ARITHMETIC = auto()
    MATRIX = auto()
    ROUTINE = auto()  # in another file, so that no compiler would inline it


@dataclass(frozen=True)
class _Cost:
    beside: int  # uses of the scalar slot, beside vector work
    alone: int  # cycles in which nothing else happens
    floats: int


def _counts_instructions() -> bool:
    return platform.machine() == "x86_64"


def compiler_flags() -> list[str]:
    flags = [
        "-D__AIECC__",  # as the vendor's compiler does; AMD's macros for loop hints look for it
        "-DAIE_SIM_FUNCTION=__attribute__((AIE_SIM_EXEMPT, flatten)) inline",
        "-fpeel-loops",  # the vendor's compiler leaves no short loop of known length either
        "-fsanitize=kernel-address",
        "-fno-sanitize-address-use-after-scope",
        "--param=asan-instrumentation-with-call-threshold=0",
        "--param=asan-stack=0",
        "--param=asan-globals=0",
    ]
    if _counts_instructions():
        # Two registers are kept free for the counting, which must not disturb the condition flags.
        flags += ["-ffixed-r11", "-ffixed-xmm15", *(_AVX2 if has_avx2() else ())]
    return flags


def keep_loop_hints(preprocessed: str) -> str:
    """GCC ignores clang's pragmas. This leaves a mark in each loop that they let the vendor's compiler pipeline."""
    text = _UNROLL.sub("#pragma GCC unroll 16", preprocessed)
    for hint in reversed(list(_HINT.finditer(text))):
        end, depth = hint.end(), 1
        while depth and end < len(text):
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        text = f'{text[:end]} if (({{ asm volatile("{_MARK}"); false; }})) {{}} else {text[end:]}'
    return text


def instrument(assembly: str) -> str:
    head, *rest = _FUNCTION.split(assembly)
    bodies, own = {}, {}
    for name, body in zip(rest[::2], rest[1::2], strict=True):
        if not _API_FUNCTION.match(name):
            body = _BLOCK_MOVE.sub(r"fortlift_core_\1", _HOOK.sub(r"fortlift_core_\1\2", body))
        bodies[name] = _IDLE_HOOK.sub("", body)
        if not _API_FUNCTION.match(name) and _counts_instructions():
            own[name] = split(bodies[name])

    known: dict[str, _Work] = {}
    pairs: dict[tuple[int, int], str] = {}
    prefix = "v" if "%ymm" in assembly else ""  # to mix the two encodings would be slow
    for name, blocks in own.items():
        costs = _costs(blocks, [_work(block.callees, own, known) for block in blocks])
        counted = (_with_count(block, cost, pairs, prefix) for block, cost in zip(blocks, costs, strict=True))
        bodies[name] = "\n".join(line for lines in counted for line in lines)
    parts = [head, *(f"\t.type\t{name}, %function{body}" for name, body in bodies.items())]
    parts.append("\t.section\t.rodata\n\t.balign\t16\n")
    parts += [f"{label}:\n\t.quad\t{first}, {second}\n" for (first, second), label in pairs.items()]
    return "".join(parts)


def _work(callees: Iterable[str], own: Mapping[str, Sequence[Block]], known: dict[str, _Work]) -> _Work:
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
    return _Work.ARITHMETIC if _API_FUNCTION.match(name) else _Work.ARITHMETIC | _Work.ROUTINE


def _costs(blocks: Sequence[Block], works: Sequence[_Work]) -> list[_Cost]:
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
        is_marked = any(line.endswith(_MARK) for member in loop.members for line in blocks[member].lines)
        for number in loop.entries if is_marked and _Work.ROUTINE not in work else (loop.header,):
            latencies[number] += LOAD_LATENCY * (_Work.LOAD in work) + ARITHMETIC_LATENCY * (_Work.ARITHMETIC in work)

    costs = []
    for number, block in enumerate(blocks):
        cycles, floats = _scalar_work(block, beside_vectors[number], number in latches)
        beside, alone = (cycles, 0) if beside_vectors[number] else (0, cycles)
        costs.append(_Cost(beside, alone + latencies[number], floats))
    return costs


def _scalar_work(block: Block, beside_vectors: bool, is_latch: bool) -> tuple[int, int]:
    """Cycles and float operations. The machine adds a cycle for each load and store."""
    cycles = floats = 0
    for mnemonic, operands in block.instructions:
        if mnemonic.startswith("mov"):
            pass
        elif match := _FLOAT.fullmatch(mnemonic):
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


def _with_count(block: Block, cost: _Cost, pairs: dict[tuple[int, int], str], prefix: str) -> list[str]:
    counting = []
    for offset, pair in ((0, (cost.beside, cost.alone)), (16, (cost.floats, 0))):
        if any(pair):
            counting += [
                "\tmovq\tfortlift_core_scalar_work@GOTPCREL(%rip), %r11",
                f"\t{prefix}movdqa\t{pairs.setdefault(pair, f'.Lfortlift_cost{len(pairs)}')}(%rip), %xmm15",
                f"\t{prefix}paddq\t{offset}(%r11), %xmm15{', %xmm15' if prefix else ''}",
                f"\t{prefix}movdqa\t%xmm15, {offset}(%r11)",
            ]
    places = (n for n, line in enumerate(block.lines) if is_instruction(line) and line != "\tendbr64")
    place = next(places, len(block.lines))
    return [*block.lines[:place], *counting, *block.lines[place:]]
