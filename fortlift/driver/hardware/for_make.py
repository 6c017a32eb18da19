"""The checks that the Makefile of `compile -o` asks for. Its variables may name other tools than fortlift found."""

import os
from collections.abc import Sequence
from pathlib import Path

from fortlift.driver.hardware.releases import accept_release
from fortlift.driver.hardware.vendor import find_mlir_aie, find_peano


def main(words: Sequence[str]) -> int:
    """The folder's release; and after aiecc, a design, its instructions, its kernels and perhaps its configuration."""
    written_for, *files = words
    accept_release(written_for)
    used = find_mlir_aie(os.environ)
    find_peano(used, os.environ)
    if files:
        from fortlift.driver.hardware.verify import verify_configuration, verify_design

        design, instructions, kernels, *configurations = map(Path, files)
        verify_design(design, instructions, kernels, used.release)
        for configuration in configurations:
            verify_configuration(design, configuration, used.release)
    return 0
