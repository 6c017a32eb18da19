"""`fortlift profile`."""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from fortlift.driver.options import Option, UsageError, take
from fortlift.profile.data import as_data
from fortlift.profile.gather import profile_of
from fortlift.profile.model import Profile
from fortlift.report import read_report

MOST_LISTED = 10
PIPED_WIDTH = 116
OWN_OPTIONS = (
    Option("--json", None, "print JSON in place of text"),
    Option("--all", None, f"list everything, and not only the first {MOST_LISTED} of each kind"),
)


def main(words: Sequence[str]) -> int:
    own, names = take(OWN_OPTIONS, words)
    if unknown := [name for name in names if name.startswith("-")]:
        raise UsageError(f"unknown option {unknown[0]}; profile takes --json and --all")
    if not names:
        raise UsageError("profile needs a report, which a program writes if it finds FORTLIFT_REPORT=FILE")
    paths = {Path(name).resolve(): Path(name) for name in names}
    if len(paths) < len(names):
        raise UsageError("a report is given twice; give each rank's once")
    profile = profile_of([read_report(path) for path in paths.values()])
    text = json.dumps(as_data(profile), indent=2) + "\n" if "json" in own else _text(profile, "all" in own)
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))
    return 0


def _text(profile: Profile, is_whole: bool) -> str:
    from rich.console import Console

    from fortlift.profile.terminal import as_renderable

    console = Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else PIPED_WIDTH)
    with console.capture() as captured:
        console.print(as_renderable(profile, None if is_whole else MOST_LISTED))
    return "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines())
