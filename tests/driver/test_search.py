"""The device code must be compiled with the modules and the flags that gfortran uses for the host's."""

import pytest

from tests.support import FORTLIFT_FC, execute, fortlift, write

USES_K = """
    use m
    integer :: a(4)
    !$omp target teams loop
    do i = 1, 4
      a(i) = k
    end do
    print '(i0, 1x, i0)', a(1), k
    end
    """
THIRDS = """
    real :: x(100)
    x = 1
    !$omp target teams loop
    do i = 1, 100
    #ifdef NEVER
      x(i) = 7
    #else
      x(i) = x(i)/3
    #endif
    end do
    print '(f12.10)', x(1)
    end
    """


@pytest.mark.parametrize(
    "words", [["-Jstale", "-Ireal/right"], ["-Ireal/right", "stale/other.f90"], ["-Ilink/../right"]], ids=" ".join
)
def test_modules_are_sought_in_gfortrans_order(tmp_path, words):
    for folder, value in (("real/right", 1), ("right", 98), ("stale", 99)):
        write(tmp_path / folder, "m.f90", f"module m\ninteger, parameter :: k = {value}\nend\n")
        execute(tmp_path / folder, FORTLIFT_FC, "-c", "m.f90").succeeded()
    write(tmp_path, "stale/other.f90", "subroutine other\nend\n")
    (tmp_path / "real/build").mkdir()
    (tmp_path / "link").symlink_to("real/build")
    write(tmp_path, "prog.f90", USES_K)
    done = fortlift(tmp_path, "run", "prog.f90", *words).succeeded()
    assert (done.stdout, done.loops[0]["device"]) == ("1 1\n", "aie")


@pytest.mark.parametrize("compiler", ["gfortran -cpp -fdefault-real-8", "./wrapper"])
def test_flags_that_come_with_the_compiler_count(tmp_path, compiler):
    write(tmp_path, "wrapper", '#!/bin/sh\nexec gfortran "$@" -cpp -fdefault-real-8\n').chmod(0o755)
    write(tmp_path, "prog.f90", THIRDS)
    done = fortlift(tmp_path, "run", "prog.f90", "--real8=emulate", env={"FORTLIFT_FC": compiler}).succeeded()
    assert (done.stdout, done.loops[0]["device"]) == ("0.3333333333\n", "aie")


@pytest.mark.parametrize("words", [["-Wl,--library-path=lib", "-lf"], ["-Llib", "-Wl,--library=f"], ["-Wl,@objects"]])
def test_a_library_counts_however_the_linker_is_told_of_it(tmp_path, words):
    write(tmp_path, "prog.f90", "print '(i0)', kf()\nend\n")
    write(tmp_path, "objects", "lib/f.o\n")
    for value in "12":
        write(tmp_path, "lib/f.f90", f"function kf()\nkf = {value}\nend\n")
        execute(tmp_path / "lib", "sh", "-c", "gfortran -c f.f90 && ar rcs libf.a f.o").succeeded()
        assert fortlift(tmp_path, "run", "prog.f90", *words).succeeded().stdout == f"{value}\n"
