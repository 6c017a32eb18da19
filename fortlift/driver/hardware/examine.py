"""What `fortlift doctor` finds of an NPU and its tools, each with a remedy."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from fortlift.diagnostics import FortliftError
from fortlift.driver.hardware import vendor
from fortlift.driver.hardware.chip import LIFT_THE_LIMIT, find_chip, require_locked_memory

T = TypeVar("T")


@dataclass(frozen=True)
class Finding:
    role: str
    state: Literal["ok", "missing", "unfit", "low"]
    text: str


def examine_chip(root: Path) -> Iterator[Finding]:
    if not (chip := find_chip(root)):
        yield Finding(
            "chip", "missing", "no Ryzen AI NPU is on the PCI bus; if this machine has one, enable it in the BIOS"
        )
        return
    yield _attempt("chip", chip.require_supported, lambda its: f"{its.series} ({its.family}) at {chip.folder.name}")[0]
    driver, node = _attempt("driver", chip.node, lambda _: f"amdxdna, with firmware {chip.firmware or 'unknown'}")
    yield driver
    if node:
        yield _attempt("device node", chip.usable_node)[0]


def examine_tools(root: Path) -> Iterator[Finding]:
    finding, mlir_aie = _attempt(
        "MLIR-AIE", lambda: vendor.find_mlir_aie(os.environ), lambda found: f"{found.root}: {found.release}"
    )
    yield finding
    yield _attempt(
        "Peano",
        lambda: vendor.find_peano(mlir_aie, os.environ),
        lambda found: f"{found.root}: build {found.build or 'unknown'}",
    )[0]
    finding, xrt = _attempt("XRT", lambda: vendor.find_xrt(os.environ, root), lambda found: str(found.root))
    yield finding
    if xrt:
        yield _attempt("XRT's plug-in", lambda: vendor.find_plugin(xrt))[0]
    if xrt and mlir_aie:
        yield _attempt("xclbinutil", lambda: vendor.find_xclbinutil(mlir_aie, xrt, os.environ))[0]


def examine_locked_memory() -> Finding:
    finding, room = _attempt("locked memory", require_locked_memory, lambda _: "unlimited")
    return Finding(finding.role, "low", f"{room:g} MiB are left for device data; {LIFT_THE_LIMIT}") if room else finding


def _attempt(role: str, find: Callable[[], T], describe: Callable[[T], str] = str) -> tuple[Finding, T | None]:
    try:
        found = find()
    except FortliftError as fault:
        return Finding(role, "missing" if isinstance(fault, vendor.NotInstalled) else "unfit", str(fault)), None
    return Finding(role, "ok", describe(found)), found
