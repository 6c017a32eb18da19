"""Builds a model once, for many calls."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from fortlift.api.messages import overheard
from fortlift.api.process import Report
from fortlift.diagnostics import FortliftError
from fortlift.driver import coral, model_hosted
from fortlift.driver.model import as_declared, declared_type, in_memory
from fortlift.driver.model_execution import execute_hosted, report_of
from fortlift.driver.options import Options
from fortlift.tensor.evaluate import Values
from fortlift.tensor.graph import Array
from fortlift.tensor.model import Model, numpy_shape


class BuiltModel:
    def __init__(self, model: Model, options: Options) -> None:
        self.model, self.options = model, options
        with overheard():
            self.standalone = coral.one_program(model, options) if options.target == "coral" else None
            self.hosted = None if self.standalone else model_hosted.generate(model, options)
            self._program = model_hosted.executable(self.hosted, options.target) if self.hosted else None
        passed, returned = (
            ", ".join(_described(model, each) for each in side) for side in (model.inputs, model.outputs)
        )
        self.signatures = {model.name: f"{model.name}({passed}) -> {returned}"}

    def call(self, name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Any, Report]:
        if keywords:
            raise FortliftError(f"@{name} takes its inputs by position", self.model.program.position)
        outputs, report = self._run(args)
        return outputs[0] if len(outputs) == 1 else tuple(outputs), report

    def close(self) -> None:
        """A model keeps nothing between calls."""

    def _run(self, inputs: Sequence[Values]) -> tuple[list[Values], Report]:
        stored = in_memory(self.model, inputs)
        if self.standalone:
            outcome = coral.execute(self.standalone, self.model, stored)
            return as_declared(self.model, outcome.outputs), report_of(self.model, stored, outcome)
        assert self._program
        with overheard(), tempfile.NamedTemporaryFile(prefix="fortlift-", suffix=".json") as report:
            variables = {**os.environ, "FORTLIFT_REPORT": report.name}
            outputs = execute_hosted(self._program, self.model, stored, variables)
            return as_declared(self.model, outputs), json.load(report)


def _described(model: Model, array: Array) -> str:
    return f"{declared_type(model, array)}{list(numpy_shape(array))}"
