"""What names mean, within a file and through compiled modules."""

import pytest

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.summaries import write_summaries
from fortlift.frontend.fortran.symbols import Category, Shape
from fortlift.frontend.nest_text import format_nest
from tests.frontend.helpers import last_scope, nest_of, read
from tests.support import execute, write


def test_declarations():
    scope = last_scope(
        read("""
        subroutine s(a, b, c, n)
          implicit complex*16 (z)
          real(8), intent(in out), dimension(0:n, *) :: a
          real b(:, 2:), old(2) /1.0, 2.0/, w
          optional c
          allocatable :: d(:)
          common /one/ p, q(3) // r
          equivalence (w, old(2))
          x = 1
        end""")
    )
    a, b, c, d = map(scope.lookup, "abcd")
    assert (str(a.type), a.rank, a.shape, a.intent) == ("real(8)", 2, Shape.ASSUMED_SIZE, "inout")
    assert (b.shape, c.attributes, d.shape) == (Shape.ASSUMED, {"dummy", "optional"}, Shape.DEFERRED)
    assert [scope.lookup(name).common for name in "pqrw"] == ["one", "one", "", None]
    assert scope.lookup("old").attributes == {"save", "equivalence"}
    assert [str(scope.lookup(name).type) for name in ("N", "x", "zeta")] == ["integer(4)", "real(4)", "complex(8)"]


def test_use_and_host_association():
    source = read("""
        module m
          private :: hidden
          real(8) :: a, b, hidden
        end
        module n
          use m, only: c => a
        end
        program p
          integer :: a, b, hidden
        contains
          subroutine s
            use m, x => b
            use n
            a = 1
          end subroutine
        end""")
    scope = last_scope(source)
    assert [scope.lookup(name).module for name in ("a", "x", "b", "hidden")] == ["m", "m", None, None]
    assert scope.lookup("c") is scope.lookup("a")


def test_a_name_is_not_guessed_past_an_unknown_module():
    text = "program p\nreal h\ncontains\nsubroutine s\nuse {}\nreal own\nx = 1\nend subroutine\nend"
    categories = {
        use: [last_scope(read(text.format(use))).lookup(name).category for name in ("h", "x", "own")]
        for use in ("mystery", "mystery, only: x", "omp_lib")
    }
    assert categories == {
        "mystery": [Category.UNKNOWN, Category.UNKNOWN, Category.VARIABLE],
        "mystery, only: x": [Category.VARIABLE, Category.UNKNOWN, Category.VARIABLE],
        "omp_lib": [Category.VARIABLE] * 3,
    }


def test_constants_that_define_themselves_or_double_in_cost():
    chain = "".join(f"integer, parameter :: k{n + 1} = k{n} + k{n} - k{n}\n" for n in range(40))
    scope = last_scope(read(f"integer, parameter :: k0 = 8, w = w\n{chain}real(k40) a\nreal(w) b\na = 1\nend"))
    assert (scope.lookup("a").type.kind, scope.lookup("b").type.kind) == (8, None)


MODULE = """
module physics
  integer, parameter :: wp = kind(1.0)
  real(wp), parameter :: g = -9.81
  real(wp) :: table(0:3), drag
  real(8), allocatable :: depth(:, :)
  interface sqrt
    module procedure root
  end interface
contains
  real function weight(m)
    weight = m*{factor}
  end function
  integer function root(n)
    root = n
  end function
end module
"""
USER = "use physics\nreal(wp) a(4)\n!$omp target\ndo i = 1, 4\na(i) = {}\nend do\nend"


def compile_module(folder, factor, summarize):
    path = write(folder, "physics.f90", MODULE.format(factor=factor))
    execute(folder, "gfortran", "-c", path).succeeded()
    if summarize:
        write_summaries(read(path.read_text()), folder)
    return (folder / "physics.mod").read_bytes()


def body(folder, expression):
    return format_nest(nest_of(read(USER.format(expression), "user.f90", f"-I{folder}")))


def test_procedures_cross_files_by_a_summary_that_gfortran_accepts(tmp_path):
    compile_module(tmp_path, "2.0", summarize=True)
    assert "weight = mul(f32(i), 2.0)" in body(tmp_path, "weight(i)")
    execute(tmp_path, "gfortran", "-c", write(tmp_path, "user.f90", USER.format("weight(i)"))).succeeded()


def test_a_new_body_changes_the_module_file_so_that_users_are_rebuilt(tmp_path):
    first = compile_module(tmp_path, "2.0", summarize=True)
    assert compile_module(tmp_path, "2.0", summarize=True) == first
    assert compile_module(tmp_path, "3.0", summarize=True) != first


def test_a_stale_summary_is_not_used(tmp_path):
    compile_module(tmp_path, "2.0", summarize=True)
    compile_module(tmp_path, "3.0", summarize=False)
    with pytest.raises(KeepOnCpu, match="weight may come from module physics"):
        body(tmp_path, "weight(i)")


def test_data_of_a_module_compiled_by_gfortran(tmp_path):
    compile_module(tmp_path, "2.0", summarize=False)
    assert body(tmp_path, "g*sum(table(2:)) + depth(i, 1) + abs(drag)").endswith(
        "f32(add(add(f64(mul(-9.8100004196167, add(table(2), table(3)))), depth(i, 1)), f64(abs(drag))))"
    )
    with pytest.raises(KeepOnCpu, match="sqrt may come from module physics"):
        body(tmp_path, "sqrt(drag)")
