"""Runs a model that has been built. Nothing here needs the compiler, so a model from the cache starts quickly."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fortlift.devices import CoralDevice
from fortlift.diagnostics import FortliftError
from fortlift.driver import coral_simulator
from fortlift.driver.tools import ToolFailed, run_aloud
from fortlift.ops import Values
from fortlift.simulator.coral.wrapper import Counters
from fortlift.tensor.graph import Array
from fortlift.tensor.model import Model, numpy_type

MOST_INSTRUCTIONS = 1 << 44  # every loop of a kernel is counted, so this need only exceed the longest run


@dataclass(frozen=True)
class Outcome:
    outputs: list[Values]
    counters: Counters


@dataclass(frozen=True)
class CoreProgram:
    """A whole model as one ELF for Coral."""

    elf: bytes
    device: CoralDevice
    symbols: Mapping[Array, str]

    def execute(self, model: Model, inputs: Sequence[Values]) -> Outcome:
        machine = coral_simulator.load(self.elf, self.device)
        for array, values in zip(model.inputs, inputs, strict=True):
            machine.write(self.symbols[array], values.tobytes())
        counters = machine.run(MOST_INSTRUCTIONS)
        return Outcome([np.frombuffer(machine.read(self.symbols[a]), numpy_type(a)) for a in model.outputs], counters)

    def run(self, model: Model, inputs: Sequence[Values], variables: Mapping[str, str] = os.environ) -> list[Values]:
        """Runs the model, and writes the report if the variables ask for it."""
        outcome = self.execute(model, inputs)
        if path := variables.get("FORTLIFT_REPORT"):
            Path(path).write_text(json.dumps(_report(model, inputs, outcome)) + "\n")
        return outcome.outputs


@dataclass(frozen=True)
class HostProgram:
    """An executable that reads the inputs from files, launches each graph, and writes the outputs."""

    path: Path

    def run(self, model: Model, inputs: Sequence[Values], variables: Mapping[str, str] = os.environ) -> list[Values]:
        with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
            files = [Path(scratch, array.name) for array in model.inputs + model.outputs]
            for file, values in zip(files, inputs, strict=False):
                values.tofile(file)
            status = run_aloud([self.path, *files], None, variables).returncode
            if status < 0:
                raise FortliftError(f"the model's program was ended by signal {-status}")
            if status:
                raise ToolFailed
            return [np.fromfile(Path(scratch, array.name), numpy_type(array)) for array in model.outputs]


def _report(model: Model, inputs: Sequence[Values], outcome: Outcome) -> dict[str, object]:
    position, counters = model.program.position, outcome.counters
    # Coral is a core for other chips, so it has no clock of its own.
    on_the_device: dict[str, int | None] = dict.fromkeys(("kernels", "launches", "reconfigurations", "first_load"))
    entry = {
        **{"file": position.file, "line": position.line, "device": "coral", "reason": None, "runs": 1, "host_runs": 0},
        **{"vectorized": counters.vector_elements >= 9 * counters.scalar_elements, "cores": 1, "launches": 1},
        "bytes_in": sum(values.nbytes for values in inputs),
        "bytes_out": sum(values.nbytes for values in outcome.outputs),
        "bytes_staged": 0,
        "cycles": counters.cycles,
        "reconfigurations": 1,
        "modelled_seconds": on_the_device | {"staging": 0},
    }
    seconds = {"total": None, **on_the_device, "flushes": 0, "staging": 0, "copies": 0}
    heading = {"format": 1, "runtime": "sim", "chip": "coral", "reconfigurations": 1, "modelled_seconds": seconds}
    return {**heading, "loops": [entry]}
