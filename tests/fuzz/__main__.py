"""The long mode: `python -m tests.fuzz --programs 2000`. It exits with 1 if it finds a fault."""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.fuzz.compare import Outcome, batches, compare, draw
from tests.fuzz.mapping.runs import MAPPING, ORACLE
from tests.fuzz.nest_runs import NESTS
from tests.fuzz.sequences.runs import SEQUENCES

KINDS = {kind.name: kind for kind in (NESTS, MAPPING, ORACLE, SEQUENCES)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--kind", choices=KINDS, default="nests", help="of program")
    parser.add_argument("--programs", type=int, default=2000, help="how many to generate")
    parser.add_argument("--seed", type=int, default=1, help="of the whole run")
    parser.add_argument("--only", type=int, nargs="+", help="run just the programs with these seeds")
    parser.add_argument("--show", action="store_true", help="print the Fortran, and run nothing")
    parser.add_argument("options", nargs="*", help="for fortlift, after --; by default each batch takes another set")
    arguments = parser.parse_args()
    kind = KINDS[arguments.kind]
    programs = list(map(kind.generate, arguments.only or ())) or draw(kind, arguments.programs, arguments.seed)
    if arguments.show:
        print(kind.source(programs))
        return 0

    outcome = Outcome(replace(kind, options=(tuple(arguments.options),)) if arguments.options else kind)
    programs = [each for each in programs if kind.fits(each, arguments.options)]
    with tempfile.TemporaryDirectory() as folder:
        for batch, options in batches(outcome.kind, programs):
            known = len(outcome.faults)
            compare(Path(folder), batch, options, outcome)
            print(*outcome.faults[known:], outcome, sep="\n", flush=True)
    for reason, count in outcome.reasons.most_common(20):
        print(f"{count:6} on the CPU: {reason}")
    return bool(outcome.faults)


if __name__ == "__main__":
    sys.exit(main())
