"""OpenACC, DO CONCURRENT and OpenMP for the CPU, in programs that check themselves."""

import json
import re
import textwrap

import pytest

from fortlift.diagnostics import FortliftError
from fortlift.frontend.respelling.hint import hints
from fortlift.frontend.respelling.respell import respelled
from tests.frontend.helpers import read
from tests.host import harness
from tests.host.standin import StandIn, rewritten_for
from tests.host.test_programs import program
from tests.support import FORTLIFT_FC, execute, write

BOTH = ("concurrent", "parallel")


def marked(files, *words):
    (text,) = files.values()
    return {at for at, line in enumerate(text.splitlines(), 1) if line.endswith(tuple(f"  ! {w}" for w in words))}


def only_on_the_device(result):
    return {loop["line"] for loop in result.loops if not loop["host_runs"]}


@pytest.mark.parametrize("refuse", [False, True], ids=["device", "cpu"])
@pytest.mark.parametrize(
    ("name", "flags"),
    [("openacc.f90", "-fopenacc -O1 -fcheck=all"), ("openacc_fixed.f", "-fopenacc -std=legacy"), ("locality.f90", "")],
)
def test_program_passes_its_own_checks(build, name, flags, refuse):
    files = program(name)
    built = build(files, *flags.split(), refuse=refuse)
    result = built.run().succeeded()
    assert (result.stdout, result.stderr, built.messages) == ("ok\n", "", "")
    assert only_on_the_device(result) == (set() if refuse else marked(files, "device"))
    assert refuse or not [each for each in built.rewritten[0].remarks if "kept on the CPU" not in each.text]


@pytest.fixture(scope="module")
def offered(tmp_path_factory, runtime):
    return harness.build(tmp_path_factory.mktemp("offered"), runtime, program("offered.f90"), "-O1", offload=BOTH)


def test_offered_loops_keep_their_meaning_on_the_device(offered):
    result = offered.run(OMP_TARGET_OFFLOAD="mandatory").succeeded()
    assert result.stdout == "ok\n"
    assert only_on_the_device(result) == marked(program("offered.f90"), "device", "device, but for a check", "always")
    assert result.stderr.count("its threads each have data of their own") == 3


def test_only_a_loop_on_mapped_data_goes_without_an_estimate(offered):
    result = offered.run().succeeded()
    assert result.stdout == "ok\n"
    assert only_on_the_device(result) == marked(program("offered.f90"), "always")


def test_offered_loops_are_checked(offered):
    assert offered.run(FORTLIFT_CHECK="check.json").succeeded().stdout == "ok\n"
    loops = json.loads((offered.folder / "check.json").read_text())["loops"]
    assert {each["line"] for each in loops} == marked(program("offered.f90"), "device", "always")
    assert not any(each["absolute"] for each in loops)


PAYING = """
    real :: a(100000), b(100000)
    a = 0
    do k = 1, 12
      do concurrent (i = 1:size(a))
        b(i) = a(i) + k
      end do
    end do
    do k = 1, 12
      n = merge(100, size(a), k < 4)
      do concurrent (i = 1:n)
        b(i) = exp(a(i)) + exp(2*a(i))
      end do
    end do
    print '(f8.1)', sum(b)
    end
"""


def test_a_loop_goes_to_the_device_once_that_pays(tmp_path):
    write(tmp_path, "p.f90", PAYING)
    execute(tmp_path, FORTLIFT_FC, "--offload", "concurrent", "p.f90", "-o", "p").succeeded()
    result = execute(tmp_path, "./p").succeeded()
    assert (result.stdout, result.stderr) == ("200000.0\n", "")
    streaming, heavy = result.loops
    assert streaming["host_runs"] == 12 and "would not pay" in streaming["reason"]
    assert 3 < heavy["host_runs"] < heavy["runs"]


def rewritten(body, *flags):
    source = respelled(read(f"real a(9), w(9), b(9)\n{textwrap.dedent(body).strip()}\nend\n", "p.f90", *flags))
    return rewritten_for(StandIn(refuse=True), source).text


@pytest.mark.parametrize(
    ("construct", "body", "clause"),
    [
        ("parallel loop", "t = a(i); b(i) = t", "private(t)"),
        ("kernels loop independent", "b(i) = 1", "if(target:.false.)"),
        ("kernels loop", "b(i) = 1", "num_threads(1)"),
        ("serial loop", "b(i) = 1", "num_threads(1)"),
        ("parallel loop auto", "b(i) = 1", "num_threads(1)"),
        ("parallel loop", "if (a(i) > 0) t = a(i); b(i) = t", "num_threads(1)"),
        ("parallel loop copy(t)", "t = a(i)", "num_threads(1)"),
        ("parallel loop firstprivate(w)", "w(1) = i; b(i) = w(1)", "num_threads(1)"),
        ("parallel loop", "call f(b(i))", "num_threads(1)"),
    ],
)
def test_openacc_gets_the_cpus_threads_only_where_that_is_safe(construct, body, clause):
    text = rewritten(f"!$acc {construct}\ndo i = 1, 9\n{body}\nend do", "-fopenacc")
    assert clause in text and ("num_threads" in text) == ("num_threads" in clause)


