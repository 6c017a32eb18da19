"""Measures what the library costs. `python -m tests.maths.measure` rewrites costs.json and prints the manual's table.

Cycles are the busiest kind of slot, from running each operation once on ordinary operands. Its slowest cycles are the
most that it takes on special ones, alike in all lanes or mixed. Sizes come from the assembly text, where the stand-in
marks the slots of each API call.
"""

import json
import math
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fortlift.backend_aie import library
from tests.maths import harness, samples
from tests.maths.harness import Call

TABLE = library.DIRECTORY / "costs.json"

# Estimates. An instruction of one slot is 2 to 6 bytes; a call also has delay slots, and saves registers.
SLOT_BYTES = 4
CALL_BYTES = 16
ROUTINE_BYTES = 16

_FLAGS = ("-O1", "-fno-inline", "-fno-thread-jumps", "-DAIE_SIM_MARK_SLOTS", "-DAIE_SIM_FUNCTION=inline", "-S", "-xc++")
_OPERANDS = {"i1": ("true",) * 3, "i32": ("7", "3", "3"), "i64": ("int64_t{7}", "int64_t{3}", "int64_t{3}")}
_OPERANDS |= {"f32": ("0.7f", "0.6f", "0.6f"), "f64": ("0.7", "0.6", "0.6")}
_UNPACKED = "fast::unpack(fl::splat(0.7)).value"
_FLOAT = "fl::splat(0.7f)"
_OF_ONE_FLOAT = "cut cut_invariant is_tiny is_grainy is_huge reduce_add divisor sqrt exp log log10 sin cos tanh"
_OF_TWO_FLOATS = "add add_closely add_exactly mul_exactly div pow"

# Each fast form's row, its function, and the operands that it is measured on.
FAST_FORMS = {
    **{f"{name} f32": (name, (_FLOAT,)) for name in _OF_ONE_FLOAT.split()},
    **{f"{name} f32": (name, (_FLOAT, _FLOAT)) for name in _OF_TWO_FLOATS.split()},
    **{f"{name} f64": (name, (_UNPACKED, _UNPACKED)) for name in ("add", "sub", "mul")},
    "with_sign_of_product f32": ("with_sign_of_product", (_FLOAT, _FLOAT, _FLOAT)),
    "mac f32": ("mac", (_FLOAT, f"fast::cut({_FLOAT})", f"fast::cut_invariant({_FLOAT})")),
    "div_by f32": ("div", (_FLOAT, f"fast::divisor({_FLOAT}).value")),
    "unpack f64": ("unpack", ("fl::splat(0.7)",)),
    "pack f64": ("pack", (_UNPACKED,)),
}


@dataclass(frozen=True)
class Function:
    slots: int
    callees: tuple[str, ...]


def _functions(assembly: str) -> dict[str, Function]:
    _, *parts = re.split(r"^\t\.type\t(\S+), [@%]function$", assembly, flags=re.MULTILINE)
    functions = {
        name: Function(
            sum(map(int, re.findall(r"# slots (\d+)", body))), tuple(re.findall(r"\t(?:call|bl)\t(_Z[\w.]+)", body))
        )
        for name, body in zip(parts[::2], parts[1::2], strict=True)
    }
    return functions | {alias: functions[name] for alias, name in re.findall(r"\t\.set\t(_Z\w+),(\w+)", assembly)}


_TIMING = """
uint64_t taken() {
  const aie_sim::Counters used = std::exchange(aie_sim::core.counters, {});
  return std::max({uint64_t{1}, used.vector, used.move, (used.load + 1) / 2, used.scalar});
}

// One of the values in every lane, or from `count` on a few runs of them.
template <typename T, typename Bits, int count>
auto special(const Bits (&values)[count], int number) {
  alignas(64) Bits lanes[16];
  for (int i = 0; i < 16; ++i) lanes[i] = values[number < count ? number : (16 * number + i) % count];
  const auto vector = fl::load(reinterpret_cast<const T*>(lanes));
  taken();
  return vector;
}
"""
_MIXED = 8  # vectors of differing special values


def _slowest(call: Call) -> str:
    """Statements that raise `slowest` to the most that the call takes. Only the first two operands steer any."""
    loops, operands = [], []
    for name, type in zip("abc", call.operands, strict=False):
        loops += [
            f"for (int {name} = 0; {name} < {len(samples.special(type)) + _MIXED if name < 'c' else 1}; ++{name})"
        ]
        operands.append(f"special<{harness.MEMORY[type]}>(special_{type}, {name})")
    return f"{' '.join(loops)} use_{call.name}({', '.join(operands)}), slowest = std::max(slowest, taken());"


