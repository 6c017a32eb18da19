"""Compiles the kernel library against the stand-in, with a C function around each operation, and calls those."""

import ctypes
import itertools
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fortlift.backend_aie import library
from fortlift.driver.libraries import Support
from fortlift.ops import Op, Type
from fortlift.simulator.aie.build import INCLUDE_DIRECTORY

LANES = 16
COMPILER = ("g++", "-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE_DIRECTORY}")
MACHINE = Path(__file__).with_name("machine.cc")

NUMPY = {"i1": np.int32, "i32": np.int32, "i64": np.int64, "f32": np.float32, "f64": np.float64}
MEMORY = {"i1": "fortlift::logical", "i32": "int32_t", "i64": "int64_t", "f32": "float", "f64": "double"}
PAIRED = ("first", "second")  # the results of a routine that takes two vectors
SCALINGS = {"up": 3, "down": -8}
NUMBERS = ("i32", "i64", "f32", "f64")


@dataclass(frozen=True)
class Call:
    """One overload: `type` is what costs are filed under, and `how` tells apart those that share it."""

    op: str
    type: str
    operands: tuple[str, ...]
    result: str
    how: str = ""

    @property
    def name(self) -> str:
        return "_".join(filter(None, (self.op, self.type, self.how)))

    def expression(self, *operands: str) -> str:
        if self.how in PAIRED:  # beside a plain operation, so that only these operands choose the routine's path
            both = [*operands, "fl::splat(1.0)", f"fl::splat({-1.0 if self.op == 'sub' else 1.0})"]
            return f"fl::{self.op}_both({', '.join(both if self.how == 'first' else both[2:] + both[:2])}).{self.how}"
        function = {"and": "bit_and", "or": "bit_or", "xor": "bit_xor", "not": "bit_not"}.get(self.op, self.op)
        if self.op == "scaled":
            operands += (str(SCALINGS[self.how]),)
        if self.op == "convert":
            function += f"<fl::{self.result}>"
        return f"fl::{function}({', '.join(operands)})"


def operations() -> list[Call]:
    """Every row of the graph's table that is no leaf and that the library has a function for, in every type."""
    calls = []
    declared = set(re.findall(r" (?:bit_)?(\w+)\(const", (library.DIRECTORY / "fortlift_vector.h").read_text()))
    for op in (op for op in Op if op.label in declared):
        for type in (type.value for type in Type if op.arity and (type in op.types or op is Op.SELECT)):
            if op is Op.SELECT:
                calls.append(Call("select", type, ("i1", type, type), type))
            elif op is Op.CONVERT:
                calls += [Call("convert", type, (type,), to, to) for to in NUMBERS]
            else:
                operands = (type, "i32") if op is Op.POWI else (type,) * op.arity
                calls.append(Call(op.label, type, operands, op.result(*map(Type, operands)).value))
    return calls


def extras() -> list[Call]:
    """Reductions, shifts by one count, and the ways in and out of memory."""
    calls = [Call(f"reduce_{op}", type, (type,), type) for op in ("add", "mul", "min", "max") for type in NUMBERS]
    calls += [Call(f"reduce_{op}", type, (type,), type) for op in ("and", "or", "xor") for type in ("i1", "i32", "i64")]
    calls += [Call(op, type, (type, "i32"), type, "alike") for op in ("shl", "shr", "sar") for type in ("i32", "i64")]
    calls += [Call(op, type, (type,), type) for op in ("load_unaligned", "load_splat") for type in NUMPY]
    return [*calls, Call("iota", "i32", ("i32",), "i32")]


@dataclass(frozen=True)
class FastCall:
    """A fast form, with its doubts. The expression is of `a`, `b` and `c`, and gives a `Checked`."""

    name: str
    type: str
    arity: int
    expression: str


