"""The driver talks on stderr, as a command does. A caller in Python wants a failed tool's words in the exception."""

import io
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr

from fortlift.diagnostics import FortliftError
from fortlift.driver.tools import ToolFailed

_one_at_a_time = threading.RLock()  # sys.stderr belongs to the whole process


@contextmanager
def overheard() -> Iterator[io.StringIO]:
    """What is said meanwhile is passed on at the end, unless it explains a failure."""
    said = io.StringIO()
    with _one_at_a_time:
        try:
            with redirect_stderr(said):
                yield said
        except ToolFailed:
            raise FortliftError(taken(said).strip() or "a tool failed without saying why") from None
        except OSError as fault:
            raise FortliftError(f"{fault.filename}: {fault.strerror}" if fault.filename else str(fault)) from None
        finally:
            if text := said.getvalue():
                print(text, end="", file=sys.stderr, flush=True)


def taken(said: io.StringIO) -> str:
    """What has been said so far, which is then not passed on."""
    text = said.getvalue()
    said.seek(0)
    said.truncate()
    return text
