"""Type specifiers, and the integer constant expressions that give their kinds, lengths and bounds."""

from __future__ import annotations

import re
from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.declarations import read_type
from fortlift.frontend.fortran.parser import parse
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.syntax import (
    Argument,
    Binary,
    Constructor,
    Designator,
    ImpliedDo,
    Literal,
    Segment,
    Syntax,
    Triplet,
    Unary,
    plain_name,
)
from fortlift.frontend.fortran.text import bracketed, leading_name, split

if TYPE_CHECKING:
    from fortlift.frontend.fortran.scopes import Scope


class RealModel(NamedTuple):
    precision: int
    range: int


# By kind.
REAL_MODELS = {4: RealModel(6, 37), 8: RealModel(15, 307), 10: RealModel(18, 4931), 16: RealModel(33, 4931)}
INTEGER_RANGES = {1: 2, 2: 4, 4: 9, 8: 18, 16: 38}

_NUMERIC = ("integer", "real", "complex", "logical")
_CHARACTER_KINDS = {"ascii": 1, "default": 1, "iso_10646": 4}
# Of modules whose text is not at hand, where all 64-bit Linux systems agree.
_OPENMP_KINDS = {"omp_lock_kind": 4, "omp_nest_lock_kind": 8, "omp_sched_kind": 4, "omp_event_handle_kind": 8}
_OF_TWO: dict[str, Callable[[int, int], int]] = {
    "mod": lambda a, p: a - p * _operate("/", a, p),
    "modulo": lambda a, p: a - p * _operate("/", a - a % (p or 1), p),
    "iand": lambda i, j: i & j,
    "ior": lambda i, j: i | j,
    "ishft": lambda i, shift: _shift(i, shift),
    "shiftl": lambda i, shift: _shift(i, shift),
    "shiftr": lambda i, shift: _shift(i, -shift),
}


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


def bounds(symbol: Symbol) -> list[tuple[int, int]] | None:
    """The lower and upper bound of each dimension. None unless all are constants that can be worked out."""
    try:
        return _bounds(symbol)
    except (_NotConstant, KeepOnCpu, RecursionError):
        return None


def character_parameters(symbol: Symbol) -> tuple[str, str]:
    """The code of a string's length and of its kind, however its declaration spells them."""
    code = symbol.type_code or ""
    selector = (bracketed(code)[0] if code.startswith("type(") else code).removeprefix("character")
    given = {"len": _starred(selector) or "1", "kind": "1"}
    for keyword, item in zip(("len", "kind"), split(selector[1:-1]) if selector[:1] == "(" else (), strict=False):
        named = re.fullmatch(r"(len|kind)=(?!=)(.*)", item)
        given[named[1] if named else keyword] = named[2] if named else item
    for statement in symbol.scope.statements:
        type_code, rest = read_type(statement.code)
        for item in split(split(rest, "::")[-1]) if type_code == code and rest else ():
            name, rest = leading_name(item)
            while rest.startswith(("(", "[")):
                rest = bracketed(rest)[1]
            if name == symbol.name:
                given["len"] = _starred(rest) or given["len"]
    return given["len"], given["kind"]


def _starred(code: str) -> str | None:
    """The length in `*10` or `*(n)`."""
    found = re.match(r"\*(\d+|\()", code)
    return found and (bracketed(code)[0] if found[1] == "(" else found[1])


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
        case Designator((Segment(name, None),)) if (symbol := scope.lookup(name)).value == "module omp_lib":
            if symbol.name in _OPENMP_KINDS:
                return _OPENMP_KINDS[symbol.name]
        case Designator((Segment(name, tuple(arguments)),)) if arguments:
            symbol = scope.lookup(name)
            if symbol.category is Category.CONSTANT and symbol.rank == 1:
                ((lower, upper),), index = _bounds(symbol), _fold(arguments[0].value, scope)
                if lower <= index <= upper:
                    return _values(Designator((Segment(name),)), scope)[index - lower]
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
    if (value := _inquire(name, arguments, scope)) is not None:
        return value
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
    if name in ("abs", "int") and arguments[0].keyword != "kind":
        return abs(values[0]) if name == "abs" else values[0]
    if name in _OF_TWO and len(values) == 2 and not arguments[0].keyword:
        return _OF_TWO[name](*values)
    raise _NotConstant


