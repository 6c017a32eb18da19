"""What a program's surroundings see: reports, errors, the environment's settings, and data across files."""

import json
import math

import pytest

from fortlift.devices import PHOENIX
from tests.host import harness

SETTINGS = """
    program settings
      use omp_lib
      implicit none
      character(9) :: action
      real :: a(8)
      integer :: i
      call get_environment_variable('ACTION', action)
      a = 0
      if (action == 'none') stop
      if (action == 'device') call omp_set_default_device(7)
      !$omp target teams distribute parallel do map(to: a) if(action /= 'if')
      do i = 1, 8
        a(i) = 1
      end do
      print '(2i2)', omp_get_num_devices(), int(a(1))
      if (action == 'error') error stop 3
      !$omp target enter data map(to: a(1:4))
      if (action == 'extend') then
        !$omp target enter data map(to: a)
      else if (action == 'absent') then
        !$omp target update to(present: a(6:))
      end if
    end program
"""
NAME = 'it\'s 100% "odd" é$.f90'


@pytest.fixture(scope="module")
def settings(tmp_path_factory, runtime):
    return harness.build(tmp_path_factory.mktemp("settings"), runtime, {NAME: SETTINGS}, "-fbackslash")


def test_report_names_the_loop(settings):
    result = settings.run().succeeded()
    assert result.stdout == " 1 0\n"
    launch = PHOENIX.rates.launch / PHOENIX.rates.hertz
    share = {"kernels": 0, "launches": launch, "reconfigurations": 0, "first_load": 0, "staging": 0}
    seconds = result.report["modelled_seconds"]
    assert seconds == share | {"total": launch + seconds["copies"], "flushes": 0, "copies": seconds["copies"]}
    no_work = {"bytes": 0, "arithmetic": 0, "seconds": 0}  # the stand-in device gives no extents
    assert result.report == {
        "format": 1,
        "runtime": "sim",
        "chip": "phoenix",
        "reconfigurations": 0,
        "modelled_seconds": seconds,
        "assumed_cpu": no_work,
        "chains": [],
        "copies": result.report["copies"],
        "loops": [
            {"file": NAME, "line": 12, "device": "aie", "reason": None, "runs": 1, "host_runs": 0, "vectorized": True}
            | {"cores": 2, "launches": 1, "bytes_in": 0, "bytes_out": 0, "bytes_staged": 0, "cycles": 0}
            | {"reconfigurations": 0, "modelled_seconds": share, "routine": "settings", "sizes": [], "alone": []}
            | {"assumed_cpu": no_work, "options": [], "real8": False}
        ],
    }


def test_report_is_written_however_the_program_ends(settings):
    assert settings.run(ACTION="none").loops == []
    result = settings.run(ACTION="error")
    assert (result.status, result.loop(12)["runs"]) == (3, 1)


@pytest.mark.parametrize(
    ("env", "devices", "reason"),
    [
        ({"OMP_TARGET_OFFLOAD": "DISABLED"}, 0, "OMP_TARGET_OFFLOAD is disabled"),
        ({"ACTION": "if", "OMP_TARGET_OFFLOAD": "mandatory"}, 1, "its if clause was false"),
        ({"OMP_DEFAULT_DEVICE": "1"}, 1, "the host was chosen as its device"),
        ({"ACTION": "device"}, 1, "the device that was chosen does not exist"),
    ],
)
def test_a_region_on_the_host_uses_the_hosts_data(settings, env, devices, reason):
    result = settings.run(**env).succeeded()
    assert (result.stdout, result.stderr) == (f" {devices} 1\n", "")
    assert (result.loop(12)["device"], result.loop(12)["reason"]) == ("host", reason)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"ACTION": "extend"}, "19: a is only partly on the device"),
        ({"ACTION": "absent"}, "21: a(6:) should be present on the device"),
        ({"ACTION": "device", "OMP_TARGET_OFFLOAD": "mandatory"}, "11: there is no device 7"),
    ],
)
def test_errors_give_the_place(settings, env, message):
    result = settings.run(**env)
    assert result.status == 1
    assert result.stderr.startswith(f"fortlift: error: {NAME}:{message}")


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_RANK", "PMI_RANK"])
def test_each_mpi_rank_has_its_own_report(settings, variable):
    assert settings.run(**{variable: "3"}).succeeded().report is None
    report = settings.folder / "report.3.json"
    assert json.loads(report.read_text())["loops"]
    report.unlink()


