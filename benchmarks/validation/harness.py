"""Builds designs for the simulator, runs each once, and checks its result."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fortlift.devices import PHOENIX
from fortlift.driver.libraries import Support, simulator_library
from fortlift.simulator.aie.build import INCLUDE_DIRECTORY, Toolchain, build_designs
from fortlift.simulator.aie.image import build_image
from fortlift.simulator.aie.reader import read_design
from fortlift.simulator.aie.sequence import instruction_words

Array = NDArray[Any]
RATES = PHOENIX.rates
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Case:
    design: str
    kernels: tuple[str, ...]  # definitions in C++, which may use kernels.h and traced.h
    buffers: Callable[[], Sequence[Array]]
    is_right: Callable[..., bool]  # is given the buffers after the run


@dataclass(frozen=True)
class Usage:
    cycles: int  # modelled, without the launch
    bytes_in: int
    bytes_out: int

    @property
    def seconds(self) -> float:
        """With the launch, as a host would time a design that is already loaded."""
        return (self.cycles + RATES.launch) / RATES.hertz


def simulate(cases: Sequence[Case]) -> Iterator[Usage]:
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        folder = Path(scratch)
        designs = {f"design{number}": folder / f"design{number}.mlir" for number in range(len(cases))}
        for case, path in zip(cases, designs.values(), strict=True):
            path.write_text(case.design, encoding="utf-8")
        _build(cases, designs, folder)
        for case, path in zip(cases, designs.values(), strict=True):
            yield _run(case, path, folder)


def _build(cases: Sequence[Case], designs: dict[str, Path], folder: Path) -> None:
    definitions = dict.fromkeys(f'extern "C" {kernel}\n' for case in cases for kernel in case.kernels)
    (folder / "kernels.cc").write_text(
        '#include "kernels.h"\n#include "traced.h"\n' + "".join(definitions), encoding="utf-8"
    )
    build_designs(designs, [folder / "kernels.cc"], folder / "designs.o", [_HERE])
    toolchain, machine = Toolchain(), str(simulator_library(Support()))
    command = [toolchain.cxx, "-std=c++17", f"-I{INCLUDE_DIRECTORY}", str(_HERE / "host.cc"), "designs.o", machine]
    subprocess.run([*command, "-o", "host", *toolchain.link_flags], cwd=folder, check=True)


def _run(case: Case, design: Path, folder: Path) -> Usage:
    (folder / "xclbin").write_bytes(build_image(read_design(design)))
    np.array(instruction_words(design), np.uint32).tofile(folder / "words")
    buffers = {folder / f"buffer{number}": buffer for number, buffer in enumerate(case.buffers())}
    for path, buffer in buffers.items():
        buffer.tofile(path)
    command = [folder / "host", folder / "xclbin", folder / "words", *buffers]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    if not case.is_right(*(np.fromfile(path, old.dtype).reshape(old.shape) for path, old in buffers.items())):
        raise RuntimeError(f"the simulator gave a wrong result for this design:\n{case.design}")
    return Usage(*map(int, printed.split()))
