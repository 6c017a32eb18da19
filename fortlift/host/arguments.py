"""Fortran that hands the runtime one argument of a device loop."""

from dataclasses import dataclass

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.frontend.nest import Home, Variable
from fortlift.host.describe import describe, describe_status
from fortlift.host.outsiders import Outsiders


@dataclass(frozen=True)
class LoopArgument:
    variable: Variable
    symbols: tuple[Symbol, ...]  # of each name in its designator
    roles: tuple[str, ...]
    outsider: Symbol | None  # its first name, if a callee uses that without being given it


def located(variable: Variable, scope: Scope) -> tuple[Home, Symbol, tuple[Symbol, ...]]:
    """The home, and the symbols of its first name and of all. Raises KeepOnCpu if the host cannot address it."""
    home = variable.home
    if home is None or (root := _root_of(home, scope)) is None:
        raise KeepOnCpu(
            f"{variable.spelling or 'a value'} has no place in the host's memory; declare it outside the target region"
        )
    if home.inquiry:
        return home, root, ()
    symbols = tuple((root.scope if home.module else scope).designator(path := "%".join(map(str, home.parts))))
    if [symbol.rank for symbol in symbols] != [part.rank + len(part.fixed) for part in home.parts]:
        raise KeepOnCpu(f"the host cannot find the address of {path}; pass it to the loop's procedure as an argument")
    return home, root, symbols


def describe_argument(argument: LoopArgument, at: Statement, outsiders: Outsiders) -> list[str]:
    home, symbols = argument.variable.home, argument.symbols
    assert home
    first, path = home.parts[0].name, "%".join(map(str, home.parts))
    name = outsiders.name_of(argument.outsider) if argument.outsider else first
    if home.inquiry:
        return describe_status(home.inquiry, first, at)
    code = f"{name}{path.removeprefix(first)}"
    words = " ".join([*argument.roles, "real"] if argument.variable.type.is_real else argument.roles)
    data_type = symbols[-1].type
    if not data_type or data_type.base != "complex":
        return describe(code, symbols, words, at, path, may_miss=True)
    lines = describe(code, symbols, words, at, f"{path}%{'im' if home.offset else 're'}", may_miss=True)
    return [*lines, f"call fortlift_part({home.offset}_8, {home.size}_8)"]


def _root_of(home: Home, scope: Scope) -> Symbol | None:
    owner, name = scope.source.modules.find(home.module) if home.module else scope, home.parts[0].name
    return owner.lookup(name) if isinstance(owner, Scope) else owner.exported(name) if owner else None
