"""The stand-in's matrix products are right, and cost what the chip's rules say."""

import platform
import subprocess

import pytest

from tests.maths.harness import MACHINE, compile_or_fail
from tests.simulator.helpers import HERE


@pytest.mark.parametrize("host", ["-O1", "-march=native"] if platform.machine() == "x86_64" else ["-O1"])
def test_matrix_products(tmp_path, host):
    compile_or_fail(host, "-DAIE_SIM_FUNCTION=inline", HERE / "matrices.cc", MACHINE, "-o", tmp_path / "matrices")
    assert subprocess.run([tmp_path / "matrices"], capture_output=True, text=True).stdout == "done\n"
