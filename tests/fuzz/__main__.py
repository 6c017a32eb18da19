"""The long mode: `python -m tests.fuzz --programs 2000`. It exits with 1 if it finds a fault."""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

from tests.fuzz.compare import OPTIONS, Outcome, compare, draw
from tests.fuzz.programs import generate, source

BATCH = 50


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--programs", type=int, default=2000, help="how many to generate")
    parser.add_argument("--seed", type=int, default=1, help="of the whole run")
    parser.add_argument("--only", type=int, nargs="+", help="run just the programs with these seeds")
    parser.add_argument("--show", action="store_true", help="print the Fortran, and run nothing")
    parser.add_argument("options", nargs="*", help="for fortlift, after --; by default each batch takes another set")
    arguments = parser.parse_args()
    programs = list(map(generate, arguments.only)) if arguments.only else draw(arguments.programs, arguments.seed)
    if arguments.show:
        print(source(programs))
        return 0

    outcome = Outcome()
    with tempfile.TemporaryDirectory() as folder:
        for first, options in zip(range(0, len(programs), BATCH), itertools.cycle(OPTIONS)):
            known = len(outcome.faults)
            compare(Path(folder), programs[first : first + BATCH], arguments.options or options, outcome)
            print(*outcome.faults[known:], outcome, sep="\n", flush=True)
    for reason, count in outcome.reasons.most_common(20):
        print(f"{count:6} on the CPU: {reason}")
    return bool(outcome.faults)


if __name__ == "__main__":
    sys.exit(main())
