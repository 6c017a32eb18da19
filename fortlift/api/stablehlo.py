"""Builds a model once, for many calls."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from fortlift.api.process import Report
from fortlift.api.views import snapshot
from fortlift.diagnostics import FortliftError
from fortlift.driver.hardware.choice import choose_runtime
from fortlift.driver.messages import overheard
from fortlift.driver.models.arrays import as_declared, declared_type, in_memory
from fortlift.driver.models.build import build_model, level_text
from fortlift.driver.options import Options
from fortlift.explain.explanation import Explanation
from fortlift.explain.model import explain_model
from fortlift.ops import Values
from fortlift.tensor.graph import Array
from fortlift.tensor.model import Model, numpy_shape
from fortlift.tensor.passes.pipeline import optimize


class BuiltModel:
    def __init__(self, lifted: Model, options: Options, texts: Mapping[str, str]) -> None:
        self._lifted, self._options = lifted, options
        self._files = snapshot([lifted.program.position.file], texts)
        self._model = model = optimize(lifted, options.passes)
        self._program = build_model(model, choose_runtime(options))
        self.signatures = {
            model.name: f"{model.name}({_described(model, model.inputs)}) -> {_described(model, model.outputs)}"
        }

    def call(self, name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Any, Report]:
        if keywords:
            raise FortliftError(f"@{name} takes its inputs by position", self._model.program.position)
        stored, report = self._run(in_memory(self._model, args))
        outputs = as_declared(self._model, stored)
        return outputs[0] if len(outputs) == 1 else tuple(outputs), report

    def close(self) -> None:
        """A model keeps nothing between calls."""

    def explain(self) -> list[Explanation]:
        return explain_model(self._lifted, self._model, self._options, self._files)

    def emit(self, level: str) -> str:
        return level_text(level, self._model, self._options)

    def _run(self, inputs: Sequence[Values]) -> tuple[list[Values], Report]:
        with overheard(), tempfile.NamedTemporaryFile(prefix="fortlift-", suffix=".json") as report:
            variables = {**os.environ, "FORTLIFT_REPORT": report.name}
            return self._program.run(self._model, inputs, variables), json.load(report)


def _described(model: Model, arrays: Sequence[Array]) -> str:
    return ", ".join(f"{declared_type(model, array)}{list(numpy_shape(array))}" for array in arrays)
