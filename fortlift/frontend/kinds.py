"""Type specifiers, and the integer constant expressions that give their kinds."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.parser import parse
from fortlift.frontend.symbols import Category, DataType
from fortlift.frontend.syntax import Argument, Binary, Designator, Literal, Segment, Syntax, Triplet, Unary
from fortlift.frontend.text import bracketed, leading_name

if TYPE_CHECKING:
    from fortlift.frontend.scopes import Scope


class RealModel(NamedTuple):
    precision: int
    range: int


# By kind.
REAL_MODELS = {4: RealModel(6, 37), 8: RealModel(15, 307), 10: RealModel(18, 4931), 16: RealModel(33, 4931)}
INTEGER_RANGES = {1: 2, 2: 4, 4: 9, 8: 18, 16: 38}

_NUMERIC = ("integer", "real", "complex", "logical")


class _NotConstant(Exception):
    pass


def data_type(code: str, scope: Scope) -> DataType:
    options = scope.source.options
    base, rest = leading_name(code)
    selector = bracketed(rest)[0]
    if base in ("type", "class"):
        if leading_name(selector)[0] in (*_NUMERIC, "doubleprecision", "character"):
            return data_type(selector, scope)
        definition = scope.lookup(selector).definition if selector else None
        return DataType(base, None, definition if definition and definition.kind.value == "type" else None)
    kind: int | None
    if base == "character":
        return DataType(base, 1)
    if base == "byte":
        base, kind = "integer", 1
    elif base.startswith("double"):
        base, kind = "complex" if base == "doublecomplex" else "real", options.default_kind("double")
    elif re.fullmatch(r"\*\d+", rest):
        kind = int(rest[1:]) // (2 if base == "complex" else 1)
    else:
        kind = integer_constant(selector.removeprefix("kind="), scope) if rest else options.default_kind(base)
    return DataType(base, None if options.kinds_remapped else kind)


def literal_type(literal: Literal, scope: Scope) -> DataType:
    options = scope.source.options
    if options.kinds_remapped:
        return DataType(literal.base)
    if literal.kind:
        return DataType(literal.base, integer_constant(literal.kind, scope))
    if literal.base == "real" and "q" in literal.digits:
        return DataType("real", 16)
    is_double = literal.base == "real" and "d" in literal.digits
    return DataType(literal.base, options.default_kind("double" if is_double else literal.base))


def integer_constant(code: str, scope: Scope) -> int | None:
    """None if the expression is not constant, or uses more than kinds and extents usually do."""
    try:
        return _fold(parse(code), scope)
    except (_NotConstant, KeepOnCpu, RecursionError):  # the last, for a constant that is defined by itself
        return None


def selected_int_kind(r: int) -> int:
    return next((kind for kind, digits in INTEGER_RANGES.items() if digits >= r), -1)


def selected_real_kind(p: int = 0, r: int = 0, radix: int = 2) -> int:
    """If there is none, a negative number says which requests cannot be met."""
    if radix != 2:
        return -5
    fitting = [kind for kind, model in REAL_MODELS.items() if model.precision >= p and model.range >= r]
    if fitting:
        return fitting[0]
    widest = REAL_MODELS[16]
    return -3 if p > widest.precision and r > widest.range else -1 if p > widest.precision else -2


def _fold(syntax: Syntax | Triplet, scope: Scope) -> int:
    match syntax:
        case Literal("integer", digits) if len(digits) < 40:
            return int(digits)
        case Literal("logical", digits):
            return digits == ".true."
        case Unary("()" | "+" | "-" as operator, operand):
            return _fold(operand, scope) * (-1 if operator == "-" else 1)
        case Binary(operator, left, right):
            return _operate(operator, _fold(left, scope), _fold(right, scope))
        case Designator((Segment(name, None),)) if (value := scope.lookup(name).integer_value) is not None:
            return value
        case Designator((Segment(name, tuple(arguments)),)) if arguments:
            symbol = scope.lookup(name)
            if not symbol.declared or symbol.category is Category.INTRINSIC:
                return _call(name, arguments, scope)
    raise _NotConstant


def _operate(operator: str, left: int, right: int) -> int:
    if operator == "/" and right:
        return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    if operator == "**" and 0 <= right < 64 and abs(left) < 1 << 64:
        return int(left**right)
    results = {"+": left + right, "-": left - right, "*": left * right, "==": left == right, "/=": left != right}
    results |= {"<": left < right, "<=": left <= right, ">": left > right, ">=": left >= right}
    if operator not in results or abs(results[operator]) >= 1 << 128:
        raise _NotConstant
    return results[operator]


def _call(name: str, arguments: tuple[Argument, ...], scope: Scope) -> int:
    if name in ("kind", "precision", "range"):
        type = _type_of(arguments[0].value, scope)
        if type and type.kind and name == "kind":
            return type.kind
        if type and type.base == "real" and type.kind in REAL_MODELS:
            model = REAL_MODELS[type.kind]
            return model.range if name == "range" else model.precision
        raise _NotConstant
    values = [_fold(argument.value, scope) for argument in arguments]
    if name == "selected_int_kind":
        return selected_int_kind(values[0])
    if name == "selected_real_kind":
        rows = zip(arguments, ("p", "r", "radix"), values, strict=False)
        named = {argument.keyword or keyword: value for argument, keyword, value in rows}
        return selected_real_kind(named.get("p", 0), named.get("r", 0), named.get("radix", 2))
    if name in ("min", "max"):
        return min(values) if name == "min" else max(values)
    if name == "merge" and len(values) == 3 and not any(argument.keyword for argument in arguments):
        return values[0] if values[2] else values[1]
    raise _NotConstant


def _type_of(syntax: Syntax | Triplet, scope: Scope) -> DataType | None:
    match syntax:
        case Literal():
            return literal_type(syntax, scope)
        case Unary("()" | "+" | "-", operand):
            return _type_of(operand, scope)
        case Binary(",", left, right):
            first, second = _type_of(left, scope), _type_of(right, scope)
            return first if first == second and first and first.base == "real" else None
        case Designator((Segment(name, arguments), *components)):
            symbol = scope.lookup(name)
            if components:
                parts = scope.designator("%".join(segment.name for segment in syntax.segments))
                return parts[-1].type if parts else None
            return symbol.type if arguments is None or symbol.rank else None
    return None
