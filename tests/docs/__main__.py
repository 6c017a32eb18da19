"""`python -m tests.docs [--update] [PAGE...]` checks, or rewrites, the output that the pages quote."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.docs import transcripts


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.docs", description=transcripts.__doc__)
    parser.add_argument("--update", action="store_true", help="rewrite the quoted output, keeping its ellipses")
    parser.add_argument("pages", nargs="*", type=Path, default=transcripts.TRANSCRIPTS, help="by default, all")
    arguments, status = parser.parse_args(), 0
    for page in arguments.pages:
        text = page.read_text()
        with tempfile.TemporaryDirectory() as scratch:
            outcomes = transcripts.run(text, Path(scratch))
        if arguments.update:
            if (new := transcripts.updated(text, outcomes)) != text:
                page.write_text(new)
                print(f"{page}: updated; check that its prose still agrees")
            outcomes = [outcome for outcome in outcomes if outcome.failed]
        for complaint in transcripts.complaints(outcomes):
            print(f"{page}: {complaint}\n")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
