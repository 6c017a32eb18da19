"""Which releases of MLIR-AIE and Peano can be trusted with our designs. docs/hardware.md gives the sources."""

import re
from dataclasses import dataclass

from fortlift.backend_aie.spelling import NEWEST, ReleaseNumber
from fortlift.diagnostics import FortliftError

INSTALL_MLIR_AIE = "pip install mlir_aie==1.4.4 -f https://github.com/Xilinx/mlir-aie/releases/expanded_assets/v1.4.4"
_PEANO = "22.0.0.2026092101"
INSTALL_PEANO = f"pip install llvm-aie=={_PEANO} -f https://github.com/Xilinx/llvm-aie/releases/expanded_assets/nightly"

_KNOWN = ((1, 1, 0), (1, 3, 2), (1, 3, 4), (1, 4, 0), (1, 4, 1), (1, 4, 2), (1, 4, 3), NEWEST)
_BROKEN = {
    (1, 3, 0): "has given wrong results on the chip",
    (1, 3, 1): "runs out of registers on ordinary kernels",
    (1, 3, 3): "writes float constants that no Peano can read",
}
_LAST_PEANO_WITHOUT_FLOAT_MULTIPLY = "20260814"


@dataclass(frozen=True)
class Release:
    text: str
    number: ReleaseNumber

    @property
    def is_known(self) -> bool:
        """Development builds and later releases get the nearest spelling, which may be wrong, but never silently."""
        return self.number in _KNOWN and "dev" not in self.text

    def __str__(self) -> str:
        return f"MLIR-AIE {self.text}" + ("" if self.is_known else " (which fortlift does not know)")


def release_number(text: str) -> ReleaseNumber | None:
    match = re.match(r"v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})", text)
    return (int(match[1]), int(match[2]), int(match[3])) if match else None


def accept_release(text: str) -> Release:
    """Raises for a release that must not be used."""
    if number := release_number(text):
        if number in _KNOWN or number > NEWEST:
            return Release(text, number)
        reason = _BROKEN.get(number, "is not a release whose spelling of a design fortlift knows")
    else:
        reason = "is not the number of a release"
    raise FortliftError(f"MLIR-AIE {text} {reason}; run `{INSTALL_MLIR_AIE}`")


def accept_peano(build: str | None, release: Release) -> None:
    """From 1.4.0 on, the AIE API multiplies floats with intrinsics that early builds of Peano only declare."""
    date = re.match(r"\d+\.\d+\.\d+\.(\d{8})", build or "")
    if date and date[1] <= _LAST_PEANO_WITHOUT_FLOAT_MULTIPLY and release.number >= (1, 4, 0):
        raise FortliftError(
            f"Peano {build} cannot link a float32 multiply for MLIR-AIE {release.text}; {remedy(release, build)}"
        )


def remedy(release: Release, peano: str | None = _PEANO) -> str:
    """To install the releases that fortlift knows best, but never one that is in use. `peano` is the build in use."""
    wanted = [] if release.is_known and release.number == NEWEST else [INSTALL_MLIR_AIE]
    wanted += [] if (peano or "").startswith(_PEANO) else [INSTALL_PEANO]
    return "run " + " and ".join(f"`{each}`" for each in wanted) if wanted else "please report this"
