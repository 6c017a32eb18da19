"""Loops that the CPU and the simulated device share, and loops that go to the device as one."""

import re
from pathlib import Path

import pytest

from tests.support import EXAMPLES, execute, fortlift

PROGRAMS = Path(__file__).parent / "programs"


def marks(name):
    lines = enumerate((PROGRAMS / name).read_text().splitlines(), 1)
    return {number: found[1] for number, line in lines if (found := re.search(r"  ! (\w+)$", line))}


def built(factory, source, *flags):
    folder = factory.mktemp(source.stem)
    assert fortlift(folder, "fc", "--require-offload", *flags, source, "-o", "program").succeeded().stderr == ""

    def start(share, *arguments, threads="3"):
        return execute(folder, "./program", *arguments, env={"FORTLIFT_CPU_SHARE": share, "OMP_NUM_THREADS": threads})

    return start


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    return built(tmp_path_factory, PROGRAMS / "split.f90", "-O1", "-std=f2008", "-fcheck=bounds")


@pytest.fixture(scope="module")
def fusion(tmp_path_factory):
    return built(tmp_path_factory, PROGRAMS / "fusion.f90", "--cores=16")  # or a chain would take the last two


# With one thread the simulator has a processor to itself, and runs at the same time.
@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("share", ["0", "0.01", "0.3", "0.97", "1", "auto"])
def test_every_share_gives_the_same_results(split, share, threads):
    result = split(share, threads=threads).succeeded()
    assert (result.stdout, result.stderr) == ("ok\n", "")
    assert all(loop["device"] == "aie" and not loop["host_runs"] for loop in result.loops)
    assert all(("cpu_share" in loop) == (share != "0") for loop in result.loops)


def test_the_cpu_takes_its_share_where_the_writes_lie_apart(split):
    result = split("0.3")
    shares = {loop["line"]: loop["cpu_share"] for loop in result.loops}
    wanted = {line: 0.3 if mark == "splits" else 0 for line, mark in marks("split.f90").items()}
    assert shares == pytest.approx(wanted, abs=0.01)
    for loop in result.loops:
        assert (loop["cpu_seconds"] > 0) == (loop["cpu_iterations"] > 0)


def test_the_devices_time_has_all_its_costs(split):
    result = split("0.3")
    parts = result.report["modelled_seconds"]
    own = sum(parts[name] for name in ("kernels", "launches", "reconfigurations", "staging"))
    assert own < sum(loop["device_seconds"] for loop in result.loops) <= own + parts["flushes"]


def test_a_share_of_one_launches_nothing_that_the_cpu_can_take(split):
    result = split("1")
    loops = [result.loop(line) for line, mark in marks("split.f90").items() if mark != "never"]
    assert {(loop["launches"], loop["cpu_share"]) for loop in loops} == {(0, 1)}


@pytest.mark.parametrize("share", ["0", "0.3"])
def test_statements_between_loops_leave_arrays_where_dma_reaches_them(split, share):
    assert [loop["bytes_staged"] for loop in split(share).loops] == [0] * len(marks("split.f90"))


@pytest.mark.parametrize("share", ["half", "1.5", "-0.1", "nan", "0.3x"])
def test_any_other_share_is_one_error(split, share):
    result = split(share)
    assert (result.status, result.stdout) == (1, "")
    assert (
        result.stderr == f"fortlift: error: FORTLIFT_CPU_SHARE is '{share}'; it must be a number from 0 to 1, or auto\n"
    )


def test_a_time_loop_agrees_with_the_device_alone(tmp_path_factory):
    water = built(tmp_path_factory, EXAMPLES / "shallow_water.f90", "-O2")
    alone, *others = (water(share, "61", "9", threads="1").succeeded() for share in ("0", "0.5", "auto"))
    for other in others:
        assert all(loop["cpu_iterations"] for loop in other.loops)
        results = [[float(word) for word in each.stdout.split()[1:4:2]] for each in (other, alone)]
        assert results[0] == pytest.approx(results[1], rel=1e-5)
    assert alone.report["reconfigurations"] == 1


def test_neighbours_are_fused_where_they_stay_parallel(fusion):
    result = fusion("0").succeeded()
    assert (result.stdout, result.stderr) == ("ok\n", "")
    first = None
    for line, mark in marks("fusion.f90").items():
        first = line if mark == "first" else first
        loop = result.loop(line)
        assert loop.get("fused_into") == (first if mark == "fused" else None)
        assert (loop["device"], loop["host_runs"], loop["vectorized"]) == ("aie", 0, True)
    assert [(loop["runs"], loop["launches"]) for loop in result.loops[:3]] == [(1, 1), (1, 0), (1, 0)]
    # Where their arrays overlap, the last two are launched one by one.
    assert [(loop["runs"], loop["launches"]) for loop in result.loops[-2:]] == [(2, 2), (2, 1)]


def test_fused_loops_split_one_by_one(fusion):
    result = fusion("0.5").succeeded()
    assert result.stdout == "ok\n"
    assert all(loop["cpu_share"] > 0.4 and "fused_into" not in loop for loop in result.loops)


def test_check_compares_a_fused_launch_with_all_its_loops(fusion, tmp_path, monkeypatch):
    monkeypatch.setenv("FORTLIFT_CHECK", str(tmp_path / "check.json"))
    assert fusion("0").succeeded().stdout == "ok\n"
    differences = (tmp_path / "check.json").read_text()
    assert '"line": 12, "runs": 1' in differences
    assert '"absolute": {' not in differences


def test_fusion_shows_and_leaves_no_attempt_behind(tmp_path):
    source = PROGRAMS / "fusion.f90"
    assert "launch lines 12, 19, 26 fused on the aie" in fortlift(tmp_path, "compile", source, "--emit", "host").stdout
    module = fortlift(tmp_path, "compile", source, "--emit", "tensor").succeeded().stdout
    assert set(re.findall(r"line\d+_to_line\d+", module)) == {"line12_to_line26", "line61_to_line66"}
