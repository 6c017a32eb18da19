"""Finding the procedure that a reference means."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fparser.two import Fortran2003 as rules

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.parser import Tree, keyed, listed, parse, plain_name
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.variants import IS_HOST, chosen, variants_of
from fortlift.frontend.lowering.algebra import ZERO, constant
from fortlift.frontend.lowering.arithmetic import converted
from fortlift.frontend.lowering.assignments import frozen
from fortlift.frontend.lowering.bound import bound_call, bound_operation
from fortlift.frontend.lowering.constants import construct_record
from fortlift.frontend.lowering.elementals import ELEMENTALS
from fortlift.frontend.lowering.generics import Actual, Arguments, specific
from fortlift.frontend.lowering.inlining import inline
from fortlift.frontend.lowering.intrinsics import STATUSES, call_intrinsic, is_intrinsic_name
from fortlift.frontend.lowering.sites import Site
from fortlift.frontend.lowering.storage import type_of
from fortlift.frontend.lowering.understood import check_procedure
from fortlift.frontend.lowering.values import Scalar, Value, scalar
from fortlift.ops import Type

if TYPE_CHECKING:
    from fortlift.frontend.lowering.expressions import Frame


def unusable(symbol: Symbol, name: str) -> KeepOnCpu:
    if name.startswith("omp_"):
        return KeepOnCpu(
            f"{name} belongs to the OpenMP library, which the device does not have; "
            "if one answer serves every iteration, keep it in a variable before the loop"
        )
    if symbol.category is Category.UNKNOWN:
        return KeepOnCpu(
            f"{name} may come from {symbol.value}, whose source is not known; "
            "compile that with fortlift, and then the modules that use it"
        )
    return KeepOnCpu(f"the {symbol.category.value} {name} is used as data")


def function_reference(frame: Frame, symbol: Symbol, name: str, arguments: tuple[Tree, ...]) -> Value:
    if name == IS_HOST:
        return Scalar(DataType("integer", 4), (ZERO,))
    if symbol.category is Category.STATEMENT_FUNCTION:
        return _statement_function(frame, symbol, arguments)
    if _is_intrinsic(symbol, frame.scope):
        if symbol.name in STATUSES:
            return _status(frame, symbol.name, arguments)
        return _intrinsic(frame, symbol.name, _actuals(frame, arguments, pinned=False))
    actuals = _actuals(frame, arguments, pinned=True)
    procedure = None if frame.is_constant and symbol.category is Category.GENERIC else _resolve(symbol, name, actuals)
    if procedure is None and symbol.definition and symbol.definition.kind is ScopeKind.TYPE:
        return construct_record(frame, symbol.definition, _given(actuals))
    if procedure is None and name == symbol.name and _names_an_intrinsic(name, frame.scope):
        return _intrinsic(frame, name, actuals)
    return _result(frame, procedure, name, actuals)


def call_subroutine(frame: Frame, name: str, arguments: tuple[Tree, ...]) -> None:
    symbol = frame.scope.lookup(name)
    if _is_intrinsic(symbol, frame.scope) and (symbol.name not in ELEMENTALS or symbol.declared):
        raise KeepOnCpu(
            f"the intrinsic {name.upper()} is not available on the device; "
            "if it needs nothing that the loop computes, call it before the region and keep its results in an array"
        )
    actuals = _actuals(frame, arguments, pinned=True)
    procedure = _resolve(symbol, name, actuals)
    if procedure is None:
        raise KeepOnCpu(f"no subroutine {name} is known that takes these arguments")
    call(frame, procedure, actuals, ScopeKind.SUBROUTINE)


def bound_function(frame: Frame, owner: Value, name: str, arguments: tuple[Tree, ...]) -> Value:
    procedure, actuals = bound_call(owner, name, _actuals(frame, arguments, pinned=True))
    return _result(frame, procedure, name, actuals)


def call_bound(frame: Frame, owner: Value, name: str, arguments: tuple[Tree, ...]) -> None:
    procedure, actuals = bound_call(owner, name, _actuals(frame, arguments, pinned=True))
    call(frame, procedure, actuals, ScopeKind.SUBROUTINE)


def defined_operator(frame: Frame, operator: str, operands: list[Value]) -> Value:
    generic = f"operator({operator})"
    actuals = [(None, _held(frame, operand)) for operand in operands]
    procedure = bound_operation(generic, operands) or specific(frame.scope.lookup(generic), actuals)
    return _result(frame, procedure, f"{operator} for {' and '.join(str(each.type) for each in operands)}", actuals)


def defined_assignment(frame: Frame, target: Value, value: Value) -> Symbol | None:
    """The subroutine that an assignment stands for, if any."""
    if bound := bound_operation("assignment(=)", [target, value]):
        return bound
    symbol = frame.scope.lookup("assignment(=)")
    if symbol.category is Category.UNKNOWN:
        raise unusable(symbol, "a defined assignment")
    return specific(symbol, [(None, target), (None, value)])


def call(frame: Frame, procedure: Symbol, actuals: Arguments, kind: ScopeKind) -> Value | None:
    """Inlines a specific procedure, or the variant that OpenMP puts in its place."""
    interface = procedure.definition
    body = _variant(procedure, frame.scope) or _body(procedure, frame.scope)
    if body.kind is not kind:
        raise KeepOnCpu(f"no {kind.value} {procedure.name} is known that takes these arguments")
    assert body.header is not None
    if any(keyword for keyword, _ in actuals):
        if interface is None or interface.header is None:
            raise KeepOnCpu(f"the keywords of {procedure.name} are not known; give its arguments by position")
        # An interface may name the arguments otherwise than the body does.
        renamed = dict(zip(interface.header.dummies, body.header.dummies, strict=False))
        actuals = [(keyword and renamed.get(keyword, keyword), value) for keyword, value in actuals]
    return inline(frame, body, actuals)


def _held(frame: Frame, value: Value) -> Value:
    return frozen(frame.out, "operand", value) if isinstance(value, Scalar) else value


def _names_an_intrinsic(name: str, scope: Scope) -> bool:
    return is_intrinsic_name(name) and not scope.source.options.lacks_intrinsic(name)


def _is_intrinsic(symbol: Symbol, scope: Scope) -> bool:
    """A type declaration alone does not hide an intrinsic."""
    if symbol.category is Category.UNKNOWN:
        return symbol.value == "module ieee_arithmetic" and symbol.name in ("ieee_is_nan", "ieee_is_finite")
    is_free = symbol.category in (Category.VARIABLE, Category.UNDECLARED) and not symbol.attributes - {"save"}
    return symbol.category is Category.INTRINSIC or (is_free and _names_an_intrinsic(symbol.name, scope))


def _intrinsic(frame: Frame, name: str, actuals: Arguments) -> Value:
    return frame.wrapped(call_intrinsic(Site(frame.out, frame.scope.source.options), name, _given(actuals)))


def _given(actuals: Arguments) -> list[tuple[str | None, Value]]:
    given = [(keyword, value) for keyword, value in actuals if value is not None]
    if len(given) < len(actuals):
        raise KeepOnCpu(
            "an absent optional argument is passed on to an intrinsic or a constructor; "
            "test PRESENT, and leave the argument out"
        )
    return given


def _actuals(frame: Frame, arguments: tuple[Tree, ...], pinned: bool) -> Arguments:
    actuals: list[tuple[str | None, Actual]] = []
    for keyword, value in map(keyed, arguments):
        name = plain_name(value)
        symbol = frame.scope.lookup(name) if name else None
        if symbol and frame.names.is_absent(symbol):
            actuals.append((keyword, None))
        else:
            actuals.append((keyword, frame.evaluate(value, pinned)))
    return actuals


def _status(frame: Frame, inquiry: str, arguments: tuple[Tree, ...]) -> Value:
    names = frame.names
    name = plain_name(keyed(arguments[0])[1]) if len(arguments) == 1 else None
    symbol = frame.scope.lookup(name) if name else None
    if symbol and symbol.scope in names.open and inquiry == "present":
        return Scalar(frame.logical, (constant(not names.is_absent(symbol), Type.BOOL),))
    if not name or not symbol or names.root.lookup(name) is not symbol or symbol in names.private:
        raise KeepOnCpu(f"the device cannot ask {inquiry.upper()} here; keep it in a variable before the region")
    return Scalar(frame.logical, (names.status(inquiry, name),))


def _result(frame: Frame, procedure: Symbol | None, name: str, actuals: Arguments) -> Value:
    result = call(frame, procedure, actuals, ScopeKind.FUNCTION) if procedure else None
    if result is None:
        raise KeepOnCpu(f"no function {name} is known that takes these arguments")
    return result


def _resolve(symbol: Symbol, name: str, actuals: Arguments) -> Symbol | None:
    """The specific procedure. A type has none, and a generic name may have none for these arguments."""
    if symbol.category is Category.UNKNOWN:
        raise unusable(symbol, name)
    if symbol.category is Category.TYPE:
        return None
    return specific(symbol, actuals) if symbol.category is Category.GENERIC else symbol


def _variant(base: Symbol, caller: Scope) -> Scope | None:
    variants = (variants_of(base.definition) if base.definition else []) or variants_of(_body(base, caller))
    if strange := next((each.directive for each in variants if not each.is_understood), None):
        raise KeepOnCpu(f"the declare variant directive at {strange.position} has a selector that is not understood")
    variant = chosen(variants, on_device=True)
    if variant is None:
        return None
    body = _body(variant.directive.scope.lookup(variant.name), caller)
    if variants_of(body):
        raise KeepOnCpu(f"{variant.name} is a variant of {base.name}, and has variants of its own")
    return body


def _body(symbol: Symbol, caller: Scope) -> Scope:
    if symbol.attributes & {"dummy", "pointer", "result"}:
        raise KeepOnCpu(
            f"{symbol.name} is a dummy procedure, a procedure pointer or recursive, so it cannot be inlined; "
            "if it always stands for one procedure that is not recursive, call that by its own name"
        )
    if "entry" in symbol.attributes:
        raise KeepOnCpu(f"{symbol.name} is an ENTRY, so it cannot be inlined; make it a procedure of its own")
    known = symbol.definition
    if known and not known.interface:
        return known
    if known:
        check_procedure(known)
    is_separate = "bind" in symbol.attributes or (known and (_has_label(known) or "module" in known.prefixes))
    for unit in () if is_separate else (*caller.source.units, *symbol.scope.source.units):
        if (
            unit.name == symbol.name
            and unit.kind in (ScopeKind.FUNCTION, ScopeKind.SUBROUTINE)
            and not _has_label(unit)
        ):
            return unit
    raise KeepOnCpu(f"the body of {symbol.name} is not known, so it cannot be inlined; put it in a module or this file")


def _has_label(procedure: Scope) -> bool:
    """The linker knows such a procedure by another name."""
    return "bind(c" in procedure.source.statements[procedure.first].code


def _statement_function(frame: Frame, symbol: Symbol, arguments: tuple[Tree, ...]) -> Value:
    _, names, body = parse(symbol.value or "", rules.Stmt_Function_Stmt).items
    dummies = list(map(str, listed(names)))
    inner = frame.within(symbol.scope)
    if len(dummies) != len(arguments):
        raise KeepOnCpu(f"the statement function {symbol.name} is given the wrong number of arguments")
    values = {
        name: converted(scalar(frame.evaluate(each)), type_of(symbol.scope.lookup(name))).map(frame.out.share)
        for name, each in zip(dummies, arguments, strict=True)
    }
    return converted(scalar(inner.shadowing(values).evaluate(body)), type_of(symbol))
