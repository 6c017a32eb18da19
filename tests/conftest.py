"""Set-up shared by all the tests."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from fortlift.driver.hardware.chip import find_chip

USERS_SETTINGS = (
    *("FORTLIFT_FC", "FORTLIFT_FLAGS", "FORTLIFT_REPORT", "FORTLIFT_TRACE", "FORTLIFT_CPU_SHARE", "FORTLIFT_DEBUG"),
    *("OMP_TARGET_OFFLOAD", "OMP_DEFAULT_DEVICE"),
)


def pytest_configure(config: pytest.Config) -> None:
    """Give the whole run one cache, apart from the user's, and keep the user's settings out of it."""
    for name in USERS_SETTINGS:
        os.environ.pop(name, None)
    # Idle threads of NumPy and of OpenMP would spin on the cores that other workers need.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}
    if find_chip():  # or `auto` would take it, where the tests count the simulator's cycles
        os.environ["FORTLIFT_FLAGS"] = "--runtime=sim"
    for name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS"):  # the tests run make, and may themselves run under it
        os.environ.pop(name, None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    if "FORTLIFT_CACHE" not in os.environ:  # parallel workers inherit it
        os.environ["FORTLIFT_CACHE"] = cache = tempfile.mkdtemp(prefix="fortlift-tests-")
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))
