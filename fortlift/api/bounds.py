"""The bounds that a routine declares for its array arguments, as functions of one call's arguments."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.parser import parse
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.syntax import (
    Argument,
    Binary,
    Designator,
    Literal,
    Segment,
    Syntax,
    Triplet,
    Unary,
    plain_name,
)


class Facts(Protocol):
    def integer(self, symbol: Symbol) -> int:
        """The value of a dummy argument or a module's variable."""

    def bounds(self, array: str) -> list[range]:
        """The subscripts of each dimension of a dummy argument."""


Formula = Callable[[Facts], int]  # may raise ArithmeticError


class Unknowable(Exception):
    """Only the routine itself can work the expression out."""


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _power(base: int, exponent: int) -> int:
    if abs(base) > 1 and exponent > 64:
        raise OverflowError
    return int(base**exponent)


_FUNCTIONS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "**": _power,
    "abs": abs,
    "max": max,
    "min": min,
    "mod": lambda left, right: left - _quotient(left, right) * right,
    "modulo": operator.mod,
    "int": lambda value, kind=None: value,
}
_INQUIRIES: dict[str, Callable[[range], int]] = {
    "size": len,
    "lbound": lambda subscripts: subscripts[0] if subscripts else 1,
    "ubound": lambda subscripts: subscripts[-1] if subscripts else 0,
}


@dataclass
class Formulas:
    """Reads the expressions of one routine, and notes the module variables that they need."""

    scope: Scope
    variables: list[Symbol] = field(default_factory=list)

    def read(self, code: str) -> Formula:
        if (constant := self.scope.integer_constant(code)) is not None:
            return lambda _: constant
        try:
            return self._formula(parse(code))
        except KeepOnCpu:
            raise Unknowable from None

    def _formula(self, syntax: Syntax | Triplet) -> Formula:
        match syntax:
            case Literal("integer", digits):
                return lambda _: int(digits)
            case Unary("()" | "+", operand):
                return self._formula(operand)
            case Unary("-", operand):
                return self._applied(operator.neg, [operand])
            case Binary(name, left, right) if name in _FUNCTIONS:
                return self._applied(_FUNCTIONS[name], [left, right])
            case Designator((Segment(name, None),)):
                return self._named(self.scope.lookup(name))
            case Designator((Segment(name, tuple(arguments)),)) if arguments and self._is_intrinsic(name):
                if name in _INQUIRIES:
                    return self._inquiry(name, arguments)
                if name in _FUNCTIONS and all(each.keyword in (None, "kind") for each in arguments):
                    return self._applied(_FUNCTIONS[name], [each.value for each in arguments])
        raise Unknowable

    def _is_intrinsic(self, name: str) -> bool:
        symbol = self.scope.lookup(name)
        return not symbol.declared or symbol.category is Category.INTRINSIC

    def _applied(self, function: Callable[..., int], operands: list[Syntax | Triplet]) -> Formula:
        formulas = [self._formula(each) for each in operands]
        return lambda facts: function(*(formula(facts) for formula in formulas))

    def _named(self, symbol: Symbol) -> Formula:
        if (constant := symbol.integer_value) is not None:
            return lambda _: constant
        if symbol.rank or not symbol.type or symbol.type.base != "integer":
            raise Unknowable
        if "dummy" not in symbol.attributes:
            if not symbol.module or not symbol.scope.exported(symbol.name):
                raise Unknowable
            self.variables.append(symbol)
        return lambda facts: facts.integer(symbol)

    def _inquiry(self, name: str, arguments: tuple[Argument, ...]) -> Formula:
        named = {
            each.keyword or keyword: each.value
            for each, keyword in zip(arguments, ("array", "dim", "kind"), strict=False)
        }
        array = plain_name(named["array"]) or ""
        if not array or "dummy" not in self.scope.lookup(array).attributes:
            raise Unknowable
        if "dim" not in named:
            return lambda facts: math.prod(map(len, facts.bounds(array)))
        dimension = self._formula(named["dim"])
        return lambda facts: _INQUIRIES[name](facts.bounds(array)[dimension(facts) - 1])
