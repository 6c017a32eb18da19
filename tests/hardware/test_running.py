"""Programs built with --runtime xrt, run against an XRT that is our simulator."""

import json
import platform
import resource
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from fortlift import compile as compile_fortran
from fortlift.commands.selftest import REHEARSAL, Effort, selftest
from fortlift.diagnostics import FortliftError
from fortlift.driver.hardware.energy import Counter, find_counters, metering
from tests.hardware.mocks import machine
from tests.stablehlo.modules import function
from tests.support import FORTLIFT, FORTLIFT_FC, execute, fortlift, run, write

# The DO statement is on line 5.
LIBRARY = """\
subroutine double(n, a)
  integer :: n, i
  real :: a(n)
  !$omp target teams distribute parallel do
  do i = 1, n
    a(i) = 2*a(i)
  end do
end subroutine
"""
MAIN = """\
program main
  real :: a(100000)
  a = 3
  call double(size(a), a)
  print '(i0)', nint(sum(a))
end program
"""
ANSWER = "600000\n"


@pytest.fixture
def project(tmp_path, working_tools):
    write(tmp_path, "double.f90", LIBRARY)
    write(tmp_path, "main.f90", MAIN)
    return tmp_path


def test_run_and_check_give_right_numbers_and_a_report_that_does_not_pretend(project, working_tools):
    words = ["--runtime=xrt", "double.f90", "main.f90"]
    result = fortlift(project, "run", *words).succeeded()
    assert (result.stdout, result.stderr, result.report["runtime"]) == (ANSWER, "", "xrt")
    loop = result.loop(5)
    assert (loop["device"], loop["runs"], loop["host_runs"], loop["launches"]) == ("aie", 1, 0, 1)
    assert {loop[name] for name in ("cycles", "cores", "vectorized", "bytes_in", "bytes_out")} == {None}

    calls = len(working_tools.calls("aiecc"))
    assert "every offloaded loop is within" in fortlift(project, "check", *words).succeeded().stdout
    assert len(working_tools.calls("aiecc")) == calls, "the program was in the cache"


def test_a_low_limit_of_locked_memory_is_named_with_its_remedy(project):
    limited = f"import os, resource, sys; resource.setrlimit({resource.RLIMIT_MEMLOCK}, (65536, 65536))"
    command = [sys.executable, "-c", f"{limited}; os.execv({FORTLIFT!r}, sys.argv)", "run", "--runtime=xrt"]
    result = execute(project, *command, "double.f90", "main.f90", env={"MOCK_LARGEST_BUFFER": "65536"})
    warning, error = result.stderr.splitlines()
    assert result.status == 1 and "which is slow" in warning and "cannot allocate" in error
    assert all("limited to 64 KiB, so put `* - memlock unlimited`" in line for line in (warning, error))


def test_a_link_follows_its_objects_and_never_mixes_runtimes(project):
    def fc(*words):
        return execute(project, FORTLIFT_FC, *words)

    fc("--runtime=xrt", "-fPIC", "-c", "double.f90", "main.f90").succeeded()
    execute(project, "ar", "rcs", "libarchive.a", "double.o").succeeded()
    fc("-shared", "double.o", "-o", "libshared.so").succeeded()
    for library in ("-larchive", "-lshared"):
        fc("main.o", "-L.", library, "-Wl,-rpath,$ORIGIN").succeeded()
        result = execute(project, "./a.out")
        assert (result.stdout, result.report["runtime"], result.loop(5)["launches"]) == (ANSWER, "xrt", 1)

    # The simulator is told of each fence, so it cannot see whether the instruction is there.
    fc("main.o", "double.o").succeeded()
    fence = "mfence" if platform.machine() == "x86_64" else "dmb"
    assert fence in execute(project, "objdump", "-d", "a.out").succeeded().stdout

    assert "double.o was built with --runtime xrt, not sim" in fc("--runtime=sim", "main.o", "double.o").stderr
    assert "cannot be linked with -static" in fc("-static", "main.o", "double.o").stderr
    fc("--runtime=sim", "main.o", "-Wl,double.o").succeeded()  # only the linker sees this one, whose graphs suit both
    result = execute(project, "./a.out")
    assert (result.stdout, result.report["runtime"], result.loop(5)["launches"]) == (ANSWER, "sim", 1)

    write(project, "other.f90", LIBRARY.replace("double", "other"))
    fc("--runtime=sim", "-c", "other.f90").succeeded()
    assert "other.o was built with --runtime sim and double.o with xrt" in fc("main.o", "double.o", "other.o").stderr
    assert "other.o was built with --runtime sim, not xrt" in fc("--runtime=xrt", "main.o", "other.o").stderr


def test_a_program_with_no_loop_on_the_device_still_reports_its_runtime(tmp_path, working_tools):
    assert run(tmp_path, "end\n", "--runtime=xrt").succeeded().report["runtime"] == "xrt"


