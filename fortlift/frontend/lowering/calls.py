"""Finding the procedure that a reference means."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.lowering.algebra import constant
from fortlift.frontend.lowering.arithmetic import converted
from fortlift.frontend.lowering.assignments import frozen
from fortlift.frontend.lowering.constants import construct_record
from fortlift.frontend.lowering.elementals import ELEMENTALS
from fortlift.frontend.lowering.inlining import Actual, agree, inline
from fortlift.frontend.lowering.intrinsics import STATUSES, by_keyword, call_intrinsic, is_intrinsic_name
from fortlift.frontend.lowering.sites import Site
from fortlift.frontend.lowering.storage import type_of
from fortlift.frontend.lowering.values import LOGICAL, Scalar, Value, rank_of, scalar
from fortlift.frontend.scopes import Scope, ScopeKind
from fortlift.frontend.symbols import Category, Symbol
from fortlift.frontend.syntax import Argument, plain_name
from fortlift.frontend.text import bracketed, split
from fortlift.ops import Type

if TYPE_CHECKING:
    from fortlift.frontend.lowering.expressions import Frame

Arguments = Sequence[tuple[str | None, Actual]]


def unusable(symbol: Symbol, name: str) -> KeepOnCpu:
    if name.startswith("omp_"):
        return KeepOnCpu(
            f"{name} belongs to the OpenMP library, which the device does not have; "
            "call it before the loop, or do without it"
        )
    if symbol.category is Category.UNKNOWN:
        return KeepOnCpu(f"{name} may come from {symbol.value}, whose source is not known; compile that with fortlift")
    return KeepOnCpu(f"the {symbol.category.value} {name} is used as data")


def function_reference(frame: Frame, symbol: Symbol, name: str, arguments: tuple[Argument, ...]) -> Value:
    if symbol.category is Category.STATEMENT_FUNCTION:
        return _statement_function(frame, symbol, arguments)
    if _is_intrinsic(symbol):
        if symbol.name in STATUSES:
            return _status(frame, symbol.name, arguments)
        return _intrinsic(frame, symbol.name, _actuals(frame, arguments, pinned=False))
    actuals = _actuals(frame, arguments, pinned=True)
    procedure = _resolve(frame, symbol, name, actuals)
    if procedure is None and symbol.definition and symbol.definition.kind is ScopeKind.TYPE:
        return construct_record(frame, symbol.definition, _given(actuals))
    if procedure is None and is_intrinsic_name(name):
        return _intrinsic(frame, name, actuals)
    return _result(frame, procedure, name, actuals)


def call_subroutine(frame: Frame, name: str, arguments: tuple[Argument, ...]) -> None:
    symbol = frame.scope.lookup(name)
    if _is_intrinsic(symbol) and (symbol.name not in ELEMENTALS or symbol.declared):
        raise KeepOnCpu(f"the intrinsic {name.upper()} is not available on the device; call it outside the loop")
    actuals = _actuals(frame, arguments, pinned=True)
    procedure = _resolve(frame, symbol, name, actuals)
    if procedure is None or procedure.kind is not ScopeKind.SUBROUTINE:
        raise KeepOnCpu(f"no subroutine {name} is known that takes these arguments")
    inline(frame, procedure, actuals)


def defined_operator(frame: Frame, operator: str, operands: list[Value]) -> Value:
    actuals = [(None, _held(frame, operand)) for operand in operands]
    symbol = frame.scope.lookup(f"operator({operator})")
    procedure = _specific(symbol, actuals) if symbol.category is Category.GENERIC else None
    return _result(frame, procedure, f"{operator} for {' and '.join(str(each.type) for each in operands)}", actuals)


def defined_assignment(frame: Frame, target: Value, value: Value) -> Scope | None:
    """The subroutine that an assignment stands for, if any."""
    symbol = frame.scope.lookup("assignment(=)")
    if symbol.category is Category.UNKNOWN:
        raise unusable(symbol, "a defined assignment")
    return _specific(symbol, [(None, target), (None, value)]) if symbol.category is Category.GENERIC else None


def _held(frame: Frame, value: Value) -> Value:
    return frozen(frame.out, "operand", value) if isinstance(value, Scalar) else value


def _is_intrinsic(symbol: Symbol) -> bool:
    """A type declaration alone does not hide an intrinsic."""
    if symbol.category is Category.UNKNOWN:
        return symbol.value == "module ieee_arithmetic" and symbol.name in ("ieee_is_nan", "ieee_is_finite")
    is_free = symbol.category in (Category.VARIABLE, Category.UNDECLARED) and not symbol.attributes - {"save"}
    return symbol.category is Category.INTRINSIC or (is_free and is_intrinsic_name(symbol.name))


def _intrinsic(frame: Frame, name: str, actuals: Arguments) -> Value:
    return call_intrinsic(Site(frame.out, frame.scope.source.options), name, _given(actuals))


def _given(actuals: Arguments) -> list[tuple[str | None, Value]]:
    given = [(keyword, value) for keyword, value in actuals if value is not None]
    if len(given) < len(actuals):
        raise KeepOnCpu(
            "an absent optional argument is passed on to an intrinsic or a constructor; "
            "test PRESENT, and leave the argument out"
        )
    return given


def _actuals(frame: Frame, arguments: tuple[Argument, ...], pinned: bool) -> Arguments:
    actuals: list[tuple[str | None, Actual]] = []
    for argument in arguments:
        name = plain_name(argument.value)
        symbol = frame.scope.lookup(name) if name else None
        if symbol and frame.names.is_absent(symbol):
            actuals.append((argument.keyword, None))
        else:
            actuals.append((argument.keyword, frame.evaluate(argument.value, pinned)))
    return actuals


def _status(frame: Frame, inquiry: str, arguments: tuple[Argument, ...]) -> Value:
    names = frame.names
    name = plain_name(arguments[0].value) if len(arguments) == 1 else None
    symbol = frame.scope.lookup(name) if name else None
    if symbol and symbol.scope in names.open and inquiry == "present":
        return Scalar(LOGICAL, (constant(not names.is_absent(symbol), Type.BOOL),))
    if not name or not symbol or names.root.lookup(name) is not symbol or symbol in names.private:
        raise KeepOnCpu(f"the device cannot ask {inquiry.upper()} here; keep it in a variable before the region")
    return Scalar(LOGICAL, (names.status(inquiry, name),))


def _result(frame: Frame, procedure: Scope | None, name: str, actuals: Arguments) -> Value:
    result = inline(frame, procedure, actuals) if procedure and procedure.kind is ScopeKind.FUNCTION else None
    if result is None:
        raise KeepOnCpu(f"no function {name} is known that takes these arguments")
    return result


def _resolve(frame: Frame, symbol: Symbol, name: str, actuals: Arguments) -> Scope | None:
    """None for a type, or a generic name that has no procedure for these arguments."""
    if symbol.category is Category.UNKNOWN:
        raise unusable(symbol, name)
    if symbol.category is Category.TYPE:
        return None
    return _specific(symbol, actuals) if symbol.category is Category.GENERIC else _body(symbol, frame.scope)


def _body(symbol: Symbol, caller: Scope) -> Scope:
    if symbol.attributes & {"dummy", "pointer", "result"}:
        raise KeepOnCpu(
            f"{symbol.name} is a dummy procedure, a procedure pointer or recursive, so it cannot be inlined; "
            "call a procedure that is not recursive, by its own name"
        )
    known = symbol.definition
    if known and not known.interface:
        return known
    is_separate = "bind" in symbol.attributes or (
        known and ("bind(" in known.source.statements[known.first].code or "module" in known.prefixes)
    )
    for unit in () if is_separate else caller.source.units:
        if unit.name == symbol.name and unit.kind in (ScopeKind.FUNCTION, ScopeKind.SUBROUTINE):
            return unit
    raise KeepOnCpu(f"the body of {symbol.name} is not known, so it cannot be inlined; put it in a module or this file")


def _specific(generic: Symbol, actuals: Arguments) -> Scope | None:
    """A procedure whose ranks match exactly comes before an elemental one."""
    specifics = [scope.lookup(name) for scope, name in generic.specifics]
    for elemental in (False, True):
        for symbol in specifics:
            known = symbol.definition
            if known and (not elemental or "elemental" in known.prefixes) and _accepts(known, actuals, elemental):
                return _body(symbol, symbol.scope)
        if "incomplete" in generic.attributes or any(symbol.definition is None for symbol in specifics):
            raise KeepOnCpu(
                f"not every procedure of the generic {generic.name} is known; "
                "call the specific procedure, or compile its module with fortlift"
            )
    return None


def _accepts(procedure: Scope, actuals: Arguments, elemental: bool) -> bool:
    dummies = procedure.header.dummies if procedure.header else ()
    named = by_keyword(actuals, dummies)
    if named is None:
        return False
    for name in dummies:
        dummy, actual = procedure.lookup(name), named.get(name)
        if actual is None:
            if "optional" not in dummy.attributes:
                return False
        elif not agree(type_of(dummy), actual.type) or not (elemental or dummy.rank == rank_of(actual)):
            return False
    return True


def _statement_function(frame: Frame, symbol: Symbol, arguments: tuple[Argument, ...]) -> Value:
    dummies, body = bracketed(symbol.value or "")
    inner = frame.within(symbol.scope)
    if len(split(dummies)) != len(arguments):
        raise KeepOnCpu(f"the statement function {symbol.name} is given the wrong number of arguments")
    values = {
        name: converted(scalar(frame.evaluate(each.value)), type_of(symbol.scope.lookup(name))).map(frame.out.share)
        for name, each in zip(split(dummies), arguments, strict=True)
    }
    return converted(scalar(inner.shadowing(values).read(body[1:])), type_of(symbol))
