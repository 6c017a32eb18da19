"""Fortran that hands the runtime one argument of a device loop."""

from dataclasses import dataclass

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.directives.mappers import any_element
from fortlift.frontend.fortran.derived import is_hidden, is_indirect
from fortlift.frontend.fortran.kinds import bounds
from fortlift.frontend.fortran.layout import UnknownLayout, offset_of_component
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.frontend.nest import Home, Variable
from fortlift.host.describe import describe, describe_status, for_each
from fortlift.host.literals import string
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
    ranks = [part.rank + len(part.fixed) for part in home.parts]
    if [symbol.rank for symbol in symbols] != ranks and not (home.bound and symbols):
        raise KeepOnCpu(f"the host cannot find the address of {path}; pass it to the loop's procedure as an argument")
    for number, part in enumerate(symbols[1:], 2):
        if is_hidden(part, scope) and (number < len(symbols) or _way_in(home, symbols) is None):
            raise KeepOnCpu(f"a procedure uses {path}, and {part.name} is private to its module; make it public")
    return home, root, symbols


def _way_in(home: Home, symbols: tuple[Symbol, ...]) -> list[str] | None:
    """Calls that lead from a structure, just described, to a component that the loop's procedure may not name."""
    *_, owner, component = symbols
    type = component.type
    try:
        offset = offset_of_component(owner, component.name)
    except UnknownLayout:
        return None
    if home.is_gathered or not type or not type.kind:
        return None
    size = type.kind * (2 if type.base == "complex" else 1)
    if is_indirect(component):
        is_pointer = int("pointer" in component.attributes)
        return [f"call fortlift_follow({offset}_8, {component.rank}_8, {size}_8, {is_pointer}_8)"]
    if (spans := bounds(component)) is None:
        return None
    lines, stride = [f"call fortlift_part({offset}_8, {size}_8)"], size
    for lower, upper in spans:
        lines.append(f"call fortlift_within({lower}_8, {upper}_8, {stride}_8)")
        stride *= upper - lower + 1
    return lines


def describe_argument(argument: LoopArgument, at: Statement, outsiders: Outsiders) -> list[str]:
    home, symbols = argument.variable.home, argument.symbols
    assert home
    first, path = home.parts[0].name, "%".join(map(str, home.parts))
    name = outsiders.name_of(argument.outsider) if argument.outsider else first
    if home.inquiry:
        return describe_status(home.inquiry, [part.name for part in home.parts], at)
    code = f"{name}{path.removeprefix(first)}"
    words = " ".join([*argument.roles, "real"] if argument.variable.type.is_real else argument.roles)
    data_type = symbols[-1].type
    is_half = data_type and data_type.base == "complex" and not home.bound
    shown = f"{path}%{'im' if home.offset else 're'}" if is_half else path
    narrowing = [f"call fortlift_part({home.offset}_8, {home.size}_8)"] if is_half else []
    owner, _, component = code.rpartition("%")
    if owner and is_hidden(symbols[-1], at.scope):
        way_in = _way_in(home, symbols) or []
        return [*describe(owner, symbols[:-1], words, at, shown, may_miss=True), *way_in, *narrowing]
    if not home.is_gathered:
        return [*describe(code, symbols, words, at, shown, may_miss=True), *narrowing]
    element, ranges = any_element(owner, symbols[:-1])
    lines = describe(f"{element}%{component}", symbols, "row", at, shown, may_miss=True)
    lines += [*narrowing, *(f"call fortlift_pick({each.name})" for each in ranges)]
    for values in reversed(ranges):
        lines = for_each(values, lines, at, symbols)
    numbers = ", ".join(f"{each}_8" for each in (len(ranges), argument.variable.rank, home.size, home.bound))
    return [*lines, f"call fortlift_gather({string(shown)}, {string(words)}, {numbers})"]


def _root_of(home: Home, scope: Scope) -> Symbol | None:
    owner, name = scope.source.modules.find(home.module) if home.module else scope, home.parts[0].name
    return owner.lookup(name) if isinstance(owner, Scope) else owner.exported(name) if owner else None
