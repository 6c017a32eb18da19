"""A model as a value: to load, to evaluate with NumPy, and to run as it stands."""

import shlex
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from fortlift.driver.hardware.choice import choose_runtime
from fortlift.driver.messages import overheard
from fortlift.driver.models.arrays import as_declared, in_memory
from fortlift.driver.models.build import build_model
from fortlift.driver.options import UsageError, read_options
from fortlift.frontend.stablehlo.reader import read_module
from fortlift.lifting.stablehlo.lift import lift_module
from fortlift.ops import Values
from fortlift.tensor.evaluate import Argument, evaluate
from fortlift.tensor.model import Model, numpy_shape, numpy_type


def load_model(path: str | PathLike[str]) -> Model:
    """The public function of a StableHLO module, with a graph for each operation."""
    return lift_module(read_module(Path(path)))


def evaluate_model(model: Model, inputs: Sequence[Values]) -> list[Values]:
    """The outputs by NumPy, with no device. This is what the graphs mean, so a pass must not change it."""
    arrays = {array: np.zeros(numpy_shape(array), numpy_type(array)) for array in model.outputs}
    arrays |= {**model.constants, **dict(zip(model.inputs, in_memory(model, inputs), strict=True))}
    values = {array.name: each.T for array, each in arrays.items()}
    values |= evaluate(model.program, {name: Argument(each, (0,) * each.ndim) for name, each in values.items()})
    return as_declared(model, [values[array.name].T for array in model.outputs])


def run_model(model: Model, inputs: Sequence[Values], options: str = "") -> list[Values]:
    """The outputs from the device. `options` are those of `fortlift run`; no pass is run."""
    settings, others = read_options(shlex.split(options))
    if others:
        raise UsageError(f"unknown option {others[0]}")
    with overheard():
        stored = in_memory(model, inputs)
        return as_declared(model, build_model(model, choose_runtime(settings)).run(model, stored))
