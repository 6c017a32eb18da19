"""StableHLO models, from Python or the command line: load, optimise, run."""

import shlex
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from fortlift.diagnostics import FortliftError
from fortlift.driver.messages import overheard
from fortlift.driver.options import Options, UsageError, read_options
from fortlift.ops import Values
from fortlift.tensor.evaluate import Argument, evaluate
from fortlift.tensor.graph import Array
from fortlift.tensor.model import Model, numpy_shape, numpy_type


def load_model(path: str | PathLike[str]) -> Model:
    """The public function of a StableHLO module, with a graph for each operation."""
    from fortlift.frontend.stablehlo.reader import read_module
    from fortlift.lifting.stablehlo.lift import lift_module

    return lift_module(read_module(Path(path)))


def evaluate_model(model: Model, inputs: Sequence[Values]) -> list[Values]:
    """The outputs by NumPy, with no device. This is what the graphs mean, so a pass must not change it."""
    arrays = {array: np.zeros(numpy_shape(array), numpy_type(array)) for array in model.outputs}
    arrays |= {**model.constants, **dict(zip(model.inputs, in_memory(model, inputs), strict=True))}
    values = {array.name: each.T for array, each in arrays.items()}
    values |= evaluate(model.program, {name: Argument(each, (0,) * each.ndim) for name, each in values.items()})
    return as_declared(model, [values[array.name].T for array in model.outputs])


def run_model(model: Model, inputs: Sequence[Values], options: str = "") -> list[Values]:
    """The outputs from the simulated device. `options` are those of `fortlift run`; the model is run as it stands."""
    settings, others = read_options(shlex.split(options))
    if others:
        raise UsageError(f"unknown option {others[0]}")
    with overheard():
        return run_on_target(model, inputs, settings)


def run_on_target(model: Model, inputs: Sequence[Values], options: Options) -> list[Values]:
    stored = in_memory(model, inputs)
    if options.target == "aie":
        from fortlift.driver import model_hosted

        return as_declared(model, model_hosted.run_model(model, stored, options))
    from fortlift.driver import coral

    return as_declared(model, coral.run_model(model, stored, options))


def declared_type(model: Model, array: Array) -> str:
    return model.dtypes.get(array) or numpy_type(array)


def check_count(model: Model, kind: str, wanted: int, given: int) -> None:
    if given != wanted:
        complaint = (
            f"@{model.name} has {wanted} {kind}{'s' * (wanted != 1)}, but {given} {'was' if given == 1 else 'were'}"
        )
        raise FortliftError(f"{complaint} given", model.program.position)


def check_input(model: Model, number: int, dtype: np.dtype[np.generic], shape: tuple[int, ...], origin: str) -> None:
    """Nothing is converted or reshaped, since that could hide a mix-up."""
    array = model.inputs[number]
    wanted = (declared_type(model, array), numpy_shape(array))
    if (dtype.name, shape) != wanted:
        raise FortliftError(
            f"input {number} of @{model.name} is {wanted[0]} of shape {wanted[1]}, "
            f"but {origin} holds {dtype.name} of shape {shape}",
            model.program.position,
        )


def in_memory(model: Model, inputs: Sequence[Values]) -> list[Values]:
    check_count(model, "input", len(model.inputs), len(inputs))
    given = list(map(np.asarray, inputs))
    for number, values in enumerate(given):
        check_input(model, number, values.dtype, values.shape, "the array")
    return [values.astype(numpy_type(array), order="C") for array, values in zip(model.inputs, given, strict=True)]


def as_declared(model: Model, outputs: Sequence[Values]) -> list[Values]:
    pairs = zip(model.outputs, outputs, strict=True)
    return [
        values.reshape(numpy_shape(array)).astype(declared_type(model, array), order="C") for array, values in pairs
    ]
