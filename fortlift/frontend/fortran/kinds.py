"""Type specifiers, and the integer constant expressions that give their kinds, lengths and bounds."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from fparser.two import Fortran2003 as rules
from fparser.two.utils import BinaryOpBase, UnaryOpBase

from fortlift.constants import exact_integer
from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.parser import (
    Subscripted,
    Tree,
    constructor_parts,
    dimension_limits,
    keyed,
    listed,
    operator_of,
    parse,
    path_of,
    plain_name,
)
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.text import bracketed, leading_name
from fortlift.ops import Op

if TYPE_CHECKING:
    from fortlift.frontend.fortran.scopes import Scope

_T = TypeVar("_T")


class RealModel(NamedTuple):
    precision: int
    range: int


# The tables of reals and integers have a row for each kind.
REAL_MODELS = {4: RealModel(6, 37), 8: RealModel(15, 307), 10: RealModel(18, 4931), 16: RealModel(33, 4931)}
INTEGER_RANGES = {1: 2, 2: 4, 4: 9, 8: 18, 16: 38}

_INTRINSIC_TYPES = ("integer", "real", "complex", "logical", "doubleprecision", "character")
_LITERALS = {
    rules.Int_Literal_Constant: "integer",
    rules.Real_Literal_Constant: "real",
    rules.Logical_Literal_Constant: "logical",
    rules.Char_Literal_Constant: "character",
}
_CHARACTER_KINDS = {"ascii": 1, "default": 1, "iso_10646": 4}
# The text of omp_lib is not at hand, but all 64-bit Linux systems agree on these.
_OPENMP_KINDS = {"omp_lock_kind": 4, "omp_nest_lock_kind": 8, "omp_sched_kind": 4, "omp_event_handle_kind": 8}
# Each key is the spelling of an operator, or the name of an intrinsic.
INTEGER_OPERATIONS: dict[str, Callable[..., int | None]] = {
    "+": partial(exact_integer, Op.ADD),
    "-": partial(exact_integer, Op.SUB),
    "*": partial(exact_integer, Op.MUL),
    "/": partial(exact_integer, Op.DIV),
    "**": partial(exact_integer, Op.POWI),
    "mod": partial(exact_integer, Op.REM),
    "iand": partial(exact_integer, Op.AND),
    "ior": partial(exact_integer, Op.OR),
    "modulo": lambda a, p: a % p if p else None,
    "ishft": lambda i, places: _shift(i, places),
    "shiftl": lambda i, places: _shift(i, places),
    "shiftr": lambda i, places: _shift(i, -places),
    **{"==": operator.eq, "/=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}


class _NotConstant(Exception):
    pass


def data_type(code: str, scope: Scope) -> DataType:
    base, rest = leading_name(code)
    if base in ("type", "class"):
        selector = bracketed(rest)[0]
        is_intrinsic = leading_name(selector)[0] in _INTRINSIC_TYPES
        return data_type(selector, scope) if is_intrinsic else _derived_type(base, selector, scope)
    try:
        return specified_type(parse(code, rules.Intrinsic_Type_Spec), scope)
    except KeepOnCpu:
        return DataType(base, 1 if base == "character" else None)


def specified_type(specifier: Tree, scope: Scope) -> DataType:
    if not isinstance(specifier, rules.Intrinsic_Type_Spec):
        return _derived_type("type", str(specifier), scope)
    options, base = scope.source.options, specifier.items[0].lower()
    kind: int | None
    match base.split(), listed(specifier.items[1]):
        case ["character"], _:
            return DataType(base, 1)
        case ["byte"], _:
            base, kind = "integer", 1
        case ["double", second], _:
            base, kind = "complex" if second == "complex" else "real", options.default_kind("double")
        case _, ("*", size):
            kind = (folded(size, scope) or 0) // (2 if base == "complex" else 1)
        case _, ("(", expression, ")"):
            kind = folded(expression, scope)
        case _:
            kind = options.default_kind(base)
    return DataType(base, None if options.kinds_remapped else kind)


def _derived_type(base: str, name: str, scope: Scope) -> DataType:
    definition = scope.lookup(name).definition if name else None
    return DataType(base, None, definition if definition and definition.kind.value == "type" else None)


def is_literal(tree: Tree) -> bool:
    """Whether it is one number, truth value or string."""
    return type(tree) in _LITERALS


def literal_type(literal: Tree, scope: Scope) -> DataType:
    options, base = scope.source.options, _LITERALS[type(literal)]
    digits, kind = literal.items
    if options.kinds_remapped:
        return DataType(base)
    if kind:
        return DataType(base, integer_constant(kind, scope))
    return DataType(base, options.default_kind("double" if base == "real" and "D" in digits else base))


def integer_constant(code: str, scope: Scope) -> int | None:
    return _if_constant(lambda: _fold(parse(code), scope))


def folded(tree: Tree, scope: Scope) -> int | None:
    return _if_constant(lambda: _fold(tree, scope))


def bounds(symbol: Symbol) -> list[tuple[int, int]] | None:
    """The lower and upper bound of each dimension. None unless all are constants that can be worked out."""
    return _if_constant(lambda: _bounds(symbol))


def _if_constant(work: Callable[[], _T]) -> _T | None:
    try:
        return work()
    except (_NotConstant, KeepOnCpu, RecursionError):  # the last, for a constant that is defined by itself
        return None


def character_parameters(symbol: Symbol) -> tuple[Tree, Tree]:
    """A string's length and its kind, however its declaration spells them."""
    code = symbol.type_code or ""
    selector = parse(bracketed(code)[0] if code.startswith("type(") else code, rules.Intrinsic_Type_Spec).items[1]
    length, kind = None, None
    if isinstance(selector, rules.Char_Selector):
        length, kind = selector.items
    elif isinstance(selector, rules.Length_Selector):
        length = selector.items[1]
    length = parse(symbol.length, rules.Char_Length) if symbol.length else length or parse("1")
    return length.items[1] if isinstance(length, rules.Char_Length) else length, kind or parse("1")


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