def test_check_finds_the_worst_element_and_goes_on_with_the_cpus_results(build, tmp_path):
    source = """
        real :: spoiled(2:4, 2), a(3)
        spoiled = 4
        spoiled(3, 2) = 0.25
        a = 1
        !$omp target teams distribute parallel do
        do j = 1, 2
          do i = 2, 4
            spoiled(i, j) = 2*spoiled(i, j)
          end do
        end do
        !$omp target
        a = sqrt(-a)
        !$omp end target
        print '(f4.1)', sum(spoiled)
        spoiled = 0
        !$omp target
        spoiled(4, :) = 0
        !$omp end target
        end
    """
    result = build({"p.f90": source}).run(FORTLIFT_CHECK="check.json").succeeded()
    assert result.stdout == "40.5\n"
    doubled, both_nan, zero = json.loads((tmp_path / "check.json").read_text())["loops"]
    assert not any(doubled[kind].pop("chained") for kind in ("absolute", "relative"))
    assert doubled["absolute"] == {"difference": 1, "variable": "spoiled", "index": [2, 1], "device": 9, "cpu": 8}
    assert doubled["relative"].pop("difference") == pytest.approx(6 / 40.5)  # 0.5 is below the array's mean
    assert doubled["relative"] == {"variable": "spoiled", "index": [3, 2], "device": 1.5, "cpu": 0.5}
    assert both_nan == {"file": "p.f90", "line": 12, "runs": 1, "chains": 0, "absolute": None, "relative": None}
    assert zero["relative"]["difference"] == math.inf


ARITHMETIC = """
    use ieee_arithmetic
    character(9) :: action
    real :: a(2)
    call get_environment_variable('ACTION', action)
    a = 1
    if (action == 'up') call ieee_set_rounding_mode(ieee_up)
    if (action == 'trap') call ieee_set_halting_mode(ieee_divide_by_zero, .true.)
    if (action == 'flush') call ieee_set_underflow_mode(.false.)
    !$omp target
    a = a + 1e-10
    !$omp end target
    print *, a(1) > 1
    end
"""


def test_a_floating_point_state_that_the_device_lacks_sends_that_run_to_the_cpu(build):
    built = build({"p.f90": ARITHMETIC})
    assert built.run().succeeded().loop(10)["device"] == "aie"
    for action, reason in (("up", "rounding mode"), ("trap", "traps"), ("flush", "abrupt underflow")):
        result = built.run(ACTION=action).succeeded()
        assert result.stdout.split() == ["T" if action == "up" else "F"]
        assert reason in result.loop(10)["reason"] and reason in result.stderr


INDICES = """
    integer :: a(4), b(4, 3)
    !$omp target teams loop
    do i = 1, 4
      a(i) = i
    end do
    !$omp target simd collapse(2)
    do j = 1, 3
      do k = 1, 4
        b(k, j) = k
      end do
    end do
    print *, i, j, k
    end
"""


def test_a_combined_loop_or_simd_construct_hands_back_its_indices(build):
    result = build({"p.f90": INDICES}).run().succeeded()
    assert result.stdout.split() == ["5", "4", "5"]
    assert [loop["device"] for loop in result.loops] == ["aie", "aie"]


TABLES = """
    module tables
      implicit none
      private
      public :: scale, offset, set_hidden, lookup, shifted
      integer :: hidden(2) = [1, 2], scale = 10, offset = 100
      !$omp declare target enter(hidden, scale, offset)
    contains
      subroutine set_hidden(k)
        integer :: k
        hidden = k
      end subroutine
      integer function lookup(k)
        !$omp declare target device_type(nohost)
        integer, intent(in) :: k
        lookup = hidden(k)
      end function
      integer function shifted(k)
        integer, intent(in) :: k
        shifted = k + offset
      end function
    end module
"""
USER = """
    program user
      use tables, only: factor => scale, set_hidden, lookup, shifted
      integer :: a(2), b(2)
      call set_hidden(7)
      call clear_offset
      factor = 20
      !$omp target teams distribute parallel do
      do i = 1, 2
        a(i) = factor*lookup(i)
      end do
      !$omp target teams distribute parallel do
      do i = 1, 2
        b(i) = factor*shifted(i)
      end do
      print '(4i5)', a, b
    end program
    subroutine clear_offset
      use tables
      offset = 0
    end subroutine
"""


def test_declare_target_data_starts_on_the_device_with_its_initial_value(build):
    result = build({"tables.f90": TABLES, "user.f90": USER}).run().succeeded()
    assert result.stdout.split() == ["10", "20", "1010", "1020"]
    assert [loop["device"] for loop in result.loops] == ["host", "aie"]


def test_unified_shared_memory_has_no_second_copy(build):
    user = USER.replace("      integer :: a", "      !$omp requires unified_shared_memory\n      integer :: a")
    result = build({"tables.f90": TABLES, "user.f90": user}).run().succeeded()
    assert result.stdout.split() == ["140", "140", "20", "40"]


UNMAPPED = """
    total = 0
    !$omp target
    !$omp teams loop reduction(+: total)
    do i = 1, 4
      total = total + i
    end do
    !$omp end target
    print '(i0)', int(total)
    end
"""


@pytest.mark.parametrize("openmp40", [False, True])
def test_a_reduction_comes_back_under_either_rule_for_scalars(build, openmp40):
    built = build({"p.f90": UNMAPPED}, openmp40_scalars=openmp40)
    assert built.run().succeeded().stdout == "10\n"
    assert len(built.rewritten[0].remarks) == (0 if openmp40 else 1)


def test_the_compilers_messages_stay_at_the_users_lines(build):
    source = UNMAPPED.replace("total + i", "total + + * i").replace("int(total)", "int(total")
    with pytest.raises(AssertionError, match=r"(?s)p\.f90:5:.*p\.f90:8:"):
        build({"p.f90": source})
