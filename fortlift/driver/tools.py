"""The programs that fortlift runs, and how it runs them: without a shell, and side by side where it can."""

import io
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, TypeVar

from fortlift.diagnostics import FortliftError

T = TypeVar("T")
Words = Sequence[str | Path]

# Set for every tool, so that a wrapper which leads back to fortlift is an error and not an endless chain.
_NESTED = "FORTLIFT_NESTED"

# Only the main thread hears Ctrl-C. This tells the jobs of `side_by_side` to stop waiting for anything.
interrupted = threading.Event()


class ToolFailed(Exception):
    """A tool failed, and has said why on stderr."""


@dataclass(frozen=True)
class Tool:
    role: str
    default: str
    package: str
    variable: str | None = None

    def find(self) -> list[str]:
        """The words that start the tool."""
        setting = os.environ.get(self.variable, "").strip() if self.variable else ""
        try:
            name, *flags = [setting] if os.path.isfile(setting) else shlex.split(setting) or [self.default]
        except ValueError as fault:
            raise FortliftError(f"{self.variable}: {str(fault).lower()}") from None
        # The set-up leaves tools from conda beside the Python that it made.
        if path := shutil.which(name) or shutil.which(name, path=os.path.dirname(sys.executable)):
            return [os.path.abspath(path), *flags]
        remedy = f"{self.variable} names it" if setting else f"install the package {self.package}"
        raise FortliftError(f"cannot find the {self.role} '{name}'; {remedy}")

    def identity(self) -> str:
        """Changes when the tool is replaced, and costs no process."""
        words = self.find()
        status = os.stat(words[0])
        return repr((words, os.path.realpath(words[0]), status.st_size, status.st_mtime_ns))


FORTRAN = Tool("Fortran compiler", "gfortran", "gfortran", "FORTLIFT_FC")
CXX = Tool("C++ compiler", "g++", "g++")
LINKER = Tool("linker", "ld", "binutils")
ARCHIVER = Tool("archiver", "ar", "binutils")
TOOLS = (FORTRAN, CXX, LINKER, ARCHIVER)


def refuse_nesting() -> None:
    if _NESTED in os.environ:
        raise FortliftError("the Fortran compiler leads back to fortlift; set FORTLIFT_FC to the real compiler")


def environment() -> dict[str, str]:
    return {**os.environ, _NESTED: "1"}


def call(tool: Tool, words: Words, folder: Path | None = None) -> None:
    """Run a tool that talks to the user directly."""
    # Under a progress line its messages come through a pipe, so a compiler cannot see that they reach a terminal.
    is_relayed = sys.stderr is not sys.__stderr__ and sys.stderr.isatty()
    colour = ["-fdiagnostics-color=always"] if is_relayed and tool in (FORTRAN, CXX) else []
    require_success(tool, run_aloud([*tool.find(), *colour, *words], folder, environment()))


def run_aloud(command: Words, folder: Path | None, variables: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
    """Its messages go to `sys.stderr`, also where that is not the process's own stream, as under a progress line."""
    if sys.stderr is sys.__stderr__:
        return subprocess.run(command, cwd=folder, env=variables)
    done = subprocess.run(command, cwd=folder, env=variables, stderr=subprocess.PIPE)
    relay(done.stderr)
    done.stderr = b""
    return done


def attempt(tool: Tool, words: Words, folder: Path | None = None) -> subprocess.CompletedProcess[bytes]:
    """Run a tool in silence."""
    command = [*tool.find(), *words]
    return subprocess.run(command, cwd=folder, env=environment(), stdin=subprocess.DEVNULL, capture_output=True)


def require_success(tool: Tool, done: subprocess.CompletedProcess[bytes]) -> None:
    if done.returncode < 0:
        raise FortliftError(f"the {tool.role} was ended by signal {-done.returncode}")
    if done.returncode:
        relay(done.stderr or b"")
        raise ToolFailed


def relay(messages: bytes) -> None:
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.buffer.write(messages)
    else:
        sys.stderr.write(messages.decode(errors="replace"))
    sys.stderr.flush()


def become(command: Sequence[str], path: str | Path, variables: Mapping[str, str]) -> NoReturn:
    """Replace this process, so that the streams, the signals and the status are the program's own."""
    sys.stdout.flush()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(path, list(command), variables)


def side_by_side(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Run jobs that wait on tools, one for each processor. After a failure no other job starts."""
    if len(jobs) < 2:
        return [job() for job in jobs]
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(max(2, os.cpu_count() or 1))
    try:
        return [future.result() for future in [pool.submit(job) for job in jobs]]
    except (KeyboardInterrupt, SystemExit):
        interrupted.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        if threading.current_thread() is threading.main_thread():
            interrupted.clear()


def raise_stack_limit() -> None:
    """Under OpenMP, gfortran keeps even large local arrays on the stack."""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    # glibc gives threads as much stack as a finite limit says, and only 2 MiB if there is none.
    if soft != hard and soft != resource.RLIM_INFINITY and not {"OMP_STACKSIZE", "GOMP_STACKSIZE"} & os.environ.keys():
        os.environ["OMP_STACKSIZE"] = f"{soft}B"
    resource.setrlimit(resource.RLIMIT_STACK, (hard, hard))
