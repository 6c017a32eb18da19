"""What keeps a call on the CPU, and which procedure it means. `programs/calls.f90` checks what calls compute."""

import pytest

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.nest_text import format_nest
from fortlift.frontend.sharing import Sharing
from tests.frontend.helpers import marked_loop, nest_of, read

TYPES = """
type plain
  integer :: x
end type
type mortal
  integer :: x
contains
  final :: bury
end type
type, extends(mortal) :: heir
end type
type holder
  type(heir) :: inside(2)
end type
type owner
  integer :: x
  real, allocatable :: v(:)
end type
type link
  integer :: x
  real, pointer :: p => null()
end type
type summed
  integer :: x
contains
  procedure :: add => add_summed
  generic :: operator(+) => add
end type
type, extends(plain) :: more
  integer :: y = 0
end type
type sized(k)
  integer, kind :: k = 8
  real(k) :: x
end type
type row
  sequence
  integer :: x
end type
"""
BINDINGS = """
subroutine bury(m)
  type(mortal) :: m
end subroutine
elemental integer function add_summed(p, q)
  class(summed), intent(in) :: p, q
  add_summed = 1
end function
"""


def nest(statement, procedures="", module="", local="", externals="", sharing=None):
    lines = ["module m", TYPES, module, "contains", BINDINGS, procedures, "end module", externals]
    lines += ["subroutine s(a)", "use m", "integer :: a(9)", local, "!$omp target", "do i = 1, 9", statement]
    return format_nest(nest_of(read("\n".join([*lines, "end do", "end"])), sharing))


def function(name, *lines, value="i"):
    return "\n".join([f"integer function {name}(i)", *lines, f"{name} = {value}", "end function", ""])


def taking(declaration):
    return f"subroutine take(d)\n{declaration}\nend subroutine"


def generic(name, *specifics):
    return f"interface {name}\nmodule procedure {', '.join(specifics)}\nend interface"


@pytest.mark.parametrize(
    ("dummy", "actual", "reason"),
    [
        ("type(mortal), intent(out) :: d", "type(mortal) :: v(9)", "d of take is finalised"),
        ("type(holder), intent(out) :: d", "type(holder) :: v(9)", "d of take is finalised"),
        ("type(holder), value :: d", "type(holder) :: v(9)", "may call its final procedure"),
        ("class(plain), intent(out) :: d", "class(plain), allocatable :: v(:)", "known only at run time"),
        ("type(owner), intent(out) :: d", "type(owner) :: v(9)", "deallocates or nullifies its component v"),
        ("type(link), intent(out) :: d", "type(link) :: v(9)", "deallocates or nullifies its component p"),
        ("class(*) :: d", "real :: v(9)", r"d is class\(\*\)"),
        ("real :: d; type(holder) :: unused", "real :: v(9)", "the local variable unused is finalised"),
        ("use unseen, only: t; real :: d; type(t) :: unused", "real :: v(9)", "its type is not wholly known"),
        ("real :: d; real, managed :: t", "real :: v(9)", "the declaration 'real, managed :: t' at prog.f90:"),
        ("virtual t(4); real :: d", "real :: v(9)", "the declaration 'virtual t"),
        ("real :: d, p(2), q(2); data (p(k), q(k), k = 1, 2) /4*1.0/; d = q(1)", "real :: v(9)", "q is saved"),
        ("real :: d\n!GCC$ ATTRIBUTES weak :: take", "real :: v(9)", r"'!GCC\$ ATTRIBUTES weak :: take' at prog"),
        ("real :: d\n!$omp declare target device_type(host)", "real :: v(9)", "for the host alone"),
        ("real :: d\n!$omp simd linear(j)\ndo k = 1, 2\nd = j\nend do", "real :: v(9)", r"the clause linear\(j\)"),
        ("real :: d\n!$omp simd reduction(mine: d)\ndo k = 1, 2\nd = k\nend do", "real :: v(9)", "user-defined"),
    ],
)
def test_what_a_call_implies(dummy, actual, reason):
    with pytest.raises(KeepOnCpu, match=reason):
        nest("call take(v(i))", taking(dummy), local=actual)


ANY_RANK = "integer function any_rank(i)\ninteger :: i(..)\nany_rank = 1\nend function\n"
ANY_TYPE = "integer function any_type(i)\nclass(*) :: i\nany_type = 1\nend function\n"
UNCHECKED = function("unchecked", "real :: i(*)", "!GCC$ ATTRIBUTES NO_ARG_CHECK :: i", value="1")
SEPARATE = "interface\nmodule integer function far(i)\nend function\nend interface\n"
OTHER_ROW = "subroutine copy_row(p, q)\ntype row\nsequence\ninteger :: x\nend type\ntype(row) :: p, q\nend subroutine"
ADD_ROWS = "integer function add_rows(p, q)\ntype(summed), intent(in) :: p(:), q\nadd_rows = 2\nend function"
COUNTING = "impure elemental integer function counting(i)\nintent(inout) i\ni = i + 1\ncounting = i\nend function"
OPTIONAL = "elemental integer function either(i, j)\nintent(in) i, j\noptional j\neither = i\nend function"


