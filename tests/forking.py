"""Starts fortlift's commands by forking a Python that has already imported them.

Importing takes most of a second, and the tests start fortlift many hundreds of times. The fork runs the real script,
with its own arguments, folder, environment and pipes. A command that a shell or make starts is not forked, so the
manual's examples and the tests of build tools still begin from nothing.
"""

import contextlib
import gc
import importlib
import itertools
import json
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

_LONGEST_REQUEST = 1 << 18
# Each has its own seed for hashes, so that a test which compares two runs still sees what depends on a set's order.
_SERVERS = itertools.cycle(range(2))
_FIRST_ENVIRONMENT = dict(os.environ)


def _read_at_start(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith(("PYTHON", "LC_", "LANG", "LD_"))}


def can_fork(environment: Mapping[str, str]) -> bool:
    return _read_at_start(environment) == _read_at_start(_FIRST_ENVIRONMENT)


def run_forked(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str], stdin: str, patience_s: int
) -> subprocess.CompletedProcess[str]:
    request = [list(map(str, command)), os.path.abspath(folder), dict(environment), patience_s]
    (their_input, our_input), *outputs = (os.pipe() for _ in range(4))  # the last is for the status
    theirs = [their_input, *(writing for _, writing in outputs)]
    socket.send_fds(_server(next(_SERVERS))[0], [json.dumps(request).encode()], theirs)
    for descriptor in theirs:
        os.close(descriptor)
    with ThreadPoolExecutor(len(outputs)) as pool:
        texts = pool.map(_read_all, [reading for reading, _ in outputs])
        with contextlib.suppress(BrokenPipeError), open(our_input, "w") as pipe:
            pipe.write(stdin)
        stdout, stderr, status = texts
    assert status, "the server ended; see its traceback on stderr"
    if int(status) == -signal.SIGALRM:
        raise subprocess.TimeoutExpired(command, patience_s, stdout, stderr)
    return subprocess.CompletedProcess(command, int(status), stdout, stderr)


def _read_all(descriptor: int) -> str:
    with open(descriptor, errors="replace") as pipe:
        return pipe.read()


@cache
def _server(number: int) -> tuple[socket.socket, subprocess.Popen[bytes]]:
    """It ends when this process does, which closes the socket."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", __file__]
        return ours, subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, env=_FIRST_ENVIRONMENT)


def _import_everything() -> None:
    package = importlib.import_module("fortlift")
    for module in pkgutil.walk_packages(package.__path__, "fortlift."):
        importlib.import_module(module.name)
    gc.freeze()  # or each fork would copy the pages that its collector touches


def _fork_for_each_request() -> tuple[bytes, list[int]]:
    """Returns only in a fork, whose parent waits for it and passes on its status."""
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        request, descriptors, _, _ = socket.recv_fds(requests, _LONGEST_REQUEST, 4)
        if not request:
            os._exit(0)
        if not os.fork():
            break
        for descriptor in descriptors:
            os.close(descriptor)
    requests.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    *streams, status = descriptors
    if child := os.fork():
        for descriptor in streams:
            os.close(descriptor)
        os.write(status, b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os._exit(0)
    os.close(status)
    return request, streams


def _become(request: bytes, streams: Sequence[int]) -> None:
    sys.argv, folder, environment, patience_s = json.loads(request)
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    signal.alarm(patience_s)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _import_everything()
    _become(*_fork_for_each_request())