def _fast_calls() -> Iterator[FastCall]:
    for name in ("sqrt", "exp", "log", "log10", "sin", "cos", "tanh", "floor", "ceil", "trunc", "round"):
        yield FastCall(name, "f32", 1, f"fast::{name}(a)")
    yield FastCall("sqrt", "f64", 1, "fast::sqrt(a)")
    yield FastCall("div", "f64", 2, "fast::div(a, b)")
    for name in ("tan", "atan", "sinh", "cosh", "erf"):
        yield FastCall(name, "f32", 1, f"fast::{name}(a)")
    for name in ("div", "pow", "atan2"):
        yield FastCall(name, "f32", 2, f"fast::{name}(a, b)")
    for name in ("add", "sub", "add_closely", "sub_closely", "add_exactly", "sub_exactly"):
        yield FastCall(name, "f32", 2, f"ending(fast::{name}(a, b), fast::is_grainy(a) | fast::is_grainy(b))")
    tiny = "fast::is_tiny(a) | fast::is_tiny(b)"
    yield FastCall("mul_exactly", "f32", 2, f"ending(fast::mul_exactly(a, b), {tiny})")
    for pieces in (1, 2, 3):
        product = f"fast::mul(fast::cut(a), fast::cut_invariant<{pieces}>(b))"
        yield FastCall(f"mul{pieces}", "f32", 2, f"ending(fast::with_sign_of_product({product}, a, b), {tiny})")
    yield FastCall(
        "halved", "f32", 1, "fast::Checked<fl::f32>{fast::halved<8>(a), fast::is_tiny<8>(a) | fast::is_huge(a)}"
    )


FAST_CALLS = {f"{call.name}_{call.type}": call for call in _fast_calls()}
_FAST_PRELUDE = """
#include "fortlift_fast.h"
namespace fl = fortlift::vector;
namespace fast = fortlift::fast;

fast::Checked<fl::f32> ending(fl::f32 value, fl::mask doubt) { return {value, doubt | fast::is_huge(value)}; }
"""


def _fast_wrapper(name: str, call: FastCall) -> str:
    names, element = "abc"[: call.arity], MEMORY[call.type]
    parameters = "".join(f", const {element}* {name}s" for name in names)
    return (
        f'extern "C" void fast_{name}(long n, {element}* out, fortlift::logical* doubts{parameters}) {{\n'
        "  fl::enter();\n  for (long i = 0; i < n; i += fl::lanes) {\n"
        f"    const auto {', '.join(f'{name} = fl::load({name}s + i)' for name in names)};\n"
        f"    const auto [value, doubt] = {call.expression};\n"
        "    fl::store(out + i, value);\n    fl::store(doubts + i, doubt);\n  }\n}\n"
    )


def fast_wrappers() -> str:
    return _FAST_PRELUDE + "".join(itertools.starmap(_fast_wrapper, FAST_CALLS.items()))


def _wrapper(prefix: str, call: Call) -> str:
    names = "abc"[: len(call.operands)]
    parameters = "".join(f", const {MEMORY[type]}* {name}" for type, name in zip(call.operands, names, strict=True))
    operands = [f"fl::load({name} + i)" for name in names]
    if call.how == "alike" or call.op == "iota":
        operands[-1] = f"{names[-1]}[i]"
    elif call.op.startswith("load"):
        operands = ["a + i + 1"]
    store = "store_first" if call.op.startswith("reduce") else "store"
    return (
        f'extern "C" void {prefix}_{call.name}(long n, {MEMORY[call.result]}* out{parameters}) {{\n  fl::enter();\n'
        f"  for (long i = 0; i < n; i += fl::lanes) fl::{store}(out + i, {call.expression(*operands)});\n}}\n"
    )


def wrappers(prefix: str, namespace: str, calls: Iterable[Call]) -> str:
    body = "".join(_wrapper(prefix, call) for call in calls)
    return (
        f'#include "fortlift_{namespace}.h"\nnamespace {prefix} {{\nnamespace fl = fortlift::{namespace};\n{body}}}\n'
    )


