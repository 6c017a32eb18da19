"""From fparser's tree of an expression to its value."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial

from fparser.two import Fortran2003 as rules
from fparser.two.utils import BinaryOpBase, UnaryOpBase

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.kinds import is_literal, literal_type
from fortlift.frontend.fortran.parser import Subscripted, Tree, dimension_limits, operator_of, parse, path_of
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.text import COMPARISON_SYMBOLS
from fortlift.frontend.lowering import arithmetic, calls, constants
from fortlift.frontend.lowering.algebra import ONE, constant, spelled
from fortlift.frontend.lowering.assignments import frozen, viewed_as
from fortlift.frontend.lowering.bound import is_binding
from fortlift.frontend.lowering.defaults import start_local
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.names import Names
from fortlift.frontend.lowering.sections import Range, Selector, component, component_of_each, section
from fortlift.frontend.lowering.understood import check_declarations
from fortlift.frontend.lowering.values import (
    CHARACTER_DATA,
    ArrayValue,
    Record,
    Scalar,
    Span,
    Value,
    elementwise,
    integer,
    machine_type,
    rebased,
    scalar,
)
from fortlift.frontend.nest import Expr

_RADIXES = {rules.Binary_Constant: 2, rules.Octal_Constant: 8, rules.Hex_Constant: 16}
_MAX_CHAIN = 32  # operations of a long sum before its value so far is stored, to keep the nest's expressions shallow


@dataclass(frozen=True)
class Frame:
    """The scope that expressions are read in."""

    names: Names
    scope: Scope
    run_body: Callable[[Frame], None]  # emits the statements of the frame's procedure
    shadows: Mapping[Symbol, Value] = field(default_factory=dict)  # such as the index of a FORALL
    is_constant: bool = False  # the expression initialises something, so it calls no procedure of the user's

    @property
    def out(self) -> Emitter:
        return self.names.out

    @property
    def logical(self) -> DataType:
        return DataType("logical", self.scope.source.options.default_kind("logical"))

    def within(self, scope: Scope) -> Frame:
        return Frame(self.names, scope, self.run_body)

    def shadowing(self, values: Mapping[str, Value]) -> Frame:
        shadows = {self.scope.lookup(name): value for name, value in values.items()}
        return replace(self, shadows={**self.shadows, **shadows})

    def initial_value(self, symbol: Symbol) -> Value:
        return replace(self.within(symbol.scope), is_constant=True).evaluate(parse(symbol.value or ""))

    def wrapped(self, value: Value) -> Value:
        """Kinds 1 and 2 compute in 32 bits, which shows only if the program may let them overflow."""
        kind = value.type.kind
        if not self.scope.source.options.wraps or value.type.base != "integer" or kind not in (1, 2):
            return value
        return elementwise(self.out, lambda each: each.map(partial(arithmetic.narrowed, kind=kind)), [value])

    def evaluate(self, tree: Tree, pinned: bool = False) -> Value:
        """With `pinned`, a variable stays the same one even if what its subscripts read is assigned later."""
        self.out.spend()
        if path := path_of(tree):
            return self.designator(path, pinned)
        if is_literal(tree) or type(tree) in _RADIXES:
            return self._literal(tree)
        match tree:
            case rules.Complex_Literal_Constant(items=parts):
                return self._complex([scalar(self.evaluate(part), "integer", "real") for part in parts])
            case rules.Array_Constructor():
                return constants.construct_array(self, tree)
            case rules.Parenthesis(items=(_, operand, _)):
                return self._parenthesised(self.evaluate(operand))
            case UnaryOpBase(items=(_, operand)):
                return self._operate(operator_of(tree), [self.evaluate(operand)])
            case BinaryOpBase():
                return self._chain(tree)
            case rules.Array_Section() | rules.Substring():
                raise KeepOnCpu(CHARACTER_DATA)
        raise KeepOnCpu("a range or a keyword stands where a value is needed")

    def spans(self, symbol: Symbol) -> tuple[Span, ...]:
        """The declared bounds, as they are now. An upper bound that is assumed is given as the lower."""
        spans = []
        for first, last in map(dimension_limits, symbol.dimensions):
            lower = self.out.hold(integer(self.evaluate(first))) if first else ONE
            spans.append((lower, self.out.hold(integer(self.evaluate(last))) if last else lower))
        return tuple(spans)

    def declare_locals(self) -> None:
        """As the scope is entered, its own arrays get their bounds, and its structures their default values."""
        check_declarations(self.scope)
        for name, entity in self.scope.declarations.entities.items():
            symbol = self.scope.lookup(name)
            is_own = symbol.scope is self.scope and symbol.category is Category.VARIABLE and symbol.common is None
            if is_own and not entity.attributes & {"dummy", "save", "allocatable", "pointer"}:
                if entity.dimensions:
                    self.names.declare(symbol, self.spans(symbol))
                start_local(self, symbol)

    def _literal(self, literal: Tree) -> Scalar:
        radix = _RADIXES.get(literal.__class__)
        digits = (str(literal) if radix else literal.items[0]).lower()
        type = DataType("boz", 8) if radix else literal_type(literal, self.scope)
        machine = machine_type(type)
        if type.base == "logical":
            return Scalar(type, (constant(digits == ".true.", machine),))
        try:
            if radix:
                number = constant(int(digits[2:-1], radix), machine)
            else:
                number = constant(Decimal(digits.replace("d", "e")) if machine.is_real else int(digits), machine)
        except (ArithmeticError, ValueError):
            number = None
        if number is None or math.isinf(number.value):
            raise KeepOnCpu(f"{digits[:40]} is out of the range of {type}")
        return Scalar(type, (spelled(number, str(literal).lower()),))

    def _complex(self, parts: list[Scalar]) -> Scalar:
        kinds = [part.type.kind or 0 for part in parts if part.type.base == "real"]
        type = DataType("complex", max(kinds, default=self.scope.source.options.default_kind("real")))
        return arithmetic.converted(Scalar(type, tuple(part.expr for part in parts)), type)

    def _parenthesised(self, value: Value) -> Value:
        if isinstance(value, Record):
            return frozen(self.out, "copy", value)
        if isinstance(value, ArrayValue):
            return replace(rebased(value, [ONE] * value.rank), is_variable=False)
        return Scalar(value.type, value.parts)

    def _chain(self, tree: Tree) -> Value:
        """A long sum leans to the left, so it is walked by a loop."""
        steps = []
        while isinstance(tree, BinaryOpBase):
            steps.append(tree)
            tree = tree.items[0]
        value = self.evaluate(tree)
        for count, step in enumerate(reversed(steps), 1):
            value = self._operate(operator_of(step), [value, self.evaluate(step.items[2])])
            if count % _MAX_CHAIN == 0 and isinstance(value, Scalar):
                value = value.map(self.out.share)
        return value

    def _operate(self, operator: str, operands: list[Value]) -> Value:
        if not arithmetic.is_intrinsic(operator, [operand.type for operand in operands]):
            return calls.defined_operator(self, operator, operands)
        if len(operands) == 1:
            return self.wrapped(elementwise(self.out, partial(arithmetic.unary, operator), operands))
        result = elementwise(self.out, partial(arithmetic.binary, self.out, operator), operands)
        if operator not in COMPARISON_SYMBOLS.values() or result.type == self.logical:
            return self.wrapped(result)
        return elementwise(self.out, partial(arithmetic.converted, type=self.logical), [result])

    def designator(self, segments: tuple[Subscripted, ...], pinned: bool) -> Value:
        first = segments[0]
        symbol = self.scope.lookup(first.name)
        is_data = symbol.category in (Category.VARIABLE, Category.CONSTANT, Category.ASSOCIATE)
        if first.arguments is not None and not (symbol.category is Category.ASSOCIATE or (is_data and symbol.rank)):
            if symbol.type and symbol.type.base == "character":
                raise KeepOnCpu(CHARACTER_DATA)  # a substring
            return calls.function_reference(self, symbol, first.name, first.arguments)
        value = self._named(symbol, first.name)
        pinned = pinned or _ends_in_a_call(value.type, segments)
        keep = self.out.hold if pinned else self.out.hoist
        for at, segment in enumerate(segments):
            if at and is_binding(value.type, segment.name):
                return calls.bound_function(self, value, segment.name, segment.arguments or ())
            if at and (parent := _parent_named(value.type, segment.name)):
                value = viewed_as(value, parent)
                continue
            if at and isinstance(value, ArrayValue):
                selectors = [keep(integer(self.evaluate(each))) for each in segment.arguments or ()]
                value = component_of_each(value, segment.name, selectors)
                continue
            if at and not isinstance(value, ArrayValue):
                value = component(value, segment.name)
            if segment.arguments is not None:
                value = self._subscripted(value, segment, pinned, _may_be_array(value, segments[at + 1 :]))
        return value

    def _named(self, symbol: Symbol, name: str) -> Value:
        if symbol in self.shadows:
            return self.shadows[symbol]
        if symbol.category is Category.CONSTANT:
            return constants.named_constant(self.within(symbol.scope), symbol)
        if symbol.category in (Category.VARIABLE, Category.ASSOCIATE):
            return self.names.variable(symbol, name, self.scope)
        raise calls.unusable(symbol, name)

    def _subscripted(self, value: Value, segment: Subscripted, pinned: bool, is_reused: bool) -> Value:
        keep = self.out.hold if pinned else self.out.hoist
        arguments = segment.arguments or ()
        if not isinstance(value, ArrayValue) or value.rank != len(arguments):
            raise KeepOnCpu(f"{segment.name} is not an array of rank {len(arguments)}")
        selectors = [self._selector(value, dimension, each, keep) for dimension, each in enumerate(arguments)]
        if pinned or is_reused or any(isinstance(each, Range | ArrayValue) for each in selectors):
            selectors = [each if isinstance(each, Range | ArrayValue) else keep(each) for each in selectors]
        if not pinned or not any(isinstance(each, ArrayValue) for each in selectors):
            return section(value, selectors)
        # With a vector subscript, a procedure or an ASSOCIATE gets the values as they are now.
        selectors = [self._frozen_vector(each) if isinstance(each, ArrayValue) else each for each in selectors]
        return replace(section(value, selectors), is_variable=False)

    def _frozen_vector(self, vector: ArrayValue) -> ArrayValue:
        result = frozen(self.out, "subscripts", vector)
        assert isinstance(result, ArrayValue)
        return result

    def _selector(self, source: ArrayValue, dimension: int, subscript: Tree, keep: Callable[[Expr], Expr]) -> Selector:
        if not isinstance(subscript, rules.Subscript_Triplet):
            value = self.evaluate(subscript)
            return value if isinstance(value, ArrayValue) and value.rank == 1 else integer(value)
        start, stop, step = (limit and keep(integer(self.evaluate(limit))) for limit in subscript.items)
        return Range(start or source.lower(dimension), stop or source.span(dimension)[1], step or ONE)


def _parent_named(type: DataType, name: str) -> DataType | None:
    """The type of a parent component, which has the name of a type that this one extends."""
    ancestors = type.definition.lineage[1:] if type.definition and name not in type.components else ()
    return next((DataType("type", None, each) for each in ancestors if each.name == name), None)


def _ends_in_a_call(type: DataType | None, segments: tuple[Subscripted, ...]) -> bool:
    for segment in segments[1:]:
        if type is None or is_binding(type, segment.name):
            return type is not None
        symbol = type.components.get(segment.name)
        type = symbol.type if symbol else _parent_named(type, segment.name)
    return False


def _may_be_array(value: Value, later: tuple[Subscripted, ...]) -> bool:
    """Whether the components that follow may make an array, as in `p(k(1))%v`, whose subscripts are used many times."""
    type: DataType | None = value.type
    for segment in later:
        symbol = type.components.get(segment.name) if type else None
        if symbol and symbol.rank:
            return True
        type = symbol.type if symbol else None
    return False