def test_a_gangs_own_array_is_not_shared_among_threads():
    loop = "!$acc loop independent\ndo i = 1, 9\nown(1) = i; b(i) = own(1)\nend do"
    assert "num_threads(1)" in rewritten(
        f"!$acc kernels\nblock\nreal own(2)\n{loop}\nend block\n!$acc end kernels",
        "-fopenacc",
    )


def test_a_loop_without_a_count_gets_no_directive():
    assert "parallel do" not in rewritten("!$acc kernels loop\ndo while (a(1) < 9)\na = a + 1\nend do", "-fopenacc")


def test_a_variable_that_only_a_clause_names_is_not_called_unused(tmp_path):
    loop = "do concurrent (i = 1:9) local(t)\nt = i\na(i) = t\nend do"
    write(tmp_path, "s.f90", f"subroutine s(a, queue)\nreal a(9), t\n!$acc wait(queue)\n{loop}\nend\n")
    execute(
        tmp_path, FORTLIFT_FC, "-fopenacc", "-Wunused", "-Wunused-dummy-argument", "-Werror", "-c", "s.f90"
    ).succeeded()


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("!$acc paralel", 2, "this is not a directive of OpenACC"),
        ("!$acc kernels private(a)\n!$acc end kernels", 2, "it cannot have a private clause"),
        ("!$acc enter data copyin(a", 2, "copyin needs an argument"),
        ("!$acc update\u00a0self(a)", 2, "no-break space"),
        ("!$acc data copy(a)\na = 1", 2, "the data directive has no end data"),
        ("a = 1\n!$acc end kernels", 3, "this end kernels closes nothing"),
        ("!$acc parallel loop\na = 1", 2, "a DO loop must follow the parallel loop directive"),
        ("!$acc enter data create(zero: a)", 2, "the modifier in create(zero:a) is not supported"),
        ("!$acc routine(f) bind(g)", 2, "bind is not supported"),
        ("!$omp do\n!$acc parallel loop\ndo i = 1, 9\nend do", 2, "keep one"),
        ("block\n!$acc declare create(a)\nend block", 3, "declare is not supported in a BLOCK"),
        ("do 1 concurrent (i = 1:9) local(t)\ndo 1 j = 1, 2\n1 continue", 2, "must end with its own END DO"),
        ("do concurrent (i = 1:9) private(t)\nend do", 2, "private(t) is not a locality"),
    ],
)
def test_a_faulty_directive_gets_an_error_with_its_place(body, line, message):
    with pytest.raises(FortliftError, match=rf"p\.f90:{line}: .*{re.escape(message)}"):
        rewritten(body, "-fopenacc")


def test_data_that_should_be_present_stops_the_program(build):
    source = "real a(4)\n!$acc parallel loop default(present)\ndo i = 1, 4\na(i) = 1\nend do\nprint *, a\nend\n"
    result = build({"p.f90": source}, "-fopenacc").run()
    assert result.status == 1 and "p.f90:2: a should be present on the device" in result.stderr


@pytest.mark.parametrize(
    ("loop", "option"),
    [
        ("!$acc kernels loop\ndo i = 1, 9", "-fopenacc"),
        ("do concurrent (i = 1:9)", "--offload concurrent"),
        ("!$omp parallel do\ndo i = 1, 9", "--offload parallel"),
    ],
)
def test_a_file_with_nothing_to_offload_gets_one_remark(tmp_path, loop, option):
    write(tmp_path, "p.f90", "real a(9)\n" + 2 * f"{loop}\na(i) = i\nend do\n" + "end\n")
    (remark,) = execute(tmp_path, FORTLIFT_FC, "-c", "p.f90").succeeded().stderr.splitlines()
    assert remark.startswith(f"p.f90:2: nothing in this file is offloaded; {option} ")


def test_no_remark_names_an_option_that_was_given():
    assert not hints(read("!$omp parallel do\ndo i = 1, 9\nend do\nend"), BOTH)


def test_a_loop_over_tiles_leaves_the_device_to_its_callees():
    loop = "!$omp parallel do\ndo {}\nend do\n"
    outer, inner = loop.format("k = 1, 2\ncall tile(a(:, k))"), loop.format("i = 1, 9\nx(i) = 0")
    source = respelled(read(f"real a(9, 2)\n{outer}contains\nsubroutine tile(x)\nreal x(9)\n{inner}end\nend"), BOTH)
    assert [(each.position.line, each.reason) for each in rewritten_for(StandIn(), source).loops] == [(10, None)]
