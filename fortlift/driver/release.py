"""Marks each object with the release that made it: no other is sure to accept its graphs, or to serve its calls."""

import re
from functools import cache

from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import PACKAGE, contents, digest, files_under
from fortlift.driver.command_line import Command
from fortlift.driver.hardware.choice import linked_contents

_MARK = re.compile(rb"fortlift_release_[0-9a-f]{12}")
_UNMARKED_CALLS = re.compile(rb"\0fortlift_(?:open|declare)\0")  # as objects made before there were marks have them


@cache
def mark() -> str:
    """The name of a symbol."""
    return f"fortlift_release_{digest(contents(files_under(PACKAGE)))[:12]}"


def require_this_release(link: Command) -> None:
    for name, content in linked_contents(link):
        marks = set(_MARK.findall(content))
        if marks - {mark().encode()} or (not marks and _UNMARKED_CALLS.search(content)):
            raise FortliftError(f"{name} was built by another release of fortlift; rebuild it")
