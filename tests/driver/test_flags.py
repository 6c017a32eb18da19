"""Each flag keeps its meaning, on the device and in host code. Most verdicts need no build."""

import itertools
import re

import pytest

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.flags import TABLE, Impact, row_of
from fortlift.frontend.fortran.intrinsic_names import GNU, SINCE
from fortlift.frontend.fortran.summaries import write_summaries
from tests.frontend.helpers import nest_of, read
from tests.host.standin import StandIn, rewritten_for
from tests.support import FORTLIFT_FC, ROOT, execute, run, run_gfortran, write

LIBRARY = """
module library
  implicit none
  integer, parameter :: three = 3
  real :: scale = 2
contains
  real function clipped(x)
    real :: x, t
    t = 2*x
    if (t > 1) then
      clipped = 1
    else
      clipped = t
    end if
  end function
  integer function counter(i)
    integer :: i, count
    if (i == 1) count = 0
    count = count + 1
    counter = count
  end function
  real function partial(x)
    real :: x
    if (x < 0) return
    partial = x
  end function
end module
"""


def verdict(statement, *flags, declarations="", library=LIBRARY):
    """Why the loop stays on the CPU, or None."""
    head = f"program p\nuse library\nreal :: a(9), b(9)\ninteger :: k(9), i\n{declarations}\n"
    text = f"{library}{head}!$omp target\ndo i = 1, 8\n{statement}\nend do\n!$omp end target\nend\n"
    try:
        nest_of(read(text, "prog.f90", *flags))
    except KeepOnCpu as refusal:
        return str(refusal)
    return None


@pytest.mark.parametrize(
    "flags",
    [
        "-O3 -DNDEBUG -fPIC -flto=auto -fno-fat-lto-objects -funroll-loops -march=native -mtune=generic -mavx2",
        "-Wall -g -fcheck=bounds -fcheck=array-temps -fbacktrace -fcoarray=single -fimplicit-none -fmax-errors=1",
        "-ffile-prefix-map=/a=. -fstack-protector-strong -fstack-clash-protection -fcf-protection -fexceptions",
        "-fallow-argument-mismatch -fconvert=big-endian -std=legacy -fno-range-check -fno-second-underscore -fdec",
        "-finit-real=snan -finit-integer=-99 -ffpe-trap=invalid -fno-omit-frame-pointer -fno-automatic -fwrapv",
        "-ffp-contract=off -ffp-contract=fast -fshort-enums -fno-short-enums -mfpmath=sse -fno-sign-zero",
    ],
)
def test_the_flags_of_real_builds_keep_no_loop_on_the_cpu(flags):
    assert verdict("a(i) = clipped(b(i + 1))*three", *flags.split()) is None


@pytest.mark.parametrize(
    ("flag", "kept", "offloaded"),
    [
        ("-fof-a-later-release", "k(i) = 1", None),
        ("-fshort-enums", "k(i) = 1", None),
        ("-fpack-derived", "k(i) = 1", None),
        ("-fsignaling-nans", "a(i) = a(i)*b(i) + 1", "if (b(i) > 0) a(i) = -b(i)"),
        ("-mfpmath=387", "a(i) = a(i)*b(i) + 1", "k(i) = k(i)*3"),
        ("-ftrapv", "k(i) = k(i) + 1", "a(i) = b(i + 1)*2"),
        ("-fno-sign-zero", "a(i) = sign(1.0, b(i))", "k(i) = sign(1, k(i))"),
        ("-fno-range-check", "k(i) = 3000000000/7", "k(i) = -2147483648 + 2**30"),
        ("-fno-range-check", "k(i) = 2**32/4", "k(i) = 3000000000_8/7"),
        ("-fno-range-check", "k(i) = 3**70/7", "k(i) = 3**7/7"),
        ("-fno-automatic", "k(i) = counter(i)", "a(i) = clipped(b(i))"),
        ("-finit-real=nan", "a(i) = partial(b(i))", "a(i) = clipped(b(i))"),
        (
            "-finit-integer=5",
            "block\ninteger :: j\nk(i) = j\nend block",
            "block\ninteger :: j\nj = i\nk(i) = j\nend block",
        ),
        ("-fdec-intrinsic-ints", "k(i) = imod(i, 2)", "k(i) = mod(i, 2)"),
    ],
)
def test_a_flag_keeps_on_the_cpu_just_the_loops_that_it_bears_on(flag, kept, offloaded):
    assert f"prog.f90 is compiled with {flag}, which " in verdict(kept, flag)
    assert offloaded is None or verdict(offloaded, flag) is None


