"""Layouts against gfortran's own, from a type's text and from its .mod file."""

import re
from pathlib import Path

import pytest

from fortlift.frontend.fortran.layout import UnknownLayout, is_address, layout_of
from tests.frontend.helpers import last_scope, read
from tests.support import execute, write

SHAPES = (Path(__file__).parent / "layouts" / "types.f90").read_text()
USER = """
module user
  use shapes, renamed => leaf
  type, extends(renamed) :: mixed
    integer(1) :: z
    type(for_c) :: y
    type(classes) :: l2
  end type
end module
"""
LINKED = {"renamed": 1, "kinds": 6, "strings": 6, "folded": 3, "nothing_between": 1, "addresses": 1, "in_sequence": 1}
LINKED |= {"longer": 7, "longest": 9, "from_nothing": 1, "classes": 4, "tree": 2, "forest": 1, "mixed": 2}
DECLARATIONS = "use user\n" + "".join(f"type({name}), target :: x_{name}\n" for name in LINKED)


def probe(variable, link):
    """Statements that stop the program unless the link is where the layout says."""
    part = f"{variable}%{link.name}"
    shape = f"({','.join('1' * link.rank)})" if link.rank else ""
    lines, checks = [], []
    is_any = part in ("x_classes%l3", "x_classes%l4")
    if link.attribute == "inline":
        checks += [
            f"loc({part}) - loc({variable}) == {link.offset}",
            f"sizeof({part}) == {link.count * link.element_bytes}",
        ]
    else:
        if link.length_offset is not None:
            lines.append(f"allocate(character(37, kind({part})) :: {part}{shape})")
            checks.append(f"peek(loc({variable}) + {link.length_offset}) == 37")
        else:
            lines.append(f"allocate({'real :: ' if is_any else ''}{part}{shape})")
        checks.append(f"peek(loc({variable}) + {link.offset}) == loc({part})")
    if not link.polymorphic or (link.element_bytes and not link.rank):  # gfortran 12 crashes on that of a class array
        length = 1 if link.length_offset is None else 37
        checks.append(f"storage_size({part}) == {8 * link.element_bytes * length}")
    return lines + [f"if (.not. ({check})) print *, '{check}'" for check in checks]


def described(layout, seen=()):
    if layout is None or layout in seen:
        return layout and seen.index(layout)
    return layout.bytes, [vars(link) | {"target": described(link.target, (*seen, layout))} for link in layout.links]


@pytest.mark.parametrize("flags", [(), ("-fdefault-real-8", "-fdefault-integer-8")])
def test_layouts_are_those_of_gfortran(tmp_path, flags):
    scope = last_scope(read(f"{SHAPES}{USER}{DECLARATIONS}continue\nend", "prog.f90", *flags))
    layouts = {f"x_{name}": layout_of(scope.lookup(f"x_{name}")) for name in LINKED}
    assert [len(layout.links) for layout in layouts.values()] == list(LINKED.values())
    lines = []
    for variable, layout in layouts.items():
        assert all(link.name.startswith("l") for link in layout.links)
        lines.append(f"if (storage_size({variable}) /= {8 * layout.bytes}) print *, 'size of {variable}'")
        lines += [line for link in layout.links for line in probe(variable, link)]
    peek = (
        "contains\ninteger(8) function peek(at)\ninteger(8) at, there\npointer (p, there)\np = at\npeek = there\nend\n"
    )
    write(tmp_path, "prog.f90", SHAPES + USER + DECLARATIONS + "\n".join(lines) + f"\nprint '(a)', 'done'\n{peek}end\n")
    options = ["-fopenmp", "-fcray-pointer", "-ffree-line-length-none", *flags]
    execute(tmp_path, "gfortran", *options, "prog.f90").succeeded()
    assert execute(tmp_path, "./a.out").succeeded().stdout == "done\n"

    # The same, where gfortran has compiled one of the modules, or both.
    for text in (USER, ""):
        other = last_scope(read(f"{text}{DECLARATIONS}continue\nend", str(tmp_path / "other.f90"), *flags))
        for variable, layout in layouts.items():
            assert described(layout_of(other.lookup(variable))) == described(layout), variable
        assert layout_of(other.lookup("kept")) is layout_of(other.lookup("x_longest"))
        assert layout_of(other.lookup("chosen")) is layout_of(other.lookup("x_renamed"))
        assert layout_of(other.lookup("word")) is None


def test_each_kind_of_name_has_the_layout_of_its_type():
    source = read(f"""{SHAPES}
        use shapes
        type(tree) :: root
        type(for_c) :: flat
        type(c_ptr) :: address
        type(c_funptr) :: code
        type(classes) :: any
        associate (one => kept(1)%l8(1, :), parent => kept(2)%longer, number => size(kept) + 1, at => address)
          select type (only => any%l3)
          type is (leaf)
            select type (either => any%l4)
            type is (leaf)
            type is (real)
              continue
            end select
          end select
        end associate
        end""")
    scope = next(each for each in source.statements if each.code == "continue").scope
    leaf = layout_of(scope.lookup("chosen"))
    assert layout_of(scope.lookup("one")) is layout_of(scope.lookup("only")) is leaf
    assert layout_of(scope.designator("any%l1")[-1]) is leaf
    assert layout_of(scope.lookup("parent")).links[-1].name == "l7"
    assert [layout_of(scope.lookup(name)) for name in ("flat", "address", "number", "word")] == [None] * 4
    assert [is_address(scope.lookup(name)) for name in ("address", "at", "code", "flat")] == [True, True, False, False]
    root = layout_of(scope.lookup("root"))
    assert root.links[0].target is root.links[1].target.links[0].target is root
    with pytest.raises(UnknownLayout, match="another type in each block"):
        layout_of(scope.lookup("either"))


@pytest.mark.parametrize(
    ("header", "component", "flags", "why", "matters_alone"),
    [
        ("t", "real :: a(nint(2.5))", (), "component a of type t: its bounds (nint(2.5))", False),
        ("t", "character(digits(1.0)) :: a", (), "component a of type t: its length digits(1.0)", False),
        ("t", "real :: a", ("-freal-4-real-8",), "a flag may change", False),
        ("t", "real :: a", ("-fpack-derived",), "a flag may change", False),
        ("t", "real, pointer :: a(:)", ("-fcoarray=lib",), "a flag may change", True),
        ("t", "real, pointer :: a", ("-fcoarray=single",), "a hidden field for its component a", True),
        ("t(k)", "integer, kind :: k = 4", (), "type t: it has type parameters", False),
        ("t(k)", "integer, len :: k = 4", (), "type t: it has a length parameter", True),
        ("t", "real, allocatable :: a[:]", (), "component a of type t: it is a coarray", True),
        ("t", "type(far) :: a", (), "component a of type t: the definition of the type far", True),
        ("t", "record /old/ a", (), "type t: the statement at prog.f90:3", True),
    ],
)
def test_a_doubt_is_raised_only_if_there_may_be_links(header, component, flags, why, matters_alone):
    def layout(more):
        text = f"use missing, only: far\ntype {header}\n{component}\n{more}\nend type\ntype(t) :: x\ncontinue\nend"
        return layout_of(last_scope(read(text, "prog.f90", *flags)).lookup("x"))

    with pytest.raises(UnknownLayout, match=re.escape(why)):
        layout("" if matters_alone else "real, pointer :: p")
    assert matters_alone or layout("") is None
