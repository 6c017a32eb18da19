"""Runs fortlift and gfortran as a user would."""

import json
import os
import subprocess
import sys
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tests.forking import can_fork, run_forked

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
FORTLIFT = str(Path(sys.executable).with_name("fortlift"))
FORTLIFT_FC = str(Path(sys.executable).with_name("fortlift-fc"))
PATIENCE_S = 600  # only so that a hang ends


@dataclass(frozen=True)
class Result:
    stdout: str
    stderr: str
    status: int
    report: dict | None = None

    @property
    def loops(self) -> list[dict]:
        assert self.report is not None, f"no report was written:\n{self.stderr}"
        return self.report["loops"]

    def loop(self, line: int) -> dict:
        """The report's entry for the DO statement on that line."""
        (entry,) = [loop for loop in self.loops if loop["line"] == line]
        return entry

    def succeeded(self) -> "Result":
        assert self.status == 0, f"exit {self.status}\n{self.stdout}\n{self.stderr}"
        assert "fortlift: simulator: warning" not in self.stderr, self.stderr
        return self


def write(folder: Path, name: str, text: str | bytes) -> Path:
    """Write a file. Text loses its common indent and first newline, so that line 1 follows the opening quotes."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(text, str):
        fixed_form = path.suffix.lower() in (".f", ".for")
        text = (text if fixed_form else textwrap.dedent(text)).removeprefix("\n").encode()
    path.write_bytes(text)
    return path


def execute(folder: Path, *command: str | Path, env: Mapping[str, str] | None = None, stdin: str = "") -> Result:
    """Run any command in a folder, and collect the report if it writes one."""
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    environment = {**os.environ, "FORTLIFT_REPORT": str(report), **(env or {})}
    if command[0] in (FORTLIFT, FORTLIFT_FC) and can_fork(environment):
        done = run_forked(command, folder, environment, stdin, PATIENCE_S)
    else:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_S,
        )
    assert "Traceback (most recent" not in done.stderr, done.stderr
    return Result(
        done.stdout, done.stderr, done.returncode, json.loads(report.read_text()) if report.exists() else None
    )


def fortlift(folder: Path, *words: str | Path, env: Mapping[str, str] | None = None, stdin: str = "") -> Result:
    return execute(folder, FORTLIFT, *words, env=env, stdin=stdin)


def run(
    folder: Path,
    source: str | bytes,
    *options: str,
    name: str = "prog.f90",
    env: Mapping[str, str] | None = None,
    stdin: str = "",
) -> Result:
    """Put Fortran text through `fortlift run`."""
    write(folder, name, source)
    return fortlift(folder, "run", name, *options, env=env, stdin=stdin)


def run_gfortran(folder: Path, source: str | bytes, *flags: str, name: str = "prog.f90", openmp: bool = True) -> Result:
    """Build and run Fortran text with plain gfortran, for comparison."""
    folder = folder / "gfortran"
    write(folder, name, source)
    parallel = ["-fopenmp", "-foffload=disable"] if openmp else []
    execute(folder, "gfortran", *parallel, *flags, name, "-o", "reference").succeeded()
    return execute(folder, "./reference")
