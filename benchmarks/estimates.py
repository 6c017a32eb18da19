"""Holds `fortlift explain --report` against the simulator:  python -m benchmarks.estimates FOLDER...

Each Fortran file in the folders is a program, and a line `! flags:` gives its options.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

FORTLIFT = Path(sys.executable).with_name("fortlift")
TOLERANCE = 0.25


def ratios(program: Path, target: str, report: Path) -> Iterator[tuple[int, float]]:
    """The line of each loop that was launched, and its estimate over the simulator's cycles."""
    flags = re.search(r"^! flags: (.*)", program.read_text(), re.MULTILINE)
    words = ["--target", target, *(flags[1].split() if flags else []), program]
    with tempfile.TemporaryDirectory() as scratch:
        if not report.exists():
            variables = {**os.environ, "FORTLIFT_REPORT": str(report)}
            subprocess.run([FORTLIFT, "run", *words], cwd=scratch, env=variables, capture_output=True)
        if not report.exists():
            return print(f"{program}: did not run", file=sys.stderr)
        command = [FORTLIFT, "explain", *words, "--report", report, "--json"]
        done = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE, check=True)
    for loop in json.loads(done.stdout)["loops"]:
        if (run := loop.get("run")) and run["cycles"]:
            yield loop["line"], run["estimated_cycles"] / run["cycles"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--target", choices=["aie", "coral"], default="aie")
    parser.add_argument("--reports", type=Path, help="keep the reports here, and run only the programs that have none")
    arguments = parser.parse_args()
    files = (file.absolute() for folder in arguments.folders for file in sorted(folder.rglob("*")))
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        (reports := (arguments.reports or Path(scratch)).absolute()).mkdir(parents=True, exist_ok=True)
        for program in (file for file in files if file.suffix.lower() in (".f", ".f90")):
            report = reports / f"{program.parent.name}-{program.stem}-{arguments.target}.json"
            for line, ratio in ratios(program, arguments.target, report):
                found.append(ratio)
                if abs(ratio - 1) > TOLERANCE:
                    print(f"{program.parent.name}/{program.name}:{line}: {ratio:.2f}")
    near = sum(abs(ratio - 1) <= TOLERANCE for ratio in found)
    print(f"{near} of {len(found)} loops are within {TOLERANCE:.0%}")
    if found:
        print(f"estimate over cycles: {min(found):.2f} to {max(found):.2f}, median {statistics.median(found):.2f}")


if __name__ == "__main__":
    main()
