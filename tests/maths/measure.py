"""Measures what the library costs. `python -m tests.maths.measure` rewrites costs.json and prints the manual's tables.

Cycles come from a loop around each operation, on the simulator's model of a core. Sizes come from the assembly text,
where the stand-in marks the instructions of each API call.
"""

import contextlib
import json
import math
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from unittest import mock

import numpy as np

from fortlift.backend_aie import library
from fortlift.decompose.aie.fast import LONGEST_LIGHT, STAGES
from tests.maths import harness
from tests.maths.harness import LANES, NUMPY
from tests.simulator.one_core import OneCore

TABLE = library.DIRECTORY / "costs.json"

# Estimates. An instruction is 2 to 6 bytes, but the chip has no interlocks, so each wait is filled with nops.
INSTRUCTION_BYTES = 9
CALL_BYTES = 36
ROUTINE_BYTES = 36

_FLAGS = ("-O1", "-fno-inline", "-fno-thread-jumps", "-DAIE_SIM_MARK_SLOTS", "-DAIE_SIM_FUNCTION=inline", "-S", "-xc++")
_OF_ONE_FLOAT = (
    "cut cut_invariant is_tiny is_tiny_by_moves is_grainy is_huge reduce_add sqrt exp log log10 sin cos tanh"
)
_OF_ONE_FLOAT += " tan atan sinh cosh erf floor ceil trunc round"
_OF_TWO_FLOATS = "add add_closely add_exactly mul_exactly div pow atan2"
_CPP = {"i1": "fl::mask", "pieces": "fast::Pieces", "factor": "fast::Factor<3>"}
_CPP |= {"double_divisor": "fast::DoubleDivisor"}
_CPP |= {**{type: f"fl::{type}" for type in harness.NUMBERS}}
_LOAD_AND_STORE = 9  # cycles
_VECTORS = 5  # in the largest operand


@dataclass(frozen=True)
class Use:
    rows: tuple[str, ...]
    expression: str  # of `a`, `b` and `c`
    operands: tuple[str, ...]  # keys of `_CPP`, or the element that a pointer points to


def _uses() -> Iterator[Use]:
    for call in (*harness.operations(), *(call for call in harness.extras() if call.op.startswith(("reduce", "load")))):
        sides = {call.type, call.result} if call.op == "convert" else {call.type}
        rows = tuple(f"{call.op} {type}" for type in sorted(sides) if type[1:] == max(side[1:] for side in sides))
        operands = (harness.MEMORY[call.type],) if call.op.startswith("load") else call.operands
        yield Use(rows, call.expression(*"abc"[: len(operands)]), operands)

    def fast(row: str, *operands: str) -> Use:
        function = row.split()[0].removesuffix("_by")
        return Use((f"fast::{row}",), f"fast::{function}({', '.join('abc'[: len(operands)])})", operands)

    yield from (fast(f"{name} f32", "f32") for name in _OF_ONE_FLOAT.split())
    yield from (fast(f"{name} f32", "f32", "f32") for name in _OF_TWO_FLOATS.split())
    yield from (Use((f"{op}_both f64",), f"fl::{op}_both(a, b, b, c)", ("f64",) * 3) for op in ("add", "sub", "mul"))
    yield Use(("scaled f64",), "fl::scaled(a, 2)", ("f64",))
    yield fast("with_sign_of_product f32", "f32", "f32", "f32")
    yield fast("with_sign_of f32", "f32", "f32")
    yield fast("mul f32", "pieces", "factor")
    yield Use(("fast::halved f32",), "fast::halved<1>(a)", ("f32",))
    for stages in STAGES.values():
        given = 0
        for form, own, members in stages:
            yield fast(f"{form} f32", *["f32"] * len(own), *["i32"] * given)
            given = len(members) or 1
    yield from (fast(f"{name} f64", "f64") for name in ("divisor", "sqrt"))
    yield fast("div f64", "f64", "f64")
    yield fast("div_by f64", "f64", "double_divisor")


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


