"""Says what long work is going on, if stderr is a terminal:  `with step("compiling the simulator"): ...`

Steps may nest and may come from several threads. Work that ends soon shows nothing.
"""

import os
import re
import select
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

_TICK_S = 0.1
_STATUS_AFTER_S = 0.4
_LINE_AFTER_S = 2.0  # a plain line cannot be taken back, so it waits longer
_ERASE = b"\r\x1b[K"
_UNWRAPPED = b"\x1b[?7l%b\x1b[?7h"  # a line that wrapped could not be erased


@dataclass(eq=False)
class _Step:
    text: str
    began: float


class _Display:
    """A thread that shows the newest step, for as long as there is one."""

    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self._terminal = os.dup(2)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def end(self) -> None:
        self._ended.set()
        self._thread.join()
        os.close(self._terminal)

    def _show(self) -> None:
        raise NotImplementedError

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # the terminal may be gone
            while data:
                data = data[os.write(self._terminal, data) :]


class _PlainLines(_Display):
    """One whole line for each long step, for a terminal that cannot erase or that others write to."""

    def _show(self) -> None:
        said = set()
        while not self._ended.wait(_TICK_S):
            for step in self.steps[-1:]:
                if step.text not in said and time.monotonic() - step.began > _LINE_AFTER_S:
                    said.add(step.text)
                    self._write(f"fortlift: {step.text}...\n".encode())


class _StatusLine(_Display):
    """One line that is redrawn, and erased at the end.

    Meanwhile stderr is a pseudo-terminal that this thread copies out, so that whatever we or a compiler write keeps its
    colours and appears above the line.
    """

    def __init__(self) -> None:
        import termios
        import tty

        self._reader, self._writer = os.openpty()
        tty.setraw(self._writer)
        termios.tcsetwinsize(self._writer, termios.tcgetwinsize(2))
        super().__init__()
        self._streams = [2, 1] if os.isatty(1) and os.path.sameopenfile(1, 2) else [2]
        self._wake = os.eventfd(0)

    def start(self) -> None:
        self._point_streams_at(self._writer)
        super().start()

    def end(self) -> None:
        self._point_streams_at(self._terminal)
        os.eventfd_write(self._wake, 1)
        super().end()
        for descriptor in (self._reader, self._writer, self._wake):
            os.close(descriptor)

    def _point_streams_at(self, descriptor: int) -> None:
        for stream in self._streams:
            os.dup2(descriptor, stream)

    def _show(self) -> None:
        began, erase, mid_line = time.monotonic(), b"", False
        while True:
            ready, _, _ = select.select([self._reader, self._wake], [], [], _TICK_S)
            if self._reader in ready:
                message = os.read(self._reader, 1 << 16)
                self._write(erase + message)
                erase, mid_line = b"", not message.endswith(b"\n")
            elif ready:
                return self._write(erase)
            elif (seconds := time.monotonic() - began) > _STATUS_AFTER_S and not mid_line and _in_front(self._terminal):
                for step in self.steps[-1:]:
                    line = f"fortlift: {step.text}... {seconds:.0f} s"[: self._room()]
                    self._write(_ERASE + _UNWRAPPED % line.encode())
                    erase = _ERASE

    def _room(self) -> int | None:
        """The width, less what the terminal needs to echo ^C."""
        with suppress(OSError):
            return max(os.get_terminal_size(self._terminal).columns - 3, 0) or None
        return None


_lock = threading.Lock()
_display: _Display | None = None  # a process has one stderr


@contextmanager
def step(text: str) -> Iterator[None]:
    global _display
    if not _on_terminal():
        yield
        return
    this = _Step("".join(each if each.isprintable() else "?" for each in text), time.monotonic())
    with _lock:
        if _display is None:
            _display = _choose_display()
            _display.start()
        display = _display
        display.steps.append(this)
    try:
        yield
    finally:
        with _lock:
            display.steps.remove(this)
            if not display.steps:
                _display = None
                display.end()


def _on_terminal() -> bool:
    """A notebook replaces sys.stderr, and leaves the descriptor on its server's terminal."""
    return sys.stderr is not None and sys.stderr.isatty() and os.isatty(2)


def _in_front(terminal: int) -> bool:
    """A job in the background must not draw over the shell's prompt."""
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:  # not our controlling terminal
        return True


def _choose_display() -> _Display:
    parallel_make = re.search(r"(^| )-j(?!1\b)", os.environ.get("MAKEFLAGS", ""))
    if not parallel_make and os.environ.get("TERM", "dumb") not in ("dumb", ""):
        with suppress(OSError):  # there may be no pseudo-terminal to be had
            return _StatusLine()
    return _PlainLines()
