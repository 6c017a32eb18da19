"""Which releases of MLIR-AIE and Peano can be trusted with our designs. docs/hardware.md gives the sources."""

import re
from dataclasses import dataclass

from fortlift.diagnostics import FortliftError

INSTALL_MLIR_AIE = "pip install mlir_aie==1.4.4 -f https://github.com/Xilinx/mlir-aie/releases/expanded_assets/v1.4.4"
_PEANO = "22.0.0.2026092101"
INSTALL_PEANO = f"pip install llvm-aie=={_PEANO} -f https://github.com/Xilinx/llvm-aie/releases/expanded_assets/nightly"

_LAST_PEANO_WITHOUT_FLOAT_MULTIPLY = "20260814"


@dataclass(frozen=True)
class Release:
    text: str
    number: tuple[int, int, int]

    @property
    def is_known(self) -> bool:
        """Development builds and later releases are used, but never silently."""
        return self.number <= NEWEST.number and "dev" not in self.text

    def __str__(self) -> str:
        return f"MLIR-AIE {self.text}" + ("" if self.is_known else " (which fortlift does not know)")


OLDEST, NEWEST = Release("1.4.3", (1, 4, 3)), Release("1.4.4", (1, 4, 4))


def release_number(text: str) -> tuple[int, int, int] | None:
    match = re.match(r"v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})", text)
    return (int(match[1]), int(match[2]), int(match[3])) if match else None


def accept_release(text: str) -> Release:
    """Raises for a release that must not be used."""
    if (number := release_number(text)) and number >= OLDEST.number:
        return Release(text, number)
    reason = f"is too old: fortlift needs {OLDEST.text} or later" if number else "is not the number of a release"
    raise FortliftError(f"MLIR-AIE {text} {reason}; run `{INSTALL_MLIR_AIE}`")


def accept_peano(build: str | None, release: Release) -> None:
    """The AIE API multiplies floats with intrinsics that early builds of Peano only declare."""
    date = re.match(r"\d+\.\d+\.\d+\.(\d{8})", build or "")
    if date and date[1] <= _LAST_PEANO_WITHOUT_FLOAT_MULTIPLY:
        raise FortliftError(
            f"Peano {build} cannot link a float32 multiply for MLIR-AIE {release.text}; {remedy(release, build)}"
        )


def remedy(release: Release, peano: str | None = _PEANO) -> str:
    """To install the releases that fortlift knows best, but never one that is in use. `peano` is the build in use."""
    wanted = [] if release.is_known and release.number == NEWEST.number else [INSTALL_MLIR_AIE]
    wanted += [] if (peano or "").startswith(_PEANO) else [INSTALL_PEANO]
    return "run " + " and ".join(f"`{each}`" for each in wanted) if wanted else "please report this"
