"""The directive parser and the analyses, with nothing compiled."""

import contextlib
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fortlift.diagnostics import FortliftError, Position
from fortlift.frontend.directives.directives import Clause, Directive, MapItem, map_items, parse_directive
from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.source import read_source
from fortlift.frontend.fortran.text import squeeze
from tests.host.standin import StandIn, rewritten_for

HERE = Position("p.f90", 1)
HEAD = "subroutine s(a, b, c, n)\nreal :: a(n), b(n, n), c(*), t, u\ninteger :: i, j\n"
LOOP = "do i = 1, n\nt = a(i)\na(i) = 2*t\nend do\n"


def rewritten(body, device=None):
    source = read_source(f"{HEAD}{textwrap.dedent(body)}\nend\n", "p.f90", SourceOptions())
    return rewritten_for(device or StandIn(), source)


@pytest.mark.parametrize(
    ("directives", "end", "is_private"),
    [
        ("target teams loop", "", True),
        ("target teams\n!$omp loop", "!$omp end target teams", True),
        ("target teams loop private(i)", "", True),
        ("target\n!$omp loop bind(thread)", "t = i\n!$omp end target", False),
    ],
)
def test_the_threads_of_a_teams_loop_do_not_share_an_inner_index(directives, end, is_private):
    text = rewritten(f"!$omp {directives}\ndo j = 1, n\ndo i = 1, n\nb(i, j) = 1\nend do\nend do\n{end}").text
    assert text.count("private(i)") == is_private


NAMES = ["target", "target teams distribute parallel do simd", "target simd", "target enter data", "teams loop"]
CLAUSES = [
    Clause("nowait"),
    Clause("simdlen", "4"),
    Clause("default", "none"),
    Clause("dist_schedule", "static,f(2)"),
    Clause("map", "always,to:a(1:n:2,:),p%q(:)"),
    Clause("if", "target:name==')'"),
    Clause("reduction", ".and.:x,y"),
]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.sampled_from(NAMES), st.lists(st.sampled_from(CLAUSES), max_size=5), st.sampled_from([" ", ", "]))
def test_a_directive_reads_back_without_its_blanks(name, clauses, separator):
    text = f"{name} {separator.join(map(str, clauses))}".upper()
    assert parse_directive(squeeze(text), HERE) == Directive(tuple(name.split()), tuple(clauses))


def test_map_items():
    directive = parse_directive("targetmap(always,close,from:a(1:n),/c/)map(b(::2))map(present:x%y)", HERE)
    assert map_items(directive, HERE) == [
        MapItem("a(1:n)", "from", ("always",)),
        MapItem("/c/", "from", ("always",)),
        MapItem("b(::2)", "tofrom"),
        MapItem("x%y", "tofrom", ("present",)),
    ]


STARTS = ["target", "target data", "target update", "target teams loop", "parallel do", "end target", "declare target"]
SCRAPS = st.sampled_from(
    [*"()[],:%/*'=\xb2 abcnit1", "to", "from", "::", "(a)", "(b(:,1))", "(c)", "(+:t)", "()", "(:)", "a(", "nowait"]
)
NAMED = ["map", "to", "if", "device", "depend", "private", "firstprivate", "reduction", "collapse", "defaultmap"]
NAMED += ["linear", "default", "use_device_ptr", "is_device_ptr", "lastprivate"]
JUNK = st.lists(SCRAPS, max_size=6).map("".join)
CLAUSE = st.one_of(JUNK, st.builds("{}({})".format, st.sampled_from(NAMED), JUNK))
DIRECTIVE = st.builds(lambda s, c: f"!$omp {s} {' '.join(c)}\n", st.sampled_from(STARTS), st.lists(CLAUSE, max_size=3))


@settings(max_examples=400, deadline=None, derandomize=True)
@given(
    DIRECTIVE,
    st.sampled_from(["{}", "{}!$omp end target", "{}!$omp end target data", "!$omp target\n{}!$omp end target"]),
)
def test_any_directive_is_rewritten_or_refused_clearly(directive, frame):
    with contextlib.suppress(FortliftError):
        assert rewritten(frame.format(directive + LOOP)).text.startswith('# 1 "p.f90"')


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("!$omp target\nt = 1", "the target directive has no end target"),
        ("!$omp target data map(a)", "has no end target data"),
        ("!$omp end target", "closes nothing"),
        ("!$omp target teams loop\nt = 1", "a DO loop must follow"),
        ("!$omp target update to(a", "is not closed"),
        ("!$omp target update", "needs a to or from clause"),
        ("!$omp target enter data map(from: a)", "cannot have the map type from"),
        ("!$omp target enter data map(mapper(m), to: a)", "no mapper m is known for a"),
        ("!$omp target update to(iterator(k = 1): a(k))", "is not of the form name = first:last"),
        ("!$omp target enter data map(to: b(1:2))", "b has rank 2"),
        ("!$omp target enter data map(to: c)", "the size of c is unknown"),
        ("!$omp target enter data map(to: a + 1)", "is not a variable"),
    ],
)
def test_invalid_directives_are_errors_with_a_place(body, message):
    with pytest.raises(FortliftError, match=f"p.f90:4: .*{message}"):
        rewritten(body)