@pytest.mark.parametrize(
    ("statement", "parts", "reason"),
    [
        ("a(i) = abs(i)", (ANY_RANK, generic("abs", "any_rank")), "the rank of i is assumed"),
        ("a(i) = abs(i)", (ANY_TYPE, generic("abs", "any_type")), r"i is class\(\*\)"),
        ("a(i) = abs(i)", (UNCHECKED, generic("abs", "unchecked")), "NO_ARG_CHECK"),
        (
            "a(i) = abs(i)",
            (function("odd", "integer(ichar('d') - 96) i"), generic("abs", "odd")),
            "kind of some integer",
        ),
        ("a(i) = abs(i)", ("module procedure far\nfar = 1\nend", SEPARATE + generic("abs", "far")), "not every"),
        ("a(i) = iabs(i)", (function("f", "entry iabs(i)"),), "iabs is an ENTRY"),
        ("p(i) = p(1)", (OTHER_ROW, generic("assignment(=)", "copy_row"), "type(row) p(9)"), "defined twice"),
        ("a(i) = p(i)%x", ("", "", "type(sized) p(9)"), "the declaration 'integer, kind :: k = 8'"),
        ("p(i) = more(plain(1), 2)", ("", "", "type(more) p(9)"), r"is given type\(plain\) in the place of integer"),
        ("block; type(heir) :: h; end block", (), "the local variable h is finalised"),
        ("a(i) = size(counting(a))", (COUNTING,), "impure elemental"),
        ("a = either(a, k)", (OPTIONAL, "", "integer, optional :: k"), "known only at run time"),
        (
            "a(i) = f(i)",
            (function("f", value="n"), "integer n\n!$omp threadprivate(n)"),
            "n is in the directive threadprivate",
        ),
        (
            "a(i) = f(i)",
            (function("f", value="n"), "common /c/ n\n!$omp threadprivate(/c/)"),
            "in the directive threadprivate",
        ),
        ("a(i) = f(i)", (function("f", value="n"), "integer n\n!$omp allocate(n)"), "n is in the directive allocate"),
        ("a(i) = k(i)", ("", "", "", "function k(i) bind(c, name='other')\nk = i\nend"), "the body of k is not"),
    ],
)
def test_what_a_name_may_mean(statement, parts, reason):
    with pytest.raises(KeepOnCpu, match=reason):
        nest(statement, *parts)


def test_a_bound_operator_comes_before_a_generic_one():
    parts = (ADD_ROWS, generic("operator(+)", "add_rows"), "type(summed) p(9)")
    assert "add_summed = 1" in nest("a(i) = p(i) + p(1)", *parts)


def test_harmless_directives():
    directives = ["!$omp declare target", "!$omp declare simd(f)", "!GCC$ attributes deprecated :: f", "!DIR$ ivdep"]
    loop = ["!GCC$ unroll 2", "!$omp simd simdlen(4) linear(k) reduction(+: n)", "do k = 1, 2", "n = n + k", "end do"]
    assert "f = n" in nest("a(i) = f(i)", function("f", *directives, "n = 0", *loop, value="n"))


def test_a_callees_private_copy_leaves_the_original_alone():
    loop = ["n = 7", "!$omp simd private(n)", "do k = 1, 2", "n = k", "end do"]
    lines = [line.strip() for line in nest("a(i) = f(i)", function("f", *loop, value="n")).splitlines()]
    assert {"n = 7", "n_2 = k", "f = n"} <= set(lines)


def test_a_private_structure_starts_with_its_defaults():
    source = read(f"{TYPES}\ntype(more) :: t\ninteger :: a(9)\n!$omp target\ndo i = 1, 9\na(i) = t%y\nend do\nend")
    built = nest_of(source, Sharing(private={marked_loop(source).index: frozenset({"t"})}))
    assert [line.strip() for line in format_nest(built).splitlines()[1:]] == ["t_y = 0", "a(i) = t_y"]


@pytest.mark.parametrize(("operator", "module"), [("iand", ""), (".or.", ""), ("max", "use n, only: max => min")])
def test_a_reduction_that_only_looks_like_openmps_own(operator, module):
    text = f"module n\nintrinsic min\nend\n{module}\n!$omp target\ndo i = 1, 9\nx = x + i\nend do\nend"
    with pytest.raises(KeepOnCpu, match="the reduction of x"):
        nest_of(read(text), Sharing(((operator, "x"),)))


def with_variants(*selectors):
    directives = [f"!$omp declare variant(v{at}) match({each})" for at, each in enumerate(selectors, 1)]
    variants = "integer function v1(j)\nv1 = 101\nend function\n" + function("v2", value="102")
    return nest("a(i) = f(i=i)", variants + function("f", *directives, value="100"))


@pytest.mark.parametrize(
    ("selectors", "value"),
    [
        (["construct={target}"], 101),
        (["device={kind(nohost)}"], 101),
        (["device={kind(host)}"], 100),
        (["construct={target}", "device={kind('nohost')}"], 102),
        (["construct={target}, device={kind(host)}", "device={kind(any)}"], 102),
    ],
)
def test_the_variant_for_the_device_is_inlined(selectors, value):
    assert f"= {value}" in with_variants(*selectors)


@pytest.mark.parametrize("selector", ["construct={parallel}", "user={condition(.true.)}", "device={arch(x86)}", "?"])
def test_other_selectors_are_left_to_the_fortran_compiler(selector):
    with pytest.raises(KeepOnCpu, match="a selector that is not understood"):
        with_variants(selector)


def test_an_interface_may_declare_the_variant():
    interface = (
        "interface\ninteger function f(i)\n!$omp declare variant(v) match(construct={target})\nend\nend interface"
    )
    assert "= 101" in nest("a(i) = f(i)", function("v", value="101"), interface, externals=function("f"))
