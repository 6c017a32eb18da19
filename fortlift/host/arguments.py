"""Fortran that hands the runtime one argument of a device loop."""

from collections.abc import Sequence

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.nest import Variable
from fortlift.frontend.openmp.liveness import Names
from fortlift.frontend.scopes import Scope
from fortlift.frontend.statements import Statement
from fortlift.frontend.symbols import Symbol
from fortlift.host.describe import describe, describe_status
from fortlift.host.splice import in_block

_ALIAS = "fortlift_variable"


def describe_argument(
    variable: Variable, roles: Sequence[str], at: Statement, local: Names, temporary: Names
) -> list[str]:
    """`local` names what is private to the region, and `temporary` what the loop may change only in a copy."""
    home = variable.home
    if home is None:
        raise KeepOnCpu(f"{variable.name} has no place in the host's memory; declare it outside the target region")
    first, *components = (part.name for part in home.parts)
    if home.inquiry:
        return describe_status(home.inquiry, first, at)
    path = "%".join(map(str, home.parts))
    symbols = _in_module(home.module, first, path, at.scope) if home.module else at.scope.designator(path)
    if [symbol.rank for symbol in symbols] != [part.rank + len(part.fixed) for part in home.parts]:
        raise KeepOnCpu(f"the host cannot find the address of {path}; pass it to the loop's procedure as an argument")
    roles = [*roles, "real"] if variable.type.is_real else [*roles]
    if not home.module:
        roles += [role for role, names in (("local", local), ("temporary", temporary)) if first in names]
    code = "%".join([_ALIAS, *components]) if home.module else path
    data_type = symbols[-1].type
    if data_type and data_type.base == "complex":
        lines = describe(code, symbols, " ".join(roles), at, f"{path}%{'im' if home.offset else 're'}")
        lines.append(f"call fortlift_part({home.offset}_8, {home.size}_8)")
    else:
        lines = describe(code, symbols, " ".join(roles), at, path)
    return in_block([f"use {home.module}, only: {_ALIAS} => {first}"], lines) if home.module else lines


def _in_module(name: str, variable: str, path: str, scope: Scope) -> tuple[Symbol, ...]:
    """The symbols of a variable that only a callee names. A module cannot be used from inside itself."""
    module = scope.source.modules.find(name)
    if not isinstance(module, Scope) or scope.is_within(module) or not module.exported(variable):
        raise KeepOnCpu(f"a procedure that it calls uses {variable}, which module {name} hides here; make it public")
    return module.designator(path)