def _fold(tree: Tree, scope: Scope) -> int:
    match tree:
        case rules.Int_Literal_Constant(items=(digits, _)) if len(digits) < 40:
            return int(digits)
        case rules.Logical_Literal_Constant(items=(word, _)):
            return bool(word == ".TRUE.")
        case rules.Parenthesis(items=(_, operand, _)) | UnaryOpBase(items=("+", operand)):
            return _fold(operand, scope)
        case UnaryOpBase(items=("-", operand)):
            return -_fold(operand, scope)
        case BinaryOpBase(items=(left, _, right)):
            return _operate(operator_of(tree), _fold(left, scope), _fold(right, scope))
        case rules.Name(string=name) if (value := scope.lookup(name).integer_value) is not None:
            return value
        case rules.Name(string=name) if (symbol := scope.lookup(name)).value == "module omp_lib":
            if symbol.name in _OPENMP_KINDS:
                return _OPENMP_KINDS[symbol.name]
        case rules.Part_Ref(items=(name, arguments)):
            symbol = scope.lookup(str(name))
            if symbol.category is Category.CONSTANT and symbol.rank == 1:
                ((lower, upper),), index = _bounds(symbol), _fold(arguments.items[0], scope)
                if lower <= index <= upper:
                    return _values(name, scope)[index - lower]
            if not symbol.declared or symbol.category is Category.INTRINSIC:
                keywords, operands = zip(*map(keyed, arguments.items), strict=True)
                return _call(str(name), keywords, operands, scope)
    raise _NotConstant


def _operate(name: str, left: int, right: int) -> int:
    result = INTEGER_OPERATIONS[name](left, right) if name in INTEGER_OPERATIONS else None
    if result is None:
        raise _NotConstant
    return result


def _call(name: str, keywords: Sequence[str | None], arguments: Sequence[Tree], scope: Scope) -> int:
    if name in ("kind", "precision", "range"):
        type = _type_of(arguments[0], scope)
        if type and type.kind and name == "kind":
            return type.kind
        if type and type.base == "real" and type.kind in REAL_MODELS:
            model = REAL_MODELS[type.kind]
            return model.range if name == "range" else model.precision
        raise _NotConstant
    others = [each for keyword, each in zip(keywords[1:], arguments[1:], strict=True) if keyword != "kind"]
    if (value := _inquire(name, arguments[0], others, scope)) is not None:
        return value
    values = [_fold(argument, scope) for argument in arguments]
    if name == "selected_int_kind":
        return selected_int_kind(values[0])
    if name == "selected_real_kind":
        rows = zip(keywords, ("p", "r", "radix"), values, strict=False)
        named = {given or keyword: value for given, keyword, value in rows}
        return selected_real_kind(named.get("p", 0), named.get("r", 0), named.get("radix", 2))
    if name in ("min", "max"):
        return min(values) if name == "min" else max(values)
    if name == "merge" and len(values) == 3 and not any(keywords):
        return values[0] if values[2] else values[1]
    if name in ("abs", "int") and keywords[0] != "kind":
        return abs(values[0]) if name == "abs" else values[0]
    if len(values) == 2 and not keywords[0]:
        return _operate(name, *values)
    raise _NotConstant


