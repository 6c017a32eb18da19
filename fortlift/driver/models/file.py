"""A StableHLO file, and what the cache holds for it. One that is unchanged is not parsed, lifted or planned again."""

import hashlib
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
from fortlift.driver.command_line import NO_FLAGS
from fortlift.driver.hardware.choice import choose_runtime
from fortlift.driver.models.arrays import as_declared, in_memory
from fortlift.driver.models.execution import CoreProgram, HostProgram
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
            return as_declared(model, (built.core_program or HostProgram(entry / _PROGRAM)).run(model, stored))

    @cached_property
    def lifted(self) -> Model:
        from fortlift.frontend.stablehlo.reader import decode_module
        from fortlift.lifting.stablehlo.lift import lift_module

        return lift_module(decode_module(self._data, self._path))

    def _build(self, options: Options, entry: Path) -> None:
        from fortlift.driver.models.build import build_model

        remarks: list[Remark] = []
        program = build_model(model := self.optimized(options), options, remarks.extend)
        if isinstance(program, HostProgram):
            shutil.copy(program.path, entry / _PROGRAM)
        built = _Built(_interface_of(model), program if isinstance(program, CoreProgram) else None, tuple(remarks))
        (entry / _RECORD).write_bytes(pickle.dumps(built))


def _interface_of(model: Model) -> Model:
    return replace(model, program=Program(model.program.position, model.inputs + model.outputs, (), ()), constants={})
