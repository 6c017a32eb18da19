"""Prints the model's figures beside those of hardware, as Markdown. Fails if a validation row is 20% out."""

import sys
from itertools import islice

from benchmarks.validation.rows import fit_rows, results, validation_rows

TOLERANCE = 0.2


def main() -> int:
    fit, validation = fit_rows(), validation_rows()
    pending = results([*fit, *validation])
    worst = {}
    for title, rows in (("Fitted on", fit), ("Validated on", validation)):
        print(f"| {title} | Unit | Hardware | Modelled | Error |\n|---|---|---:|---:|---:|", flush=True)
        errors = []
        for result in islice(pending, len(rows)):
            print(result.line, flush=True)
            errors.append(abs(result.error))
        worst[title] = max(errors)
        print(f"\nThe worst error is {worst[title]:.1%}.\n")
    print("docs/simulator.md says what to bear in mind.")
    return int(worst["Validated on"] > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
