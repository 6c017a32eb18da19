"""What must make `fortlift run` build again, and what must not."""

import importlib.metadata
import re
import sys
import tomllib

import numpy as np
import pytest

from fortlift.driver import keys
from fortlift.driver.command_line import parse_command
from tests.driver.programs import DOUBLING
from tests.stablehlo.modules import function
from tests.support import ROOT, execute, fortlift, run, write


def script(folder, name, text):
    path = write(folder, name, f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def program_key(*flags):
    return keys.of_programs(keys.fortran_plan(parse_command(flags)))


def test_the_key_is_the_same_in_another_folder_and_with_another_place_for_scratch(tmp_path, monkeypatch):
    before = program_key("-O2")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(write(tmp_path, "it's here/file", "").parent))
    assert program_key("-O2") == before


@pytest.mark.parametrize("compiler", ["cc1plus", "f951", "as"])
def test_a_new_compiler_behind_the_same_driver_counts(tmp_path, monkeypatch, compiler):
    monkeypatch.setenv("COMPILER_PATH", str(tmp_path))
    script(tmp_path, compiler, "# one release")
    libraries, programs = keys.of_libraries(), program_key()
    script(tmp_path, compiler, "# and the next one")
    assert program_key() != programs
    assert (keys.of_libraries() == libraries) == (compiler == "f951")


def test_a_wrapper_that_hides_its_plan_is_asked_for_its_version(tmp_path, monkeypatch):
    monkeypatch.setenv("FORTLIFT_FC", str(script(tmp_path, "wrapper", '[ "$1" = --version ] && echo $RELEASE')))
    before = program_key()
    monkeypatch.setenv("RELEASE", "13")
    assert program_key() != before


@pytest.mark.parametrize("variable", ["CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH"])
def test_the_compilers_variables_count(tmp_path, monkeypatch, variable):
    before = program_key()
    monkeypatch.setenv(variable, str(tmp_path))
    assert program_key() != before


def test_native_is_replaced_by_this_processor():
    compiling = keys.fortran_plan(parse_command(["-march=native"])).commands[0]
    assert [word for word in compiling if word.startswith("-march=")] not in ([], ["-march=native"])


@pytest.mark.parametrize(
    "flags", ["-Llib -lmine", "-Wl,-Llib,-lmine", "-Llib -l:libmine.a", "-Wl,lib/libmine.a", "-T lib/libmine.a"]
)
def test_a_file_that_the_linker_reads_counts(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "lib/libmine.a", "old")
    before = program_key(*flags.split())
    write(tmp_path, "lib/libother.a", "")
    assert program_key(*flags.split()) == before
    write(tmp_path, "lib/libmine.a", "newer")
    assert program_key(*flags.split()) != before


def test_a_new_release_of_a_python_package_counts(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "fparser", raising=False)
    monkeypatch.syspath_prepend(write(tmp_path, "fparser/__init__.py", "").parents[1])
    before = keys.of_installation.__wrapped__()
    write(tmp_path, "fparser/__init__.py", "# the next release")
    assert keys.of_installation.__wrapped__() != before


def test_every_dependency_is_keyed_or_cannot_shape_a_build():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["coral"]
    needed = {re.match(r"[\w-]+", line)[0] for line in requirements}
    providers = importlib.metadata.packages_distributions()
    keyed = {name.lower() for package in keys.PACKAGES for name in providers[package]}
    assert needed - keyed <= {"filelock", "platformdirs", "pygments", "rich"}


def test_flags_that_a_wrapper_takes_from_its_environment_count(tmp_path):
    wrapper = str(script(tmp_path, "wrapper", 'exec gfortran $EXTRA "$@"'))
    for extra, kind in (("", "4"), ("-fdefault-real-8", "8")):
        result = run(tmp_path, "print '(i0)', kind(1.0)\nend\n", env={"FORTLIFT_FC": wrapper, "EXTRA": extra})
        assert result.succeeded().stdout.strip() == kind


def test_files_that_only_the_compilers_find_count(tmp_path):
    write(tmp_path, "a/prog.f90", "include 'outer.inc'\ninteger, external :: part\nprint *, i, part()\nend\n")
    write(tmp_path, "b/outer.inc", 'INCLUDE "inner.inc"\n')
    write(tmp_path, "c/part.c", '#ifdef _OPENMP\n#include "c.h"\n#endif\nint part_(void) { return C; }\n')
    for i, c in ("11", "21", "22"):
        write(tmp_path, "b/inner.inc", f"parameter (i = {i})\n")
        write(tmp_path, "c/c.h", f"#define C {c}\n")
        assert fortlift(tmp_path, "run", "a/prog.f90", "-Ib", "c/part.c").succeeded().stdout.split() == [i, c]


def test_the_same_command_in_another_folder_finds_that_folders_library(tmp_path):
    for value in "12":
        folder = tmp_path / value
        write(folder, "mine.f90", f"integer function mine()\nmine = {value}\nend\n")
        execute(folder, "gfortran", "-c", "mine.f90").succeeded()
        result = run(folder, "integer, external :: mine\nprint *, mine()\nend\n", "-Wl,mine.o")
        assert result.succeeded().stdout.strip() == value


@pytest.mark.parametrize("fault", ["kill -9 $$", "echo 'error: No space left on device' >&2; exit 1"])
def test_a_fault_of_the_machine_is_not_remembered_as_a_loop_kept_on_the_cpu(tmp_path, fault):
    script(tmp_path, "packages/ziglang/zig", fault)
    write(tmp_path, "packages/ziglang/__init__.py", "")
    result = run(tmp_path, DOUBLING, "--target=coral", env={"PYTHONPATH": f"{tmp_path / 'packages'}:{ROOT}"})
    assert (result.status, result.stdout) == (1, "")
    assert result.stderr.startswith("fortlift: error: zig ")


@pytest.mark.parametrize("target", ["aie", "coral"])
def test_an_unchanged_model_is_not_lifted_again(tmp_path, target):
    def outcome(value):
        np.save(tmp_path / "in.npy", np.full(4, value, np.uint8))
        words = ["run", f"--target={target}", "m.mlir", "--input=in.npy", "--output=out.npy"]
        result = fortlift(tmp_path, *words, env={"PYTHONVERBOSE": "1"}).succeeded()
        assert result.loops[0]["device"] == target
        return np.load(tmp_path / "out.npy").tolist(), "import 'fortlift.lifting" in result.stderr

    for operation, of_3, of_5 in (("add", 6, 10), ("multiply", 9, 25)):
        text = function("4xui8", f"%r = s.{operation} %a, %a : <4xui8>", "4xui8")
        write(tmp_path, "m.mlir", f"{text}\n// {tmp_path} {tmp_path.stat().st_ctime_ns}")  # new to any cache
        assert outcome(3) == ([of_3] * 4, True)
        assert outcome(5) == ([of_5] * 4, False)
