"""The stand-in for the AIE API behaves as aie2 does, and has no more than it has."""

import platform
import subprocess
from pathlib import Path

import pytest

from tests.maths.harness import MACHINE, compile_or_fail, run_compiler

# The stand-in has its own code for AVX2, for SSE2, and for any other host.
HOSTS = ["-O1", "-march=native", "-U__SSE2__"] if platform.machine() == "x86_64" else ["-O1"]


@pytest.mark.parametrize("host", HOSTS)
def test_chip_behaviour(tmp_path, host):
    source = Path(__file__).with_name("chip.cc")
    compile_or_fail(host, "-DAIE_SIM_FUNCTION=inline", source, MACHINE, "-o", tmp_path / "chip")
    assert subprocess.run([tmp_path / "chip"], capture_output=True, text=True).stdout == "done\n"


@pytest.mark.parametrize("function", ["exp", "exp2", "log", "tanh", "sin", "cos"])
def test_functions_that_aie2_lacks(function):
    source = f"#include <aie_api/aie.hpp>\nauto f(aie::vector<float, 16> v) {{ return aie::{function}(v); }}"
    assert "is not a member of" in run_compiler("-fsyntax-only", "-xc++", "-", source=source).stderr
