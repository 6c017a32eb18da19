"""Runs the Fortran program, and keeps what its device loops took and gave on their first runs."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fortlift.commands.compare.figures import Figures
from fortlift.diagnostics import FortliftError, Position
from fortlift.driver.command_line import Flag
from fortlift.driver.program import Workshop, loops_of, translate_program
from fortlift.driver.request import Request
from fortlift.driver.tools import CXX, call, raise_stack_limit
from fortlift.ops import Op
from fortlift.tensor.graph import Array, Program

HERE = Path(__file__).parent


@dataclass
class CapturedVariable:
    """Flat, in Fortran's order: as the first loop found it, and as the last loop to write it left it."""

    name: str
    rank: int
    before: NDArray[Any]
    is_read: bool
    after: NDArray[Any] | None = None
    combiner: Op | None = None


@dataclass
class CapturedRun:
    positions: list[Position] = field(default_factory=list)
    variables: dict[str, CapturedVariable] = field(default_factory=dict)
    figures: Figures = field(default_factory=Figures)


def run_compiled(request: Request, arguments: Sequence[str], lines: Sequence[int], workshop: Workshop) -> CapturedRun:
    """With `lines`, only the loops that start there count."""
    scratch = workshop.scratch
    done, objects = translate_program(request, workshop, workshop.compile)
    programs = {loop.graphs.symbol: loop.program for loop in loops_of(done)}
    if missing := set(lines) - {program.position.line for program in programs.values()}:
        raise FortliftError(f"no offloaded loop starts on line {min(missing)}")
    programs = {symbol: each for symbol, each in programs.items() if not lines or each.position.line in lines}

    (scratch / "wrappers.cc").write_text("#include <capture.h>\n" + "".join(map(_wrapper, programs.items())))
    call(CXX, [*workshop.support.cxx_flags, "-O1", f"-I{HERE}", "-c", "wrappers.cc"], scratch)
    wraps = tuple(Flag(f"-Wl,--wrap={symbol}") for symbol in programs)
    linker = replace(workshop, command=replace(workshop.command, items=workshop.command.items + wraps))
    device_code = workshop.device_code(objects, done) or ()
    linker.link([*objects, scratch / "wrappers.o"], scratch / "program", device_code)
    variables = {**os.environ, "FORTLIFT_CAPTURE": str(scratch), "FORTLIFT_CPU_SHARE": "0"}
    raise_stack_limit()
    sys.stdout.flush()
    if status := subprocess.run([scratch / "program", *arguments], env=variables).returncode:
        raise FortliftError(f"the program exited with status {status}")
    if not (scratch / "runs").exists():
        raise FortliftError("no loop ran on the device, so there is nothing to compare")

    compiled = CapturedRun()
    for symbol, *numbers in map(str.split, (scratch / "runs").read_text().splitlines()):
        compiled.figures += Figures(*map(int, numbers))
        _add_variables(compiled, programs[symbol], scratch / symbol)
    return compiled


def _wrapper(loop: tuple[str, Program]) -> str:
    symbol, program = loop
    sizes = ", ".join(str(array.element_bytes) for array in program.arguments)
    return f"""
extern "C" fortlift::DeviceLoop __real_{symbol};
extern "C" const char* __wrap_{symbol}(const fortlift::Argument* arguments, fortlift::Usage* usage) {{
  static fortlift::capture::Loop loop{{__real_{symbol}, "{symbol}", {{{sizes}}}}};
  return fortlift::capture::run(loop, arguments, usage);
}}
"""


def _add_variables(compiled: CapturedRun, program: Program, stem: Path) -> None:
    compiled.positions.append(program.position)
    read = {each.access.array for each in program.footprints if not each.writes}
    combiners = {store.access.array: store.combiner for graph in program.graphs for store in graph.stores}
    for number, array in enumerate(program.arguments):
        before, after = (np.fromfile(f"{stem}.{number}.{when}", _dtype(array)) for when in ("before", "after"))
        name = array.name.lower()
        variable = compiled.variables.setdefault(name, CapturedVariable(name, array.rank, before, array in read))
        if array in combiners:
            variable.after, variable.combiner = after, combiners[array]


def _dtype(array: Array) -> np.dtype[Any]:
    return np.dtype(f"{'f' if array.type.is_real else 'i'}{array.element_bytes}")
