"""Programs that check themselves, with their loops on the stand-in device and again with all on the CPU."""

import re
from pathlib import Path

import pytest

from fortlift.driver.libraries import Support, host_library
from tests.host import harness
from tests.support import run

PROGRAMS = Path(__file__).parent / "programs"


def program(names):
    return {name: (PROGRAMS / name).read_text() for name in names.split()}


@pytest.mark.parametrize("refuse", [False, True], ids=["device", "cpu"])
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("data_environment.f90", "-O2 -std=f2008"),
        ("block_regions.f90", "-O3 -std=f2008 -fcheck=all"),
        ("block_regions.f90", "-fdefault-real-8 -fdefault-integer-8"),
        ("newer_openmp.f90", "-O1"),
        ("mapping.f90", "-O2 -fcheck=all"),
        ("old_style.f", "-O2 -fcheck=all -std=legacy"),
    ],
)
def test_program_passes_its_own_checks(build, name, flags, refuse):
    built = build(program(name), *flags.split(), refuse=refuse)
    result = built.run().succeeded()
    assert result.stdout == "ok\n"
    assert built.messages == ""
    assert any(loop["device"] == "aie" for loop in result.loops) != refuse


@pytest.mark.parametrize(
    ("names", "flags"),
    [
        ("cpu_views.f90", "-O2 -fsecond-underscore"),
        ("other_threads.f90", "-O2"),
        ("callees.f90 elsewhere.f90", "-O2 -fno-underscoring"),
    ],
)
def test_regions_on_the_cpu_use_the_devices_data_where_it_lies(build, names, flags):
    result = build(program(names), *flags.split(), refuse=True).run().succeeded()
    assert (result.stdout, result.stderr) == ("ok\n", "")


def test_each_loop_of_a_block_runs_where_it_should(build):
    files = program("block_regions.f90")
    result = build(files).run().succeeded()
    marks = {
        number: found[1]
        for number, line in enumerate(files["block_regions.f90"].splitlines(), 1)
        if (found := re.search(r"  ! (device|cpu|both)$", line))
    }
    placed = {
        loop["line"]: "cpu" if loop["device"] == "host" else "both" if loop["host_runs"] else "device"
        for loop in result.loops
    }
    assert placed == marks
    (guarded,) = [loop for loop in result.loops if placed[loop["line"]] == "both"]
    assert (guarded["runs"], guarded["host_runs"], guarded["launches"], guarded["cores"]) == (3, 2, 1, 2)
    assert result.stderr == f"block_regions.f90:{guarded['line']}: kept on the CPU: the guard failed\n"


def test_runtime_is_clean_under_sanitizers(tmp_path):
    sanitize = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    runtime = host_library(Support(sanitize=True))
    unchecked = "-fno-sanitize=signed-integer-overflow"  # gfortran 12's own size of an assumed-rank array overflows
    for name in ("data_environment.f90", "mapping.f90", "cpu_views.f90"):
        built = harness.build(tmp_path, runtime, program(name), *sanitize, unchecked)
        result = built.run(FORTLIFT_CHECK=str(tmp_path / "check.json"), ASAN_OPTIONS="detect_leaks=0").succeeded()
        assert (result.stdout, result.stderr) == ("ok\n", "")
        assert '"absolute": {' not in (tmp_path / "check.json").read_text()


BESIDE_A_COMPONENT = """
type t
  real, pointer :: p(:)
  integer :: w(70000)
end type
type(t) :: s(2)
real :: b(16)
allocate (s(1)%p(16), source=1.0)
lost = 0
do k = 1, 100
  !$omp parallel sections num_threads(2) private(i)
  !$omp target parallel do map(to: s(1)%p(1:16))
  do i = 1, 16
    b(i) = 2 + s(1)%p(i)
  end do
  !$omp section
  do i = 1, 70000
    s(1)%w(i) = k
    s(2)%w(i) = k
  end do
  !$omp end parallel sections
  lost = lost + count(s(1)%w /= k) + count(s(2)%w /= k)
end do
print '(i0, 1x, f0.1)', lost, sum(b)
end
"""


