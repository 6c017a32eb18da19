"""Times kernels on the simulator's model of a core, with no design around them."""

import ctypes
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fortlift.devices import PHOENIX
from fortlift.headers import write_chip_headers
from fortlift.simulator.aie.build import INCLUDE_DIRECTORY, build_library

_ARGUMENTS = 6


class OneCore:
    """`sources` define `extern "C"` kernels of up to six pointers and integers."""

    def __init__(self, folder: Path, sources: Sequence[Path], include_dirs: Sequence[Path] = ()) -> None:
        write_chip_headers(PHOENIX, folder)
        includes = [f"-I{each}" for each in (folder, INCLUDE_DIRECTORY, INCLUDE_DIRECTORY.parent / "machine")]
        machine = ["g++", "-std=c++17", "-fPIC", "-c", *includes, Path(__file__).with_suffix(".cc"), "-o", "machine.o"]
        subprocess.run(machine, cwd=folder, check=True)
        build_library(sources, folder / "kernels.o", [folder, *include_dirs])
        link = ["g++", "-shared", "-Wl,-Bsymbolic", "machine.o", "kernels.o", "-o", "core.so"]
        subprocess.run(link, cwd=folder, check=True)
        self._shared = ctypes.CDLL(str(folder / "core.so"))
        self._shared.cycles_of.restype = ctypes.c_int64

    def cycles(self, kernel: str, *arguments: np.ndarray | int) -> int:
        """Of one call, without the call's own cost. The arrays get what the kernel stores in them."""
        words, sizes = np.zeros((2, _ARGUMENTS), np.int64)
        copies = []
        for number, argument in enumerate(arguments):
            if isinstance(argument, int):
                words[number] = argument
                continue
            room = np.zeros(argument.nbytes + 128, np.uint8)
            copy = room[-room.ctypes.data % 64 :][: argument.nbytes].view(argument.dtype).reshape(argument.shape)
            copy[...] = argument
            copies.append((argument, copy))
            words[number], sizes[number] = copy.ctypes.data, argument.nbytes
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (words, sizes))
        cycles = self._shared.cycles_of(getattr(self._shared, kernel), *pointers)
        for argument, copy in copies:
            argument[...] = copy
        return cycles