def _program(calls: list[Call]) -> str:
    """A function around each operation, and a main that prints the usual and the slowest cycles of each."""
    lines = ['#include "fortlift_fast.h"', *(f"#include <{name}>" for name in ("stdio.h", "algorithm", "utility"))]
    lines += [
        "namespace fl = fortlift::vector;",
        "namespace fast = fortlift::fast;",
        "alignas(64) int64_t memory[16];",
        _TIMING,
    ]
    for type in harness.NUMPY:
        bits = samples.bits(samples.special(type))
        lines.append(f"const uint{8 * bits.itemsize}_t special_{type}[] = {{{', '.join(map(hex, bits))}}};")
    main = ["int main() {"]
    for call in calls:
        names = "abc"[: len(call.operands)]
        values = [f"fl::splat({_OPERANDS[type][i]})" for i, type in enumerate(call.operands)]
        if call.op.startswith("load"):
            values = [f"({harness.MEMORY[call.type]}*)memory"]
        parameters = ", ".join(f"decltype({value}) const& {name}" for value, name in zip(values, names, strict=True))
        lines.append(f'extern "C" void use_{call.name}({parameters}) {{ {call.expression(*names)}; }}')
        main += ["{", *(f"auto {name} = {value};" for name, value in zip(names, values, strict=True))]
        main.append(f"taken(); use_{call.name}({', '.join(names)}); uint64_t usual = taken(), slowest = usual;")
        main += [_slowest(call)] * (not call.op.startswith("load"))
        main.append('printf("%lu %lu\\n", usual, slowest); }')
    for number, (function, values) in enumerate(FAST_FORMS.values()):
        names = "abc"[: len(values)]
        parameters = ", ".join(f"decltype({value}) const& {name}" for value, name in zip(values, names, strict=True))
        lines.append(f'extern "C" void fast_{number}({parameters}) {{ fast::{function}({", ".join(names)}); }}')
        main += ["{", *(f"auto {name} = {value};" for name, value in zip(names, values, strict=True))]
        main.append(f'taken(); fast_{number}({", ".join(names)}); printf("%lu\\n", taken()); }}')
    return "\n".join([*lines, *main, "}"])


def _demangle(symbols: list[str], *options: str) -> list[str]:
    text = subprocess.run(["c++filt", *options, *symbols], capture_output=True, text=True, check=True).stdout
    text = re.sub(r"\(anonymous namespace\)::|fortlift::(detail|vector)::", "", text)
    return text.replace("aie::vector<float, 16u>", "f32").replace("aie::vector<int, 16u>", "i32").splitlines()


def _short_names(symbols: list[str]) -> dict[str, str]:
    """Such as `unpack<2>` and `add(f64)`."""
    names = zip(symbols, _demangle(symbols, "--no-params"), _demangle(symbols), strict=True)
    short = {symbol: name.replace(" ", "") if "<" in name else whole.split()[0] + ")" for symbol, name, whole in names}
    assert len(set(short.values())) == len(short)
    return short


def measure(folder: Path) -> dict:
    calls = [*harness.operations(), *(call for call in harness.extras() if call.op.startswith(("reduce", "load")))]
    own, used = folder / "library.s", folder / "uses.s"
    harness.compile_or_fail(*_FLAGS, "-", "-o", own, source=harness.whole_library())
    harness.compile_or_fail(*_FLAGS, "-", "-o", used, source=_program(calls))
    harness.compile_or_fail(own, used, harness.MACHINE, "-o", folder / "count")
    slots = subprocess.run([folder / "count"], capture_output=True, text=True, check=True).stdout.splitlines()

    in_headers = _functions(used.read_text())
    functions = _functions(own.read_text()) | in_headers
    # The rest is what a compiler would inline: the API, the headers' functions, lambdas and constructors.
    routines = {name for name in functions if re.match(r"_ZN8fortlift(?!.*C[12]Ev$)", name)} - in_headers.keys()

    def size(name: str) -> int:
        callees = [callee for callee in functions[name].callees if callee in functions]
        return SLOT_BYTES * functions[name].slots + sum(CALL_BYTES if c in routines else size(c) for c in callees)

    def reached(name: str) -> set[str]:
        callees = set(functions[name].callees) & functions.keys()
        return (callees & routines).union(*map(reached, callees))

    short = _short_names(sorted(routines))
    sizes = {short[name]: ROUTINE_BYTES + size(name) for name in routines}
    uses: dict[str, list] = {}
    slowest: dict[str, int] = {}
    for call, line in zip(calls, slots, strict=False):
        name = f"use_{call.name}"
        usual, most = map(int, line.split())
        entry = [usual, size(name), sorted(short[routine] for routine in reached(name))]
        sides = {call.type, call.result} if call.op == "convert" else {call.type}
        for key in (f"{call.op} {type}" for type in sides if type[1:] == max(side[1:] for side in sides)):
            uses[key] = max(uses.get(key, entry), entry)  # the dearest conversion stands for all of its type
            slowest[key] = max(slowest.get(key, 0), most)
    for number, (key, line) in enumerate(zip(FAST_FORMS, slots[len(calls) :], strict=True)):
        uses[f"fast::{key}"] = [int(line), size(f"fast_{number}"), []]
        slowest[f"fast::{key}"] = 0
    needed = sorted({routine for _, _, names in uses.values() for routine in names})
    return {
        "routines": {name: sizes[name] for name in needed},
        "uses": dict(sorted(uses.items())),
        "slowest": {key: most for key, most in sorted(slowest.items()) if most > uses[key][0]},
    }


def _json(table: dict) -> str:
    """One entry to a line."""
    sections = (
        f'"{title}": {{\n' + ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in rows.items()) + "\n}"
        for title, rows in table.items()
    )
    return "{\n" + ",\n".join(sections) + "\n}\n"


def _print_manual_table(folder: Path) -> None:
    from fortlift.backend_aie.library import costs
    from tests.maths.test_functions import FUNCTIONS, worst_error

    compiled = harness.Library(folder)
    for op in ("add", "mul", "div", "sqrt", "rem", "lt", "max", "floor", "convert", "powi", *FUNCTIONS):
        cells = [f"`{op}`"]
        for type in ("f32", "f64"):
            error = worst_error(compiled, op, type, 50_000)[0] if op in FUNCTIONS else None
            cells += [f"{math.ceil(100 * error) / 100:.2f}" if error else "", costs.cycles(op, type)]
            cells.append(costs.code_bytes([(op, type)]))
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        TABLE.write_text(_json(measure(Path(scratch))))
        _print_manual_table(Path(scratch))