def test_a_launch_on_a_mapped_component_leaves_its_structure_to_other_threads(tmp_path):
    result = run(tmp_path, BESIDE_A_COMPONENT).succeeded()
    assert result.stdout == "0 48.0\n" and [loop["device"] for loop in result.loops] == ["aie"]


def test_other_threads_are_never_shown_the_devices_copy_of_common(build):
    source = """
common /c/ a(4)
a = 1
!$omp target map(a)
a(1) = 2
!$omp end target
!$omp target enter data map(to: a)
!$omp parallel num_threads(2)
!$omp target data use_device_addr(a)
print *, a
!$omp end target data
!$omp end parallel
end
"""
    result = build({"c.f90": source}).run()
    assert result.status != 0 and result.stdout == ""
    assert "c.f90:8: gfortran cannot give one thread the device address of a;" in result.stderr


def test_a_launch_reaches_the_private_components_that_a_binding_uses(build):
    source = """
module m
type :: law
  private
  character :: tag
  real(8) :: k = 2
  integer :: table(0:1, 2) = reshape([1, 2, 3, 4], [2, 2])
  real, allocatable :: u(:)
contains
  procedure :: f, prepare
end type
contains
subroutine prepare(me)
  class(law) :: me
  allocate (me%u(2:3), source=[100.0, 200.0])
end
real function f(me, i)
  class(law) :: me
  f = me%k + 10*me%table(i - 2, 2) + me%u(i)
end
end
use m
type(law) :: one, each(2:3)
real :: a(2:3), b(2:3)
call one%prepare()
call each(2)%prepare()
call each(3)%prepare()
!$omp target parallel do map(to: one)
do i = 2, 3
  a(i) = one%f(i)
end do
!$omp target parallel do
do i = 2, 3
  b(i) = each(i)%f(i)
end do
print '(4f5.0)', a, b
end
"""
    result = build({"s.f90": source}).run().succeeded()
    assert result.stdout == " 132. 242. 132. 242.\n" and result.loop(28)["device"] == "aie"
    assert "u is private to its module" in result.loop(32)["reason"]


def test_a_launch_never_follows_a_pointer_that_a_region_has_changed(build):
    source = """
type t
  real, pointer :: p(:)
end type
type(t) :: s
real, target :: a(2) = 1, b(2) = 1
s%p => a
!$omp target data map(s, a, b)
!$omp target
s%p => b
!$omp end target
!$omp target parallel do
do i = 1, 2
  s%p(i) = 5
end do
!$omp end target data
print '(4f3.0)', a, b
end
"""
    result = build({"s.f90": source}).run().succeeded()
    assert result.stdout == " 1. 1. 5. 5.\n" and "has changed a pointer component" in result.stderr


def test_a_structure_that_outlived_its_components_gets_them_again(build):
    source = """
type t
  real, allocatable :: u(:)
  real :: w(4)
end type
type, extends(t) :: more
  type(t), allocatable :: inner(:)
end type
type(more) :: s
s%u = [1, 1]
s%inner = [t([1, 1], 0), t([1, 1], 0)]
!$omp target data map(alloc: s)
!$omp target enter data map(to: s%w(1:2))
!$omp end target data
call try
!$omp target exit data map(delete: s)

!$omp target enter data map(to: s)
!$omp target exit data map(delete: s%inner(2)%u)
call try
!$omp target exit data map(delete: s)

call enter_as_parent(s)
call try
contains
subroutine enter_as_parent(x)
  class(t) :: x
  !$omp target enter data map(to: x)
end subroutine
subroutine try
  !$omp target map(to: s)
  s%u(1) = 7
  s%inner(2)%u(1) = 7
  !$omp end target
  print '(2f3.0)', sum(s%u), sum(s%inner(2)%u)
end subroutine
end
"""
    assert build({"s.f90": source}).run().succeeded().stdout == 3 * " 2. 2.\n"
