"""Every way that a scalar can be read after its loop, and some ways that it cannot."""

import pytest

from fortlift.frontend.nest import Nest
from fortlift.host.regions import nests_of, regions_of
from tests.frontend.helpers import read

MODULE = """
module m
  integer :: global
  namelist /settings/ global
  type t
    integer :: x
  end type
  type mortal
    integer :: x
  contains
    final :: bury
  end type
contains
  subroutine bury(d)
    type(mortal) :: d
    print *, global
  end subroutine
end module
"""
LOOP = "do i = 1, 9\n{0} = 2*i\na(i) = {0}\nend do"
PLUS = "integer function plus(p, q)\n{}, intent(in) :: p, q\nplus = last\nend function"
ADDING = "interface operator(+)\nprocedure plus\nend interface"


def handed_back(body, declarations="", inner="", header="subroutine s(a)"):
    """The scalars that the first loop must leave right."""
    lines = [
        MODULE,
        header,
        "use m",
        declarations,
        "integer :: a(9)",
        body,
        f"contains\n{inner}" if inner else "",
        "end",
    ]
    nests = nests_of(regions_of(read("\n".join(lines)))).values()
    return {variable.name for variable in next(each for each in nests if isinstance(each, Nest)).live_out}


def after_region(rest, *others, **more):
    region = f"!$omp target defaultmap(tofrom: scalar)\n{LOOP.format('last')}\n!$omp end target"
    return handed_back(rest.replace("@", region) if "@" in rest else f"{region}\n{rest}", *others, **more) - {"i"}


def in_region(name, rest, *others, around="@"):
    return handed_back(around.replace("@", f"!$omp target\n{LOOP.format(name)}\n{rest}\n!$omp end target"), *others)


@pytest.mark.parametrize(
    "parts",
    [
        ("write (*, nml=out)", "namelist /other/ k /out/ k, last"),
        ("if (k > 0) write (*, out)", "namelist /out/ last"),
        ("block; integer :: last; last = 0; write (*, out); end block", "namelist /out/ last"),
        ("call show", "namelist /out/ last", "subroutine show\nwrite (*, out)\nend subroutine"),
        ("rewind last",),
        ("backspace last",),
        ("endfile last",),
        ("sync images (last)",),
        ("k = f(1)", "f(j) = j + last"),
        ("k = p + p", f"type(t) :: p\n{ADDING}", PLUS.format("type(t)")),
        ("k = .true. + .false.", ADDING, PLUS.format("logical")),
        (
            "last = p",
            "type(t) :: p\ninterface assignment(=)\nprocedure add\nend interface",
            "subroutine add(k, q)\nintent(inout) k\ntype(t), intent(in) :: q\nk = k + q%x\nend subroutine",
        ),
        ("block; real :: w(last); end block",),
        ("block; real :: w(peek()); end block", "", "pure integer function peek()\npeek = last\nend function"),
        ("block; integer :: last; last = 0; end block; k = last",),
        ("!$omp target map(a(1:last))\n!$omp end target",),
        ("!$omp target enter data map(to: a) device(last)",),
        ("!$omp parallel do schedule(static, last)\ndo k = 1, 2\nend do",),
        ("!$omp task depend(in: a(last))\n!$omp end task",),
        ("!$omp parallel\n!$omp cancel parallel if(last > 0)\n!$omp end parallel",),
        ("last = 0\n!$omp target update from(last)\nk = last",),
        ("!$omp task shared(last) depend(in: a)\nk = last\n!$omp end task\n@\n!$omp taskwait",),
        ("1 k = last\n@\nif (k < 5) go to 1",),
        ("do while (last < 5)\n@\nend do",),
        ("associate (y => last)\n@\nk = y\nend associate",),
        ("", "save"),
        ("", "common /c/ last"),
        ("", "target last"),
    ],
    ids=lambda parts: parts[0][:30] or parts[1],
)
def test_read_after_the_region(parts):
    assert after_region(*parts) == {"last"}


def test_the_result_of_an_entry_is_read_by_the_caller():
    assert after_region("entry last(a)\n@", header="function k(a)") == {"last"}


@pytest.mark.parametrize(
    "parts",
    [
        ("",),
        ("last = 0; k = last",),
        ("write (*, out)", "namelist /out/ k"),
        ("k = k + p%x", f"type(t) :: p\n{ADDING}", PLUS.format("type(t)")),
        ("!$omp parallel do private(last)\ndo k = 1, 2\nlast = k\nend do",),
    ],
)
def test_not_read_after_the_region(parts):
    assert after_region(*parts) == set()


@pytest.mark.parametrize(
    "parts",
    [
        ("global", "write (*, settings)"),
        ("global", "block; use m, only: other => global; a(1) = other; end block"),
        ("global", "block; type(mortal) :: d; end block"),
        ("global", "d = d", "type(mortal) :: d"),
        ("last", "!$omp parallel do schedule(dynamic, last)\ndo k = 1, 2\nend do"),
    ],
)
def test_read_later_in_the_region(parts):
    assert parts[0] in in_region(*parts)


def test_read_by_a_name_from_outside_the_region():
    assert "last" in in_region("last", "a(1) = y", around="associate (y => last)\n@\nend associate")


@pytest.mark.parametrize(
    ("directive", "indices"),
    [
        ("loop", {"i", "j"}),
        ("parallel loop collapse(2)", {"i", "j"}),
        ("loop private(i)", {"j"}),
        ("simd", {"i", "j"}),
        ("parallel do simd", {"i"}),
        ("parallel do", set()),
    ],
)
def test_indices_after_a_loop_directive(directive, indices):
    loops = "do i = 1, 3\ndo j = 1, 3\na(i + 3*j - 3) = 0\nend do\nend do"
    assert handed_back(f"!$omp target\n!$omp {directive}\n{loops}\na(1) = i + j\n!$omp end target") == indices


def test_a_mapped_index_outlasts_a_combined_loop():
    assert handed_back("!$omp target teams loop map(from: i)\ndo i = 1, 9\na(i) = 0\nend do") == {"i"}
