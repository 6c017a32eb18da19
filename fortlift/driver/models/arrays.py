"""A model's arrays, between the types that it declares and the form that they have in memory."""

from collections.abc import Sequence

import numpy as np

from fortlift.diagnostics import FortliftError
from fortlift.ops import Values
from fortlift.tensor.graph import Array
from fortlift.tensor.model import Model, numpy_shape, numpy_type


def declared_type(model: Model, array: Array) -> str:
    return model.dtypes.get(array) or numpy_type(array)


def check_count(model: Model, kind: str, wanted: int, given: int) -> None:
    if given != wanted:
        has, were = f"1 {kind}" if wanted == 1 else f"{wanted} {kind}s", "was" if given == 1 else "were"
        raise FortliftError(f"@{model.name} has {has}, but {given} {were} given", model.program.position)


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
    given = [_as_array(model, number, each) for number, each in enumerate(inputs)]
    for number, values in enumerate(given):
        check_input(model, number, values.dtype, values.shape, "the array")
    return [values.astype(numpy_type(array), order="C") for array, values in zip(model.inputs, given, strict=True)]


def _as_array(model: Model, number: int, values: Values) -> Values:
    place = f"input {number} of @{model.name}"
    if type(values) is not np.ndarray and np.ma.isMaskedArray(values):  # asking imports np.ma, which is slow
        raise FortliftError(f"{place} is a masked array, whose mask would be lost", model.program.position)
    try:
        return np.asarray(values)
    except ValueError as fault:
        raise FortliftError(f"{place} is no array: {fault}", model.program.position) from None


def as_declared(model: Model, outputs: Sequence[Values]) -> list[Values]:
    pairs = zip(model.outputs, outputs, strict=True)
    return [
        values.reshape(numpy_shape(array)).astype(declared_type(model, array), order="C") for array, values in pairs
    ]