def test_the_python_api_takes_the_runtime_too(project):
    values = np.ones(50, "f")
    with compile_fortran(project / "double.f90", runtime="xrt") as library:
        library.double(50, values)
        assert (values == 2).all() and library.report["runtime"] == "xrt"


def test_a_model_runs(tmp_path, working_tools):
    write(tmp_path, "net.mlir", function("2x3xf32", "%r = s.negate %a : <2x3xf32>", "2x3xf32"))
    np.save(tmp_path / "a.npy", values := np.arange(6, dtype="f").reshape(2, 3))
    result = fortlift(tmp_path, "run", "--runtime=xrt", "net.mlir", "--input=a.npy", "--output=r.npy").succeeded()
    assert result.report["runtime"] == "xrt" and (np.load(tmp_path / "r.npy") == -values).all()


SMALL = Effort(side=99, seconds=0.02)


def most_iterating_tasks(streams: Path) -> dict[str, int]:
    """In each direction, the most tasks in one channel's queue whose descriptors iterate with a stride."""
    words, at = np.fromfile(streams, np.uint32).tolist(), 0
    iterates, queues, most = {}, defaultdict(list), {"in": 0, "out": 0}
    while at < len(words):
        kind, _, address, *rest = words[at : at + 12]
        if kind == 1:  # a descriptor
            iterates[address >> 25, address >> 5 & 15] = rest[7] >> 20 > 0
        elif kind == 0 and address & 0x1FFFFE0 == 0x1D200:  # a task
            column, inward = address >> 25, address >> 4 & 1
            (queue := queues[column, inward, address >> 3 & 1]).append(iterates[column, rest[1] & 15])
            most["in" if inward else "out"] = max(most["in" if inward else "out"], sum(queue))
        elif kind == 0x80:  # a wait
            queues[address >> 16, address & 1, rest[0] >> 24].pop(0)
        at += {0x06030100: 4, 0: 6, 1: 12, 3: 7, 0x80: 4, 0x81: 12}[kind]
    return most


def test_the_selftest_compares_times_and_meters_each_kernel(tmp_path, working_tools, capsys, monkeypatch):
    root, file = machine(tmp_path), tmp_path / "figures.json"
    write(root, "sys/class/hwmon/hwmon4/name", "amdxdna\n")
    write(root, "sys/class/hwmon/hwmon4/power1_input", "2000000\n")
    write(root, "sys/class/powercap/intel-rapl:0/energy_uj/as unreadable as it is to all but root", "")
    monkeypatch.setenv("MOCK_STREAMS", str(tmp_path / "streams"))
    assert selftest(file, False, SMALL, root)
    assert most_iterating_tasks(tmp_path / "streams") == {"in": 4, "out": 4}
    figures = json.loads(file.read_text())
    assert figures["format"] == 1
    assert (figures["runtime"], figures["machine"]["mlir_aie"], len(figures["kernels"])) == ("xrt", "1.4.4", 7)
    for kernel in figures["kernels"]:
        assert kernel["difference_from_simulator"] == 0 and kernel["modelled_cycles"] > 0
        for timing in (kernel["device"], kernel["cpu"]):
            assert timing["first_seconds"] > 0 and list(timing["joules_per_run"]) == ["hwmon4 amdxdna power1_input"]
    assert "cannot read intel-rapl:0" in capsys.readouterr().out

    monkeypatch.setenv("MOCK_FAULT", "launches do nothing")
    assert not selftest(file, False, SMALL, root)
    assert capsys.readouterr().out.count("FAILED") == 7 and not json.loads(file.read_text())["passed"]

    assert selftest(file, True, SMALL, tmp_path / "no npu")
    figures, said = json.loads(file.read_text()), capsys.readouterr().out
    assert (figures["runtime"], figures["note"]) == ("sim", REHEARSAL) and said.startswith(REHEARSAL)


def test_the_selftest_needs_a_chip(tmp_path):
    with pytest.raises(FortliftError, match="no NPU to test"):
        selftest(tmp_path / "figures.json", False, SMALL, machine(tmp_path, None))
    assert not (tmp_path / "figures.json").exists()


def test_energy_is_counted_across_a_wrap_and_integrated_from_power(tmp_path):
    rapl = write(tmp_path, "sys/class/powercap/intel-rapl:0/energy_uj", "9000000\n")
    write(rapl.parent, "name", "package-0\n")
    write(rapl.parent, "max_energy_range_uj", "10000000\n")
    with metering(find_counters(tmp_path)) as joules:
        rapl.write_text("500000\n")
    assert joules == {"intel-rapl:0 package-0": 1.5}
    assert Counter("power", rapl, False).joules([(0.0, 1_000_000), (1.0, 3_000_000), (3.0, 3_000_000)]) == 8
