"""fortlift-fc in gfortran's place, under the build tools that people use."""

import json
import os
import sys

import pytest

from tests.driver.programs import DOUBLING, KINDS, PROJECT, RECURRENCE
from tests.support import EXAMPLES, FORTLIFT_FC, execute, write


def fc(folder, *words, **more):
    return execute(folder, FORTLIFT_FC, *words, **more).succeeded()


@pytest.fixture
def project(tmp_path):
    for name, text in PROJECT.items():
        write(tmp_path, f"src/{name}", text)
    return tmp_path


def assert_scales_on_the_device(folder, program, total="100.0\n"):
    result = execute(folder, program).succeeded()
    assert result.stdout == total
    assert (result.loop(9)["device"], result.loop(9)["host_runs"]) == ("aie", 0)


def test_parallel_make_with_a_static_library(project):
    makefile = """
    main: main.o libscaling.a ; $(FC) main.o -L. -lscaling -o $@
    libscaling.a: kinds.o scaling.o ; ar rcs $@ $^
    %.o: src/%.f90 ; $(FC) -O2 -Wall -Wextra -Werror -std=f2008 -J mod -c $< -o $@
    scaling.o: kinds.o
    main.o: scaling.o
    """
    write(project, "Makefile", makefile)
    (project / "mod").mkdir()
    execute(project, "make", "-j4", f"FC={FORTLIFT_FC}").succeeded()
    assert_scales_on_the_device(project, "./main")


def test_cmake_rebuilds_a_loop_when_a_function_that_it_inlined_changes(project):
    lists = """
    cmake_minimum_required(VERSION 3.16)
    project(scaling Fortran)
    find_package(OpenMP REQUIRED)
    add_library(scaling STATIC src/scaling.f90 src/kinds.f90)
    add_executable(main src/main.f90)
    target_link_libraries(main OpenMP::OpenMP_Fortran scaling)
    """
    write(project, "CMakeLists.txt", lists)
    configured = execute(project, "cmake", "-B", "build", env={"FC": FORTLIFT_FC}).succeeded()
    assert "The Fortran compiler identification is GNU" in configured.stdout
    execute(project, "cmake", "--build", "build", "-j2").succeeded()
    assert_scales_on_the_device(project, "build/main")
    write(project, "src/kinds.f90", KINDS.replace("2*x", "3*x"))
    execute(project, "cmake", "--build", "build", "-j2").succeeded()
    assert_scales_on_the_device(project, "build/main", "150.0\n")


def test_fpm_style_build_with_a_shared_library(project):
    (project / "build").mkdir()
    for name in PROJECT:
        fc(project, "-c", f"././src/{name}", "-fPIC", "-module", "build", "-Ibuild", "-o", f"build/src_{name}.o")
    write(project, "objects.resp", "build/src_kinds.f90.o\nbuild/src_scaling.f90.o\n")
    fc(project, "-shared", "@objects.resp", "-o", "build/libscaling.so")
    fc(project, "build/src_main.f90.o", "-Lbuild", "-lscaling", "-Wl,-rpath,$ORIGIN", "-o", "build/main")
    assert_scales_on_the_device(project, "build/main")


@pytest.mark.parametrize("shared", [False, True])
def test_files_of_one_name_and_c_in_one_program(tmp_path, shared):
    for folder, factor in (("one", 2), ("two", 3)):
        text = DOUBLING.replace("program doubling", f"subroutine {folder}").replace("end program", "end")
        write(tmp_path, f"{folder}/part.f90", text.replace("2.0", f"{factor}.0"))
    write(tmp_path, "main.c", "void one_(void), two_(void);\nint main(void) { one_(); two_(); }\n")
    parts = ["one/part.f90", "two/part.f90"]
    if shared:
        for part in parts:
            fc(tmp_path, "-shared", "-fPIC", part, "-o", f"{part}.so")
        parts = [f"{part}.so" for part in parts]
    fc(tmp_path, "main.c", *parts)
    result = execute(tmp_path, "./a.out").succeeded()
    assert result.stdout == "10100.0\n15150.0\n"
    assert {loop["file"]: loop["device"] for loop in result.loops} == {"one/part.f90": "aie", "two/part.f90": "aie"}


