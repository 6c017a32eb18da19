"""Runs the tools that build a simulator."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from fortlift.diagnostics import FortliftError


def output_of(command: Sequence[str | Path], stdin: str = "", *, purpose: str) -> str:
    """`purpose` completes "g++ failed while ..."."""
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", errors="surrogateescape")
    except OSError as error:
        raise FortliftError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise FortliftError(f"{Path(command[0]).name} failed while {purpose}:\n{done.stderr.rstrip()}")
    return done.stdout
