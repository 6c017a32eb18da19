"""Makes a kernel's scalar work and its loops visible to the machine, without touching its source file.

The compiler's address sanitiser calls a hook before each load and store; those calls are pointed at the machine. The
stand-in API opts out of the sanitiser, which also stops it being inlined, so what is left in a kernel's own functions
is its scalar work. On x86-64 each basic block of those then adds its cost to `fortlift_core_scalar_work`.
"""

import platform
import re

from fortlift.simulator.aie.block_costs import API_FUNCTION, PIPELINED, BlockCost, block_costs
from fortlift.simulator.aie.blocks import BasicBlock, is_instruction, split
from fortlift.simulator.aie.processor import has_avx2

_FUNCTION = re.compile(r"^\t\.type\t(\S+), [@%]function$", re.MULTILINE)
_HOOK = re.compile(r"\b__asan_(load|store)(\d+|N)_noabort\b")
_IDLE_HOOK = re.compile(r"^\t(call|bl)\t__asan_.*\n", re.MULTILINE)
_BLOCK_MOVE = re.compile(r"(?<=\t)(memcpy|memmove|memset)\b")
_HINT = re.compile(r"^#pragma clang loop .*min_iteration_count.*\n(?:\s*#.*\n)*\s*(?:for|while)\s*\(", re.MULTILINE)
_UNROLL = re.compile(r"^#pragma (?:unroll|clang loop unroll\(full\))[ \t]*$", re.MULTILINE)
_AVX2 = ("-mavx2", "-mmove-max=256", "-mstore-max=256")  # a vector that is copied in halves is slow to load whole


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
        text = f'{text[:end]} if (({{ asm volatile("{PIPELINED}"); false; }})) {{}} else {text[end:]}'
    return text


def instrument(assembly: str) -> str:
    head, *rest = _FUNCTION.split(assembly)
    bodies, own = {}, {}
    for name, body in zip(rest[::2], rest[1::2], strict=True):
        if not API_FUNCTION.match(name):
            body = _BLOCK_MOVE.sub(r"fortlift_core_\1", _HOOK.sub(r"fortlift_core_\1\2", body))
        bodies[name] = _IDLE_HOOK.sub("", body)
        if not API_FUNCTION.match(name) and _counts_instructions():
            own[name] = split(bodies[name])

    pairs: dict[tuple[int, int], str] = {}  # the label of each pair of numbers that some block adds
    prefix = "v" if "%ymm" in assembly else ""  # to mix the two encodings would be slow
    for name, costs in block_costs(own).items():
        counted = (_with_count(block, cost, pairs, prefix) for block, cost in zip(own[name], costs, strict=True))
        bodies[name] = "\n".join(line for lines in counted for line in lines)
    parts = [head, *(f"\t.type\t{name}, %function{body}" for name, body in bodies.items())]
    parts.append("\t.section\t.rodata\n\t.balign\t16\n")
    parts += [f"{label}:\n\t.quad\t{first}, {second}\n" for (first, second), label in pairs.items()]
    return "".join(parts)


def _with_count(block: BasicBlock, cost: BlockCost, pairs: dict[tuple[int, int], str], prefix: str) -> list[str]:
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
