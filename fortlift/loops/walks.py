"""Ways to look through expressions and statements, and to make changed copies of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeGuard, TypeVar, cast

from fortlift.loops import ir
from fortlift.loops.ir import Expr, Name, Statement, Statements, Sum

Item = TypeVar("Item", bound=Expr | Statement)

# The fields that hold an expression, or None.
_OPERANDS: dict[type, tuple[str, ...]] = {
    ir.Address: ("pointer", "index", "stride", "offsets"),
    ir.Load: ("address",),
    ir.Count: ("first",),
    ir.MultiplyAdd: ("left", "right", "addend"),
    ir.Fold: ("value",),
    ir.Member: ("of",),
    ir.Let: ("value",),
    ir.Put: ("name", "value"),
    ir.Save: ("value", "guard", "address", "length"),
    ir.For: ("extent",),
    ir.When: ("condition",),
    ir.SkipUnless: ("condition",),
    ir.Perform: ("call",),
}


def operands(item: Expr | Statement) -> Iterable[Expr]:
    """A statement's operands are its own, and not those of the statements inside it."""
    if isinstance(item, Sum):
        return (factor for term in item.terms for factor in term.factors)
    if isinstance(item, ir.Compute | ir.Invoke):
        return item.args
    return filter(None, (getattr(item, field) for field in _OPERANDS.get(type(item), ())))


def with_operands(item: Item, change: Callable[[Expr], Expr]) -> Item:
    if isinstance(item, Sum):
        total = Sum(item.constant)
        for factors, coefficient in item.terms:
            product = Sum(coefficient)
            for factor in factors:
                product *= change(factor)
            total += product
        return cast(Item, total)
    if isinstance(item, ir.Compute | ir.Invoke):
        return replace(item, args=tuple(map(change, item.args)))
    own = _OPERANDS.get(type(item), ())
    fields: dict[str, Any] = {field: change(old) for field in own if (old := getattr(item, field))}
    return replace(item, **fields) if fields else item


def substituted(item: Item, new: Mapping[Name, Expr]) -> Item:
    """The item with other values in place of the names that it reads or changes."""

    def change(value: Expr) -> Expr:
        return new.get(value, value) if isinstance(value, Name) else with_operands(value, change)

    return with_operands(item, change) if any(name in new for name in names_in(item)) else item


def parts(item: Expr | Statement) -> Iterator[Expr]:
    """Its operands, theirs, and so on."""
    for operand in operands(item):
        yield operand
        yield from parts(operand)


def names_in(item: Expr | Statement) -> list[Name]:
    return [item] if isinstance(item, Name) else [part for part in parts(item) if isinstance(part, Name)]


def blocks(statement: Statement) -> tuple[Statements, ...]:
    if isinstance(statement, ir.When):
        return statement.body, statement.otherwise
    return (statement.body,) if isinstance(statement, ir.For) else ()


def with_blocks(statement: Statement, change: Callable[[Statements], Iterable[Statement]]) -> Statement:
    if isinstance(statement, ir.When):
        return replace(statement, body=tuple(change(statement.body)), otherwise=tuple(change(statement.otherwise)))
    return replace(statement, body=tuple(change(statement.body))) if isinstance(statement, ir.For) else statement


def everything(body: Iterable[Statement]) -> Iterator[Statement]:
    for statement in body:
        yield statement
        for block in blocks(statement):
            yield from everything(block)


def is_innermost(loop: ir.For) -> bool:
    return not any(isinstance(statement, ir.For) for statement in everything(loop.body))


def uses(body: Iterable[Statement]) -> Counter[Name]:
    return Counter(name for statement in everything(body) for name in names_in(statement))


def changed_by(body: Iterable[Statement]) -> set[Name]:
    """The locals that get new values, and the pointers whose elements do."""
    changed: set[Name] = set()
    for statement in everything(body):
        if isinstance(statement, ir.Put | ir.Save):
            changed.add(statement.name if isinstance(statement, ir.Put) else statement.address.pointer)
        elif isinstance(statement, ir.Perform):
            changed.update(name for name in names_in(statement) if isinstance(name, ir.Pointer))
    return changed


def is_definition(statement: Statement) -> TypeGuard[ir.Let]:
    """Whether it only names a value, so that it may go wherever its operands have the same values."""
    return isinstance(statement, ir.Let) and isinstance(statement.name, ir.Local) and not statement.name.mutable


def function_of(statement: Statement) -> str:
    """Of the back end's function whose result it names, or nothing."""
    return statement.value.function if is_definition(statement) and isinstance(statement.value, ir.Invoke) else ""


def copied(statement: Statement, new: dict[Name, Expr]) -> Statement:
    """A copy with the substitutions `new`, to which it adds a name of its own for each that it declares."""
    statement = substituted(statement, new)
    if isinstance(statement, ir.Let):
        new[statement.name] = name = replace(statement.name)
        return replace(statement, name=name)
    return with_blocks(statement, lambda block: (copied(each, new) for each in block))
