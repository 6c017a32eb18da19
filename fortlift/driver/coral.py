"""A model on Coral: one program if it fits, and otherwise one for each graph, with a host that launches them."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fortlift.backend_coral import listing, standalone
from fortlift.backend_coral.standalone import NeedsHost, Standalone
from fortlift.diagnostics import Remark
from fortlift.driver import coral_simulator, model_hosted
from fortlift.driver.command import Command
from fortlift.driver.coral_offload import choices_for
from fortlift.driver.export import complete, publish
from fortlift.driver.options import Options, UsageError
from fortlift.driver.pipeline import Unit
from fortlift.driver.tools import CXX
from fortlift.simulator.coral.wrapper import Counters
from fortlift.tensor.evaluate import Values
from fortlift.tensor.model import Model, numpy_type

MOST_INSTRUCTIONS = 1 << 44  # every loop of a kernel is counted, so this need only exceed the longest run


@dataclass(frozen=True)
class Outcome:
    outputs: list[Values]
    counters: Counters


def build(model: Model, options: Options) -> Standalone:
    """Raises NeedsHost."""
    stem = re.sub(r"[\W_]+", "_", Path(model.program.position.file).stem, flags=re.ASCII).strip("_")[:64]
    return standalone.build(stem or "model", model, choices_for(options, reassociate=True))


def execute(program: Standalone, model: Model, inputs: Sequence[Values]) -> Outcome:
    machine = coral_simulator.load(program.binary.elf, program.binary.device, CXX.find()[0])
    for array, values in zip(model.inputs, inputs, strict=True):
        machine.write(program.symbols[array], values.tobytes())
    counters = machine.run(MOST_INSTRUCTIONS)
    return Outcome([np.frombuffer(machine.read(program.symbols[a]), numpy_type(a)) for a in model.outputs], counters)


def run_model(model: Model, inputs: Sequence[Values], options: Options) -> list[Values]:
    if not (program := one_program(model, options)):
        return model_hosted.run_model(model, inputs, options)
    outcome = execute(program, model, inputs)
    if path := os.environ.get("FORTLIFT_REPORT"):
        Path(path).write_text(json.dumps(report_of(model, inputs, outcome)) + "\n")
    return outcome.outputs


def compile_model(model: Model, options: Options, directory: Path) -> None:
    if not (program := one_program(model, options)):
        return model_hosted.compile_model(model, options, directory)
    files = program.binary.files
    files[f"{program.binary.name}.map"] += os.fsencode(
        "".join(f"\n{line}" for line in listing.temporaries(program)) + "\n"
    )
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)
        complete(draft, [Unit(program.binary.name, "", False, embedded=tuple(files))], Command(()), "coral")
        publish(draft, directory)


def show_level(level: str, model: Model, options: Options) -> str:
    if not (program := one_program(model, options)):
        return model_hosted.show_level(level, model, options)
    if level != "plan":
        raise UsageError(f"--emit {level} does not apply: on Coral this model is one program, with no host code")
    return "\n".join(listing.plans(program)).rstrip("\n") + "\n"


def one_program(model: Model, options: Options) -> Standalone | None:
    try:
        return build(model, options)
    except NeedsHost as reason:
        print(Remark(model.program.position, f"runs in several launches: {reason}"), file=sys.stderr)
        return None


def report_of(model: Model, inputs: Sequence[Values], outcome: Outcome) -> dict[str, object]:
    position, counters = model.program.position, outcome.counters
    entry = {
        **{"file": position.file, "line": position.line, "device": "coral", "reason": None, "runs": 1, "host_runs": 0},
        **{"vectorized": counters.vector_elements >= 9 * counters.scalar_elements, "cores": 1, "launches": 1},
        "bytes_in": sum(values.nbytes for values in inputs),
        "bytes_out": sum(values.nbytes for values in outcome.outputs),
        "bytes_staged": 0,
        "cycles": counters.cycles,
    }
    return {"format": 1, "runtime": "sim", "reconfigurations": 1, "loops": [entry]}
