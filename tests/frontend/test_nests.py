"""The form of nests, and the reasons for not building one. `test_meaning` checks what they compute."""

import cProfile
import pstats

import pytest
from fparser.two import Fortran2003
from fparser.two.parser import ParserFactory
from hypothesis import given, settings
from hypothesis import strategies as st

from fortlift.diagnostics import FortliftError, KeepOnCpu
from fortlift.frontend.fortran.parser import parse
from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.lowering.build import build_nest
from fortlift.frontend.nest import Const, Home, Part
from fortlift.frontend.nest_text import format_nest
from fortlift.frontend.nest_walk import references
from fortlift.frontend.sharing import Sharing
from fortlift.ops import Type
from tests.frontend.helpers import marked_loop, nest_of, read

PROGRAM = """\
module m
  real :: gain
  real, private :: secret
  type cell
    complex(8) :: z(2)
    real, allocatable :: v(:)
  end type
contains
  real function scaled(x)
    scaled = gain*x
  end function
  real function hidden(x)
    hidden = secret*x
  end function
  real function counted(x)
    integer :: calls = 0
    counted = calls
  end function
  recursive real function endless(x) result(y)
    y = endless(x)
  end function
  real function erf(x)
    !$omp flush
    x = x + 1
  end function
  real function either(x)
    optional x
    either = merge(1, 0, present(x))
  end function
end module
subroutine s(n, a, b, f, maybe)
  use m, only: scaled, hidden, counted, endless, erf, either, cell
  real :: a(0:n), b(n, *), w(-1:1), q(2), other
  real, optional :: maybe
  real, allocatable :: c(:)
  real, volatile :: flag
  real(16) :: quad
  character(4) :: word
  type(cell) :: p(8)
  equivalence (q, other)
  !$omp target
  do i = 1, n
    {}
  end do
contains
  real function peek()
    peek = i
  end function
end
"""


def nest(body, sharing=None):
    return nest_of(read(PROGRAM.format(body)), sharing)


def variables(built):
    return {ref.variable.name: ref.variable for ref in references(built.body)}


def test_homes():
    found = variables(nest("p(i)%z(2) = scaled(a(i))"))
    assert found["p_z_im"].home == Home((Part("p", 1), Part("z", 1)), size=8, offset=8)
    assert found["gain"].home == Home((Part("gain", 0),), size=4, module="m")
    assert found["scaled"].home is None


def test_spellings():
    found = variables(nest("p(i)%z(2) = scaled(a(i)) + scaled(sum(a))"))
    spellings = {name: found[name].spelling for name in ("p_z_re", "scaled_2", "sum")}
    assert spellings == {"p_z_re": "p%z", "scaled_2": "scaled", "sum": ""}


def test_clauses():
    source = read(PROGRAM.format("w = i; t = w(0); total = total + t"))
    private = {marked_loop(source).index: frozenset({"w", "unused"})}
    built = nest_of(source, Sharing((("-", "total"),), frozenset({"t", "n"}), private))
    assert format_nest(built).splitlines()[:3] == ["reduce add total", "live t", "do i = 1, n, 1 private(w)"]
    assert variables(built)["w"].bounds == ((Const(-1, Type.I32), Const(1, Type.I32)),)


def test_only_a_harmless_directive_is_passed_over():
    source = read(PROGRAM.format("!$omp simd\ndo j = 1, n\nb(j, i) = 0\nend do"))
    with pytest.raises(KeepOnCpu, match="at line 43, the directive 'simd'"):
        nest_of(source)
    harmless = frozenset(each.index for each in source.statements if each.kind is Kind.DIRECTIVE)
    assert "b(j, i) = 0.0" in format_nest(nest_of(source, Sharing(harmless=harmless)))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "a(1:) = b(:, i)*a(0)",
            ["tmp = a(0)", "forall element = 1, upper(a, 0), 1", "a(element) = mul(b(element, i), tmp)"],
        ),
        (
            "do concurrent (k = 1:n, j = 1:2); b(k, j) = 0; end do",
            ["do j = 1, 2, 1", "do k = 1, n, 1", "b(k, j) = 0.0"],
        ),
        ("x = -x**-2*(y + 1) + 2*3.0", ["x = add(neg(mul(powi(x, -2), add(y, 1.0))), 6.0)"]),
        ("if (x > 0) cycle; x = 1", ["block cycle", "if lt(0.0, x)", "leave cycle", "x = 1.0"]),
    ],
)
def test_form(body, expected):
    assert [line.strip() for line in format_nest(nest(body)).splitlines()[1:]] == expected


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("print *, i", "at line 43, the loop does input or output"),
        ("if (i > n) error stop", "may STOP"),
        ("word = 'a'", "character data"),
        ("1 x = 0; go to 1", "jumps backward"),
        ("quad = 1", r"real\(16\)"),
        ("x = flag", "flag is VOLATILE"),
        ("x = other", "EQUIVALENCE"),
        ("x = elsewhere(1.0)", "the body of elsewhere is not known"),
        ("x = f(1.0)", "f is a dummy procedure"),
        ("x = gamma(1.0)", "the intrinsic GAMMA"),
        ("x = transfer(1d0, x)", "only between numbers of one size"),
        ("w = transfer(a, w)", "only a scalar integer or real"),
        ("x = 1e39", r"1e39 is out of the range of real\(4\)"),
        ("call random_number(x)", "the intrinsic RANDOM_NUMBER"),
        ("x = erf(x)", "at line 23, the directive 'flush'"),
        ("x = hidden(x)", "secret, which is private to module m"),
        ("x = counted(x)", "calls is saved"),
        ("x = endless(x)", "endless is recursive"),
        ("x = scaled(1)", r"is real\(4\), but is given integer\(4\)"),
        ("x = either(maybe)", "known only at run time"),
        ("x = peek()", "uses i, which the loop changes"),
        ("x = size(b)", "the size of b is assumed"),
        ("where (a > 0); a = 0; c = a(1); end where", "split it into statements"),
        ("x = " + "(" * 100 + "x" + ")" * 100, "nested more than 60 deep"),
        ("x = x" + " + x" * 30_000, "longer than 50000 characters"),
        ("if (x > 0) then\n" * 60 + "x = 0" + "\nend if" * 60, "nested more than 50 deep"),
    ],
    ids=lambda text: text[:24],
)
def test_reasons(body, reason):
    with pytest.raises(KeepOnCpu, match=reason):
        nest(body)


