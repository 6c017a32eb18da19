"""The child process that runs the Fortran, so that nothing it does can end the caller's Python."""

import codecs
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from fortlift.api.dispatch import MAX_RANK

Report = dict[str, Any]

_LAST_WORDS = 4000  # characters of stderr that an error repeats
_PATIENCE_S = 5
_POLL_S = 0.2
_SETTINGS = {"GFORTRAN_UNBUFFERED_PRECONNECTED": "y", "GFORTRAN_ERROR_BACKTRACE": "0"}


class Ended(Exception):
    """The process ended. The text completes "NAME ..."."""


@dataclass(frozen=True)
class Contents:
    """A block of the child's memory. The address is 0 if the child does not hold it."""

    address: int
    data: bytes | bytearray


@dataclass(frozen=True)
class Operand:
    block: int = -1  # absent
    offset: int = 0
    extents: tuple[int, ...] = ()


class Process:
    """Serves calls; or, given `words` for its command line, runs the main program."""

    def __init__(self, program: Path, words: Sequence[str] | None = None) -> None:
        self._report = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the child)
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(None)
        variables = {**_SETTINGS, **os.environ, "FORTLIFT_REPORT": f"/dev/fd/{self._report.fileno()}"}
        with theirs:
            self._child = subprocess.Popen(
                [program, *(words or ())],
                env=variables | ({"FORTLIFT_SOCKET": str(theirs.fileno())} if words is None else {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno(), self._report.fileno()],
                start_new_session=True,  # an interrupt that is meant for other work must not lose its state
            )
        assert self._child.stdout and self._child.stderr
        self._pipes = {self._child.stdout.fileno(): "stdout", self._child.stderr.fileno(): "stderr"}
        self._decoders = {pipe: codecs.getincrementaldecoder("utf-8")("replace") for pipe in self._pipes}
        self._last_words = ""
        self.owner = os.getpid()
        self.close = weakref.finalize(self, _close, self._child, self._socket, self._report, self.owner)

    def call(self, routine: int, blocks: Sequence[Contents], operands: Sequence[Operand]) -> list[Contents]:
        """The blocks after the call. Raises Ended."""
        self._last_words = ""
        with self._killed_if_interrupted():
            try:
                self._send(routine, blocks, operands)
                self._pass_output_on()
                return [Contents(self._receive_number(), self._receive(len(block.data))) for block in blocks]
            except (ConnectionError, EOFError):
                raise Ended(self._ending()) from None

    def finish(self) -> None:
        """Waits for the main program. Raises Ended if that fails."""
        with self._killed_if_interrupted():
            self._pass_output_on()
            ending = self._ending()
            if self._child.returncode:
                raise Ended(ending)

    def report(self) -> Report:
        self._report.seek(0)
        report: Report = json.load(self._report)
        return report

    @contextmanager
    def _killed_if_interrupted(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._child.kill()
            self.close()
            raise

    def _send(self, routine: int, blocks: Sequence[Contents], operands: Sequence[Operand]) -> None:
        directory = os.getcwdb()
        self._socket.sendall(_numbers(routine, len(directory), len(blocks), len(operands)) + directory)
        for block in blocks:
            self._socket.sendall(_numbers(block.address, len(block.data)))
            self._socket.sendall(block.data)
        for each in operands:
            self._socket.sendall(_numbers(each.block, each.offset, *(each.extents + (0,) * MAX_RANK)[:MAX_RANK]))

    def _receive_number(self) -> int:
        return int.from_bytes(self._receive(8), sys.byteorder)

    def _receive(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (count := self._socket.recv_into(rest)):
                raise EOFError
            rest = rest[count:]
        return data

    def _pass_output_on(self) -> None:
        """Until the child replies or ends, and has nothing more to say."""
        poller = select.poll()
        for descriptor in (*self._pipes, self._socket.fileno()):
            poller.register(descriptor, select.POLLIN)
        while True:
            has_ended = self._child.poll() is not None  # a process that it started may hold the socket open
            ready = [descriptor for descriptor, _ in poller.poll(0 if has_ended else 1000 * _POLL_S)]
            for pipe in self._pipes.keys() & ready:
                if not self._pass_on(pipe):
                    poller.unregister(pipe)
            if ready == [self._socket.fileno()] or (has_ended and not ready):
                return

    def _pass_on(self, pipe: int) -> bool:
        data = os.read(pipe, 1 << 16)
        text = self._decoders[pipe].decode(data, final=not data)
        if text:
            print(text, end="", file=getattr(sys, self._pipes[pipe]), flush=True)
        if self._pipes[pipe] == "stderr":
            self._last_words = (self._last_words + text)[-_LAST_WORDS:]
        return bool(data)

    def _ending(self) -> str:
        while self._child.poll() is None:
            self._pass_output_on()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(_POLL_S)
        self._pass_output_on()
        status, words = self._child.returncode, self._last_words.strip()
        if status >= 0:
            how = f"stopped with status {status}"
        elif -status == signal.SIGSEGV:
            how = "touched memory that is not its own; an array may be smaller than it takes it to be"
        else:
            how = f"was ended by a signal ({signal.strsignal(-status)})"
        return f"{how}:\n{words}" if words else how


def _numbers(*values: int) -> bytes:
    return struct.pack(f"{len(values)}q", *values)


def _close(child: subprocess.Popen[bytes], channel: socket.socket, report: IO[bytes], owner: int) -> None:
    """The child ends by itself when the socket does, and so closes its files properly."""
    if os.getpid() == owner:  # and not a fork of it
        with suppress(OSError):
            channel.shutdown(socket.SHUT_RDWR)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_PATIENCE_S)
        child.kill()
        child.wait()
    channel.close()
    for file in filter(None, (report, child.stdout, child.stderr)):
        file.close()
