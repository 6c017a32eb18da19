"""Runs the user's design for the AIE array: the one .mlir file of a folder, with the kernels beside it."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from fortlift.commands.compare.compiled import CapturedVariable
from fortlift.commands.compare.figures import Figures
from fortlift.commands.compare.rival import Buffer, code_in
from fortlift.diagnostics import FortliftError, Position
from fortlift.driver.libraries import Support, maths_library, simulator_library
from fortlift.driver.tools import CXX, ToolFailed, call
from fortlift.encoding import read_text
from fortlift.frontend.mlir import Operation, split_at_commas, tokens
from fortlift.simulator.aie import syntax
from fortlift.simulator.aie.build import build_designs
from fortlift.simulator.aie.design import ParsedDesign
from fortlift.simulator.aie.reader import read_design
from fortlift.simulator.aie.sequence import instruction_words


@dataclass(frozen=True)
class AieRival:
    design: Path
    position: Position  # of its runtime sequence
    kernels: tuple[Path, ...]
    files: tuple[Path, ...]
    arguments: tuple[Buffer, ...]  # of that sequence

    @staticmethod
    def read(folder: Path) -> "AieRival":
        files = code_in(folder, (".mlir", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".py"))
        designs = [file for file in files if file.suffix == ".mlir"]
        if len(designs) != 1:
            raise FortliftError(f"{folder}: expected one .mlir design, and found {len(designs)}")
        design = read_design(designs[0])
        if design.sequence is None:
            raise FortliftError(f"{designs[0]}: the design has no aie.runtime_sequence to say what moves where")
        kernels = tuple(file for file in files if file.suffix in (".cc", ".cpp", ".cxx") and not _is_host_code(file))
        return AieRival(designs[0], design.sequence.position, kernels, files, _buffers(design, design.sequence))

    def buffers(self, variables: Mapping[str, CapturedVariable]) -> Sequence[Buffer]:
        return self.arguments

    def run(self, contents: Mapping[Buffer, NDArray[Any]], scratch: Path) -> tuple[list[NDArray[Any]], Figures]:
        return _run(self, list(contents.values()), scratch)


def _is_host_code(file: Path) -> bool:
    return bool(re.search(r"#\s*include\s*[<\"]xrt/|\bint\s+main\s*\(", read_text(file)))


def _buffers(design: ParsedDesign, sequence: Operation) -> tuple[Buffer, ...]:
    directions: set[tuple[str, bool]] = set()
    for op in (op for region in sequence.regions for op in region):
        symbols = tokens(op.attributes.get("metadata", op.items), "@")
        transfer = next((inner for region in op.regions for inner in region), op)
        if symbols and (fifo := design.fifos.get(symbols[0][1:])):
            directions.update((name, fifo.producer.tile.is_shim) for name in tokens(transfer.items, "%")[:1])
    buffers = []
    for parameter in (each for group in sequence.groups("(")[:1] for each in split_at_commas(group.items)):
        name, memref = tokens(parameter, "%")[0], syntax.memref(sequence, parameter)
        kind = memref.element.replace("ui", "uint").replace("f32", "float32")
        dtype = np.dtype(ml_dtypes.bfloat16 if kind == "bf16" else re.sub(r"^i", "int", kind))
        used = ((name, reads) in directions for reads in (True, False))
        buffers.append(Buffer(name, dtype, memref.bytes // dtype.itemsize, *used))
    return tuple(buffers)


def _run(rival: AieRival, contents: Sequence[NDArray[Any]], scratch: Path) -> tuple[list[NDArray[Any]], Figures]:
    """Kernels may use fortlift's kernel library."""
    support, program = Support(), scratch / "rival"
    library = maths_library(support)
    includes = [rival.design.parent.absolute(), *support.kernel_includes]
    build_designs({"design": rival.design}, rival.kernels, scratch / "design.o", includes, library, support.toolchain)
    objects = [Path(__file__).with_name("harness.cc"), scratch / "design.o", library, simulator_library(support)]
    call(CXX, [*support.cxx_flags, *objects, *support.toolchain.link_flags, "-o", program])

    files = [scratch / f"buffer{number}" for number in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        content.tofile(file)
    np.array(instruction_words(rival.design), np.uint32).tofile(scratch / "instructions")
    done = subprocess.run([program, scratch / "instructions", *files], stdout=subprocess.PIPE, text=True)
    if done.returncode < 0:
        raise FortliftError(f"{rival.design}: a kernel crashed the simulator, with signal {-done.returncode}")
    if done.returncode:
        raise ToolFailed  # the simulator has said why
    results = [np.fromfile(file, content.dtype) for file, content in zip(files, contents, strict=True)]
    return results, Figures(*map(int, done.stdout.split()[-5:]))
