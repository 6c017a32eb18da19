"""Says what long work is going on, if stderr is a terminal:  `with step("compiling the simulator"): ...`

Steps may nest and may come from several threads. Work that ends soon shows nothing.
"""

import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass

_TICK_S = 0.1
_STATUS_AFTER_S = 0.4
_LINE_AFTER_S = 2.0  # a plain line cannot be taken back, so it waits longer


@dataclass(eq=False)
class _Activity:
    text: str
    began: float


_lock = threading.Lock()
_activities: list[_Activity] = []
_display = ExitStack()  # a process has one stderr


@contextmanager
def step(text: str) -> Iterator[None]:
    # A notebook replaces sys.stderr, and leaves the descriptor on its server's terminal.
    if not (sys.stderr and sys.stderr.isatty() and os.isatty(2)):
        yield
        return
    this = _Activity("".join(each if each.isprintable() else "?" for each in text), time.monotonic())
    with _lock:
        if not _activities:
            _display.enter_context(_status_line() if _can_redraw() else _plain_lines())
        _activities.append(this)
    try:
        yield
    finally:
        with _lock:
            _activities.remove(this)
            if not _activities:
                _display.close()


def _can_redraw() -> bool:
    """Not on a terminal that cannot erase, or that make's other jobs write to."""
    is_shared = re.search(r"(^| )-j(?!1\b)", os.environ.get("MAKEFLAGS", ""))
    return not is_shared and os.environ.get("TERM", "dumb") not in ("dumb", "")


def _is_in_front() -> bool:
    """A job in the background must not draw over the shell's prompt."""
    try:
        return os.tcgetpgrp(2) == os.getpgrp()
    except OSError:  # it is not our controlling terminal
        return True


@contextmanager
def _status_line() -> Iterator[None]:
    """One line that is erased at the end. rich stands in for `sys.stderr` meanwhile, and prints above the line."""
    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    # rich would believe a COLUMNS that some parent has left behind.
    width = os.get_terminal_size(2).columns or None
    console = Console(file=sys.stderr, width=width, soft_wrap=True, markup=False, emoji=False, highlight=False)
    live = Live(Group(), console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty())
    began = time.monotonic()

    def draw(activity: _Activity) -> None:
        if (seconds := time.monotonic() - began) > _STATUS_AFTER_S and _is_in_front():
            line = Text(f"fortlift: {activity.text}... {seconds:.0f} s")
            line.truncate(console.width - len("^C") - 1)  # the echo of Ctrl-C must not wrap
            live.update(line, refresh=True)

    live.start()
    try:
        console.show_cursor()  # a killed or stopped process could not bring it back
        with _ticking(draw):
            yield
    finally:
        live.stop()


def _plain_lines() -> AbstractContextManager[None]:
    said = set()

    def say(activity: _Activity) -> None:
        if activity.text not in said and time.monotonic() - activity.began > _LINE_AFTER_S:
            said.add(activity.text)
            os.write(2, f"fortlift: {activity.text}...\n".encode())

    return _ticking(say)


@contextmanager
def _ticking(show: Callable[[_Activity], None]) -> Iterator[None]:
    """Shows the newest step again and again, from a thread."""
    ended = threading.Event()

    def tick() -> None:
        with suppress(OSError):  # the terminal may be gone
            while not ended.wait(_TICK_S):
                for activity in _activities[-1:]:
                    show(activity)

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
