"""`fortlift run`: what passes through it, and when its cache may be believed."""

import resource
import signal
import subprocess

import pytest

from tests.driver.programs import DOUBLING, PROJECT, RECURRENCE
from tests.support import EXAMPLES, FORTLIFT, execute, fortlift, run, write


def test_arguments_streams_and_status_pass_through(tmp_path):
    source = """
    character(20) :: word, line
    call get_command_argument(2, word)
    read '(a)', line
    print '(a, 1x, a)', trim(word), trim(line)
    call exit(7)
    end
    """
    result = run(tmp_path, source, "--", "--help", "two words", stdin="typed\n")
    assert (result.stdout, result.stderr, result.status) == ("two words typed\n", "", 7)


def test_a_signal_reaches_the_program(tmp_path):
    write(tmp_path, "wait.f90", "print *, 'ready'\nflush(6)\nread *\nend\n")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([FORTLIFT, "run", "wait.f90"], cwd=tmp_path, **pipes) as process:
        assert b"ready" in process.stdout.readline()
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_files_come_in_any_order_and_stale_modules_are_ignored(tmp_path):
    write(tmp_path, "old.f90", "module kinds\ninteger, parameter :: wp = 8\nend\n")
    execute(tmp_path, "gfortran", "-fsyntax-only", "old.f90").succeeded()
    for name, text in PROJECT.items():
        write(tmp_path, name, text)
    before = set(tmp_path.iterdir())
    result = fortlift(tmp_path, "run", *reversed(PROJECT)).succeeded()
    assert result.stdout == "100.0\n"
    assert (result.loop(9)["file"], result.loop(9)["device"]) == ("scaling.f90", "aie")
    assert set(tmp_path.iterdir()) - before == {tmp_path / "report.json"}


def test_an_unchanged_program_is_not_rebuilt_and_repeats_its_remarks(tmp_path):
    logging = write(tmp_path, "logging-gfortran", '#!/bin/sh\necho "$@" >> "$0.log"\nexec gfortran "$@"\n')
    logging.chmod(0o755)
    log = tmp_path / "logging-gfortran.log"
    first = run(tmp_path, RECURRENCE, env={"FORTLIFT_FC": str(logging)}).succeeded()
    assert " -o " in log.read_text()
    log.write_text("")
    second = run(tmp_path, RECURRENCE, env={"FORTLIFT_FC": str(logging)}).succeeded()
    assert " -o " not in log.read_text()
    assert first == second
    assert second.stdout == "512\n" and second.stderr.startswith("prog.f90:6: kept on the CPU: ")


def test_every_input_is_part_of_the_key(tmp_path):
    def module(value):
        write(tmp_path, "lib/outside.f90", f"module outside\ninteger, parameter :: m = {value}\nend\n")
        execute(tmp_path / "lib", "gfortran", "-fsyntax-only", "outside.f90").succeeded()

    def printed(*flags):
        return fortlift(tmp_path, "run", "-Ilib", "prog.F90", "part.c", *flags).succeeded().stdout.split()

    source = """
    #include "h.h"
    use outside
    include 'i.inc'
    integer(4), external :: part
    print *, H, i, m, part(), kind(1.0)
    end
    """
    write(tmp_path, "prog.F90", source)
    write(tmp_path, "part.c", '#include "c.h"\nint part_(void) { return C; }\n')
    write(tmp_path, "h.h", "#define H 1\n")
    write(tmp_path, "c.h", "#define C 1\n")
    write(tmp_path, "lib/i.inc", "parameter (i = 1)\n")
    module(1)
    assert printed() == ["1", "1", "1", "1", "4"]
    write(tmp_path, "h.h", "#define H 2\n")
    assert printed() == ["2", "1", "1", "1", "4"]
    write(tmp_path, "i.inc", "parameter (i = 2)\n")  # hides the one in lib
    assert printed() == ["2", "2", "1", "1", "4"]
    module(2)
    assert printed() == ["2", "2", "2", "1", "4"]
    write(tmp_path, "c.h", "#define C 2\n")
    assert printed() == ["2", "2", "2", "2", "4"]
    assert printed("-fdefault-real-8")[-1] == "8"


def test_parallel_runs_share_one_build(tmp_path):
    write(tmp_path, "prog.f90", "print '(a)', 'side by side'\nend\n")
    runs = [subprocess.Popen([FORTLIFT, "run", "prog.f90"], cwd=tmp_path, stdout=subprocess.PIPE) for _ in range(3)]
    assert [(process.communicate()[0], process.returncode) for process in runs] == [(b"side by side\n", 0)] * 3


def test_a_killed_build_does_no_harm(tmp_path):
    script = """
    #!/bin/sh
    case "$*" in *libfortlift*) [ -e killed ] || { : > killed; gfortran "$@"; kill -9 $PPID; exit 1; } ;; esac
    exec gfortran "$@"
    """
    killer = write(tmp_path, "killer", script)
    killer.chmod(0o755)
    env = {"FORTLIFT_FC": str(killer), "TMPDIR": str(tmp_path)}
    assert run(tmp_path, "print '(a)', 'whole'\nend\n", env=env).status == -signal.SIGKILL
    assert run(tmp_path, "print '(a)', 'whole'\nend\n", env=env).succeeded().stdout == "whole\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf.F90", b"\xef\xbb\xbf" + DOUBLING.replace("\n", "\r\n").encode()),
        (
            "latin.f90",
            b"\xef\xbb\xbf" + DOUBLING.replace("  ", "\t").replace("*i", "*i ! \xe9t\xe9").strip().encode("latin-1"),
        ),
        ("""my dir/it's "9" $(x) é\\.F90""", DOUBLING.encode()),
    ],
    ids=["bom-crlf-preprocessed", "bom-tabs-latin1-unended", "odd-path"],
)
def test_untidy_files_behave_like_clean_ones(tmp_path, name, content):
    scratch = tmp_path / "it's a scratch"
    scratch.mkdir()
    result = run(tmp_path, content, name=name, env={"TMPDIR": str(scratch)}).succeeded()
    assert (result.stdout, result.stderr) == ("10100.0\n", "")
    assert (result.loop(6)["file"], result.loop(6)["device"]) == (name, "aie")
    assert not list(scratch.iterdir())


def test_the_demo_is_clean_under_the_sanitizers(tmp_path):
    source = (EXAMPLES / "heat.f90").read_text().replace("n = 256, steps = 100", "n = 70, steps = 2")
    result = run(tmp_path, source, "-fsanitize=address,undefined").succeeded()
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr
    assert [loop["device"] for loop in result.loops] == ["aie"] * 3
    before, after = (float(line.split()[3].rstrip(",")) for line in result.stdout.splitlines()[:2])
    assert after == pytest.approx(before, rel=1e-5)


@pytest.mark.parametrize("command", ["run", "check"])
def test_the_stack_may_grow_to_the_hard_limit(tmp_path, command):
    write(tmp_path, "prog.f90", "call execute_command_line('ulimit -s')\nend\n")
    result = execute(tmp_path, "sh", "-c", f"ulimit -S -s 4096 && exec '{FORTLIFT}' {command} prog.f90").succeeded()
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    assert result.stdout.split()[0] == ("unlimited" if hard == resource.RLIM_INFINITY else str(hard // 1024))
