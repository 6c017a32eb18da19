"""Makes a kernel's scalar work and its loops visible to the machine, without touching its source file.

The compiler's address sanitiser calls a hook before each load and store; those calls are pointed at the machine. The
stand-in API opts out of the sanitiser, which also stops it being inlined, so what is left in a kernel's own functions
is its scalar work. On x86-64 each basic block of those then tells the machine what is known of it.
"""

import platform
import re
from collections.abc import Container, Iterator

from fortlift.simulator.aie.block_costs import API_FUNCTION, BlockFacts, Start, block_facts, is_real_call
from fortlift.simulator.aie.blocks import BasicBlock, is_instruction, split
from fortlift.simulator.aie.hints import NOT_INLINED_ALIGNMENT
from fortlift.simulator.aie.processor import has_avx2

_FUNCTION = re.compile(r"^\t\.type\t(\S+), [@%]function$", re.MULTILINE)
_HOOK = re.compile(r"\b__asan_(load|store)(\d+|N)_noabort\b")
_IDLE_HOOK = re.compile(r"^\t(call|bl)\t__asan_.*\n", re.MULTILINE)
_BLOCK_MOVE = re.compile(r"(?<=\t)(memcpy|memmove|memset)\b")
_NOT_INLINED = re.compile(rf"^\t\.align {NOT_INLINED_ALIGNMENT}\n(?:\t\.(?!type).*\n)*\t\.type\t(\S+),", re.MULTILINE)
_ALIAS = re.compile(r"^\t\.set\t(\S+),(\S+)$", re.MULTILINE)
_AVX2 = ("-mavx2", "-mmove-max=256", "-mstore-max=256")  # a vector that is copied in halves is slow to load whole


def _counts_instructions() -> bool:
    return platform.machine() == "x86_64"


def compiler_flags() -> list[str]:
    flags = [
        "-D__AIECC__",  # as the vendor's compiler does; AMD's macros for loop hints look for it
        "-DAIE_SIM_FUNCTION=__attribute__((AIE_SIM_EXEMPT, flatten)) inline",
        "-fpeel-loops",  # the vendor's compiler leaves no short loop of known length either
        "-fno-schedule-insns2",  # the host reorders instructions itself, so that pass only slows the build
        "-fsanitize=kernel-address",
        "-fno-sanitize-address-use-after-scope",
        "--param=asan-instrumentation-with-call-threshold=0",
        "--param=asan-stack=0",
        "--param=asan-globals=0",
    ]
    if _counts_instructions():
        # A block calls the machine with its facts in r11, at places where the compiler expects no call.
        # Threaded jumps would copy the work that follows a choice into each of its arms.
        flags += ["-ffixed-r11", "-mno-red-zone", "-fno-thread-jumps", *(_AVX2 if has_avx2() else ())]
    return flags


def instrument(assembly: str) -> str:
    head, *rest = _FUNCTION.split(assembly)
    bodies, own = {}, {}
    for name, body in zip(rest[::2], rest[1::2], strict=True):
        if not API_FUNCTION.match(name):
            body = _BLOCK_MOVE.sub(r"fortlift_core_\1", _HOOK.sub(r"fortlift_core_\1\2", body))
        bodies[name] = _IDLE_HOOK.sub("", body)
        if not API_FUNCTION.match(name) and _counts_instructions():
            own[name] = split(bodies[name])

    inlined = own.keys() - _NOT_INLINED.findall(assembly)
    inlined |= {alias for alias, name in _ALIAS.findall(assembly) if name in inlined}
    marks: list[BlockFacts] = []
    for name, blocks in own.items():
        marked = (_marked(*pair, inlined, marks) for pair in zip(blocks, block_facts(blocks), strict=True))
        bodies[name] = "\n".join(line for lines in marked for line in lines)
    parts = [head, *(f"\t.type\t{name}, %function{body}" for name, body in bodies.items())]
    parts.append("\t.section\t.rodata\n\t.balign\t4\n")
    parts += [f".Lfortlift_facts{n}:\n\t.long\t{', '.join(map(str, facts))}\n" for n, facts in enumerate(marks)]
    return "".join(parts)


def _marked(block: BasicBlock, facts: BlockFacts, inlined: Container[str], marks: list[BlockFacts]) -> Iterator[str]:
    """The block's lines, with a call of the machine at its start, and on each side of what stays a call on a core."""

    def mark(new: BlockFacts) -> str:
        marks.append(new)
        return f"\tleaq\t.Lfortlift_facts{len(marks) - 1}(%rip), %r11\n\tcall\t*fortlift_core_block@GOTPCREL(%rip)"

    is_due = facts != BlockFacts() and any(block.lines)
    for line in block.lines:
        if is_due and is_instruction(line) and line != "\tendbr64":
            is_due = False
            yield mark(facts)
        if is_real_call(line, inlined):
            yield from (mark(BlockFacts.of_call()), line)
            if line.startswith("\tcall"):
                yield mark(BlockFacts(Start.BLOCK))
        else:
            yield line
    if is_due:
        yield mark(facts)
