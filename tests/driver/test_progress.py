"""Progress, as a terminal shows it. Each process goes on only when the test has seen what it waits for."""

import fcntl
import os
import select
import subprocess
import sys
import termios
import textwrap

import pyte
import pytest

from tests.driver.programs import RECURRENCE
from tests.support import FORTLIFT, PATIENCE_S, write


class Terminal:
    """A process on a terminal of its own."""

    def __init__(self, folder, command, columns=100, **variables):
        self.screen = pyte.Screen(columns, 24)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.near, far = os.openpty()
        termios.tcsetwinsize(far, (24, columns))
        self.process = subprocess.Popen(
            ["env", "--default-signal=INT", *command],
            cwd=folder,
            env={**os.environ, "TERM": "xterm", "MAKEFLAGS": "", **variables},
            stdin=far,
            stdout=far,
            stderr=far,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(far)

    @property
    def lines(self):
        return [line.rstrip() for line in self.screen.display if line.strip()]

    def _read(self):
        assert select.select([self.near], [], [], PATIENCE_S)[0], self.lines
        try:
            data = os.read(self.near, 4096)
        except OSError:  # the process has ended
            return False
        self.raw += data
        self.stream.feed(data)
        return True

    def await_text(self, text):
        while not any(text in line for line in self.lines):
            assert self._read(), self.lines

    def finish(self):
        while self._read():
            pass
        os.close(self.near)
        return self.process.wait()


def python(code):
    prelude = """
        import os, sys, time
        from fortlift.driver.tools import FORTRAN, call, run_aloud
        from fortlift.progress import step
        def pause(file="go"):
            while not os.path.exists(file):
                time.sleep(0.02)
    """
    return [sys.executable, "-c", textwrap.dedent(prelude) + textwrap.dedent(code)]


TALKING = python("""
    with step("outer"):
        with step("inner"):
            pause("first")
            run_aloud(["sh", "-c", "printf 'half a ' >&2; sleep 0.3; echo line >&2"], None, os.environ)
            print("out")
            print("[remark]", file=sys.stderr)
        pause()
    print("done")""")


def test_messages_appear_above_the_line_which_is_then_erased(tmp_path):
    terminal = Terminal(tmp_path, TALKING)
    terminal.await_text("fortlift: inner...")
    (tmp_path / "first").touch()
    terminal.await_text("fortlift: outer...")
    assert terminal.lines[:-1] == ["half a line", "out", "[remark]"]
    (tmp_path / "go").touch()
    assert (terminal.finish(), terminal.lines) == (0, ["half a line", "out", "[remark]", "done"])


@pytest.mark.parametrize("variables", [{"TERM": "dumb"}, {"MAKEFLAGS": "k -j4 --jobserver-auth=3,4"}])
def test_a_dumb_or_shared_terminal_gets_whole_plain_lines(tmp_path, variables):
    terminal = Terminal(tmp_path, python('with step("long work"): pause()'), **variables)
    terminal.await_text("long work")
    (tmp_path / "go").touch()
    assert (terminal.finish(), terminal.raw) == (0, b"fortlift: long work...\r\n")


def test_a_compilers_messages_keep_their_colours(tmp_path):
    write(tmp_path, "unused.f90", "integer :: i\nend\n")
    code = 'with step("work"): call(FORTRAN, ["-Wall", "-fsyntax-only", "unused.f90"])'
    terminal = Terminal(tmp_path, python(code))
    assert terminal.finish() == 0
    row = next(number for number, line in enumerate(terminal.screen.display) if line.startswith("Warning: Unused"))
    assert terminal.screen.buffer[row][0].fg == "magenta"


def test_quick_work_draws_nothing(tmp_path):
    terminal = Terminal(tmp_path, python('print("$ ", end="", flush=True)\nwith step("work"): pass'))
    assert (terminal.finish(), terminal.lines, terminal.screen.cursor.hidden) == (0, ["$"], False)


def test_a_pipe_gets_nothing(tmp_path):
    done = subprocess.run(python('with step("long work"): time.sleep(2.5)'), capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_long_name_with_control_characters_leaves_nothing_behind(tmp_path):
    terminal = Terminal(tmp_path, python('with step("a\\nb\\x1b[2J\\udcff" + "c"*99): pause()'), columns=30)
    terminal.await_text("a?b?[2J?c")
    (tmp_path / "go").touch()
    assert (terminal.finish(), terminal.lines) == (0, [])


@pytest.fixture
def held_build(tmp_path):
    """Starts `fortlift run`, with a Fortran compiler that compiles only once the file `go` is there."""
    compiler = f"""
    #!/bin/sh
    case "$*" in *-fpreprocessed*) until [ -e '{tmp_path}/go' ]; do sleep 0.05; done ;; esac
    exec gfortran "$@"
    """
    write(tmp_path, "slow", compiler).chmod(0o755)
    write(tmp_path, "prog.f90", RECURRENCE)
    command = [FORTLIFT, "run", "--runtime=sim", "prog.f90"]
    yield lambda: Terminal(tmp_path, command, 200, FORTLIFT_FC=str(tmp_path / "slow"))
    (tmp_path / "go").touch()


def test_a_build_and_a_wait_for_it_are_shown_and_gone_before_the_program_starts(tmp_path, held_build):
    builder = held_build()
    builder.await_text("compiling prog.f90")
    waiter = held_build()
    waiter.await_text("waiting for another build")
    (tmp_path / "go").touch()
    for terminal in (builder, waiter):
        assert terminal.finish() == 0
        remark, output = terminal.lines
        assert remark.startswith("prog.f90:6: kept on the CPU") and output == "512"


def test_ctrl_c_leaves_the_terminal_clean(held_build):
    terminal = held_build()
    terminal.await_text("compiling prog.f90")
    modes = set(terminal.screen.mode) | {pyte.modes.DECAWM}
    os.write(terminal.near, b"\x03")
    assert (terminal.finish(), terminal.lines, terminal.screen.mode) == (130, [], modes)
