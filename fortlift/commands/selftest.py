"""`fortlift doctor --selftest`: runs selftest.f90's kernels on the chip, against the simulator and the CPU."""

import json
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fortlift import __version__
from fortlift.commands.table import table
from fortlift.diagnostics import FortliftError
from fortlift.driver.command_line import parse_command
from fortlift.driver.executable import build
from fortlift.driver.hardware.chip import find_chip
from fortlift.driver.hardware.choice import choose_runtime
from fortlift.driver.hardware.energy import Counter, find_counters, metering
from fortlift.driver.options import Options
from fortlift.driver.request import Request
from fortlift.driver.sources import load
from fortlift.progress import step

# The relative difference that each kernel may show from the simulator, and from the CPU, whose plain sum is the poorer.
TOLERANCES = {
    "saxpy": (1e-6, 1e-6),
    "sum": (1e-5, 2e-3),
    "functions": (2e-6, 2e-6),
    "integers": (0.0, 0.0),
    "stencil": (1e-6, 1e-6),
    "product": (1e-5, 1e-5),
    "transfers": (0.0, 0.0),  # last, since a hang may leave the NPU unusable
}
REHEARSAL = "REHEARSAL: the simulator stands in for the NPU, so these times and energies say nothing about a chip"
_PATIENCE_S = 600  # for one program; only so that a hang ends


@dataclass(frozen=True)
class Effort:
    side: int = 1021  # odd, so that tiles have edges
    seconds: float = 1.0  # for which each kernel is repeated


@dataclass(frozen=True)
class SelftestTiming:
    """Measured on the host, with launches. The first run also loads the design; later ones find their data there."""

    first_seconds: float
    runs: int
    seconds_per_run: float | None
    joules_per_run: Mapping[str, float]  # by counter, with whatever else the machine did


@dataclass(frozen=True)
class _Outcome:
    values: NDArray[np.float64]
    timing: SelftestTiming
    loop: Mapping[str, Any]  # its entry in the report


def selftest(output: Path, rehearse: bool, effort: Effort, root: Path = Path("/")) -> bool:
    """Whether every kernel passed."""
    options = Options(runtime="sim", require_offload=True)
    machine: dict[str, object] = {"fortlift": __version__, "linux": os.uname().release}
    tested = options if rehearse else _for_the_chip(options, machine, root)
    if not output.parent.is_dir() or output.is_dir():
        raise FortliftError(f"cannot write {output}; choose another file with --output")
    simulated = _build(options)
    device = simulated if rehearse else _build(tested)
    counters = find_counters(root)
    with metering(counters) as idle:
        time.sleep(effort.seconds)
    kernels = [_test(name, device, simulated, effort, counters) for name in TOLERANCES]
    passed = all(kernel["passed"] for kernel in kernels)
    record = {
        "format": 1,
        "runtime": tested.runtime,
        **({"note": REHEARSAL} if rehearse else {}),
        "passed": passed,
        "machine": machine,
        "side": effort.side,
        "idle_watts": {name: joules / effort.seconds for name, joules in idle.items()},
        "kernels": kernels,
    }
    output.write_text(json.dumps(record, indent=2) + "\n")

    if rehearse:
        print(REHEARSAL, end="\n\n")
    print(_summary(kernels, "simulator" if rehearse else "NPU"), end="\n\n")
    print("".join(f"{kernel['name']}: {kernel['error']}\n" for kernel in kernels if "error" in kernel), end="")
    if unread := [counter.name for counter in counters if counter.name not in idle]:
        print(f"cannot read {', '.join(unread)}; for RAPL, run `sudo chmod a+r /sys/class/powercap/*/energy_uj`")
    energy = f"energy from {', '.join(idle)}" if idle else "no energy, since no power counter can be read"
    print(f"wrote {output}, with {energy}")
    return passed


