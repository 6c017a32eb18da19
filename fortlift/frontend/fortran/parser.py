"""Parsing expressions with fparser.

fparser is shown one level of brackets at a time, with a stand-in name for each operand that is already parsed. That
keeps its time linear (nested calls cost it exponential time, and long sums overflow its stack), and stops it from
guessing what a name is: it takes `f(1.0)` for a structure constructor, and refuses `atan(y, x)`.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any

from fortlift.diagnostics import KeepOnCpu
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
)
from fortlift.frontend.fortran.text import COMPARISON_SYMBOLS, NAME, outer_marks, split

MAX_DEPTH = 60  # of brackets
MAX_LENGTH = 50_000  # characters

_RUN = 8  # operands of a long sum or product that fparser sees at once
_SYMBOLS = COMPARISON_SYMBOLS | {".xor.": ".neqv."}
_ARITHMETIC = ("+", "-", "*", "/", "**")
# Operators that make chains, each with those that bind more tightly.
_CHAINS = (
    (("*", "/"), ("**",)),
    (("+", "-"), _ARITHMETIC),
    ((".and.",), (*_ARITHMETIC, *COMPARISON_SYMBOLS.values(), ".not.")),
    ((".or.",), (*_ARITHMETIC, *COMPARISON_SYMBOLS.values(), ".not.", ".and.")),
)
_TOKEN = re.compile(
    rf"""(?P<boz>[boz](?:'[0-9a-fA-F]+'|"[0-9a-fA-F]+"))
    | (?P<character>(?:'[^']*'|"[^"]*")+)
    | (?P<logical>\.(?:true|false)\.)(?:_(?P<logical_kind>[\w$]+))?
    | (?P<number>(?:\d+\.(?![a-z]+\.)\d*|\.\d+|\d+)(?:[edq][+-]?\d+)?)(?:_(?P<number_kind>[\w$]+))?
    | (?P<name>{NAME})
    | (?P<operator>\.[a-z]+\.|\*\*|//|[=/<>]=|[-+*/<>])
    | (?P<bracket>[(\[])""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def parse(code: str) -> Syntax:
    """The tree of an expression, from a statement's `code`."""
    if len(code) > MAX_LENGTH:
        raise KeepOnCpu(f"an expression is longer than {MAX_LENGTH} characters; split it into several statements")
    return _expression(code, 0)


def parse_arguments(code: str, depth: int = 0) -> tuple[Argument, ...]:
    """What stands between the parentheses of a call or an array reference."""
    arguments = []
    for item in split(code):
        named = re.match(rf"({NAME})=(?!=)", item)
        # `split` takes :: as one mark, so the colons of `a(::2)` are parted; `_expression` rejoins any others.
        pieces = split(item[named.end() if named else 0 :].replace("::", ": :"), ":") or [""]
        if len(pieces) == 1:
            arguments.append(Argument(_expression(pieces[0], depth), named[1] if named else None))
        else:
            limits = [_expression(piece, depth) if piece.strip() else None for piece in [*pieces, ""][:3]]
            arguments.append(Argument(Triplet(*limits)))
    return tuple(arguments)


def _not_understood(code: str) -> KeepOnCpu:
    shown = code if len(code) < 60 else code[:57] + "..."
    return KeepOnCpu(f"the expression '{shown}' is not understood; write it in standard Fortran")


def _expression(code: str, depth: int) -> Syntax:
    if depth > MAX_DEPTH:
        raise KeepOnCpu(
            f"an expression has brackets nested more than {MAX_DEPTH} deep; split it into several statements"
        )
    code = code.replace(": :", "::")
    tokens: list[Syntax | str] = []
    at = 0
    while at < len(code):
        found = _TOKEN.match(code, at)
        if not found:
            raise _not_understood(code)
        token: Syntax | str
        at = found.end()
        if found["operator"]:
            token = _SYMBOLS.get(found[0], found[0])
        elif found["name"]:
            token, at = _designator(code, found.start(), depth)
        elif found["bracket"]:
            at = _after_bracket(code, found.start())
            token = _bracket(code[found.start() : at], depth + 1)
        elif digits := found["number"]:
            token = Literal("integer" if digits.isdigit() else "real", digits, found["number_kind"])
        elif found["logical"]:
            token = Literal("logical", found["logical"], found["logical_kind"])
        else:
            token = Literal("boz" if found["boz"] else "character", found[0])
        tokens.append(token)
    try:
        return _operations(_fold_runs(_bind_signs(tokens)))
    except (ValueError, RecursionError):
        raise _not_understood(code) from None


def _after_bracket(code: str, start: int) -> int:
    for mark, at in outer_marks(code, start):
        if mark in (")", "]"):
            return at + 1
    raise _not_understood(code)


def _designator(code: str, at: int, depth: int) -> tuple[Designator, int]:
    segments = []
    while True:
        found = _TOKEN.match(code, at)
        if not found or not found["name"]:
            raise _not_understood(code)
        at, arguments = found.end(), None
        if code.startswith("(", at):
            start, at = at, _after_bracket(code, at)
            arguments = parse_arguments(code[start + 1 : at - 1], depth + 1)
        segments.append(Segment(found[0], arguments))
        if not code.startswith("%", at):
            return Designator(tuple(segments)), at
        at += 1


def _bracket(code: str, depth: int) -> Syntax:
    if code.startswith(("[", "(/")):
        *type_code, items = split(code[1:-1] if code[0] == "[" else code[2:-2], "::") or [""]
        return Constructor(tuple(_item(item, depth) for item in split(items)), next(iter(type_code), None))
    match [_expression(piece, depth) for piece in split(code[1:-1])]:
        case [inner]:
            return Unary("()", inner)
        case [real, imaginary]:
            return Binary(",", real, imaginary)
    raise _not_understood(code)


def _item(code: str, depth: int) -> Syntax | ImpliedDo:
    if depth <= MAX_DEPTH and code.startswith("(") and _after_bracket(code, 0) == len(code):
        pieces = split(code[1:-1])
        for at, piece in enumerate(pieces):
            if found := re.match(rf"({NAME})=(?!=)", piece):
                limits = tuple(_expression(limit, depth + 1) for limit in (piece[found.end() :], *pieces[at + 1 :]))
                return ImpliedDo(tuple(_item(item, depth + 1) for item in pieces[:at]), found[1], limits)
    return _expression(code, depth)


def _bind_signs(tokens: list[Syntax | str]) -> list[Syntax | str]:
    """Reads a sign straight after an operator as gfortran does: `a**-b*c` is `a**(-b)*c`."""
    tokens = list(tokens)
    for at in reversed(range(1, len(tokens))):
        sign, before = tokens[at], tokens[at - 1]
        if sign in ("+", "-") and before in _ARITHMETIC:
            binds = ("*", "/", "**") if before in ("+", "-") else ("**",)
            end = at + 2
            while end < len(tokens) and tokens[end] in binds:
                end += 2
            tokens[at:end] = [Unary(str(sign), _operations(tokens[at + 1 : end]))]
    return tokens


def _fold_runs(tokens: list[Syntax | str]) -> list[Syntax | str]:
    """Parses the head of a long chain by itself, which is right because these operators group to the left."""
    for chained, tighter in _CHAINS:
        folded: list[Syntax | str] = []
        start = 0
        for token in tokens:
            if token in chained and len(folded) - start > 2 * _RUN:
                folded[start:] = [_operations(folded[start:])]
            folded.append(token)
            if isinstance(token, str) and token not in chained and token not in tighter:
                start = len(folded)
        tokens = folded
    return tokens


def _operations(tokens: list[Syntax | str]) -> Syntax:
    """Operands joined by operators. Raises ValueError if they are not."""
    if len(tokens) == 1 and not isinstance(tokens[0], str):
        return tokens[0]
    outline = " ".join(token if isinstance(token, str) else f"x{at}" for at, token in enumerate(tokens))

    def convert(node: Any) -> Syntax:
        match getattr(node, "items", None):
            case (left, str(operator), right):
                return Binary(operator.lower(), convert(left), convert(right))
            case (str(operator), operand):
                return Unary(operator.lower(), convert(operand))
        token = tokens[int(str(node)[1:])]
        assert not isinstance(token, str)
        return token

    return convert(_parse_outline(outline))


@lru_cache(maxsize=4096)
def _parse_outline(outline: str) -> Any:
    expression, refusal = _fparser()
    try:
        return expression(outline)
    except refusal:
        raise ValueError(outline) from None


@cache
def _fparser() -> tuple[Any, type[Exception]]:
    """Imported on first use, which a file without directives never reaches."""
    from fparser.two.Fortran2003 import Expr
    from fparser.two.parser import ParserFactory
    from fparser.two.utils import FparserException

    ParserFactory().create(std="f2008")
    return Expr, FparserException