def run_compiler(*arguments: str | Path, source: str = "") -> subprocess.CompletedProcess:
    includes = (f"-I{folder}" for folder in Support().kernel_includes)
    return subprocess.run([*COMPILER, *includes, *arguments], input=source, capture_output=True, text=True)


def compile_or_fail(*arguments: str | Path, source: str = "") -> str:
    done = run_compiler(*arguments, source=source)
    assert done.returncode == 0, done.stderr[:4000]
    return done.stdout


def operation_sources() -> list[Path]:
    """Without the matrix product and the passing of packets, which are no operations of a kernel."""
    firmware = ("fortlift_product", "fortlift_core", "fortlift_chain")
    return [path for path in library.sources() if not path.stem.startswith(firmware)]


def whole_library() -> str:
    return "".join(f'#include "{path.name}"\n' for path in operation_sources())


def _aligned(values: np.ndarray, type: str, length: int) -> np.ndarray:
    """A copy on a 64-byte boundary, repeated to that length."""
    size = np.dtype(NUMPY[type]).itemsize * length
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    array = raw[start : start + size].view(NUMPY[type])
    array[:] = np.resize(np.asarray(values, NUMPY[type]), length)
    return array


def _load(path: Path, source: str) -> ctypes.CDLL:
    flags = ("-O1", "-fPIC", "-DAIE_SIM_FUNCTION=__attribute__((flatten)) inline", "-fno-inline-small-functions")
    compile_or_fail(*flags, "-shared", MACHINE, "-xc++", "-", "-o", path, source=source)
    return ctypes.CDLL(str(path))


def _call(function: Callable[..., None], results: Sequence[str], types: Sequence[str], *operands: np.ndarray) -> list:
    count = len(operands[0])
    padded = -(-count // LANES) * LANES
    arrays = [_aligned(values, type, padded + LANES) for values, type in zip(operands, types, strict=True)]
    outs = [_aligned(np.zeros(padded), type, padded) for type in results]
    function(ctypes.c_long(padded), *(ctypes.c_void_p(array.ctypes.data) for array in (*outs, *arrays)))
    return [out[:count] for out in outs]


class FastLibrary:
    def __init__(self, folder: Path) -> None:
        self.shared = _load(folder / "fast.so", fast_wrappers())

    def run(self, name: str, *operands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and where they are in no doubt."""
        type = FAST_CALLS[name].type
        values, doubts = _call(self.shared[f"fast_{name}"], (type, "i1"), [type] * len(operands), *operands)
        return values, doubts == 0


class Library:
    """The careful forms, `vector` and `scalar`, linked into one object."""

    def __init__(self, folder: Path) -> None:
        self.calls = {call.name: call for call in (*operations(), *extras())}
        kinds = "".join(wrappers(f"{kind}s", kind, self.calls.values()) for kind in ("vector", "scalar"))
        pairs = [Call(op, "f64", ("f64", "f64"), "f64", how) for op in ("add", "sub", "mul") for how in PAIRED]
        others = [*pairs, *(Call("scaled", "f64", ("f64",), "f64", how) for how in SCALINGS)]
        kinds += wrappers("vectors", "vector", others)
        self.calls |= {call.name: call for call in others}
        self.shared = _load(folder / "careful.so", whole_library() + kinds)

    def run(self, kind: str, name: str, *operands: np.ndarray) -> np.ndarray:
        call = self.calls[name]
        return _call(self.shared[f"{kind}s_{name}"], [call.result], call.operands, *operands)[0]

    def long_double(self, function: str, x: np.ndarray) -> np.ndarray:
        """erf or erfc from the C library, which NumPy lacks."""
        values = x.astype(np.longdouble)
        getattr(self.shared, f"reference_{function}")(ctypes.c_long(len(x)), ctypes.c_void_p(values.ctypes.data))
        return values
