"""How long fortlift takes to compile, beside gfortran: `python -m benchmarks.compile_time [PART...]`.

Each figure is the least of a few runs, taken in turn with what it is compared to. The limits are judged on CPU time,
child processes included, which a busy machine disturbs far less than wall time. The exit status is 1 if one is missed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.generated_sources import application, module

GFORTRAN = ("gfortran", "-O2", "-fopenmp", "-foffload=disable")
FORTLIFT = (str(Path(sys.executable).with_name("fortlift-fc")), "-O2")
OFFLOADING = (*FORTLIFT, "--require-offload")  # a loop left on the CPU would flatter the figures

MOST_EXTRA_SECONDS = 0.2
MOST_SLOWDOWN = 5
MOST_GROWTH = 12

Build = Sequence[Sequence[str]]  # commands, one after another


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float  # the peak of the largest process

    def __str__(self) -> str:
        return f"{self.cpu:.2f} s CPU, {self.wall:.2f} s wall, {self.megabytes:.0f} MB"


@dataclass(frozen=True)
class Finding:
    title: str
    costs: Mapping[str, Cost]
    verdict: str
    met: bool


def measure(build: Build, folder: Path) -> Cost:
    # Bytecode is written, outside the source tree, since an installed package has it.
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode")}
    variables["FORTLIFT_CACHE"] = str(cache := folder.parent / "cache")
    for entry in (*cache.glob("entries/device-*/"), *cache.glob("entries/plans-*/")):  # or a repeat would reuse them
        shutil.rmtree(entry)
    cpu = megabytes = 0.0
    start = time.perf_counter()
    for command in build:
        with tempfile.TemporaryFile() as messages:
            process = subprocess.Popen(command, cwd=folder, env=variables, stderr=messages)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                messages.seek(0)
                sys.exit(f"{' '.join(command)} failed:\n{messages.read().decode()}")
        cpu += usage.ru_utime + usage.ru_stime
        megabytes = max(megabytes, usage.ru_maxrss / 1024)
    return Cost(cpu, time.perf_counter() - start, megabytes)


@dataclass(frozen=True)
class Bench:
    root: Path
    runs: int

    def compare(self, files: Mapping[str, str], *builds: Build) -> list[Cost]:
        """The least cost of each build, of some runs in turn."""
        folder = Path(tempfile.mkdtemp(dir=self.root))
        for name, text in files.items():
            (folder / name).write_text(text)
        rounds = [[measure(build, folder) for build in builds] for _ in range(self.runs)]
        return [
            Cost(min(c.cpu for c in costs), min(c.wall for c in costs), min(c.megabytes for c in costs))
            for costs in zip(*rounds, strict=True)
        ]


def plain(bench: Bench) -> Iterator[Finding]:
    for routines in (1, 60):
        text = module("plain", host_routines=routines)
        theirs, ours = bench.compare({"a.f90": text}, [(*GFORTRAN, "-c", "a.f90")], [(*FORTLIFT, "-c", "a.f90")])
        extra = ours.cpu - theirs.cpu
        yield Finding(
            f"a file of {len(text.splitlines())} lines without directives",
            {"gfortran": theirs, "fortlift": ours},
            f"{extra:+.2f} s CPU, {ours.wall - theirs.wall:+.2f} s wall; at most {MOST_EXTRA_SECONDS} s more",
            extra <= MOST_EXTRA_SECONDS,
        )


def whole(bench: Bench) -> Iterator[Finding]:
    for kind, options in ((4, ()), (8, ("--real8=emulate",))):
        files = application(kind)
        objects = [name.replace(".f90", ".o") for name in files]
        compilers = (GFORTRAN, (*OFFLOADING, *options))
        styles: dict[str, list[Build]] = {
            "in one command": [[(*fc, *files)] for fc in compilers],
            "file by file": [[*((*fc, "-c", name) for name in files), (*fc, *objects)] for fc in compilers],
        }
        for style, builds in styles.items():
            theirs, ours = bench.compare(files, *builds)
            yield Finding(
                f"an application of {len(files)} files in real({kind}), {style}",
                {"gfortran": theirs, "fortlift": ours},
                f"{ours.cpu / theirs.cpu:.1f} times the CPU, {ours.wall / theirs.wall:.1f} times the wall time; "
                f"at most {MOST_SLOWDOWN}",
                ours.cpu <= MOST_SLOWDOWN * theirs.cpu,
            )


def growth(bench: Bench) -> Iterator[Finding]:
    pairs = {
        "source around four loops": [module("m", host_routines=n, nests=4) for n in (20, 200)],
        "loops, four to a routine": [module("m", nests=n) for n in (12, 120)],
        "loops, all in one routine": [module("m", nests=n, nests_per_routine=n) for n in (12, 120)],
    }
    for what, texts in pairs.items():
        files = dict(zip(("small.f90", "large.f90"), texts, strict=True))
        small, large = bench.compare(files, *([(*OFFLOADING, "-shared", "-fPIC", name)] for name in files))
        cpu, wall, memory = large.cpu / small.cpu, large.wall / small.wall, large.megabytes / small.megabytes
        yield Finding(
            f"ten times the {what}",
            {f"{len(text.splitlines())} lines": cost for text, cost in zip(texts, (small, large), strict=True)},
            f"{cpu:.1f} times the CPU, {wall:.1f} times the wall time, {memory:.1f} times the memory; "
            f"at most {MOST_GROWTH}",
            max(cpu, memory) <= MOST_GROWTH,
        )


PARTS = {"plain": plain, "application": whole, "growth": growth}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compile_time", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--runs", type=int, default=3, help="of each build (default 3)")
    arguments = parser.parse_args()
    if arguments.runs < 1 or not set(arguments.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}, and --runs is at least 1")

    missed = 0
    with tempfile.TemporaryDirectory(prefix="fortlift-benchmark-") as scratch:
        # What happens once on a machine is not timed: compiling the runtime into the cache, and Python's bytecode.
        first = module("first", nests=1) + "end\n"
        Bench(Path(scratch), 1).compare({"first.f90": first}, [(*OFFLOADING, "first.f90")])
        for part in arguments.parts or PARTS:
            for finding in PARTS[part](Bench(Path(scratch), arguments.runs)):
                missed += not finding.met
                print(finding.title, *(f"  {name:12}{cost}" for name, cost in finding.costs.items()), sep="\n")
                print(f"  {'met' if finding.met else 'MISSED':12}{finding.verdict}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
