"""Fortran that tells the runtime where a variable or a section lies.

It gives the bounds, then the addresses of the few elements that the runtime asks for. That needs no temporary and no
extension, and serves every type, stride and component alike.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from fortlift.diagnostics import FortliftError, Position
from fortlift.frontend.openmp.usage import triplet
from fortlift.frontend.scopes import Scope
from fortlift.frontend.statements import Statement
from fortlift.frontend.symbols import Category, Shape, Symbol
from fortlift.frontend.text import bracketed, leading_name, names_in, split
from fortlift.host.splice import string

_GUARDS = {"optional": "present", "allocatable": "allocated", "pointer": "associated"}
_INQUIRIES = ("lbound", "ubound", "storage_size")
_PLAIN_TYPES = ("integer", "real", "complex", "logical", "character")


def resolve(code: str, statement: Statement) -> tuple[Symbol, ...]:
    """The symbols of a clause's item."""
    if symbols := statement.scope.designator(code):
        if symbols[0].shape is Shape.ASSUMED_RANK:
            raise FortliftError(f"{code} is assumed-rank, and cannot be mapped", statement.position)
        return symbols
    symbol = statement.scope.lookup(leading_name(code)[0])
    if symbol.category is Category.UNKNOWN:
        raise FortliftError(f"{code} cannot be mapped, since {symbol.value} cannot be read", statement.position)
    raise FortliftError(f"{code} is not a variable, a component or an array section", statement.position)


def describe(code: str, symbols: Sequence[Symbol], roles: str, at: Statement, name: str | None = None) -> list[str]:
    """Statements that hand the runtime one item. `code` is a designator, and `symbols` has a symbol for each part."""
    guards, dimensions, element = _locate(code, symbols, at.position)
    data_type = symbols[-1].type
    routine = "fortlift_at" if data_type and data_type.base in _PLAIN_TYPES else "fortlift_object"
    lines = [f"call {routine}({element}, storage_size({element}, 8))"]
    if dimensions:
        calls = [f"call fortlift_dim({dimension})" for dimension in dimensions]
        lines = [*calls, "do while (fortlift_next())", *lines, "end do"]
    lines = _with_inquiries(lines, code, at.scope)
    for inquiry, argument in reversed(guards):
        lines = _asking(inquiry, code, at, [f"if ({inquiry}({argument})) then", *lines, "end if"])
    return [*lines, f"call fortlift_item({string(name or code)}, {string(roles)})"]


def describe_status(inquiry: str, name: str, at: Statement) -> list[str]:
    """Hands over PRESENT or ALLOCATED of a variable as one of two constants, since their storage outlasts the call."""
    yes, no = (f"call fortlift_at({value}_4, 32_8)" for value in (1, 0))
    lines = _asking(inquiry, name, at, [f"if ({inquiry}({name})) then", yes, "else", no, "end if"])
    if inquiry != "present" and "optional" in at.scope.lookup(name).attributes:
        lines = _asking("present", name, at, [f"if (present({name})) then", *lines, "else", no, "end if"])
    return [*lines, f"call fortlift_item({string(f'{inquiry}({name})')}, {string('local')})"]


def _asking(inquiry: str, code: str, at: Statement, lines: list[str]) -> list[str]:
    """Lines that apply an intrinsic to an item, even where a name of the user's hides it."""
    if not _is_shadowed(inquiry, at.scope):
        return lines
    if inquiry in names_in(code):
        raise FortliftError(f"fortlift needs the intrinsic {inquiry} here; rename the variable", at.position)
    return in_block([f"intrinsic :: {inquiry}"], lines)


def in_block(declarations: Sequence[str], lines: Sequence[str]) -> list[str]:
    """CONTINUE keeps a directive just before from taking the BLOCK for its whole construct."""
    return ["continue", "block", *declarations, *lines, "end block"]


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
                last = step = "0_8"
            # gfortran 12 ignores the kind when it folds the lower bound of an assumed-size array.
            first, last = first or f"0_8+lbound({element}, {axis}, 8)", last or f"ubound({element}, {axis}, 8)"
            dimensions.append(f"{first}, {last}, {step or '1_8'}")
            subscripts[axis - 1] = f"fortlift_i({len(dimensions)}_8)"
        element += f"({', '.join(subscripts)})" if subscripts else ""
    return guards, dimensions, element


def _with_inquiries(lines: list[str], code: str, scope: Scope) -> list[str]:
    """Gets back the intrinsics that the user's names hide. Those names go by an alias if the item needs them."""
    shadowed = [name for name in _INQUIRIES if _is_shadowed(name, scope)]
    if not shadowed:
        return lines
    needed = [name for name in shadowed if name in names_in(code)]
    for name in needed:
        lines = [_aliased(line, name) for line in lines]
    lines = in_block([f"intrinsic :: {', '.join(shadowed)}"], lines)
    aliases = ", ".join(f"fortlift_{name} => {name}" for name in needed)
    return [f"associate ({aliases})", *lines, "end associate"] if needed else lines


def _aliased(line: str, name: str) -> str:
    """Our own references to an inquiry are the ones that end with its kind."""

    def rename(found: re.Match[str]) -> str:
        rest = line[found.end() :]
        is_ours = rest.startswith("(") and bracketed(rest)[0].endswith(", 8")
        return name if is_ours else f"fortlift_{name}"

    return re.sub(rf"(?<![\w%]){name}(?!\w)", rename, line)


def _is_shadowed(name: str, scope: Scope) -> bool:
    symbol = scope.lookup(name)
    if symbol.category is Category.VARIABLE and not symbol.declared:
        return _is_implicit_variable(name, scope.unit.parent or scope.unit)
    return symbol.category not in (Category.UNDECLARED, Category.INTRINSIC)


@lru_cache(maxsize=16)
def _is_implicit_variable(name: str, unit: Scope) -> bool:
    """One shows by being named without arguments."""
    statements = unit.source.statements[unit.first : unit.last]
    return any(name in s.code and re.search(rf"(?<![\w%]){name}(?![\w(])", s.code) for s in statements)
