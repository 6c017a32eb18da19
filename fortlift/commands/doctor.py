"""`fortlift doctor`: which tools and devices were found, and how to get the rest."""

import importlib.util
import os
import platform
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from fortlift import __version__
from fortlift.diagnostics import FortliftError
from fortlift.driver.hardware.chip import find_chip
from fortlift.driver.hardware.choice import automatic
from fortlift.driver.hardware.examine import Finding, examine_chip, examine_locked_memory, examine_tools
from fortlift.driver.options import Option, Options, UsageError, choice, take
from fortlift.driver.tools import TOOLS, Tool, attempt
from fortlift.places import cache_folder

SELFTEST_FILE = "fortlift-selftest.json"

OWN_OPTIONS = (
    Option("--selftest", None, "run some kernels on the NPU, compare them with the simulator, and time them"),
    choice("--runtime", ["xrt", "sim"], "with --selftest: sim rehearses it without an NPU"),
    Option("--output", "FILE", f"with --selftest: where the figures go (default {SELFTEST_FILE})"),
)


def main(words: Sequence[str]) -> int:
    own, others = take(OWN_OPTIONS, words)
    if others:
        raise UsageError(f"doctor does not take {others[0]}")
    if own and "selftest" not in own:
        raise UsageError(f"--{next(iter(own))} goes with --selftest")
    if not own:
        return 0 if examine() else 1
    from fortlift.commands.selftest import Effort, selftest

    return 0 if selftest(Path(own.get("output", SELFTEST_FILE)), own.get("runtime") == "sim", Effort()) else 1


def examine(root: Path = Path("/")) -> bool:
    """Whether all that the simulators need is there. `root` is where /sys and /dev are."""
    print(f"fortlift {__version__} on Python {platform.python_version()}")
    needed = [*map(_examine_tool, TOOLS), _examine_cache()]
    _show("Needed", needed)
    _show("Optional", [_examine_mpi(), _examine_zig()])
    locked = examine_locked_memory()
    _show("For a real NPU (the simulators need none of this)", [*examine_chip(root), *examine_tools(root), locked])
    print(f"\n--runtime auto uses {automatic(Options(), find_chip(root), root)[1]}")
    return all(finding.state == "ok" for finding in needed)


def _examine_tool(tool: Tool) -> Finding:
    try:
        done = attempt(tool, ["--version"])
    except (FortliftError, OSError) as fault:
        return Finding(tool.role, "missing", str(fault))
    version = (done.stdout or done.stderr).decode(errors="replace").strip().partition("\n")[0]
    return Finding(tool.role, "unfit" if done.returncode else "ok", f"{tool.find()[0]}: {version}")


def _examine_cache() -> Finding:
    folder = cache_folder()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return Finding("cache", "ok", str(folder))
    return Finding("cache", "unfit", f"cannot write {folder}; set FORTLIFT_CACHE")


def _examine_mpi() -> Finding:
    if path := shutil.which("mpif90"):
        return Finding("MPI", "ok", path)
    return Finding("MPI", "missing", "for FORTLIFT_FC=mpif90; install the packages openmpi-bin and libopenmpi-dev")


def _examine_zig() -> Finding:
    if importlib.util.find_spec("ziglang"):
        return Finding("ziglang", "ok", "for --target coral")
    return Finding("ziglang", "missing", "for --target coral; pip install '.[coral]' in the checkout")


def _show(title: str, findings: Iterable[Finding]) -> None:
    print(f"\n{title}:")
    for finding in findings:
        print(f"  {finding.role:18}{finding.state:9}{finding.text}")
