"""Sources that cannot be read, work that is not offloaded, and what earlier builds leave behind."""

import hashlib
import json
from pathlib import Path

import pytest

from fortlift.diagnostics import FortliftError, KeepOnCpu
from fortlift.driver.command_line import NO_FLAGS, Input, parse_command
from fortlift.driver.release import mark, require_this_release
from fortlift.driver.sources import load
from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.source import read_source
from fortlift.frontend.fortran.summaries import write_summaries
from fortlift.frontend.fortran.symbols import Category
from fortlift.frontend.nest_text import format_nest
from fortlift.frontend.stablehlo.reader import decode_module
from tests.driver.programs import DOUBLING
from tests.frontend.helpers import nest_of, read
from tests.support import FORTLIFT_FC, execute, fortlift, write


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *((DOUBLING.encode(encoding), "UTF-16") for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        (DOUBLING.replace("\n", "\r").encode(), "CR alone"),
    ],
)
def test_a_file_that_cannot_be_read_is_an_error_however_it_is_reached(tmp_path, content, cause):
    for name in ("bad.f90", "bad.F90"):
        write(tmp_path, name, content)
    write(tmp_path, "outer.F90", '#include "bad.f90"\n')
    for name in ("bad.f90", "bad.F90", "outer.F90"):
        with pytest.raises(FortliftError, match=rf"bad\.[fF]90:1: .*{cause}"):
            load(Input(name), NO_FLAGS, tmp_path)
    with pytest.raises(FortliftError, match=rf"bad\.f90:1: .*{cause}"):
        read("include 'bad.f90'", "prog.f90", f"-I{tmp_path}")


def test_a_model_in_utf_16_is_an_error():
    with pytest.raises(FortliftError, match=r"model\.mlir:1: .*UTF-16"):
        decode_module("module {}".encode("utf-16"), Path("model.mlir"))


def test_require_offload_takes_a_plain_file_but_not_a_plain_program(tmp_path):
    write(tmp_path, "plain.f90", "print *, 1\nend\n")
    execute(tmp_path, FORTLIFT_FC, "-c", "--require-offload", "plain.f90").succeeded()
    result = fortlift(tmp_path, "run", "--require-offload", "plain.f90")
    assert (result.status, result.stdout) == (1, "") and "no loop of the program is in a target" in result.stderr


LOW = "module low\ntype t\nreal r\nend type\ncontains\nreal function f(x)\nf = 2*x\nend function\nend module\n"


