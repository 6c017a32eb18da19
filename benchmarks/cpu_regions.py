"""What regions cost when they stay on the CPU, beside `gfortran -fopenmp`: `python -m benchmarks.cpu_regions`.

Each figure is the CPU time of a whole program with one thread, and the least of a few runs, taken in turn with what it
is compared to. The exit status is 1 if the limit is missed.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.compile_time import FORTLIFT, GFORTRAN, measure

MOST_SLOWDOWN, MOST_EXTRA_SECONDS = 1.2, 0.05
RUNS = 5

_THIN = (str(Path(__file__).parent / "programs" / "thin_regions.f90"),)
_WATER = (str(Path(__file__).parent.parent / "examples" / "shallow_water.f90"), "-fdefault-real-8")
# What to build, and the program's arguments.
CASES = {
    "one row of a large pointer array, 2,000 times": (_THIN, ("edges",)),
    "the same, with a callee that reads a large module array": (_THIN, ("callee",)),
    "one region for each of 4,000 mapped tiles": (_THIN, ("tiles",)),
    "`examples/shallow_water.f90` in real(8), 512 x 512, 400 steps": (_WATER, ("512", "400")),
}


def main() -> int:
    os.environ["OMP_NUM_THREADS"] = "1"  # threads that wait would count as CPU time
    missed = 0
    print(f"| Program | gfortran, s | fortlift, s | At most {MOST_SLOWDOWN} times, plus {MOST_EXTRA_SECONDS} s |")
    print("|---|--:|--:|---|")
    for title, (words, arguments) in CASES.items():
        with tempfile.TemporaryDirectory(prefix="fortlift-benchmark-") as scratch:
            folder = Path(scratch, "build")
            folder.mkdir()
            measure([[*GFORTRAN, *words, "-o", "theirs"], [*FORTLIFT, *words, "-o", "ours"]], folder)
            quietly = ["sh", "-c", 'exec "$@" > /dev/null', "sh"]
            runs = [
                [measure([[*quietly, f"./{name}", *arguments]], folder).cpu for name in ("theirs", "ours")]
                for _ in range(RUNS)
            ]
        theirs, ours = map(min, zip(*runs, strict=True))
        is_met = ours <= MOST_SLOWDOWN * theirs + MOST_EXTRA_SECONDS
        missed += not is_met
        print(f"| {title} | {theirs:.3f} | {ours:.3f} | {'met' if is_met else 'MISSED'} |", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