def _shift(value: int, places: int) -> int:
    """Only where the answer is the same for all kinds from 4."""
    if value < 0 or abs(places) > 31 or value << max(places, 0) >= 1 << 31:
        raise _NotConstant
    return value << places if places > 0 else value >> -places


def _inquire(name: str, arguments: tuple[Argument, ...], scope: Scope) -> int | None:
    """The functions of an array or a string. None for any other."""
    first, others = arguments[0].value, [each.value for each in arguments[1:] if each.keyword != "kind"]
    if name in ("size", "lbound", "ubound") and (array := plain_name(first)):
        limits = _bounds(scope.lookup(array))
        if others:
            dimension = _fold(others[0], scope)
            limits = limits[dimension - 1 : dimension]
        if not limits or any(upper < lower for lower, upper in limits) or (name != "size" and not others):
            raise _NotConstant
        return prod(upper - lower + 1 for lower, upper in limits) if name == "size" else limits[0][name == "ubound"]
    if name in ("sum", "product", "maxval", "minval") and not others and (values := _values(first, scope)):
        return {"sum": sum(values), "product": prod(values), "maxval": max(values), "minval": min(values)}[name]
    if name == "len" and (string := plain_name(first)):
        symbol = scope.lookup(string)
        if symbol.type and symbol.type.base == "character" and (length := character_parameters(symbol)[0]) != "*":
            return max(_fold(parse(length), symbol.scope), 0)
    if name in ("len", "len_trim"):
        return len(_text(first, scope) if name == "len" else _text(first, scope).rstrip(" "))
    if name == "selected_char_kind":
        return _CHARACTER_KINDS.get(_text(first, scope).rstrip(" ").lower(), -1)
    return None


def _bounds(symbol: Symbol) -> list[tuple[int, int]]:
    limits = []
    for dimension in symbol.dimensions:
        *start, stop = split(dimension, ":")
        lower = _fold(parse(start[0]), symbol.scope) if start else 1
        if stop != "*":
            limits.append((lower, _fold(parse(stop), symbol.scope)))
            continue
        match parse(symbol.value or "") if symbol.rank == 1 else None:
            case Constructor(items) if all(_is_scalar(item, symbol.scope) for item in items):
                limits.append((lower, lower + len(items) - 1))
            case _:
                raise _NotConstant
    return limits


def _is_scalar(item: Syntax | ImpliedDo, scope: Scope) -> bool:
    if isinstance(item, Unary) and item.operator in ("+", "-"):
        return _is_scalar(item.operand, scope)
    name = None if isinstance(item, ImpliedDo) else plain_name(item)
    symbol = scope.lookup(name) if name else None
    return isinstance(item, Literal) or (
        symbol is not None and symbol.category is Category.CONSTANT and not symbol.rank
    )


def _values(syntax: Syntax | Triplet, scope: Scope) -> list[int]:
    """Of an integer constant of rank 1, whose elements are listed one by one."""
    if name := plain_name(syntax):
        symbol = scope.lookup(name)
        if symbol.category is Category.CONSTANT and symbol.type and symbol.type.base == "integer" and symbol.value:
            return _values(parse(symbol.value), symbol.scope)
    if not isinstance(syntax, Constructor) or syntax.type_code:
        raise _NotConstant
    items = [item for item in syntax.items if not isinstance(item, ImpliedDo)]
    if len(items) < len(syntax.items):
        raise _NotConstant
    return [_fold(item, scope) for item in items]


def _text(syntax: Syntax | Triplet, scope: Scope) -> str:
    """Of a constant string, unless flags or encodings bear on it."""
    match syntax:
        case Literal("character", quoted) if quoted.isascii() and "\\" not in quoted:
            return quoted[1:-1].replace(quoted[0] * 2, quoted[0])
        case Binary("//", left, right):
            return _text(left, scope) + _text(right, scope)
        case Designator((Segment(name, None),)) if (symbol := scope.lookup(name)).category is Category.CONSTANT:
            text, code = _text(parse(symbol.value or ""), symbol.scope), character_parameters(symbol)[0]
            length = len(text) if code == "*" else _fold(parse(code), symbol.scope)
            if 0 <= length < 1 << 20:
                return text[:length].ljust(length)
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
