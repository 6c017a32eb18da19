"""Fortran that tells the runtime where a variable or a section lies.

It gives the bounds, then the addresses of the few elements that the runtime asks for. That needs no temporary and no
extension, and serves every type, stride and component alike.
"""

from collections.abc import Sequence

from fortlift.diagnostics import FortliftError, Position
from fortlift.frontend.openmp.usage import triplet
from fortlift.frontend.statements import Statement
from fortlift.frontend.symbols import Shape, Symbol
from fortlift.frontend.text import bracketed, leading_name, split
from fortlift.host.inquiries import asking, with_inquiries
from fortlift.host.splice import string

_GUARDS = {"optional": "present", "allocatable": "allocated", "pointer": "associated"}
_PLAIN_TYPES = ("integer", "real", "complex", "logical", "character")


def describe(code: str, symbols: Sequence[Symbol], roles: str, at: Statement, name: str | None = None) -> list[str]:
    """Statements that hand the runtime one item. `code` is a designator, and `symbols` has a symbol for each part."""
    guards, dimensions, element = _locate(code, symbols, at.position)
    data_type = symbols[-1].type
    routine = "fortlift_at" if data_type and data_type.base in _PLAIN_TYPES else "fortlift_object"
    lines = [f"call {routine}({element}, storage_size({element}, 8))"]
    if dimensions:
        calls = [f"call fortlift_dim({dimension})" for dimension in dimensions]
        lines = [*calls, "do while (fortlift_next())", *lines, "end do"]
    lines = with_inquiries(lines, code, at.scope)
    for inquiry, argument in reversed(guards):
        lines = asking(inquiry, code, at, [f"if ({inquiry}({argument})) then", *lines, "end if"])
    return [*lines, f"call fortlift_item({string(name or code)}, {string(roles)})"]


def describe_status(inquiry: str, name: str, at: Statement) -> list[str]:
    """Hands over PRESENT or ALLOCATED of a variable as one of two constants, since their storage outlasts the call."""
    yes, no = (f"call fortlift_at({value}_4, 32_8)" for value in (1, 0))
    lines = asking(inquiry, name, at, [f"if ({inquiry}({name})) then", yes, "else", no, "end if"])
    if inquiry != "present" and "optional" in at.scope.lookup(name).attributes:
        lines = asking("present", name, at, [f"if (present({name})) then", *lines, "else", no, "end if"])
    return [*lines, f"call fortlift_item({string(f'{inquiry}({name})')}, {string('local')})"]


def _locate(code: str, symbols: Sequence[Symbol], position: Position) -> tuple[list[tuple[str, str]], list[str], str]:
    """What must hold for the item to exist, the range of each of its dimensions, and a designator of one element."""
    guards, dimensions, element = [], [], ""
    for part, symbol in zip(split(code, "%"), symbols, strict=True):
        name, rest = leading_name(part)
        element += f"%{name}" if element else name
        guards += [(inquiry, element) for attribute, inquiry in _GUARDS.items() if attribute in symbol.attributes]
        subscripts = split(bracketed(rest)[0]) if rest else [":"] * symbol.rank
        if len(subscripts) != symbol.rank or not all(subscripts):
            raise FortliftError(f"{name} has rank {symbol.rank}, which does not fit {code}", position)
        for axis, subscript in enumerate(subscripts, 1):
            if (limits := triplet(subscript)) is None:
                continue
            first, last, step = (f"0_8+({limit})" if limit else None for limit in limits)
            if not last and axis == symbol.rank and symbol.shape is Shape.ASSUMED_SIZE:
                last = step = "0_8"  # which tells the runtime that the end is unknown
            # gfortran 12 ignores the kind when it folds the lower bound of an assumed-size array.
            first, last = first or f"0_8+lbound({element}, {axis}, 8)", last or f"ubound({element}, {axis}, 8)"
            dimensions.append(f"{first}, {last}, {step or '1_8'}")
            subscripts[axis - 1] = f"fortlift_i({len(dimensions)}_8)"
        element += f"({', '.join(subscripts)})" if subscripts else ""
    return guards, dimensions, element
