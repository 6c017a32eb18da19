"""fortlift's options and gfortran's command line."""

import pytest

from fortlift.driver.command_line import Goal, Input, expand_response_files, parse_command, words_of
from fortlift.driver.options import Options, UsageError, read_options
from fortlift.driver.sources import Text


def test_options_take_both_spellings_and_leave_the_rest():
    options, rest = read_options(["-O2", "--real8=demote", "a.f90", "--tile", "64,16", "--no-vectorize"], {})
    assert options == Options(real8="demote", tile=(64, 16), vectorize=False)
    assert rest == ["-O2", "a.f90"]


def test_the_command_line_overrides_the_environment():
    options, rest = read_options(["--cores=4"], {"FORTLIFT_FLAGS": "--cores 8 --strategy=mixed '-Imy dir'"})
    assert options == Options(cores=4, strategy="mixed")
    assert rest == ["-Imy dir"]


@pytest.mark.parametrize(
    "line", ["--cores 0", "--cores 17", "--columns=6", "--tile 4,", "--tile", "--real8=half", "--no-vectorize=1"]
)
def test_a_bad_value_is_a_usage_error(line):
    with pytest.raises(UsageError, match=line[:5]):
        read_options(line.split(), {})


@pytest.mark.parametrize(
    ("line", "fast"),
    [("-O3", False), ("-Ofast", True), ("-Ofast -O2", False), ("-ffast-math", True), ("-fno-fast-math -Ofast", False)],
)
def test_fast_math_follows_the_compilers_flags(line, fast):
    assert read_options(line.split(), {})[0].fast_math is fast


def test_the_values_of_flags_are_not_files():
    command = parse_command(
        ["-I", "inc", "-MF", "a.d", "-c", "-x", "f95", "a.txt", "-xnone", "b.c", "-oa.o", "-l", "m"]
    )
    assert command.inputs == [Input("a.txt", "f95"), Input("b.c")]
    assert (command.goal, command.output) == (Goal.OBJECT, "a.o")
    assert words_of(command.compiler_flags) == ["-Iinc"]


@pytest.mark.parametrize(
    ("line", "fixed", "preprocessed"),
    [
        ("a.f90", False, False),
        ("a.F90", False, True),
        ("a.f", True, False),
        ("a.fpp", True, True),
        ("a.F -ffree-form -nocpp", False, False),
        ("-ffixed-form -cpp a.f90", True, True),
        ("-x f77-cpp-input a.src", True, True),
        ("-x f95 a.F", True, False),
        ("-cpp -fpreprocessed a.F90", False, False),
    ],
)
def test_form_and_preprocessing_come_from_suffix_and_flags(line, fixed, preprocessed):
    command = parse_command(line.split())
    (file,) = command.inputs
    assert (command.is_fixed_form(file), command.needs_preprocessing(file)) == (fixed, preprocessed)


def test_response_files_nest_but_not_for_ever(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "outer").write_text("-c @inner\n'a b.f90'")
    (tmp_path / "inner").write_text("-O2")
    assert list(expand_response_files(["@outer", "@absent"])) == ["-c", "-O2", "a b.f90", "@absent"]
    (tmp_path / "inner").write_text("@outer")
    with pytest.raises(UsageError, match="nested"):
        list(expand_response_files(["@outer"]))


@pytest.mark.parametrize(
    "text",
    [
        "!$OMP TARGET",
        "  !$omp tar&\n  !$omp&get",
        "C$OMP TAR\nC$OMP+GET",
        "C$OMP TAR\nC$OMP!GET",
        "C$OMP T A R G E T",
        "*$omp0requires unified_shared_memory",
        "include 'more.inc'",
        "      IN CLUDE 'more.inc'",
    ],
)
def test_the_quick_look_misses_no_directive(text):
    assert Text(Input("a.f90"), f"x = 1\n{text}\n").may_use_device


def test_the_quick_look_passes_host_code():
    assert not Text(Input("a.f90"), "real, target :: a\n!$omp parallel do ! no target\n").may_use_device