def _for_the_chip(options: Options, machine: dict[str, object], root: Path) -> Options:
    """The options for this machine's chip, which it also describes in `machine`, with its tools."""
    if not (chip := find_chip(root)):
        raise FortliftError("this machine has no NPU to test; `--selftest --runtime sim` rehearses on the simulator")
    chip.require_supported()
    chip.usable_node()
    chosen = choose_runtime(replace(options, runtime="xrt"), root=root)
    assert chosen.vendor
    machine |= {"firmware": chip.firmware, "mlir_aie": chosen.vendor.mlir_aie.release.text}
    machine |= {"peano": chosen.vendor.peano.build, "xrt": str(chosen.vendor.xrt.root)}
    return chosen


def _build(options: Options) -> Path:
    command = parse_command(["-O2", str(Path(__file__).with_name("selftest.f90"))])
    return build(Request(options, command, (load(command.inputs[0], command),)))


def _test(name: str, device: Path, simulated: Path, effort: Effort, counters: Sequence[Counter]) -> dict[str, Any]:
    """A kernel that fails does not stop the others, since the whole picture helps most."""
    with step(f"testing {name}"):
        reference = _run(simulated, name, replace(effort, seconds=0), (), "mandatory")
        cpu = _run(simulated, name, effort, counters, "disabled")
        try:
            tested = _run(device, name, effort, counters, "mandatory")
        except FortliftError as failure:
            return {"name": name, "passed": False, "error": str(failure)}
    differences = [_difference(tested.values, other.values) for other in (reference, cpu)]
    return {
        "name": name,
        "passed": all(
            each is not None and each <= most for each, most in zip(differences, TOLERANCES[name], strict=True)
        ),
        "difference_from_simulator": differences[0],
        "difference_from_cpu": differences[1],
        "modelled_cycles": reference.loop["cycles"],
        "device": asdict(tested.timing),
        "cpu": asdict(cpu.timing),
    }


def _run(program: Path, kernel: str, effort: Effort, counters: Sequence[Counter], offload: str) -> _Outcome:
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        results, report, messages = (Path(scratch, name) for name in ("results", "report.json", "messages"))
        variables = {name: value for name, value in os.environ.items() if not name.startswith("FORTLIFT_")}
        variables |= {"FORTLIFT_REPORT": str(report), "OMP_TARGET_OFFLOAD": offload}
        command = [
            "timeout",
            str(_PATIENCE_S),
            str(program),
            kernel,
            str(effort.side),
            str(effort.seconds),
            str(results),
        ]
        with (
            messages.open("wb") as stderr,
            subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=stderr) as process,
        ):
            assert process.stdout
            first = process.stdout.readline()
            with metering(counters) as joules:
                rest = process.stdout.readline()
        said = messages.read_bytes().decode(errors="replace").strip()
        if process.returncode:
            raise FortliftError(said or f"the program ended with status {process.returncode}")
        (loop,) = json.loads(report.read_bytes())["loops"]
        if offload == "mandatory" and loop["host_runs"]:
            raise FortliftError(f"it ran on the CPU: {loop['reason']}")
        runs, seconds = int(rest.split()[0]), float(rest.split()[1])
        energy = {name: used / runs for name, used in joules.items() if runs}
        return _Outcome(
            np.fromfile(results), SelftestTiming(float(first), runs, seconds / runs if runs else None, energy), loop
        )


def _difference(values: NDArray[np.float64], reference: NDArray[np.float64]) -> float | None:
    """The largest, relative to the largest value. None if some value is not finite."""
    largest = float(np.max(np.abs(values - reference)) / np.max(np.abs(reference)))
    return largest if math.isfinite(largest) else None


def _summary(kernels: Sequence[Mapping[str, Any]], device: str) -> str:
    def cell(value: float | None, scale: float = 1) -> str:
        return "-" if value is None else f"{value * scale:.3g}"

    rows: list[Sequence[str]] = [("kernel", "from simulator", "from CPU", f"{device} ms", "CPU ms", "")]
    for kernel in kernels:
        differences = (cell(kernel.get(f"difference_from_{other}")) for other in ("simulator", "cpu"))
        times = (cell(kernel.get(side, {}).get("seconds_per_run"), 1e3) for side in ("device", "cpu"))
        rows.append((kernel["name"], *differences, *times, "ok" if kernel["passed"] else "FAILED"))
    return table(rows)
