"""Runs a model as one program on a chosen core, and holds it to the evaluator."""

from dataclasses import replace

import numpy as np

from fortlift import Model, evaluate_model, optimize
from fortlift.backend_coral import standalone
from fortlift.decompose.coral.plan import CoralChoices
from fortlift.devices import CORAL, CoralDevice
from fortlift.driver.models.build import core_program
from fortlift.driver.models.execution import Outcome
from fortlift.tensor.model import numpy_type
from tests.stablehlo.modules import lifted, random_inputs


def with_dtcm(size: int, device: CoralDevice = CORAL) -> CoralDevice:
    """A small DTCM makes small models need tiles."""
    return replace(device, dtcm=replace(device.dtcm, bytes=size))


def assert_close(got: np.ndarray, wanted: np.ndarray) -> None:
    got = got.reshape(wanted.shape).astype(wanted.dtype)
    if wanted.dtype.kind != "f":
        return np.testing.assert_array_equal(got, wanted)
    finite = np.abs(wanted[np.isfinite(wanted)])
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4 * finite.max(initial=0))


def check(model: Model | str, device: CoralDevice = CORAL, **choices) -> tuple[standalone.Standalone, Outcome]:
    model = optimize(lifted(model)) if isinstance(model, str) else model
    program = standalone.build("model", model, CoralChoices(device, reassociate=True, **choices))
    inputs = random_inputs(model)
    stored = [values.astype(numpy_type(array)) for array, values in zip(model.inputs, inputs, strict=True)]
    outcome = core_program(program).execute(model, stored)
    for got, wanted in zip(outcome.outputs, evaluate_model(model, inputs), strict=True):
        assert_close(got, wanted)
    return program, outcome