def test_a_module_is_judged_by_its_own_flags(tmp_path):
    def used(statement, flag):
        write(tmp_path, "library.mod", b"")
        write_summaries(read(LIBRARY, "library.f90", flag), tmp_path)
        return verdict(statement, f"-I{tmp_path}", library="")

    assert "library.f90 is compiled with -fno-automatic" in used("k(i) = counter(i)", "-fno-automatic")
    assert "library.f90 is compiled with -fsignaling-nans" in used("a(i) = clipped(b(i))", "-fsignaling-nans")
    assert used("a(i) = scale*b(i)", "-fsignaling-nans") is None
    assert "library.f90 is compiled with -freal-4-real-8" in used("a(i) = scale*b(i)", "-freal-4-real-8")
    assert "is real(8), but is given real(4)" in used("a(i) = clipped(b(i))", "-fdefault-real-8")


def test_module_private_hides_names():
    source = read("module m\nreal :: x, y\npublic y\nend\nuse m\nend", "prog.f90", "-fmodule-private")
    module, program = source.units
    assert (program.lookup("x").scope, program.lookup("y").scope) == (program, module)


def test_a_later_intrinsic_is_not_taken_for_one():
    assert "the body of erf is not known" in verdict("a(i) = erf(b(i))", "-std=f2003")
    assert verdict("a(i) = erf(b(i))", "-std=f2003", "-fall-intrinsics") is None
    assert verdict("a(i) = erf(b(i))", "-std=f2008") is None
    assert "the body of and is not known" in verdict("k(i) = and(i, 1)", "-std=f2018")


def test_an_old_standard_leaves_the_later_names_of_intrinsic_modules_free():
    text = "module m\ninteger, parameter :: real64 = 4\nend\nuse iso_fortran_env\nuse m\nreal(real64) x\nend"
    assert read(text, "prog.f90", "-std=f2003").units[1].lookup("x").type.kind == 4


@pytest.mark.parametrize(("flag", "year"), [("f95", 1995), ("f2003", 2003), ("f2008", 2008), ("gnu", GNU)])
def test_the_standard_of_each_intrinsic_is_gfortrans(tmp_path, flag, year):
    write(tmp_path, "names.f90", "".join(f"subroutine s{at}; intrinsic {name}; end\n" for at, name in enumerate(SINCE)))
    done = execute(tmp_path, "gfortran", "-fsyntax-only", "-fmax-errors=0", f"-std={flag}", "names.f90")
    refused = {list(SINCE)[int(line) - 1] for line in re.findall(r"names.f90:(\d+):", done.stderr)}
    assert refused == {name for name in SINCE if SINCE[name] > year}


OLD_STANDARD = """
function norm2(v)
  real :: norm2, v(3)
  norm2 = v(1) + 7
end function
function storage_size(i)
  integer :: storage_size, i
  storage_size = i
end function
function gamma(x)
  gamma = x + 100
end function
subroutine move_alloc(i)
  print *, i
end subroutine
program p
  type t; real :: hypot(2); end type
  real :: a(100), norm2, hypot = 1
  real, allocatable :: c(:)
  integer :: storage_size
  character(8) :: parity
  !$omp target enter data map(alloc: a)
  10 format (3f8.1, a)
  !$omp target
  !GCC$ unroll 2
  do i = 1, 100
    a(i) = real(i)                                                              + 1000
  end do
  !$omp end target
  !$omp target exit data map(from: a)
  parity = 'abcdefgh'
  print 10, sum(a), norm2(a(1:3)), gamma(1.0), parity(1:2)
  if (a(1) > 0) call move_alloc(storage_size(3))
  allocate (c(3))
  c = a(1:size(c) + int(a(2)))
  print *, size(c)
  parity = '(dc,i1)'
  print parity, 1
end program
"""


def test_an_old_standard_and_short_lines_mean_what_they_do_to_gfortran(tmp_path):
    flags = ["-std=f95", "-pedantic", "-ffree-line-length-80", "-Wno-line-truncation", "-fmax-identifier-length=12"]
    result = run(tmp_path, OLD_STANDARD, *flags)
    assert result.status == 2 and "Fortran 2003: DC or DP descriptor not allowed" in result.stderr
    assert result.stdout == run_gfortran(tmp_path, OLD_STANDARD, *flags).stdout
    assert result.stdout.split()[:5] == ["5050.0", "8.0", "101.0ab", "3", "3"]
    assert result.loop(25)["device"] == "aie"


WRAPPED_AND_SAVED = """
module m
  type t
    integer :: k = 7, j = 1
  end type
  type u
    type(t) :: in = t(k=9)
  end type
  interface t  ! an initialiser cannot mean this
    module procedure made
  end interface
contains
  pure type(t) function made(k)
    integer, intent(in) :: k
    made = t(100*k, 0)
  end function
  integer function initial()
    type(u), parameter :: x = u()
    initial = x%in%k
  end function
  subroutine step(k, is_first)
    integer :: k(3, 4), i
    integer(1) :: b(3)
    integer(2) :: h
    logical :: is_first
    if (.not. is_first) print '(i0)', i
    b = [100, -128, 3]
    !$omp target simd private(h)
    do i = 1, 3
      h = b(i)*300_2
      k(i, :) = [integer :: b(i) + b(i), h + abs(b(i)) - b(i), sum(b*b), initial()]
    end do
  end subroutine
end module
use m
integer :: k(3, 4)
call step(k, .true.)
call step(k, .false.)
print '(*(i0, 1x))', k
end
"""


