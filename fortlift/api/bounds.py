"""The bounds that a routine declares for its array arguments, as functions of one call's arguments."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from fparser.two import Fortran2003 as rules
from fparser.two.utils import BinaryOpBase, UnaryOpBase

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.kinds import INTEGER_OPERATIONS
from fortlift.frontend.fortran.parser import Tree, keyed, parse, plain_name
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.symbols import Category, Symbol


class Facts(Protocol):
    def integer(self, symbol: Symbol) -> int:
        """The value of a dummy argument or a module's variable."""

    def bounds(self, array: str) -> list[range]:
        """The subscripts of each dimension of a dummy argument."""


Formula = Callable[[Facts], int]  # may raise ArithmeticError


class Unknowable(Exception):
    """Only the routine itself can work the expression out."""


_FUNCTIONS: dict[str, Callable[..., int | None]] = {
    **{name: INTEGER_OPERATIONS[name] for name in ("+", "-", "*", "/", "**", "mod", "modulo")},
    "abs": abs,
    "max": max,
    "min": min,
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

    def _formula(self, tree: Tree) -> Formula:
        match tree:
            case rules.Int_Literal_Constant(items=(digits, _)):
                return lambda _: int(digits)
            case rules.Parenthesis(items=(_, operand, _)) | UnaryOpBase(items=("+", operand)):
                return self._formula(operand)
            case UnaryOpBase(items=("-", operand)):
                return self._applied(operator.neg, [operand])
            case BinaryOpBase(items=(left, name, right)) if name in _FUNCTIONS:
                return self._applied(_FUNCTIONS[name], [left, right])
            case rules.Name(string=name):
                return self._named(self.scope.lookup(name))
            case rules.Part_Ref(items=(rules.Name(string=name), given)) if self._is_intrinsic(name):
                arguments = list(map(keyed, given.items))
                if name in _INQUIRIES:
                    return self._inquiry(name, arguments)
                if name in _FUNCTIONS and all(keyword in (None, "kind") for keyword, _ in arguments):
                    return self._applied(_FUNCTIONS[name], [value for _, value in arguments])
        raise Unknowable

    def _is_intrinsic(self, name: str) -> bool:
        symbol = self.scope.lookup(name)
        return not symbol.declared or symbol.category is Category.INTRINSIC

    def _applied(self, function: Callable[..., int | None], operands: list[Tree]) -> Formula:
        formulas = [self._formula(each) for each in operands]

        def result(facts: Facts) -> int:
            if (value := function(*(formula(facts) for formula in formulas))) is None:
                raise ArithmeticError
            return value

        return result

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

    def _inquiry(self, name: str, arguments: list[tuple[str | None, Tree]]) -> Formula:
        rows = zip(arguments, ("array", "dim", "kind"), strict=False)
        named = {given or keyword: value for (given, value), keyword in rows}
        array = plain_name(named["array"]) or ""
        if not array or "dummy" not in self.scope.lookup(array).attributes:
            raise Unknowable
        if "dim" not in named:
            return lambda facts: math.prod(map(len, facts.bounds(array)))
        dimension = self._formula(named["dim"])
        return lambda facts: _INQUIRIES[name](facts.bounds(array)[dimension(facts) - 1])
