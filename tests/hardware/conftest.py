"""Keeps any real tools out of these tests, and offers mock ones."""

import os
import resource
import sys
from pathlib import Path

import pytest

from fortlift.driver.libraries import Support, maths_library
from tests.hardware import mocks


@pytest.fixture(autouse=True)
def no_real_tools(monkeypatch):
    for name in ("MLIR_AIE_INSTALL_DIR", "PEANO_INSTALL_DIR", "XILINX_XRT", "FORTLIFT_MLIR_AIE", "FORTLIFT_FLAGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "path", [site for site in sys.path if not os.path.exists(f"{site}/mlir_aie")])
    folders = map(Path, os.environ["PATH"].split(os.pathsep))
    others = (each for each in folders if not any(each.glob("aiecc*")) and not any(each.parent.glob("lib/aie2-*")))
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, others)))


@pytest.fixture(autouse=True)
def limit_locked_memory(monkeypatch):
    """Sets the hard limit as this process sees it. There is none at first."""
    real = resource.getrlimit

    def limit(size):
        monkeypatch.setattr(
            resource, "getrlimit", lambda kind: (0, size) if kind == resource.RLIMIT_MEMLOCK else real(kind)
        )

    limit(resource.RLIM_INFINITY)
    return limit


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a release of the tools, with an XRT that can be compiled against but not linked."""

    def install(*release):
        wheels = mocks.install_wheels(tmp_path / "amd tools", *release)
        monkeypatch.setenv("XILINX_XRT", str(mocks.install_hollow_xrt(tmp_path / "xrt")))
        monkeypatch.setenv("MLIR_AIE_INSTALL_DIR", str(wheels.site / "mlir_aie"))
        return wheels

    return install


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    return mocks.install_wheels(tmp_path_factory.mktemp("amd")), tmp_path_factory.mktemp("kernels")


@pytest.fixture
def working_tools(_shared, monkeypatch):
    """Tools whose programs run, since their XRT is the simulator."""
    wheels, kernels = _shared
    variables = {"XILINX_XRT": mocks.simulated_xrt(), "MOCK_KERNELS": kernels, "MOCK_MATHS": maths_library(Support())}
    for name, value in (variables | wheels.variables).items():
        monkeypatch.setenv(name, str(value))
    return wheels
