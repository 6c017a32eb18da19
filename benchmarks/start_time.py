"""How soon an unchanged `fortlift run` is under way: `python -m benchmarks.start_time`.

Each program does next to nothing, so the time of the whole command is that of its start. Each figure is the least of a
few runs. The limit is judged on CPU time, child processes included, and the exit status is 1 if it is missed.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.compile_time import Cost, measure
from benchmarks.generated_sources import module

FORTLIFT = str(Path(sys.executable).with_name("fortlift"))
MOST_SECONDS = 0.5
FILES = 20
LAYERS = 8

LOOP = """\
real :: a(64)
integer :: i
!$omp target teams distribute parallel do map(from: a)
do i = 1, 64
  a(i) = 2.0*i
end do
if (a(64) /= 128) error stop
end
"""


@dataclass(frozen=True)
class Case:
    title: str
    files: Mapping[str, str]
    words: tuple[str, ...]


def network() -> str:
    vector, square = "tensor<8xf32>", "tensor<8x8xf32>"
    lines = [f"func.func @main(%x0: {vector}) -> {vector} {{"]
    for n in range(LAYERS):
        lines += [
            f"%w{n} = stablehlo.constant dense<{np.random.default_rng(n).random((8, 8)).round(3).tolist()}> : {square}",
            f"%y{n} = stablehlo.dot %w{n}, %x{n} : ({square}, {vector}) -> {vector}",
            f"%x{n + 1} = stablehlo.tanh %y{n} : {vector}",
        ]
    return "\n".join([*lines, f"return %x{LAYERS} : {vector}", "}"])


def cases() -> Iterator[Case]:
    many = {f"m{n}.F90": '#include "common.h"\n' + module(f"m{n}", host_routines=20) for n in range(FILES - 1)}
    many["main.F90"] = LOOP
    lines = sum(text.count("\n") for text in many.values())
    for target in ("--target=aie", "--target=coral"):
        yield Case("one file", {"main.f90": LOOP}, (target, "main.f90"))
        yield Case(
            f"{FILES} preprocessed files, {lines:,} lines", {**many, "common.h": "#define N 1\n"}, (target, *many)
        )
        arrays = ("--input=x.npy", "--output=y.npy")
        yield Case(f"a model of {LAYERS} layers", {"net.mlir": network()}, (target, "net.mlir", *arrays))


def least(command: list[str], folder: Path, runs: int) -> Cost:
    costs = [measure([command], folder) for _ in range(runs)]
    return Cost(min(c.cpu for c in costs), min(c.wall for c in costs), min(c.megabytes for c in costs))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.start_time", description=__doc__)
    parser.add_argument("--runs", type=int, default=7, help="of each command (default 7)")
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs is at least 1")

    missed = 0
    print(f"| Program | Target | CPU s | Wall s | Of the build's CPU | At most {MOST_SECONDS} s |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory(prefix="fortlift-benchmark-") as scratch:
        os.environ |= {"FORTLIFT_CACHE": "", "XDG_CACHE_HOME": str(Path(scratch, "cache"))}  # found the usual way
        for case in cases():
            folder = Path(tempfile.mkdtemp(dir=scratch))
            for name, text in case.files.items():
                (folder / name).write_text(text)
            np.save(folder / "x.npy", np.ones(8, np.float32))
            command = [FORTLIFT, "run", *case.words]
            # With another option first, so that the build below has the libraries and Python's bytecode ready.
            measure([[*command, "--no-vectorize"]], folder)
            build, again = measure([command], folder), least(command, folder, runs)
            missed += again.cpu > MOST_SECONDS
            cells = [case.title, case.words[0].partition("=")[2], f"{again.cpu:.2f}", f"{again.wall:.2f}"]
            cells += [f"1/{build.cpu / again.cpu:.0f}", "MISSED" if again.cpu > MOST_SECONDS else "met"]
            print(f"| {' | '.join(cells)} |", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
