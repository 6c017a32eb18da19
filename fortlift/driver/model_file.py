"""A StableHLO file, and what the cache holds for it. One that is unchanged is not parsed, lifted or planned again."""

import hashlib
import os
import pickle
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from fortlift.diagnostics import FortliftError, Remark
from fortlift.driver import keys
from fortlift.driver.cache import cached, digest
from fortlift.driver.command import NO_FLAGS
from fortlift.driver.hardware.choice import choose_runtime
from fortlift.driver.model import as_declared, in_memory
from fortlift.driver.model_execution import CoreProgram, execute_hosted
from fortlift.driver.options import Options
from fortlift.ops import Values
from fortlift.progress import step
from fortlift.tensor.graph import Program
from fortlift.tensor.model import Model

# Pickled: only the installation that wrote one has its key, and the cache is trusted with executables anyway.
_RECORD = "record.pickle"
_PROGRAM = "program"


@dataclass(frozen=True)
class _Built:
    interface: Model
    core_program: CoreProgram | None  # else the entry holds a host program
    remarks: tuple[Remark, ...]


class ModelFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._data = path.read_bytes()
        except OSError as fault:
            raise FortliftError(f"cannot read {path}: {fault.strerror}") from None
        self._key = digest(str(path), hashlib.sha256(self._data).hexdigest(), keys.of_installation())

    def interface(self) -> Model:
        """The inputs and outputs alone, so that arrays can be checked before a long build."""

        def fill(entry: Path) -> None:
            (entry / _RECORD).write_bytes(pickle.dumps(_interface_of(self.lifted)))

        entry = cached("model-interface", self._key, fill, f"reading {self._path}")
        interface: Model = pickle.loads((entry / _RECORD).read_bytes())
        return interface

    def optimized(self, options: Options) -> Model:
        from fortlift.tensor.passes.pipeline import optimize

        return optimize(self.lifted, options.passes)

    def run(self, inputs: Sequence[Values], options: Options) -> list[Values]:
        options = choose_runtime(options)
        key = digest(self._key, options, keys.of_programs(keys.fortran_plan(NO_FLAGS)))
        entry = cached("model-built", key, partial(self._build, options), f"compiling {self._path}")
        built: _Built = pickle.loads((entry / _RECORD).read_bytes())
        sys.stderr.write("".join(f"{remark}\n" for remark in built.remarks))
        model, stored = built.interface, in_memory(built.interface, inputs)
        with step(f"running {self._path}"):
            if built.core_program:
                return as_declared(model, built.core_program.run(model, stored))
            return as_declared(model, execute_hosted(entry / _PROGRAM, model, stored, os.environ))

    @cached_property
    def lifted(self) -> Model:
        from fortlift.frontend.stablehlo.reader import decode_module
        from fortlift.lifting.stablehlo.lift import lift_module

        return lift_module(decode_module(self._data, self._path))

    def _build(self, options: Options, entry: Path) -> None:
        from fortlift.driver import model_hosted

        model, core_program = self.optimized(options), None
        remarks: list[Remark] = []
        if options.target == "coral":
            from fortlift.driver import coral

            if program := coral.one_program(model, options, remarks.extend):
                core_program = coral.core_program(program)
        if not core_program:
            shutil.copy(model_hosted.executable(model_hosted.generate(model, options)), entry / _PROGRAM)
        (entry / _RECORD).write_bytes(pickle.dumps(_Built(_interface_of(model), core_program, tuple(remarks))))


def _interface_of(model: Model) -> Model:
    return replace(model, program=Program(model.program.position, model.inputs + model.outputs, (), ()), constants={})