@pytest.mark.parametrize(("flag", "reason"), [("-finit-local-zero", "-finit"), ("-freal-4-real-8", "kind")])
def test_options_that_are_not_followed(flag, reason):
    with pytest.raises(KeepOnCpu, match=reason):
        nest_of(read(PROGRAM.format("block; real :: t; x = t; end block"), "prog.f90", flag))


def test_long_sums_and_deep_calls():
    assert format_nest(nest("x = 0" + " + a(i)*2" * 2000)).count("add(") == 2000
    assert format_nest(nest("x = " + "sin(max(y, " * 29 + "x" + "))" * 29)).count("sin(") == 29


@pytest.mark.parametrize(
    ("written", "standard"),
    [
        ("x = y**-x*y", "x = y**(-x)*y"),
        ("x = y**-x**y", "x = y**(-(x**y))"),
        ("x = y - -x*y + x", "x = y - (-(x*y)) + x"),
        ("if (x > 0 .xor. y > 0 .and. i > 1) x = 1", "if (x > 0 .neqv. (y > 0 .and. i > 1)) x = 1"),
        ("x = atan(y, x)", "x = atan2(y, x)"),
        ("block; real(kind(1.5q-3)/2) t; t = y; end block", "block; real(8) t; t = y; end block"),
        ("x = count([(x >= y), .true._4])", "x = count([x >= y, .true.])"),
        ("x = max((1.0), y) + abs((1.0, 2.0)) + max(1.0, 2.0)", "x = max(1.0, y) + abs(cmplx(1, 2)) + 2.0"),
        (
            "block; real x1d; x1d = y; x = 1d-3*-x1d-3; end block",
            "block; real x1d; x1d = y; x = 1d-3*(-x1d)-(3); end block",
        ),
        ("block; real _u; _u = y; x = _u; end block", "block; real _u; _u = (y); x = (_u); end block"),
        ("block; real huge(2, 2); huge(1, 2) = y; end block", "block; real huge(2, 2); huge(1, 1 + 1) = y; end block"),
        ("do j = 1, 3.0; x = j; end do", "do j = 1, 3; x = j; end do"),
        ("forall (integer :: j = 1:n) a(j) = 0", "forall (j = 1:n) a(j) = 0"),
        ("if (.false.) call f<<<1, 2>>>(x); x = 1", "x = 1"),
    ],
    ids=lambda text: text[:24],
)
def test_syntax_that_fparser_alone_lacks_or_misreads(written, standard):
    assert format_nest(nest(written)) == format_nest(nest(standard))


def test_syntax_that_fparser_lacks_costs_only_the_loop_that_has_it():
    loops = "".join(f"do i = 1, 2\n{body}\nend do\n" for body in ("a(i) = b[1]", "a(i) = i"))
    source = read(f"subroutine s(c)\nreal a(2) /1., 2./, b[*], c(..)\n!$omp target\n{loops}end")
    with pytest.raises(KeepOnCpu, match=r"at line 5, the syntax of 'a\(i\)=b\[1\]' is not understood"):
        nest_of(source)
    second = source.statements[-4]
    assert "a(i) = f32(i)" in format_nest(build_nest(source.construct(second), second.scope, Sharing()))


def test_parsing_grows_as_the_text_does():
    def calls(code):
        profile = cProfile.Profile()
        profile.runcall(parse, code)
        return pstats.Stats(profile).total_calls

    parse("a + b")
    assert calls("+".join(f"p(i+{k})" for k in range(400))) < 5 * calls("+".join(f"q(i+{k})" for k in range(100)))
    assert calls("p(" * 40 + "1.0" + ")" * 40) < 12 * calls("q(" * 10 + "1.0" + ")" * 10)


def test_others_who_use_fparser_keep_its_own_grammar():
    parse("x + 1")
    ParserFactory().create(std="f2003")
    assert isinstance(parse("sin(theirs)"), Fortran2003.Part_Ref)
    assert isinstance(Fortran2003.Expr("sin(theirs)"), Fortran2003.Intrinsic_Function_Reference)


def test_calls_that_multiply_are_cut_short():
    functions = "".join(f"function f{n}(x)\nf{n} = f{n + 1}(x) + f{n + 1}(x) + f{n + 1}(x)\nend\n" for n in range(20))
    source = read(f"!$omp target\ndo i = 1, 2\nx = f0(x)\nend do\nend\n{functions}function f20(x)\nf20 = x\nend")
    with pytest.raises(KeepOnCpu, match="too large"):
        nest_of(source)


PIECES = "a b c p w x i z v ( ( ) ) [ ] , , : :: % = => + - * ** / .and. .x. == 1 0 2.5 'q' ; & \n \n"
WORDS = "if then else do end where forall concurrent select case block associate real call sum size scaled matmul max"


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*PIECES.split(" "), *WORDS.split()]), max_size=16))
def test_nonsense_is_refused_without_a_traceback(pieces):
    for start in ("", "x = "):
        try:
            built = nest(start + " ".join(pieces))
        except (KeepOnCpu, FortliftError) as reason:
            assert str(reason)
        else:
            assert built.body
