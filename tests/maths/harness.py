"""Compiles the kernel library against the stand-in, with a C function around each operation, and calls those."""

import ctypes
import re
import subprocess
from collections.abc import Iterable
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
NUMBERS = ("i32", "i64", "f32", "f64")
FAST = frozenset(f"{op}_f32" for op in ("mul", "min", "max", "lt", "le", "eq", "reduce_mul", "reduce_max"))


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
        function = {"and": "bit_and", "or": "bit_or", "xor": "bit_xor", "not": "bit_not"}.get(self.op, self.op)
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


def whole_library() -> str:
    """Without the matrix product and the passing of packets, which are no operations of a kernel."""
    operations = (path for path in library.sources() if path.stem not in ("fortlift_product", "fortlift_core"))
    return "".join(f'#include "{path.name}"\n' for path in operations)


def _aligned(values: np.ndarray, type: str, length: int) -> np.ndarray:
    """A copy on a 64-byte boundary, repeated to that length."""
    size = np.dtype(NUMPY[type]).itemsize * length
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    array = raw[start : start + size].view(NUMPY[type])
    array[:] = np.resize(np.asarray(values, NUMPY[type]), length)
    return array


class Library:
    """`vector`, `scalar` and `fast` (vectors with FORTLIFT_FAST_MATH), linked into one object."""

    def __init__(self, folder: Path) -> None:
        self.calls = {call.name: call for call in (*operations(), *extras())}
        fast = [call for call in self.calls.values() if call.name in FAST]
        plain = "".join(wrappers(f"{kind}s", kind, self.calls.values()) for kind in ("vector", "scalar"))
        flags = ("-O1", "-fPIC", "-DAIE_SIM_FUNCTION=__attribute__((flatten)) inline", "-fno-inline-small-functions")
        objects = []
        for text in (whole_library() + plain, "#define FORTLIFT_FAST_MATH\n" + wrappers("fasts", "vector", fast)):
            objects.append(folder / f"{len(objects)}.o")
            compile_or_fail(*flags, "-c", "-xc++", "-", "-o", objects[-1], source=text)
        compile_or_fail("-shared", "-fPIC", *objects, MACHINE, "-o", folder / "library.so")
        self.shared = ctypes.CDLL(str(folder / "library.so"))

    def run(self, kind: str, name: str, *operands: np.ndarray) -> np.ndarray:
        call, count = self.calls[name], len(operands[0])
        padded = -(-count // LANES) * LANES
        arrays = [_aligned(values, type, padded + LANES) for values, type in zip(operands, call.operands, strict=True)]
        out = _aligned(np.zeros(1), call.result, padded)
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (out, *arrays))
        getattr(self.shared, f"{kind}s_{name}")(ctypes.c_long(padded), *pointers)
        return out[:count]

    def long_double(self, function: str, x: np.ndarray) -> np.ndarray:
        """erf or erfc from the C library, which NumPy lacks."""
        values = x.astype(np.longdouble)
        getattr(self.shared, f"reference_{function}")(ctypes.c_long(len(x)), ctypes.c_void_p(values.ctypes.data))
        return values
