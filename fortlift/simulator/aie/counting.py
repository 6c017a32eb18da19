"""Makes a kernel's scalar work visible to the machine, without touching its source.

The compiler's address sanitiser calls a hook before each load and store; those calls are pointed at the machine. The
stand-in API opts out of the sanitiser, which also stops it being inlined, so what is left in a kernel's own functions
is its scalar work. On x86-64 each basic block of those then adds its cost to `fortlift_core_scalar_work`.
"""

import platform
import re

# Cycles for one scalar operation. A core has no scalar float unit and no divider: a float add goes through the vector
# unit (llvm-aie PR 715), and the others call routines such as __mulsf3 and __divsi3. No measurement of these has been
# published, so they are estimates from the length of such routines.
INTEGER_CYCLES = 1
INTEGER_DIVIDE_CYCLES = 40
FLOAT_CYCLES = {"mul": 50, "div": 150, "sqrt": 300}
OTHER_FLOAT_CYCLES = 10
DOUBLE_FACTOR = 3

_FUNCTION = re.compile(r"^\t\.type\t(\S+), [@%]function$", re.MULTILINE)
_API_FUNCTION = re.compile(r"_ZZ*N[KRO]*(3aie|7aie_sim|8bfloat16)")
_HOOK = re.compile(r"\b__asan_(load|store)(\d+|N)_noabort\b")
_IDLE_HOOK = re.compile(r"^\t(call|bl)\t__asan_.*\n", re.MULTILINE)
_BLOCK_MOVE = re.compile(r"(?<=\t)(memcpy|memmove|memset)\b")
_FLOAT = re.compile(r"v?(add|sub|mul|div|sqrt|min|max|u?comi|cmp\w*|round|cvt\w*?)([sp])([sd])(2\w+|[lq])?")
_INTEGER = re.compile(r"(add|adc|sub|sbb|neg|inc|dec|i?mul|and|or|xor|not|s[ah][lr]d?|ro[lr]|cmp|test|bs[fr])[bwlq]?")


def _counts_instructions() -> bool:
    return platform.machine() == "x86_64"


def compiler_flags() -> list[str]:
    flags = [
        "-DAIE_SIM_FUNCTION=__attribute__((AIE_SIM_EXEMPT, flatten)) inline",
        "-fsanitize=kernel-address",
        "-fno-sanitize-address-use-after-scope",
        "--param=asan-instrumentation-with-call-threshold=0",
        "--param=asan-stack=0",
        "--param=asan-globals=0",
    ]
    # Two registers are kept free for the counting, which must not disturb the condition flags.
    return [*flags, "-ffixed-r11", "-ffixed-xmm15"] if _counts_instructions() else flags


def instrument(assembly: str) -> str:
    head, *rest = _FUNCTION.split(assembly)
    costs: dict[tuple[int, int], str] = {}
    parts = [head]
    for name, body in zip(rest[::2], rest[1::2], strict=True):
        if not _API_FUNCTION.match(name):
            body = _BLOCK_MOVE.sub(r"fortlift_core_\1", _HOOK.sub(r"fortlift_core_\1\2", body))
            if _counts_instructions():
                body = _count_blocks(body, costs)
        parts += [f"\t.type\t{name}, %function", _IDLE_HOOK.sub("", body)]
    parts.append("\t.section\t.rodata\n\t.balign\t16\n")
    parts += [f"{label}:\n\t.quad\t{cycles}, {floats}\n" for (cycles, floats), label in costs.items()]
    return "".join(parts)


def _count_blocks(body: str, costs: dict[tuple[int, int], str]) -> str:
    lines = []
    cycles = floats = 0
    for line in body.split("\n"):
        mnemonic, _, operands = line[1:].partition("\t")
        if (cycles or floats) and (line.endswith(":") or mnemonic.startswith(("j", "ret", "notrack"))):
            label = costs.setdefault((cycles, floats), f".Lfortlift_cost{len(costs)}")
            lines.append(
                "\tmovq\tfortlift_core_scalar_work@GOTPCREL(%rip), %r11\n"
                f"\tmovdqa\t{label}(%rip), %xmm15\n\tpaddq\t(%r11), %xmm15\n\tmovdqa\t%xmm15, (%r11)"
            )
            cycles = floats = 0
        elif mnemonic.startswith(("mov", ".")):
            pass
        elif match := _FLOAT.fullmatch(mnemonic):
            double = match[3] == "d"
            lanes = 1 if match[2] == "s" else 2 if double else 4
            cycles += lanes * FLOAT_CYCLES.get(match[1], OTHER_FLOAT_CYCLES) * (DOUBLE_FACTOR if double else 1)
            floats += lanes
        elif mnemonic.startswith(("div", "idiv")):
            cycles += INTEGER_DIVIDE_CYCLES
        elif "%rsp" not in operands and (_INTEGER.fullmatch(mnemonic) or mnemonic.startswith(("cmov", "leal"))):
            cycles += INTEGER_CYCLES
        lines.append(line)
    return "\n".join(lines)
