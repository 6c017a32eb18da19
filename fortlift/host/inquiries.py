"""Lets generated statements use intrinsics such as LBOUND and PRESENT, even where a name of the user's hides them."""

import re
from functools import lru_cache

from fortlift.diagnostics import FortliftError
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.splice import in_block
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fortran.symbols import Category
from fortlift.frontend.fortran.text import bracketed, names_in

_INQUIRIES = ("lbound", "ubound", "storage_size")


def asking(inquiry: str, code: str, at: Statement, lines: list[str]) -> list[str]:
    """Makes sure that the lines can apply this intrinsic to the item `code`."""
    if not _is_shadowed(inquiry, at.scope):
        return lines
    if inquiry in names_in(code):
        raise FortliftError(f"fortlift needs the intrinsic {inquiry} here; rename the variable", at.position)
    return in_block([f"intrinsic :: {inquiry}"], lines)


def with_inquiries(lines: list[str], code: str, scope: Scope) -> list[str]:
    """Lets the lines ask for bounds and sizes. A name that hides those goes by an alias if the item needs it."""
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
    if scope.source.options.lacks_intrinsic(name) and any(name in each.code for each in scope.source.statements):
        return True
    if symbol.category is Category.VARIABLE and not symbol.declared:
        return _is_implicit_variable(name, scope.unit.parent or scope.unit)
    return symbol.category not in (Category.UNDECLARED, Category.INTRINSIC)


@lru_cache(maxsize=16)
def _is_implicit_variable(name: str, unit: Scope) -> bool:
    """One shows by being named without arguments."""
    statements = unit.source.statements[unit.first : unit.last]
    return any(name in s.code and re.search(rf"(?<![\w%]){name}(?![\w(])", s.code) for s in statements)
