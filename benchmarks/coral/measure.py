"""Builds a kernel one way or another, runs it on the simulator, and checks its result."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.coral.writer import Kernel, Shape
from fortlift import Model, evaluate_model, load_model, optimize
from fortlift.backend_coral.layout import ElfLayout
from fortlift.backend_coral.toolchain import build_elf
from fortlift.decompose.coral.plan import CoralPlan
from fortlift.driver import coral_simulator
from fortlift.driver.models.build import build_standalone, core_program
from fortlift.driver.options import read_options
from fortlift.simulator.coral.wrapper import Counters

# These undo what fortlift's tool chain asks for, so that clang runs with its own defaults.
O3 = ("-O3", "-ffp-contract=on", "-fno-wrapv", "-fstrict-aliasing", "-fbuiltin")
FAST_MATH = (*O3, "-ffp-contract=fast", "-fno-signed-zeros", "-freciprocal-math", "-DREASSOCIATE")


@dataclass(frozen=True)
class Measured:
    counters: Counters
    layout: ElfLayout
    plans: tuple[CoralPlan, ...] = ()  # if fortlift wrote the code

    @property
    def cycles(self) -> int:
        return self.counters.cycles


@dataclass(frozen=True)
class Case:
    kernel: Kernel
    model: Model
    inputs: list[np.ndarray]
    expected: np.ndarray

    def check(self, output: np.ndarray) -> None:
        np.testing.assert_allclose(output, self.expected.ravel(), 1e-4, 1e-4 * np.abs(self.expected).mean())


def prepare(kernel: Kernel) -> Case:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "kernel.mlir")).write_text(kernel.stablehlo)
        model = load_model(path)
    inputs = [np.random.default_rng(n).normal(size=shape).astype(np.float32) for n, shape in enumerate(kernel.inputs)]
    return Case(kernel, model, inputs, evaluate_model(model, inputs)[0])


def generated(case: Case, *words: str) -> Measured:
    options, _ = read_options(["--target", "coral", *words], {})
    model = optimize(case.model, options.passes)
    program = build_standalone(model, options)
    outcome = core_program(program).execute(model, case.inputs)
    case.check(outcome.outputs[0])
    return Measured(outcome.counters, program.binary.layout, tuple(step.plan for step in program.steps))


def plain_c(case: Case, flags: Sequence[str]) -> Measured:
    def array(name: str, shape: Shape) -> str:
        return f'float {name}{"".join(f"[{n}]" for n in shape)} __attribute__((section(".data"), aligned(16)));'

    kernel = case.kernel
    # The library's range reduction would not survive re-association, so that is allowed only after it.
    lines = ["#define FL_LMULS 0", '#include "fortlift_maths.h"', "#ifdef REASSOCIATE"]
    lines += ["#pragma clang fp reassociate(on)", "#endif", array("output_0", kernel.output)]
    lines += [array(f"input_{number}", shape) for number, shape in enumerate(kernel.inputs)]
    with tempfile.TemporaryDirectory() as folder:
        source, elf = Path(folder, "plain.c"), Path(folder, "plain.elf")
        source.write_text("\n".join([*lines, "int main(void) {", kernel.c, "return 0;", "}"]))
        layout = build_elf([source], elf, flags=flags)
        machine = coral_simulator.load(elf.read_bytes())
    for number, values in enumerate(case.inputs):
        machine.write(f"input_{number}", values.tobytes())
    counters = machine.run()
    case.check(np.frombuffer(machine.read("output_0"), np.float32))
    return Measured(counters, layout)
