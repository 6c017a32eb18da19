"""Runs the user's program for Coral: C with a `main`, whose variables are named after those of the Fortran."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fortlift.backend_coral.binary import INCLUDE_DIRECTORY
from fortlift.backend_coral.layout import DoesNotFit, ElfSymbol
from fortlift.backend_coral.toolchain import build_elf
from fortlift.commands.compare.compiled import CapturedVariable
from fortlift.commands.compare.figures import Figures
from fortlift.commands.compare.rival import Buffer, code_in, named_after
from fortlift.devices import CoralDevice, coral_device
from fortlift.diagnostics import FortliftError, Position
from fortlift.driver import coral_simulator
from fortlift.driver.options import Options

# The start-up code clears .bss, which would wipe what the host has written there.
_FLAGS = ("-fno-zero-initialized-in-bss", f"-I{INCLUDE_DIRECTORY}")
_WRITABLE = (".data", ".noinit", ".extdata", ".extbss")


@dataclass(frozen=True)
class CoralRival:
    position: Position
    files: tuple[Path, ...]
    elf: bytes
    device: CoralDevice
    symbols: Mapping[str, ElfSymbol]  # of its variables

    @staticmethod
    def build(folder: Path, options: Options) -> "CoralRival":
        files = code_in(folder, (".c", ".S", ".h"))
        if not (sources := [file for file in files if file.suffix != ".h"]):
            raise FortliftError(f"{folder}: expected the .c files of a program for Coral, and found none")
        device = coral_device(int(options.coral_core), options.high_memory, options.dma)
        with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
            try:
                layout = build_elf(sources, elf := Path(scratch, "rival.elf"), device, flags=_FLAGS)
            except DoesNotFit as overflow:
                remedy = '; put large arrays in the section ".extbss"' if device.dtcm.name in overflow.excess else ""
                raise FortliftError(f"{folder}: {overflow}{remedy}") from None
            symbols = {name: symbol for name, symbol in layout.symbols.items() if symbol.section in _WRITABLE}
            return CoralRival(Position(str(sources[0]), 1), files, elf.read_bytes(), device, symbols)

    def buffers(self, variables: Mapping[str, CapturedVariable]) -> Sequence[Buffer]:
        """An ELF knows no types or directions, so each has those of its variable. The others are the program's own."""
        found = []
        for name, symbol in self.symbols.items():
            if variable := named_after(name, variables):
                suffix, dtype = name.lower().removeprefix(variable.name), variable.before.dtype
                if symbol.bytes % dtype.itemsize:
                    raise FortliftError(f"{name} must have elements of {dtype.itemsize} bytes, as in the Fortran")
                is_written = variable.after is not None and suffix != "_in"
                is_read = suffix != "_out" and (variable.is_read or not is_written)
                found.append(Buffer(name, dtype, symbol.bytes // dtype.itemsize, is_read, is_written))
        return found

    def run(self, contents: Mapping[Buffer, NDArray[Any]], scratch: Path) -> tuple[list[NDArray[Any]], Figures]:
        machine = coral_simulator.load(self.elf, self.device)
        for buffer, values in contents.items():
            machine.write(self.symbols[buffer.name].address, values.tobytes())
        cycles = machine.run().cycles
        results = [
            np.frombuffer(machine.read(self.symbols[buffer.name].address, values.nbytes), buffer.dtype)
            for buffer, values in contents.items()
        ]
        bytes_in = sum(values.nbytes for buffer, values in contents.items() if buffer.is_read)
        bytes_out = sum(values.nbytes for buffer, values in contents.items() if buffer.is_written)
        return results, Figures(cycles, bytes_in, bytes_out, launches=1, core_bits=1)
