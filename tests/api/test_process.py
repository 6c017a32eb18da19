"""Whatever the Fortran does, Python lives, and hears of it."""

import io
import os
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest

from fortlift import FortliftError
from tests.support import PATIENCE_S


def test_output_reaches_streams_that_are_not_files(lib):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        lib.talk(0, np.zeros(1, np.float32))
        lib.greet("you")
    assert (out.getvalue(), err.getvalue()) == ("to stdout\nhello you\n", "to stderr\n")


@pytest.mark.parametrize(
    ("how", "complaint"),
    [
        (1, "stopped with status 0"),
        (2, "stopped with status 1:.*ERROR STOP no good"),
        (3, r"routines\.f90.*Cannot open file 'no/such/file'"),
        (4, r"ended by a signal \(Aborted\)"),
        (5, "x should be present on the device"),
    ],
)
def test_an_ending_is_an_exception_and_the_next_call_starts_afresh(lib, capsys, how, complaint):
    assert [lib.count_calls(), lib.count_calls()] == [1, 2]
    x = np.zeros(1, np.float32)
    with pytest.raises(FortliftError, match=rf"(?s)routines\.f90:\d+: talk .*{complaint}"):
        lib.talk(how, x)
    assert x == 0 and capsys.readouterr().out == "to stdout\n"
    with pytest.raises(FortliftError, match="no report"):
        _ = lib.report
    assert lib.count_calls() == 1


def test_a_main_program_that_fails(lib):
    assert lib.count_calls() == 1
    with pytest.raises(FortliftError, match="greet stopped with status 3"):
        lib.greet("badly")
    assert lib.count_calls() == 2


def test_overrunning_an_assumed_size_is_caught(lib):
    with pytest.raises(FortliftError, match="an array may be smaller"):
        lib.corner(1, 4, np.ones((1, 9), np.float32)[:, :3])


def test_a_pointer_to_an_earlier_argument_is_caught(lib):
    lib.keep(np.ones(3, np.float32))
    with pytest.raises(FortliftError, match="memory that is not its own"):
        lib.peek(np.zeros(3, np.float32))


def test_large_local_arrays_fit_the_stack(lib):
    assert lib.roomy() == 2


def test_an_interrupt_ends_the_call(lib):
    class Impatient(io.StringIO):
        def write(self, text):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), redirect_stdout(Impatient()):
        lib.talk(6, np.zeros(1, np.float32))
    assert lib.count_calls() == 1


def test_threads_take_turns(lib):
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: lib.count_calls(), range(40))) == list(range(1, 41))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fork_leaves_its_parents_process_alone(lib):
    lib.count_calls()
    if not (child := os.fork()):
        calls = 0
        try:
            with pytest.warns(RuntimeWarning, match="after a fork"):
                calls = lib.count_calls()
        finally:
            os._exit(calls)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
    assert lib.count_calls() == 2


def test_a_long_call_ends_when_python_is_killed(built):
    source = Path(__file__).with_name("routines.f90")
    script = f"import fortlift, numpy; fortlift.compile({str(source)!r}).talk(6, numpy.zeros(1, 'f'))"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as python:
        assert python.stdout.readline() == b"to stdout\n"
        (server,) = Path(f"/proc/{python.pid}/task/{python.pid}/children").read_text().split()
        handle = os.pidfd_open(int(server))
        python.send_signal(signal.SIGKILL)
    assert select.select([handle], [], [], PATIENCE_S)[0]
    os.close(handle)
