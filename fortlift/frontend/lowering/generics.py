"""The rules that choose among the specific procedures of a generic name."""

from __future__ import annotations

from collections.abc import Sequence

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.symbols import Category, DataType, Shape, Symbol
from fortlift.frontend.lowering.intrinsics import by_keyword
from fortlift.frontend.lowering.storage import type_of
from fortlift.frontend.lowering.understood import check_procedure
from fortlift.frontend.lowering.values import Value, machine_type, rank_of

Actual = Value | None  # None is an optional argument that is absent
Arguments = Sequence[tuple[str | None, Actual]]


def specific(generic: Symbol, actuals: Arguments) -> Symbol | None:
    """The innermost scope that has a procedure for the arguments decides. There, an elemental one comes last."""
    level: Symbol | None = generic
    while level:
        members = [scope.lookup(name) for scope, name in level.specifics]
        known = [(member, interface) for member in members if (interface := interface_of(member))]
        for elemental in (False, True):
            if fitting := [member for member, interface in known if accepts(interface, actuals, elemental)]:
                _check_absent(generic, actuals)
                return fitting[0]
            if level.category is Category.UNKNOWN or "incomplete" in level.attributes or len(known) < len(members):
                raise KeepOnCpu(
                    f"not every procedure of the generic {generic.name} is known; "
                    "call the specific procedure, or compile its module with fortlift"
                )
        level = level.outer
    return None


def agree(dummy: DataType, actual: DataType) -> bool:
    """Raises KeepOnCpu if that cannot be told."""
    if not dummy.is_derived or not actual.is_derived:
        if dummy.base == actual.base and dummy.kind is None:
            machine_type(dummy)
        return dummy == actual
    lineage = actual.definition.lineage if actual.definition else ()
    candidates = lineage if dummy.base == "class" else lineage[:1]
    if dummy.definition in candidates:
        return True
    if dummy.definition and any(_may_be_one_type(dummy.definition, each) for each in candidates):
        raise KeepOnCpu(
            f"type({dummy.definition.name}) is defined twice, and the two may be one type; "
            "if they are, define it once, in a module"
        )
    return False


def _may_be_one_type(first: Scope, second: Scope) -> bool:
    """SEQUENCE and BIND(C) types go by their names and components."""
    codes = (each.code for each in (first.source.statements[first.first], *first.statements))
    return first.name == second.name and any(code == "sequence" or "bind(" in code for code in codes)


def interface_of(member: Symbol) -> Scope | None:
    known = member.definition
    return known if known and known.kind in (ScopeKind.FUNCTION, ScopeKind.SUBROUTINE) else None


def _check_absent(generic: Symbol, actuals: Arguments) -> None:
    """The type of an absent argument is not kept. Within one scope's generic it cannot be all that decides."""
    if generic.outer and any(value is None for _, value in actuals):
        raise KeepOnCpu(f"an absent argument is passed on to the generic {generic.name}; call the specific procedure")


def accepts(procedure: Scope, actuals: Arguments, elemental: bool) -> bool:
    dummies = procedure.header.dummies if procedure.header else ()
    named = by_keyword(actuals, dummies)
    if named is None or (elemental and "elemental" not in procedure.prefixes):
        return False
    check_procedure(procedure)
    return all(_fits(procedure.lookup(name), named.get(name), elemental) for name in dummies)


def _fits(dummy: Symbol, actual: Actual, elemental: bool) -> bool:
    if actual is None:
        return "optional" in dummy.attributes
    if dummy.category is not Category.VARIABLE:
        return False
    if not (elemental or dummy.shape is Shape.ASSUMED_RANK or dummy.rank == rank_of(actual)):
        return False
    return dummy.is_of_any_type or agree(type_of(dummy), actual.type)