def _sized(uses: list[Use]) -> str:
    """A function around each operation."""
    lines = ['#include "measure.h"']
    for number, use in enumerate(uses):
        types = (f"const {_CPP[type]}&" if type in _CPP else f"const {type}*" for type in use.operands)
        parameters = ", ".join(f"{type} {name}" for type, name in zip(types, "abc", strict=False))
        lines.append(f'extern "C" void use_{number}({parameters}) {{ {use.expression}; }}')
    return "\n".join(lines)


def _timed(uses: list[Use]) -> str:
    """A loop around each operation. Values lie in memory as they do in registers, so that they need no shuffles."""
    lines = ['#include "measure.h"']
    for number, use in enumerate(uses):
        loop = "for (int i = 0; i < n; ++i, in += 3 * room, out += room) {"
        lines += [f'extern "C" void use_{number}(const int32_t* __restrict in, int32_t* __restrict out, int n) {{']
        lines += ["#pragma clang loop min_iteration_count(4)", loop]
        for place, type in enumerate(use.operands):
            value = f"taken<{_CPP[type]}>(in + {place} * room)" if type in _CPP else f"(const {type}*)(in + 2)"
            lines.append(f"const auto {'abc'[place]} = {value};")
        lines.append(f"put(out, {use.expression}); }} }}")
    return "\n".join(lines)


def _operands(use: Use, trips: int, is_hard: bool) -> np.ndarray:
    """Everyday values, or in each vector all pairs of four that between them take every slow path."""
    words = np.zeros((trips, 3, _VECTORS, LANES), np.int32)
    for place, type in enumerate(use.operands):
        if type not in harness.NUMBERS:
            continue
        if type.startswith("f"):
            info = np.finfo(NUMPY[type])
            usual, hard = (0.7, 0.6, 0.6), (info.smallest_subnormal, info.max, np.inf, 0.7)
        else:
            usual, hard = (7, 3, 3), (np.iinfo(NUMPY[type]).min + 1, np.iinfo(NUMPY[type]).max, -1, 0)
        values = np.array(hard if is_hard else [usual[place]] * 4, NUMPY[type])
        limbs = (np.tile(values, 4) if place else np.repeat(values, 4)).view(np.int32).reshape(LANES, -1).T
        words[:, place, : len(limbs)] = limbs
    return words


@contextlib.contextmanager
def _schedules() -> Iterator[IO[bytes]]:
    """A file that gets what the simulator says of each loop."""
    with tempfile.TemporaryFile(buffering=0) as said, mock.patch.dict(os.environ, FORTLIFT_SCHEDULES="1"):
        kept = os.dup(2)
        os.dup2(said.fileno(), 2)
        try:
            yield said
        finally:
            os.dup2(kept, 2)
            os.close(kept)


@dataclass(frozen=True)
class Pace:
    cycles: int
    latency: int
    slowest: int
    slots: tuple[int, int] | None = None  # the uses of the vector slot and of the move slot, if it is light


