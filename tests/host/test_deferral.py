"""When the runtime has a back end finish its deferred loops. A counter stands in for that back end."""

import pytest

from fortlift.driver.libraries import STATIC, Support
from tests.host import harness
from tests.support import execute, write

C_PARTS = """
    #include <sys/resource.h>
    #include <sys/time.h>
    #include <sys/wait.h>
    #include <stdio.h>
    #include <time.h>
    #include <unistd.h>
    static int count;
    void fortlift_finish_on_device() { ++count; }
    extern "C" {
    int finishes_() { const int was = count; count = 0; return was; }
    void c_day_() { timeval now; gettimeofday(&now, 0); }
    void c_clock_() { timespec now; clock_gettime(CLOCK_MONOTONIC, &now); }
    void c_usage_() { rusage used; getrusage(RUSAGE_SELF, &used); }
    void c_fork_() { if (fork() == 0) _exit(0); wait(0); }
    void watch_exit_() { static struct Watch { ~Watch() { printf("%d\\n", count); } } watch; }
    }
"""
# Each statement must finish the work. Then the condition shows that the clock's answer came through.
WAITS = {
    "call system_clock(i4, j4)": "j4 == 1000",
    "call system_clock(i8, j8)": "j8 == 1000000000",
    "call cpu_time(r4)": "r4 >= 0",
    "call cpu_time(r8)": "r8 >= 0",
    "call date_and_time(text, zone=zone, values=parts)": "len_trim(text) == 8 .and. len_trim(zone) == 5",
    "r4 = etime(pair)": "r4 >= 0",
    "call etime(pair, r4)": "r4 >= 0",
    "r4 = dtime(pair)": "r4 >= 0",
    "call dtime(pair, r4)": "r4 >= 0",
    "r4 = second()": "r4 >= 0",
    "call second(r4)": "r4 >= 0",
    "r4 = secnds(0.0)": "r4 >= 0",
    "i4 = mclock()": "i4 >= 0",
    "i8 = mclock8()": "i8 >= 0",
    "i4 = time()": "i4 /= -1",
    "i8 = time8()": "i8 > 10**9",
    "call itime(parts)": "parts(1) < 24",
    "call fdate(text)": "len_trim(text) == 24",
    "text = fdate()": "len_trim(text) == 24",
    "r8 = omp_get_wtime()": "r8 > 0",
    "r8 = mpi_wtime()": "r8 > 0",
    "call c_day()": ".true.",
    "call c_clock()": ".true.",
    "call c_usage()": ".true.",
    "call c_fork()": ".true.",
    "call on_cpu()": ".true.",
}
STEP = """
subroutine step{0}()
  use omp_lib
  integer :: i4 = -1, j4, parts(8), finishes
  integer(8) :: i8 = -1, j8
  real :: r4 = -1, pair(2)
  real(8) :: r8 = -1, mpi_wtime
  character(30) :: text, zone
  call loop()
  {1}
  print '(i0, l2)', finishes(), {2}
end subroutine
"""
TIMERS = "".join(STEP.format(number, *each) for number, each in enumerate(WAITS.items()))
TIMERS += "\n".join(["subroutine timers()", *(f"call step{number}()" for number in range(len(WAITS))), "end\n"])
MAIN = """
    subroutine loop()
      real, save :: a(8)
      integer :: i
      !$omp target teams distribute parallel do
      do i = 1, 8
        a(i) = 1
      end do
    end subroutine

    ! The region holds the device while its threads read a clock, also after a loop that it has launched.
    subroutine on_cpu()
      use omp_lib
      real :: a(8)
      real(8) :: t
      integer :: i
      !$omp target map(from: a, t)
      t = omp_get_wtime()
      !$omp parallel do
      do i = 1, 8
        a(i) = 1
      end do
      !$omp parallel reduction(max: t)
      t = omp_get_wtime()
      !$omp end parallel
      !$omp end target
    end subroutine

    program waits
      integer :: finishes
      call loop()
      call loop()
      print '(i0)', finishes()
      call timers()
      call loop()
      flush(6)
      call watch_exit()
    end program
"""
EXPECTED = ["0", *["1 T"] * len(WAITS), "1"]


@pytest.fixture(scope="module")
def program(tmp_path_factory, runtime):
    folder = tmp_path_factory.mktemp("deferral")
    execute(folder, "g++", "-c", write(folder, "parts.cc", C_PARTS)).succeeded()
    execute(folder, "gfortran", "-c", write(folder, "timers.f90", TIMERS)).succeeded()
    return harness.build(folder, runtime, {"main.f90": MAIN}, "parts.o", "timers.o")


def relinked(program, runtime, *words):
    inputs = [
        *harness.OPENMP,
        "new_1.f90",
        "device.o",
        "parts.o",
        "timers.o",
        *words,
        runtime,
        *Support().wraps,
        "-lstdc++",
    ]
    execute(program.folder, "gfortran", *inputs, "-o", "again").succeeded()
    return execute(program.folder, "./again").succeeded().stdout.splitlines()


def test_clocks_regions_on_the_cpu_fork_and_exit_wait_for_deferred_loops(program):
    assert program.run().succeeded().stdout.splitlines() == EXPECTED


def test_they_wait_in_a_static_program(program, runtime):
    assert relinked(program, runtime, "-static", *STATIC) == EXPECTED


def test_a_programs_own_mpi_wtime_gives_the_answer(program, runtime):
    own = write(program.folder, "own.f90", "real(8) function mpi_wtime()\nmpi_wtime = -7\nend\n")
    lines = relinked(program, runtime, own)
    assert [each for each, line in zip(WAITS, lines[1:], strict=False) if line != "1 T"] == ["r8 = mpi_wtime()"]
    assert "1 F" in lines
