"""Runs the library's functions on the simulator, and measures them against more precise ones."""

import ctypes
import ctypes.util
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fortlift.backend_coral.library import HEADER, SCALAR_FUNCTIONS, function_name
from fortlift.devices import coral_device
from fortlift.ops import Op, Type
from tests.coral_simulator.programs import build, load
from tests.maths.samples import operands, ulps
from tests.maths.test_functions import REFERENCES, hard_cases

BATCH = 8192


@dataclass(frozen=True)
class Form:
    type: Type
    lmul: int | None = None

    @property
    def kind(self) -> str:
        return "f32" if self.type is Type.F32 else "f64"

    @property
    def ops(self) -> list[Op]:
        return [op for op in Op if (op, self.type) in SCALAR_FUNCTIONS]

    def __str__(self) -> str:
        return f"m{self.lmul}" if self.lmul else self.kind


def loop(op: Op, form: Form) -> str:
    """A C function that applies the op to `count` elements."""
    real = "float" if form.type is Type.F32 else "double"
    arrays = [f"({real}*)x + i", f"({'int32_t' if op is Op.POWI else real}*)y + i"][: op.arity]
    name, result = function_name(op, form.type, form.lmul), f"({real}*)z + i"
    if form.lmul:
        kinds = ("f32", "i32" if op is Op.POWI else "f32")
        loads = ", ".join(f"__riscv_vle32_v_{k}m{form.lmul}({at}, vl)" for k, at in zip(kinds, arrays, strict=False))
        step = f"vl = __riscv_vsetvl_e32m{form.lmul}(n - i); __riscv_vse32({result}, {name}({loads}, vl), vl);"
    else:
        step = f"*({result}) = {name}({', '.join(f'*({at})' for at in arrays)});"
    header = f"__attribute__((noinline)) void run_{op.label}(size_t n)"
    return f"{header} {{ for (size_t i = 0, vl = 1; i < n; i += vl) {{ {step} }} }}\n"


def program(ops: list[Op], form: Form, batch: int = BATCH) -> str:
    cases = "".join(f"if (which == {number}) run_{op.label}(count);\n" for number, op in enumerate(ops))
    variables = f'__attribute__((section(".data"), aligned(16))) double x[{batch}], y[{batch}], z[{batch}];\n'
    variables += '__attribute__((section(".data"))) int which, count;\n'
    loops = "".join(loop(op, form) for op in ops)
    header = f'#define FL_LMULS {form.lmul or 0}\n#include "{HEADER}"\n'
    return f"{header}{variables}{loops}int main(void) {{\n{cases}return 0;\n}}\n"


class Library:
    """Every function in one form. The scalar forms run on the 2025 core, which is all that they need."""

    def __init__(self, folder: Path, form: Form) -> None:
        self.form = form
        self.device = coral_device(2026 if form.lmul else 2025, high_memory=True)
        self.elf = build(folder, program(form.ops, form), self.device, flags=["-Wall", "-Wextra", "-Werror"])
        self.machine = load(self.elf, self.device)
        self.cycles = 0  # of the last batch

    def request(self, op: Op, *inputs: np.ndarray) -> dict[str, bytes]:
        numbers = {"which": np.int32(self.form.ops.index(op)), "count": np.int32(len(inputs[0]))}
        return {name: data.tobytes() for name, data in (*numbers.items(), *zip("xy", inputs, strict=False))}

    def run(self, op: Op, *inputs: np.ndarray) -> np.ndarray:
        parts = []
        for start in range(0, len(inputs[0]), BATCH):
            batch = [x[start : start + BATCH] for x in inputs]
            for name, data in self.request(op, *batch).items():
                self.machine.write(name, data)
            self.cycles = self.machine.run().cycles
            parts.append(np.frombuffer(self.machine.read("z", batch[0].nbytes), batch[0].dtype))
        return np.concatenate(parts)


def precise(op: Op, *inputs: np.ndarray) -> np.ndarray:
    """In the next wider type."""
    single = inputs[0].dtype == np.float32
    wide = [x.astype(np.float64 if single else np.longdouble) for x in inputs]
    if op is Op.POW:  # glibc's long double pow is wrong at (-inf, -2^63)
        return np.where(np.isinf(inputs[0]), np.power(*inputs), np.power(*wide))
    if op.label in REFERENCES:
        return REFERENCES[op.label](*wide)

    class Unconverted(ctypes.c_longdouble):
        """ctypes would round a plain long double to a Python float."""

    function = ctypes.CDLL(ctypes.util.find_library("m"))[f"{op.label}l"]
    function.argtypes, function.restype = [ctypes.c_longdouble], Unconverted
    return np.frombuffer(b"".join(bytes(function(x)) for x in inputs[0].tolist()), np.longdouble)


def worst_error(library: Library, op: Op, count: int) -> tuple[float, list[float]]:
    """In ulps, and the operands where it is."""
    kind = library.form.kind
    general, hard = operands(*[kind] * op.arity, count=count), hard_cases(op.label, kind, count)
    inputs = [np.append(x, y.astype(x.dtype)) for x, y in zip(general, hard, strict=True)]
    errors = ulps(library.run(op, *inputs), precise(op, *inputs))
    return float(errors.max()), [x[errors.argmax()] for x in inputs]
