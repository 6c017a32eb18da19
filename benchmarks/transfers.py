"""Stencils, many arrays, and the conformance loops: how near the traffic is to what is compulsory."""

import json
import math
import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.results import Cell, Table, at_least, at_most
from benchmarks.running import FORTLIFT, Work, dram_bound, offloaded, progress

SIDE, LINE, ODD_SIZE = 2048, 2**20, 4_000_037
CONFORMANCE = Path(__file__).parent.parent / "tests" / "conformance"
# These have subscripts that are not affine, or real(8) data that is converted.
MAY_STAGE = ("gather_and_wrap", "module_data_update", "double_demoted")


def transfers() -> list[Table]:
    progress("stencils and twenty arrays")
    grid = (SIDE + 2) ** 2
    cases = {
        "5-point stencil, 2048 x 2048": (offloaded(Work("stencil", SIDE, grid)), grid, SIDE**2),
        "20 arrays of 1,048,576": (offloaded(Work("twenty_arrays", LINE, 9 * LINE)), 18 * LINE, 2 * LINE),
    }
    rows: list[dict[str, Cell]] = []
    shares, traffic = [], []
    for name, (ours, words_in, words_out) in cases.items():
        shares.append(dram_bound(words_in, words_out) / ours.cycles)
        traffic.append((ours.bytes_in + ours.bytes_out) / (4 * (words_in + words_out)))
        figures = {"share of the DRAM bound": shares[-1], "bytes over compulsory": traffic[-1]}
        rows.append({"loop": name, "cycles": ours.cycles, **figures, "bytes staged": ours.bytes_staged})
    stepping = offloaded(Work("three_stencils", 510, 512**2))
    targets = [
        at_least("stencil: share of the bound", shares[0], 0.8),
        at_most("stencil: bytes over the compulsory", traffic[0], 1.15),
        at_most("stencil and 20 arrays: bytes staged", sum(ours.bytes_staged for ours, _, _ in cases.values()), 0),
        at_most("conformance loops with affine subscripts: bytes staged", _conformance_staged(), 0),
        at_most("time loop over three stencils: reconfigurations", stepping.reconfigurations, 1),
    ]
    return [Table("transfers", "Traffic. Cycles are modelled.", rows, targets), _five_loops()]


def _five_loops() -> Table:
    """Loops as programs have them: in one file, and with sizes that are not round."""
    progress("five loops in one file")
    side = math.isqrt(ODD_SIZE) - 2
    words = {"saxpy": 2 * ODD_SIZE, "relu": ODD_SIZE, "dot": 2 * ODD_SIZE, "norm": ODD_SIZE, "stencil": (side + 2) ** 2}
    cycles = offloaded(Work("five_loops", ODD_SIZE, ODD_SIZE)).cycles_of_each
    shares = {name: dram_bound(read, 0) / own for (name, read), own in zip(words.items(), cycles, strict=True)}
    rows: list[dict[str, Cell]] = [{"loop": name, "share of the DRAM bound": share} for name, share in shares.items()]
    targets = [
        at_least(f"{name} among five loops", share, 0.8 if name == "stencil" else 0.9) for name, share in shares.items()
    ]
    return Table("five_loops", f"Five loops in one file, on {ODD_SIZE:,} elements. Cycles are modelled.", rows, targets)


def _conformance_staged() -> int:
    staged = 0
    with tempfile.TemporaryDirectory(prefix="fortlift-") as folder:
        report = Path(folder, "report.json")
        for program in sorted(file for file in CONFORMANCE.glob("*/*.[fF]*") if file.stem not in MAY_STAGE):
            progress(f"staging in {program.name}")
            flags = [
                line.split(":")[1].strip() for line in program.read_text().splitlines() if line.startswith("! flags:")
            ]
            variables = {**os.environ, "FORTLIFT_REPORT": str(report)}
            subprocess.run([FORTLIFT, "run", *flags, program], env=variables, check=True, capture_output=True)
            for loop in json.loads(report.read_text(encoding="utf-8"))["loops"]:
                staged += loop["bytes_staged"]
                if loop["bytes_staged"]:
                    progress(f"{program.name}:{loop['line']} staged {loop['bytes_staged']} bytes")
    return staged