@pytest.mark.parametrize(
    ("clause", "after", "live"),
    [
        ("", "", False),
        ("map(t)", "", True),
        ("", "a(1) = t", True),
        ("", "t = 0\na(1) = t", False),
        ("", "if (n > 1) t = 0\na(1) = t", True),
        ("", "if (n > 1) then\nt = 0\nelse\nt = 1\nend if\na(1) = t", False),
        ("", "if (n > 1) then\nt = 0\nelse\na(1) = t\nend if", True),
        ("", "do j = 1, n\nt = 0\nend do\na(1) = t", True),
        ("", "if (n > 1) go to 1\nt = 0\n1 a(1) = t", True),
        ("", "call f(t)", True),
        ("", "print *, t", True),
        ("", "block\nreal t\nt = 0\nend block\na(1) = t", True),
        ("", "!$omp parallel private(t)\nt = 0\n!$omp end parallel\na(1) = t", True),
        ("", "!$omp parallel private(t)\na(1) = t\n!$omp end parallel", False),
        ("", "!$omp parallel firstprivate(t)\na(1) = t\n!$omp end parallel", True),
        ("", LOOP, False),
    ],
)
def test_a_scalar_is_live_out_only_if_it_may_be_read(clause, after, live):
    device = StandIn()
    rewritten(f"!$omp target {clause}\n{LOOP}{after}\n!$omp end target", device)
    assert ("t" in {variable.name for variable in device.nests[0].live_out}) == live


@pytest.mark.parametrize(
    ("frame", "live"),
    [
        ("{}", False),
        ("{}t = 0\nu = t", False),
        ("{}u = t", True),
        ("save t\n{}", True),
        ("do j = 1, n\nu = t\n{}end do", True),
        ("1 u = t\n{}read(*, *, err=1) u", True),
        ("!$omp target enter data map(to: t)\n{}", True),
    ],
)
def test_a_scalar_mapped_by_default_is_live_out_only_if_the_procedure_needs_it(frame, live):
    device = StandIn()
    rewritten(frame.format(f"!$omp target defaultmap(tofrom: scalar)\n{LOOP}!$omp end target\n"), device)
    assert ("t" in {variable.name for variable in device.nests[0].live_out}) == live


@pytest.mark.parametrize(
    ("frame", "scratch", "threads"),
    [
        ("{}", "t", True),
        ("block\nreal v\n{}end block\n", "t", True),
        ("block\nreal v\n{}end block\n", "v", False),
        ("associate (v => t)\n{}end associate\n", "v", False),
    ],
)
def test_a_loop_left_on_the_cpu_gets_threads_unless_they_would_share_a_temporary(frame, scratch, threads):
    on_device = "!$omp do\ndo i = 1, n\na(i) = 1\nend do\n"
    on_cpu = f"!$omp do schedule(guided)\ndo i = 1, n\n{scratch} = refused\na(i) = {scratch}\nend do\n"
    body = f"!$omp target\n!$omp parallel private(t)\n{frame.format(on_device + on_cpu)}!$omp end parallel"
    text = rewritten(f"{body}\n!$omp end target").text
    assert "num_threads(1)" in text
    assert ("parallel do schedule(guided)" in text) == threads


def test_account_lists_transfers_and_launches():
    body = f"!$omp target data map(to: a)\n!$omp target loop private(t)\n{LOOP}!$omp end target data"
    assert rewritten(body).account.splitlines() == [
        "p.f90:4: target data",
        "  allocate and copy in a, unless it is present",
        "p.f90:5: target loop",
        "  allocate and copy in a, unless it is present",
        "  pass the values of n",
        "  launch line 6 on the aie: n, a (written)",
        "  copy out and release a, unless it is still mapped",
        "p.f90:10: end target data",
        "  release a",
    ]


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("t = sum(a)", "the stand-in refuses it"),
        ("associate (b => a, u => sum(a))\nt = u\nend associate", "it works on the array a"),
        ("if (any(a > 0)) t = 1", "it works on the array a"),
        ("print *, a(2:)", "it works on the array a"),
        ("call f(t)", "it calls a procedure"),
        ("t = sum([(a(i), i = 1, n)])", "it has an implied DO"),
        ("1 t = t + 1\nif (t < 9) go to 1", "it repeats statements with GO TO"),
        ("t = size(a) + a(1)", "this region has no loop"),
    ],
)
def test_work_outside_a_loop_gets_a_remark_and_a_place_in_the_report(statement, reason):
    result = rewritten(f"!$omp target map(t)\n{statement}\n!$omp end target", StandIn(refuse=True))
    assert [placement.reason[: len(reason)] for placement in result.loops] == [reason]
    assert len(result.remarks) == result.text.count("call fortlift_count(") == 1


def test_scalar_statements_beside_a_loop_are_not_work():
    assert rewritten(f"!$omp target\nu = size(a)\n{LOOP}if (n > 0) a(1) = 2\n!$omp end target").remarks == ()


SUM = "do i = 1, n\nt = t + a(i)\nend do\n"
REDUCED = f"!$omp parallel do reduction(+: t)\n{SUM}"


@pytest.mark.parametrize(
    ("clause", "body", "after", "remark"),
    [
        ("", REDUCED, "a(1) = t", "nothing maps t, but the result of its reduction comes back"),
        ("", f"t = 0\n{REDUCED}t = sqrt(t)\n", "a(1) = t", "nothing maps t"),
        ("", SUM, "a(1) = t", "warning: t is accumulated with no reduction clause"),
        ("", REDUCED, "t = 0", None),
        ("firstprivate(t)", REDUCED, "a(1) = t", None),
        ("defaultmap(firstprivate: scalar)", REDUCED, "a(1) = t", None),
        ("", f"!$omp teams distribute\ndo j = 1, n\nt = 0\n{REDUCED}b(1, j) = t\nend do\n", "a(1) = t", None),
    ],
)
def test_a_reduction_into_a_scalar_that_nothing_maps_comes_back(clause, body, after, remark):
    result = rewritten(f"!$omp target {clause}\n{body}!$omp end target\n{after}")
    assert [each.text[: len(remark or "")] for each in result.remarks] == ([remark] if remark else [])
    assert ("copy out and release t, always" in result.account) == bool(remark)
