"""Hands exported MLIR to tools that know nothing of fortlift: mlir-opt checks it, and IREE runs it."""

import subprocess
from collections.abc import Mapping

import iree.compiler
import iree.runtime
import numpy as np

from fortlift.tensor.evaluate import Argument
from fortlift.tensor.graph import Program
from fortlift.tensor.mlir import export

IREE_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
    "--iree-input-demote-f64-to-f32=false",
    "--iree-llvmcpu-link-embedded=false",  # f64 maths comes from the C library
    # These save two fifths of IREE's time. It still verifies its input, but not the result of each of its own passes.
    *("--verify=false", "--mlir-disable-threading"),
    *("--iree-llvmcpu-debug-symbols=false", "--iree-llvmcpu-disable-distribution"),
]


def check_with_mlir_opt(text: str) -> None:
    done = subprocess.run(["mlir-opt-22", "--canonicalize"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr


class Compiled:
    """Programs that IREE has compiled, as one module."""

    def __init__(self, programs: Mapping[str, Program]) -> None:
        self.programs = programs
        self.text = export(list(programs.items()))
        check_with_mlir_opt(self.text)
        image = iree.compiler.compile_str(self.text, extra_args=IREE_FLAGS)
        self.module = iree.runtime.load_vm_flatbuffer(image, driver="local-sync")

    def run(self, name: str, arguments: Mapping[str, Argument]) -> dict[str, np.ndarray]:
        """Like `evaluate`, by the calling convention in the module's header."""
        program = self.programs[name]
        given = [arguments[array.name] for array in program.arguments]
        results = self.module[name](*(x for each in given for x in (np.array(each.values.T, order="C"), *each.lower)))
        written = [array.name for array in program.arguments if array in program.written]
        results = [results] if len(written) == 1 else results or []
        return {name: np.array(result.to_host()).T for name, result in zip(written, results, strict=True)}
