"""Marks each object with the runtime that it was made for, since no other can be relied on to serve it."""

import re
from functools import cache

from fortlift import __version__
from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import PACKAGE, contents, digest, files_under
from fortlift.driver.command_line import Command
from fortlift.driver.hardware.choice import linked_contents

_MARK = re.compile(rb"fortlift_release_[0-9a-f]{12}")
_UNMARKED_CALLS = re.compile(rb"\0fortlift_(?:open|declare)\0")  # as objects made before there were marks have them


@cache
def mark() -> str:
    """The name of a symbol."""
    runtimes = [file for part in sorted(PACKAGE.glob("*/runtime")) for file in files_under(part)]
    return f"fortlift_release_{digest(__version__, contents(runtimes))[:12]}"


def require_this_release(link: Command) -> None:
    for name, content in linked_contents(link):
        marks = set(_MARK.findall(content))
        if marks - {mark().encode()} or (not marks and _UNMARKED_CALLS.search(content)):
            raise FortliftError(f"{name} was built by another release of fortlift; rebuild it")
