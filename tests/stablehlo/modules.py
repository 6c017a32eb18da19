"""Writes StableHLO briefly: `<2x3xf32>` stands for that tensor type, and `s.add` for `stablehlo.add`."""

import re

import numpy as np

from fortlift import Model, evaluate_model, optimize
from fortlift.frontend.stablehlo.reader import parse_module
from fortlift.lifting.stablehlo.lift import lift_module
from fortlift.tensor.model import numpy_shape


def spelled_out(text: str) -> str:
    text = re.sub(r"(?<![\w])<((?:\d+x)*(?:u?i|b?f)\d+)>", r"tensor<\1>", text)
    return re.sub(r"(?<![\w%])s\.", "stablehlo.", text)


def function(parameters: str, body: str, results: str, name: str = "main") -> str:
    """The parameters are %a, %b ... and the results %r, or %r#0, %r#1 ... The body starts on line 2."""
    named = ", ".join(f"%{letter}: <{type}>" for letter, type in zip("abcdefgh", parameters.split(), strict=False))
    types = [f"<{type}>" for type in results.split()]
    values = ", ".join(f"%r#{number}" for number in range(len(types))) if len(types) > 1 else "%r"
    listed = ", ".join(types)
    return spelled_out(f"func.func @{name}({named}) -> ({listed}) {{\n{body}\nreturn {values} : {listed}\n}}\n")


def lifted(text: str) -> Model:
    return lift_module(parse_module(text, "model.mlir"))


def random_inputs(model: Model, seed: int = 0) -> list[np.ndarray]:
    """Wide integers stay small, so that they can serve as indices, some of them out of range."""
    random = np.random.default_rng(seed)

    def values(dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        if dtype.kind == "f":
            return random.standard_normal(shape)
        low, high = (0, 2) if dtype.kind == "b" else (-2, 8) if dtype.itemsize > 2 else (-(2**15), 2**15)
        return random.integers(low, high, shape)

    dtypes = [np.dtype(model.dtypes[array]) for array in model.inputs]
    return [np.asarray(values(t, numpy_shape(x))).astype(t) for t, x in zip(dtypes, model.inputs, strict=True)]


def assert_same_bits(got: list[np.ndarray], wanted: list[np.ndarray]) -> None:
    """Any NaN is as good as another."""
    for ours, theirs in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
        if ours.dtype.kind == "f":
            np.testing.assert_array_equal(*(np.signbit(x) & ~np.isnan(x) for x in (ours, theirs)))


def results(text: str, *inputs: np.ndarray) -> list[np.ndarray]:
    """By the evaluator, which must say the same of the optimised model."""
    model = lifted(text)
    plain = evaluate_model(model, inputs)
    assert_same_bits(evaluate_model(optimize(model), inputs), plain)
    return plain
