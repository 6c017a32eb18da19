"""Lines, statements and the extents of scopes."""

import subprocess
import sys

import pytest

from fortlift.diagnostics import FortliftError, Position
from fortlift.encoding import decode
from fortlift.frontend.directives.references import references_in
from fortlift.frontend.fortran.statements import Kind, classify
from fortlift.frontend.fortran.text import squeeze
from tests.frontend.helpers import read
from tests.support import run_gfortran


def codes(source):
    return [each.code for each in source.statements]


def test_free_form_joins_statements_and_directives():
    source = read("""
        x = 'a ! ; &
          &b' // & ! comment
          ! between
          "it's"
        !$omp target & ! comment
        ! between
        !$omp& map(to: a, &
        !$OMP b)
        !$ y = 1 + &
        !$& 2
        !$acc loop
        !$omp_not_a_directive
        end""")
    assert codes(source) == ["x='a ! ; b'//\"it's\"", "targetmap(to:a,b)", "y=1+2", "end"]
    assert [(each.first, each.last) for each in source.statements[:3]] == [(0, 3), (4, 7), (8, 9)]
    assert source.statements[1].kind is Kind.DIRECTIVE


def test_fixed_form_ignores_blanks_and_late_columns():
    text = (
        f"{'      DO 1 0 I = 1, N':72}SEQ00010\n"
        "* comment\n"
        "C$OMP PARALLEL\n"
        "*$OMP+ DO ! comment\n"
        "\tX = 1 +\n"
        "\t1 2\n"
        "C$   ! 3\n"
        "C$    DO 20 J = 1. 5\n"
        " 1 0  CONT INUE\n"
        "      E N D\n"
    )
    source = read(text, "prog.f")
    assert codes(source) == ["do10i=1,n", "paralleldo", "x=1+23", "do20j=1.5", "continue", "end"]
    assert source.statements[3].kind is Kind.ASSIGNMENT
    assert source.end_of(source.statements[0]).label == 10
    assert codes(read(text, "prog.f", "-ffixed-line-length-none"))[0] == "do10i=1,nseq00010"


@pytest.mark.parametrize(("encoding", "kept"), [("utf-8", "y=1"), ("latin-1", "y=123")])
def test_columns_count_bytes_as_gfortran_does(encoding, kept):
    line = "      s = '\xe9\xe9'; y =".ljust(69) + "12345"
    source = read(decode(f"{line}\n      end".encode(encoding)), "prog.f")
    assert codes(source)[1] == kept
    assert codes(read("\n".join(source.lines), "prog.f")) == codes(source)


def test_line_ends_and_byte_order_mark_change_nothing():
    data = b"program p\n! caf\xe9 \x85 \xe2\x80\xa8\nx = &\n1\nend\n"
    clean, untidy = decode(data), decode(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n").rstrip())
    assert read(untidy).lines == read(clean).lines
    assert codes(read(untidy)) == ["programp", "x=1", "end"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("prog.f90", "i = 1; j = & ! c\n 2; print *, i, &\n j, ';'; k = 3;\n!$ k = 4; i = 5\nprint *, i, k; end\n"),
        ("prog.f", "      I = 1; J =\n     &2; WRITE(*,1) I, J; K = 3;\n    1 FORMAT(2I2,3HA;B)\n\tPRINT *, K; END\n"),
    ],
)
def test_lines_cut_at_semicolons_compile_to_the_same_program(tmp_path, name, text):
    source = read(text, name)
    spans = [line for each in source.statements for line in range(each.first, each.last + 1)]
    assert len(spans) == len(set(spans))
    cut = run_gfortran(tmp_path / "cut", "\n".join(source.lines).encode(), name=name)
    assert cut.succeeded().stdout == run_gfortran(tmp_path, text.encode(), name=name).stdout


def test_positions_follow_markers_and_includes(tmp_path):
    (tmp_path / "part.inc").write_text("! comment\n!$omp target\n")
    source = read('# 7 "a \\"b\\".F90" 1\ninclude "part.inc"\nx = 1; y = 2\nend', "prog.f90", "-I", str(tmp_path))
    expected = [Position(str(tmp_path / "part.inc"), 2), *(Position('a "b".F90', line) for line in (8, 8, 9))]
    assert [each.position for each in source.statements] == expected
    assert [each.position for each in read("\n".join(source.lines)).statements] == expected


def test_a_file_that_includes_itself_is_an_error(tmp_path):
    (tmp_path / "loop.inc").write_text("include 'loop.inc'\n")
    with pytest.raises(FortliftError, match=r"loop\.inc:1: .* recursively"):
        read("include 'loop.inc'", "prog.f90", f"-I{tmp_path}")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("if (a) = 1", Kind.ASSIGNMENT),
        ("real(1)%do = 2", Kind.ASSIGNMENT),
        ("if (a == 1) then = 2", Kind.IF),
        ("if (c == ')') then", Kind.IF_THEN),
        ("where (m) a = 0", Kind.WHERE),
        ("where (m)", Kind.WHERE_CONSTRUCT),
        ("do while (a >= b)", Kind.DO),
        ("double precision d", Kind.DECLARATION),
        ("type(t) :: x = t(1)", Kind.DECLARATION),
        ("type is (t)", Kind.CASE),
        ("use m, a => b", Kind.USE),
        ("p => q", Kind.OTHER),
        ("end file 3", Kind.OTHER),
    ],
)
def test_no_word_is_reserved(text, kind):
    assert classify(squeeze(text)) is kind


def test_scopes_and_specification_parts():
    source = read("""
        module m
          type t
          contains
            procedure :: f
          end type
          interface g
            module procedure f
            real function h(x)
            end
          end interface
        contains
          pure real(kind(1d0)) function f(n) result(r)
            real functional(n)
            twice(x) = 2*x
            integer late
            !$omp target
            functional(n) = 1
            select type (n)
            type is (t)
              select case (1)
              end select
              block
              end block
            end select
          end function
        end
        block data
        end block data
        x = 1
        end""")
    assert [(unit.kind.value, unit.name) for unit in source.units] == [
        ("module", "m"),
        ("blockdata", ""),
        ("program", ""),
    ]
    module = source.units[0]
    assert [child.name for child in module.children] == ["t", "h", "f"]
    assert module.first_executable.kind is Kind.CONTAINS
    function = module.children[-1]
    assert function.first_executable.code == "functional(n)=1"
    assert source.statements[function.last].position.line == 25
    assert [child.kind.value for child in function.children[0].children] == ["block"]


def test_a_loop_without_an_end_is_an_error():
    source = read("do i = 1, 2\nend")
    with pytest.raises(FortliftError, match=r"prog\.f90:1: this construct has no end"):
        source.construct(source.statements[0])


@pytest.mark.parametrize(
    ("text", "names"),
    [("x = a(f(k)::n) + b(m::2)", "x a f k n b m"), ("x = [real(8) :: y]", "x y"), ("allocate(t :: p)", "p")],
)
def test_a_double_colon_follows_a_type_or_the_start_of_a_range(text, names):
    statement = read(f"{text}\nend").statements[0]
    assert [each.parts[0].name for each in references_in(statement)] == names.split()


def test_reading_imports_neither_fparser_nor_numpy():
    script = (
        "import sys; from fortlift.frontend.fortran import source, summaries, options;"
        "source.read_source('module m\\nreal(kind(1d0)) x\\nend', 'm.f90', options.SourceOptions());"
        "sys.exit('fparser' in sys.modules or 'numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
