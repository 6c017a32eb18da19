"""The checks that the Makefile of `compile -o` asks for. Its variables may name other tools than fortlift found."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fortlift.backend_aie.spelling import buffer_multiple, spelling_of
from fortlift.diagnostics import FortliftError
from fortlift.driver.hardware import commands
from fortlift.driver.hardware.releases import accept_release
from fortlift.driver.hardware.vendor import MlirAie, find_mlir_aie, find_peano


def main(words: Sequence[str]) -> int:
    """The release that the folder was written for; and after aiecc, a design, its instructions and its kernels."""
    text, *files = words
    used = find_mlir_aie(os.environ)
    if not _suits(written := replace(used, release=accept_release(text)), used):
        raise FortliftError(
            f"these files are written for {written.release}, and {used.root} is {used.release}; "
            "run `fortlift compile -o` again, with MLIR_AIE_INSTALL_DIR set to that"
        )
    find_peano(used, os.environ)
    if files:
        from fortlift.driver.hardware.verify import verify_design

        design, instructions, kernels = map(Path, files)
        verify_design(design, instructions, kernels, used.release)
    return 0


def _suits(written: MlirAie, used: MlirAie) -> bool:
    meant, actual = written.release.number, used.release.number
    return (
        spelling_of(meant) == spelling_of(actual)
        and (written.aiecc, commands.aiecc_switches(meant)) == (used.aiecc, commands.aiecc_switches(actual))
        and buffer_multiple(meant) >= buffer_multiple(actual)
    )
