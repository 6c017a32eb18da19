"""Fortran that hands the runtime one argument of a device loop."""

from collections.abc import Sequence

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.frontend.nest import Variable
from fortlift.host.describe import describe, describe_status


def root_of(variable: Variable, scope: Scope) -> Symbol | None:
    """The symbol of its first name."""
    if variable.home is None:
        return None
    owner = scope.source.modules.find(variable.home.module) if variable.home.module else scope
    name = variable.home.parts[0].name
    return owner.lookup(name) if isinstance(owner, Scope) else owner.exported(name) if owner else None


def describe_argument(variable: Variable, roles: Sequence[str], at: Statement, name: str | None = None) -> list[str]:
    """`name` stands for its first name, if that is one that only a callee has."""
    home, root = variable.home, root_of(variable, at.scope)
    if home is None or root is None:
        raise KeepOnCpu(
            f"{variable.spelling or 'a value'} has no place in the host's memory; declare it outside the target region"
        )
    first = home.parts[0].name
    if home.inquiry:
        return describe_status(home.inquiry, first, at)
    path = "%".join(map(str, home.parts))
    symbols = (root.scope if home.module else at.scope).designator(path)
    if [symbol.rank for symbol in symbols] != [part.rank + len(part.fixed) for part in home.parts]:
        raise KeepOnCpu(f"the host cannot find the address of {path}; pass it to the loop's procedure as an argument")
    code = (name or first) + path.removeprefix(first)
    words = " ".join([*roles, "real"] if variable.type.is_real else roles)
    data_type = symbols[-1].type
    if not data_type or data_type.base != "complex":
        return describe(code, symbols, words, at, path, may_miss=True)
    lines = describe(code, symbols, words, at, f"{path}%{'im' if home.offset else 're'}", may_miss=True)
    return [*lines, f"call fortlift_part({home.offset}_8, {home.size}_8)"]