def test_narrow_integers_wrap_and_locals_are_saved_as_the_flags_say(tmp_path):
    result = run(tmp_path, WRAPPED_AND_SAVED, "-fwrapv", "-fno-automatic").succeeded()
    assert result.stdout == "4\n-56 0 6 30000 27136 900 25 25 25 9 9 9\n"
    assert [loop["device"] for loop in result.loops] == ["aie"]


HOST_ONLY = """
module m
  use iso_fortran_env
  implicit none
  integer, parameter :: real64 = 8
contains
  subroutine halve(a)
    real(real64), intent(inout) :: a(:)
    integer :: i
    !$omp target map(a)
    do i = 1, size(a)
      a(i) = a(i)/2.0_real64
    end do
    !$omp end target
  end subroutine
end module
"""


def test_warnings_and_the_standard_judge_only_the_users_text(tmp_path):
    strict = ["-c", "-std=f2003", "-pedantic", "-Wall", "-Wextra", "-Wconversion-extra", "-Werror", "-O2"]
    write(tmp_path, "good.f90", HOST_ONLY)
    execute(tmp_path, FORTLIFT_FC, *strict, "good.f90").succeeded()
    write(tmp_path, "later.f90", HOST_ONLY.replace("  end subroutine", "  error stop\n  end subroutine"))
    result = execute(tmp_path, FORTLIFT_FC, *strict, "later.f90")
    assert result.status == 1 and "later.f90:14" in result.stderr and "Fortran 2008: ERROR STOP" in result.stderr


def rewritten(text, name, *flags):
    return rewritten_for(StandIn(refuse=True), read(text, name, *flags)).text


@pytest.mark.parametrize("flags", ["-ffixed-line-length-30", "-ffixed-line-length-32 -fno-pad-source"])
def test_fixed_form_is_cut_and_padded_as_gfortran_does(tmp_path, flags):
    text = (
        "      CHARACTER*60 S\n      S = 'AB\n     &CD'\n\tI = 1                   +1000\n"
        "\t1+ 2                     +9\n"
        "      PRINT *, S; X = 2       +5\n      PRINT *, I, X\n      END\n"
    )
    ours = rewritten(text, "prog.f", *flags.split())
    expected = run_gfortran(tmp_path, text, *flags.split(), name="prog.f").stdout
    assert run_gfortran(tmp_path, ours, "-ffixed-line-length-none", name="prog.f").stdout == expected


def test_declarations_fit_in_whatever_order_a_unit_begins(tmp_path):
    either_part = ["10 format (i3)", "data k /1/", "entry other{n}(a)"]
    specifications = ["namelist /group/ k", "f(x) = x", "!$omp declare target(k)"]
    directive = "!$omp target enter data map(to: a)"
    orders = [
        order
        for specification in specifications
        for order in itertools.permutations([*either_part, specification, directive])
        if order.index(specification) < order.index(directive)
    ]
    unit = "subroutine unit{n}(a)\nimplicit real(x)\nreal a(9)\nsave k\n%s\n20 a = 1\n!$omp target update to(a)\nend\n"
    units = [(unit % "\n".join(order)).format(n=n) for n, order in enumerate(orders)]
    result = "type(t) function made(a)\ntype t\nsequence\nreal r\nend type\n%s\nmade%%r = a\nend\n"
    named = "character(n) function named(n, a)\n%s\nnamed = ''\nend\n"
    text = "".join([*units, result % directive, named % directive, f"{directive}\n10 format (i3)\na = 1\nend\n"])
    write(tmp_path, "prog.f90", rewritten(text, "prog.f90").encode())
    execute(tmp_path, "gfortran", "-fopenmp", "-fsyntax-only", "prog.f90").succeeded()


def test_no_openmp_makes_comments_of_directives():
    assert [each.code for each in read("!$omp target\n!$ x = 1\nend", "prog.f90", "-fno-openmp").statements] == ["end"]


def test_every_flag_of_gfortrans_own_has_a_row(tmp_path):
    listed = re.findall(r"^  (-f[\w=-]*)", execute(tmp_path, "gfortran", "--help=fortran").stdout, re.MULTILINE)
    assert {flag for flag in listed if row_of(flag).says == row_of("-funheard-of").says} == {"-fbuilding-libgfortran"}


def test_the_manual_has_the_table():
    def line(row):
        flags = " ".join(f"`{flag}`" for flag in row.flags.split())
        is_cpu_only = row.effect not in (Impact.IMPLEMENTED, Impact.HARMLESS)
        return f"| {'CPU-only: ' * is_cpu_only}{row.effect.value} | {row.says} | {flags} |"

    page = (ROOT / "docs" / "flags.md").read_text()
    assert page.partition("## The table")[2].partition("|---|---|---|\n")[2].splitlines() == list(map(line, TABLE))