def _pace(core: OneCore, number: int, use: Use) -> Pace:
    """A light operation overlaps with others, and costs its busiest slot. Any other costs a whole pass of the loop."""

    def each_trip(is_hard: bool) -> int:
        runs = (_operands(use, trips, is_hard) for trips in (4, 8))
        few, more = (core.cycles(f"use_{number}", words, words.copy(), len(words)) for words in runs)
        return (more - few) // 4

    with _schedules() as said:
        usual, most = each_trip(False), each_trip(True)
        said.seek(0)
        found = re.search(r"alone (\d+); slots: vector (\d+), move (\d+)", said.read().decode())
    if found and usual <= int(found[1]) + 6 and (slots := max(1, int(found[2]), int(found[3]))) <= LONGEST_LIGHT:
        return Pace(slots, max(slots, int(found[1]) - _LOAD_AND_STORE), slots, (int(found[2]), int(found[3])))
    return Pace(usual, usual, max(usual, most))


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
    measured, here = list(_uses()), Path(__file__).parent
    own, used, timed = folder / "library.s", folder / "uses.s", folder / "timed.cc"
    harness.compile_or_fail(*_FLAGS, "-", "-o", own, source=harness.whole_library())
    harness.compile_or_fail(*_FLAGS, f"-I{here}", "-", "-o", used, source=_sized(measured))
    timed.write_text(_timed(measured))
    core = OneCore(folder, [timed, *harness.operation_sources()], [here, library.DIRECTORY])

    in_headers = _functions(used.read_text())
    functions = _functions(own.read_text()) | in_headers
    # The rest is what a compiler would inline: the API, the headers' functions, lambdas and constructors.
    routines = {name for name in functions if re.match(r"_ZN8fortlift(?!.*C[12]Ev$)", name)} - in_headers.keys()

    def size(name: str) -> int:
        callees = [callee for callee in functions[name].callees if callee in functions]
        own = INSTRUCTION_BYTES * functions[name].slots
        return own + sum(CALL_BYTES if callee in routines else size(callee) for callee in callees)

    def reached(name: str) -> set[str]:
        callees = set(functions[name].callees) & functions.keys()
        return (callees & routines).union(*map(reached, callees))

    short = _short_names(sorted(routines))
    sizes = {short[name]: ROUTINE_BYTES + size(name) for name in routines}
    uses: dict[str, list] = {}
    slowest: dict[str, int] = {}
    slots: dict[str, tuple[int, int]] = {}
    for number, use in enumerate(measured):
        name, pace = f"use_{number}", _pace(core, number, use)
        entry = [pace.cycles, pace.latency, size(name), sorted(short[routine] for routine in reached(name))]
        for row in use.rows:
            uses[row] = max(uses.get(row, entry), entry)  # the dearest conversion stands for all of its type
            slowest[row] = max(slowest.get(row, 0), pace.slowest)
            if pace.slots and pace.slots[0]:
                slots[row] = pace.slots
    needed = sorted({routine for *_, names in uses.values() for routine in names})
    return {
        "routines": {name: sizes[name] for name in needed},
        "uses": dict(sorted(uses.items())),
        "slowest": {key: most for key, most in sorted(slowest.items()) if most > uses[key][0]},
        "slots": {key: list(both) for key, both in sorted(slots.items()) if max(both) == uses[key][0]},
    }


def _json(table: dict) -> str:
    """One entry to a line."""
    sections = (
        f'"{title}": {{\n' + ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in rows.items()) + "\n}"
        for title, rows in table.items()
    )
    return "{\n" + ",\n".join(sections) + "\n}\n"


def _print_manual_tables(folder: Path) -> None:
    from fortlift.backend_aie.library import costs
    from tests.maths import test_fast, test_functions

    def rounded_up(error: float) -> str:
        return f"{math.ceil(100 * error) / 100:.2f}"

    fast, careful = harness.FastLibrary(folder), harness.Library(folder)
    for row in (row for row in costs.COSTS if row.startswith("fast::")):
        op, type = row.removeprefix("fast::").split()
        error = rounded_up(test_fast.worst_fast_error(fast, op, 50_000)[0]) if op in test_fast.FUNCTIONS else ""
        print(f"| `{op}` | {type} | {error} | {costs.COSTS[row].cycles} | {costs.COSTS[row].bytes} |")
    for op in ("add", "mul", "div", "sqrt", "rem", "lt", "max", "floor", "convert", "powi", *test_functions.FUNCTIONS):
        cells = [f"`{op}`"]
        for type in ("f32", "f64"):
            is_function = op in test_functions.FUNCTIONS
            cells.append(rounded_up(test_functions.worst_error(careful, op, type, 50_000)[0]) if is_function else "")
            cells += [costs.cycles(op, type), costs.code_bytes([(op, type)])]
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
        TABLE.write_text(_json(measure(Path(scratch))))
        _print_manual_tables(Path(scratch))