def _shift(value: int, places: int) -> int | None:
    """The kind is not known, so there is an answer only where all kinds from 4 agree."""
    if value < 0 or abs(places) > 31 or value << max(places, 0) >= 1 << 31:
        return None
    return value << places if places > 0 else value >> -places


def _inquire(name: str, first: Tree, others: Sequence[Tree], scope: Scope) -> int | None:
    """The functions of an array or a string. None for any other."""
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
        if symbol.type and symbol.type.base == "character" and str(length := character_parameters(symbol)[0]) != "*":
            return max(_fold(length, symbol.scope), 0)
    if name in ("len", "len_trim"):
        return len(_text(first, scope) if name == "len" else _text(first, scope).rstrip(" "))
    if name == "selected_char_kind":
        return _CHARACTER_KINDS.get(_text(first, scope).rstrip(" ").lower(), -1)
    return None


def _bounds(symbol: Symbol) -> list[tuple[int, int]]:
    limits = []
    for start, stop in map(dimension_limits, symbol.dimensions):
        lower = _fold(start, symbol.scope) if start else 1
        if stop:
            limits.append((lower, _fold(stop, symbol.scope)))
            continue
        # The shape is implied by the value.
        items = _items(parse(symbol.value or ""))
        if symbol.rank > 1 or not all(_is_scalar(item, symbol.scope) for item in items):
            raise _NotConstant
        limits.append((lower, lower + len(items) - 1))
    return limits


def _items(constructor: Tree) -> tuple[Tree, ...]:
    if not isinstance(constructor, rules.Array_Constructor):
        raise _NotConstant
    return constructor_parts(constructor)[1]


def _is_scalar(item: Tree, scope: Scope) -> bool:
    match item:
        case UnaryOpBase(items=("+" | "-", operand)):
            return _is_scalar(operand, scope)
        case rules.Name(string=name):
            return scope.lookup(name).category is Category.CONSTANT and not scope.lookup(name).rank
    return is_literal(item)


def _values(tree: Tree, scope: Scope) -> list[int]:
    """The elements of an integer constant of rank 1, if they are listed one by one."""
    if name := plain_name(tree):
        symbol = scope.lookup(name)
        if symbol.category is Category.CONSTANT and symbol.type and symbol.type.base == "integer" and symbol.value:
            return _values(parse(symbol.value), symbol.scope)
    items = _items(tree)
    if constructor_parts(tree)[0]:
        raise _NotConstant
    return [_fold(item, scope) for item in items]


def _text(tree: Tree, scope: Scope) -> str:
    """The value of a constant string, unless flags or encodings bear on it."""
    match tree:
        case rules.Char_Literal_Constant(items=(str(quoted), None)) if quoted.isascii() and "\\" not in quoted:
            return quoted[1:-1].replace(quoted[0] * 2, quoted[0])
        case BinaryOpBase(items=(left, "//", right)):
            return _text(left, scope) + _text(right, scope)
        case rules.Name(string=name) if (symbol := scope.lookup(name)).category is Category.CONSTANT:
            text, declared = _text(parse(symbol.value or ""), symbol.scope), character_parameters(symbol)[0]
            length = len(text) if str(declared) == "*" else _fold(declared, symbol.scope)
            if 0 <= length < 1 << 20:
                return text[:length].ljust(length)
    raise _NotConstant


def _type_of(tree: Tree, scope: Scope) -> DataType | None:
    match tree:
        case rules.Parenthesis(items=(_, operand, _)) | UnaryOpBase(items=("+" | "-", operand)):
            return _type_of(operand, scope)
        case rules.Complex_Literal_Constant(items=(real, imaginary)):
            first, second = _type_of(real, scope), _type_of(imaginary, scope)
            return first if first == second and first and first.base == "real" else None
    match path_of(tree):
        case ():
            return literal_type(tree, scope) if is_literal(tree) else None
        case (Subscripted(name, arguments),):
            return scope.lookup(name).type if arguments is None or scope.lookup(name).rank else None
        case path:
            parts = scope.designator("%".join(part.name for part in path))
            return parts[-1].type if parts else None
