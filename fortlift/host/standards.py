"""Keeps the meaning of -std=f95 and -std=f2003, since the rewritten text has to be compiled as Fortran 2008."""

import re
from collections import defaultdict
from collections.abc import Iterator

from fortlift.frontend.fortran.intrinsic_names import HIDDEN, SINCE
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category
from fortlift.frontend.fortran.text import NAME, bracketed, leading_name, split, without_literals

NEEDED = 2008

# What gfortran's main program tells its library: the features to warn of, and those to allow.
_LIBRARY_OPTIONS = {1995: (2, 3339), 2003: (2, 3355)}
_SET_OPTIONS = (
    "interface",
    "subroutine fortlift_set_options(count, options) bind(c, name='_gfortran_set_options')",
    "use, intrinsic :: iso_c_binding, only: c_int",
    "integer(c_int), value :: count",
    "integer(c_int) :: options(*)",
    "end subroutine",
    "end interface",
)
_REFERENCE = re.compile(rf"(?<![\w$%])({NAME})(?=\()")


def externals(source: Source) -> dict[Scope, list[str]]:
    """Declarations for the user's procedures that have the name of a later intrinsic, by the unit that needs each."""
    names: dict[Scope, set[str]] = defaultdict(set)
    for statement in source.statements if source.options.standard < NEEDED else ():
        for name in _called(statement):
            if source.options.lacks_intrinsic(name) and SINCE[name] <= NEEDED:
                symbol = statement.scope.lookup(name)
                is_free = symbol.category in (Category.VARIABLE, Category.UNDECLARED) and not symbol.rank
                if is_free and not symbol.attributes & {"dummy", "result"} and not _is_substring(name, statement):
                    names[symbol.scope if symbol.declared else statement.scope.unit].add(name)
    return {unit: [f"external {', '.join(sorted(each))}"] for unit, each in names.items() if unit.source is source}


def renaming_uses(source: Source) -> Iterator[Statement]:
    """The USE statements whose text has gained renamings, which free the names that a later standard took."""
    return (each for each in source.statements if each.kind is Kind.USE and HIDDEN in each.code)


def library_options(source: Source) -> Iterator[tuple[Scope, tuple[str, ...], str]]:
    """The main program, with the declarations and the call that give the run-time library the user's standard."""
    if options := _LIBRARY_OPTIONS.get(source.options.standard):
        call = f"call fortlift_set_options(2_4, [{options[0]}_4, {options[1]}_4])"
        yield from ((unit, _SET_OPTIONS, call) for unit in source.units if unit.kind is ScopeKind.PROGRAM)


def _called(statement: Statement) -> Iterator[str]:
    may_call = statement.kind.is_executable or statement.kind in (Kind.DECLARATION, Kind.DIRECTIVE)
    if may_call and statement.scope.kind is not ScopeKind.TYPE:
        code = without_literals(statement.code)
        # A keyword may run into the name that follows it.
        yield from _REFERENCE.findall(re.sub(r"^(if\(.*\))?(?:print|return|stop)", r"\1 ", code))
        action = bracketed(code)[1] if statement.kind is Kind.IF else code
        if statement.kind in (Kind.CALL, Kind.IF) and action.startswith("call"):
            yield leading_name(action.removeprefix("call"))[0]


def _is_substring(name: str, statement: Statement) -> bool:
    found = re.search(rf"(?<![\w$%]){name}\(", statement.code)
    return found is not None and len(split(bracketed(statement.code[found.start() :])[0], ":")) > 1