def test_cmake_rebuilds_a_loop_that_reaches_a_function_through_two_modules(tmp_path):
    # The loop stays on the CPU, which saves the test two builds for the device. Its remark shows the body that it saw.
    write(tmp_path, "low.f90", LOW.replace("2*x", "gamma(x)"))
    write(tmp_path, "mid.f90", "module mid\ncontains\nreal function g(x)\nuse low\ng = f(x)\nend function\nend\n")
    loop = "!$omp target\ndo i = 1, 9\na(i) = g(a(i))\nend do\n!$omp end target"
    write(tmp_path, "top.f90", f"subroutine top(a)\nuse mid\nreal a(9)\n{loop}\nend\n")
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(p Fortran)\nadd_library(p top.f90 mid.f90 low.f90)\n"
    write(tmp_path, "CMakeLists.txt", lists)
    untested = ["-DCMAKE_Fortran_COMPILER_FORCED=1", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"]
    execute(tmp_path, "cmake", "-G", "Unix Makefiles", "-B", "build", *untested, env={"FC": FORTLIFT_FC}).succeeded()
    assert "GAMMA" in execute(tmp_path, "cmake", "--build", "build").succeeded().stderr
    write(tmp_path, "low.f90", LOW.replace("2*x", "cosd(x)"))
    assert "COSD" in execute(tmp_path, "cmake", "--build", "build").succeeded().stderr


def test_a_plain_module_file_shows_what_shares_storage(tmp_path):
    write(tmp_path, "m.f90", "module m\nreal a(9), b(9), c, t\nequivalence (a(2), b)\n!$omp threadprivate(t)\nend\n")
    execute(tmp_path, "gfortran", "-fopenmp", "-c", "m.f90").succeeded()
    program = read("use m\nend", "prog.f90", f"-I{tmp_path}").units[0]
    assert ["equivalence" in program.lookup(name).attributes for name in "abc"] == [True, True, False]
    assert program.lookup("t").category is Category.UNKNOWN


def summarize(folder):
    write(folder, "low.mod", b"")
    (summary,) = write_summaries(read(LOW, "low.f90"), folder)
    return summary


def test_the_sources_of_a_program_share_the_types_of_a_compiled_module(tmp_path):
    summarize(tmp_path)
    options = SourceOptions(include_dirs=(str(tmp_path),))
    first = read_source("module one\nuse low\nend", "one.f90", options)
    second = read_source("use low\nend", "two.f90", options, [first])
    assert first.units[0].lookup("t").definition is second.units[0].lookup("t").definition is not None


MID = "module mid\nuse low\nprivate\npublic g\ncontains\nreal function g(x)\ng = f(x)\nend function\nend\n"
TOP = "use mid\nreal a(9)\n!$omp target\ndo i = 1, 9\na(i) = g(a(i))\nend do\n!$omp end target\nend\n"


@pytest.mark.parametrize("route", ["rebuilt", "found first", "compiled with it"])
def test_a_module_is_inlined_only_with_the_modules_that_it_was_compiled_against(tmp_path, route):
    library, own = tmp_path / "library", tmp_path / "own"
    for folder in library, own:
        folder.mkdir()
    summarize(library)
    write(library, "mid.mod", b"")
    write_summaries(read(MID, "mid.f90", f"-I{library}"), library)
    options = SourceOptions(include_dirs=(str(own), str(library)))

    def top(text):
        if route == "compiled with it":
            return read_source(TOP, "top.f90", options, [read_source(text, "low.f90", options)])
        if text != LOW:
            folder = library if route == "rebuilt" else own
            write(folder, "low.mod", b"")
            write_summaries(read(text, "low.f90"), folder)
        return read_source(TOP, "top.f90", options)

    assert "2.0" in format_nest(nest_of(top(LOW)))
    with pytest.raises(KeepOnCpu, match="f may come from module low"):
        nest_of(top(LOW.replace("2*x", "3*x")))


def test_a_summary_of_another_release_must_be_rebuilt(tmp_path):
    summary, module = summarize(tmp_path), tmp_path / "low.mod"
    ours = summary.read_bytes()
    summary.write_text(json.dumps(json.loads(ours) | {"release": "0.0.1"}))
    old, new = (hashlib.sha256(content).hexdigest().encode() for content in (ours, summary.read_bytes()))
    module.write_bytes(module.read_bytes().replace(old, new))
    source = read("use low\nend", "prog.f90", f"-I{tmp_path}")
    with pytest.raises(FortliftError, match=r"low\.mod was built by another release of fortlift; rebuild it"):
        source.modules.reached_from(source)


def test_an_object_of_another_release_must_be_rebuilt(tmp_path):
    write(tmp_path, "part.f90", "subroutine s(a)\n!$omp target update to(a)\nend\n")
    execute(tmp_path, FORTLIFT_FC, "-c", "part.f90").succeeded()
    link, ours = parse_command([str(tmp_path / "part.o")]), (tmp_path / "part.o").read_bytes()
    require_this_release(link)
    for other in (mark()[:-12] + "0" * 12, "x" * len(mark())):
        write(tmp_path, "part.o", ours.replace(mark().encode(), other.encode()))
        with pytest.raises(FortliftError, match=r"part\.o was built by another release of fortlift; rebuild it"):
            require_this_release(link)