def test_flags_that_change_the_meaning_of_the_text(tmp_path):
    lines = [line if line.startswith("  !$") else " " * 70 + line for line in DOUBLING.replace("2.0", "K").splitlines()]
    write(tmp_path, "prog.txt", "\n".join(lines).replace("  !$", "c$").encode())
    flags = ["-x", "f77", "-cpp", "-DK=4.0", "-ffixed-line-length-132", "-fdefault-real-8"]
    assert "prog.txt:6: kept on the CPU: " in fc(tmp_path, *flags, "prog.txt").stderr
    result = execute(tmp_path, "./a.out").succeeded()
    assert result.stdout == "20200.0\n" and "real(8)" in result.loop(6)["reason"]


def test_preprocessing_and_compiling_in_two_steps(tmp_path):
    write(tmp_path, "prog.F90", "#ifdef _OPENMP\n" + RECURRENCE + "#endif\n")
    fc(tmp_path, "-cpp", "-E", "prog.F90", "-o", "prog-pp.f90")
    assert "prog.F90:7: kept on the CPU: " in fc(tmp_path, "-fpreprocessed", "-S", "prog-pp.f90").stderr
    assert "MAIN__" in (tmp_path / "prog-pp.s").read_text()


@pytest.mark.parametrize("flags", ["-MD -c -o out.o", "-MMD -MP -MF out.d -MT named -c", "-M -MF out.d"])
def test_dependencies_are_those_that_gfortran_finds(tmp_path, flags):
    def rules(compiler):
        execute(tmp_path, compiler, "-fopenmp", *flags.split(), "my src/prog.F90").succeeded()
        text = (tmp_path / "out.d").read_text().replace("\\\n", "").replace("\\ ", "_")
        (tmp_path / "out.d").unlink()
        return [set(side.split()) for side in text.splitlines()[0].split(":")]

    write(tmp_path, "kinds.f90", KINDS)
    fc(tmp_path, "-c", "kinds.f90")
    write(tmp_path, "my src/uses.h", "use kinds\n")
    write(tmp_path, "my src/index.inc", "integer :: i\n")
    text = RECURRENCE.replace("\n", '\n#include "uses.h"\n', 1).replace("integer :: i", "include 'index.inc'")
    write(tmp_path, "my src/prog.F90", "module own\nend module\n" + text)
    assert rules(FORTLIFT_FC) == rules("gfortran")


def test_version_is_the_compilers_own(tmp_path):
    assert fc(tmp_path, "--version").stdout == execute(tmp_path, "gfortran", "--version").stdout
    assert "gcc version" in fc(tmp_path, "-v").stderr


def test_a_file_without_directives_loads_no_heavy_library(tmp_path):
    write(tmp_path, "plain.F90", KINDS.replace("!$omp declare target", ""))
    result = execute(tmp_path, sys.executable, "-X", "importtime", FORTLIFT_FC, "-c", "plain.F90").succeeded()
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "fortlift.frontend.fortran.summaries" in imported
    assert not imported & {"fparser", "numpy", "networkx", "islpy", "jinja2", "filelock"}


def test_each_mpi_rank_drives_its_own_device(tmp_path):
    fc(tmp_path, "--require-offload", EXAMPLES / "halo_exchange.f90", "-o", "halo", env={"FORTLIFT_FC": "mpif90"})
    on_this_machine = {
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    if os.geteuid() == 0:
        on_this_machine |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    result = execute(tmp_path, "mpirun", "-n", "2", "./halo", env=on_this_machine).succeeded()
    assert result.stdout.startswith("2 ranks; largest error")
    for rank in (0, 1):
        loops = json.loads((tmp_path / f"report.{rank}.json").read_text())["loops"]
        assert [(loop["device"], loop["runs"], loop["host_runs"]) for loop in loops] == [("aie", 20, 0)] * 2


def test_libraries_that_bind_their_own_functions_share_one_device(tmp_path):
    bodies = {
        "send": "!$omp target enter data map(to: a)",
        "fetch": "!$omp target map(alloc: a)\na = a + 1\n!$omp end target",
    }
    bodies["fetch"] += "\n!$omp target update from(a)"
    for name, body in bodies.items():
        write(tmp_path, f"{name}.f90", f"subroutine {name}(a)\nreal(8) a\n{body}\nend\n")
        fc(tmp_path, "-shared", "-fPIC", "-Wl,-Bsymbolic-functions", f"{name}.f90", "-o", f"{name}.so")
    write(tmp_path, "main.f90", "real(8) :: a = 1\ncall send(a)\na = 100\ncall fetch(a)\nprint *, nint(a)\nend\n")
    fc(tmp_path, "main.f90", "./send.so", "./fetch.so")
    assert execute(tmp_path, "./a.out").succeeded().stdout.split() == ["2"]
