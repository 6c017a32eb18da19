"""`fortlift doctor`: which tools and devices were found, and how to get the rest."""

import importlib.util
import os
import platform
import shutil
from collections.abc import Sequence
from pathlib import Path

from fortlift import __version__
from fortlift.diagnostics import FortliftError
from fortlift.driver.options import UsageError
from fortlift.driver.tools import TOOLS, Tool, attempt
from fortlift.places import cache_folder

_OPTIONAL = (
    ("MPI", "mpif90", "for FORTLIFT_FC=mpif90; install the packages openmpi-bin and libopenmpi-dev"),
    ("MLIR-AIE", "aiecc", "to build the output of `fortlift compile` for an NPU; see github.com/Xilinx/mlir-aie"),
    ("XRT", "xrt-smi", "to run such a build; see github.com/amd/xdna-driver"),
)


def main(words: Sequence[str]) -> int:
    if words:
        raise UsageError("doctor takes no arguments")
    print(f"fortlift {__version__} on Python {platform.python_version()}\n\nNeeded:")
    healthy = [_examine(tool) for tool in TOOLS] + [_examine_cache()]
    print("\nOptional:")
    for role, program, remedy in _OPTIONAL:
        path = shutil.which(program)
        _show(role, bool(path), path or f"{program}, {remedy}")
    has_zig = importlib.util.find_spec("ziglang") is not None
    _show(
        "ziglang",
        has_zig,
        "for --target coral" + "; pip install '.[coral]' in the checkout" * (not has_zig),
    )
    print("\nDevices:")
    _show("AIE simulator", all(healthy), "compiled into the cache at the first link")
    _show("Coral simulator", all(healthy) and has_zig, "compiled into the cache at its first use")
    nodes = sorted(map(str, Path("/dev/accel").glob("accel*")))
    _show("accelerator", bool(nodes), ", ".join(nodes) or "nothing under /dev/accel; the simulator needs none")
    return 0 if all(healthy) else 1


def _examine(tool: Tool) -> bool:
    try:
        done = attempt(tool, ["--version"])
    except (FortliftError, OSError) as fault:
        return _show(tool.role, False, str(fault))
    version = (done.stdout or done.stderr).decode(errors="replace").strip().partition("\n")[0]
    return _show(tool.role, done.returncode == 0, f"{tool.find()[0]}: {version}")


def _examine_cache() -> bool:
    folder = cache_folder()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    writable = nearest.is_dir() and os.access(nearest, os.W_OK)
    return _show("cache", writable, str(folder) if writable else f"cannot write {folder}; set FORTLIFT_CACHE")


def _show(role: str, found: bool, text: str) -> bool:
    print(f"  {role:18}{'ok' if found else 'missing':9}{text}")
    return found
