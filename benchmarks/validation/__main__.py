"""Prints the model's figures beside those of hardware, as Markdown. Fails if a validation row is 20% out."""

import sys
from itertools import islice

from benchmarks.validation.rows import fit_rows, results, validation_rows

TOLERANCE = 0.2


def main() -> int:
    fit, validation = fit_rows(), validation_rows()
    pending = results([*fit, *validation])
    worst = 0.0
    for title, rows in (("Fitted on", fit), ("Validated on", validation)):
        print(f"| {title} | Unit | Hardware | Modelled | Error |\n|---|---|---:|---:|---:|", flush=True)
        worst = 0.0
        for result in islice(pending, len(rows)):
            print(result.line, flush=True)
            worst = max(worst, abs(result.error))
        print(f"\nThe worst error is {worst:.1%}.\n")
    print("No float32 figure from hardware exists to check against. docs/simulator.md says what else to bear in mind.")
    return worst > TOLERANCE


if __name__ == "__main__":
    sys.exit(main())
