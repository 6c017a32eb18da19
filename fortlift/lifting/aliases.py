"""A nest in two versions: one for runs in which its pointers stand for its other arrays, and one for the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fortlift.frontend.nest import Alias, Apply, Assign, Block, Bound, Const, Expr, If, Loop, Nest, Ref, Stmt
from fortlift.ops import Op, Type


def in_two_versions(nest: Nest) -> Nest:
    aliases = {each.pointer: each for each in nest.aliases}

    def renamed(ref: Ref) -> Ref:
        ref = Ref(ref.variable, tuple(_in_expr(each, renamed) for each in ref.subscripts))
        if not (alias := aliases.get(ref.variable)):
            return ref
        shifted = (_shifted(alias, dimension, each) for dimension, each in enumerate(ref.subscripts))
        return Ref(alias.target, tuple(shifted) if alias.is_shifted else ref.subscripts)

    holds: Expr = Const(True, Type.BOOL)
    for alias in nest.aliases:
        aligned = (Apply(Op.EQ, _lower_bounds(alias, d), Type.BOOL) for d in range(alias.pointer.rank))
        for test in (Ref(alias.flag), *(() if alias.is_shifted else aligned)):
            holds = Apply(Op.AND, (holds, test), Type.BOOL)
    return replace(nest, body=(If(holds, _in_body(nest.body, renamed), nest.body, nest.position),), aliases=())


def _lower_bounds(alias: Alias, dimension: int) -> tuple[Expr, Expr]:
    return Bound(alias.target, dimension, upper=False), Bound(alias.pointer, dimension, upper=False)


def _shifted(alias: Alias, dimension: int, subscript: Expr) -> Expr:
    shift = Apply(Op.SUB, _lower_bounds(alias, dimension), Type.I64)
    return Apply(Op.ADD, (Apply(Op.CONVERT, (subscript,), Type.I64), shift), Type.I64)


def _in_expr(expr: Expr, change: Callable[[Ref], Ref]) -> Expr:
    if isinstance(expr, Apply):
        return replace(expr, args=tuple(_in_expr(each, change) for each in expr.args))
    return change(expr) if isinstance(expr, Ref) else expr


def _in_body(body: Sequence[Stmt], change: Callable[[Ref], Ref]) -> tuple[Stmt, ...]:
    def changed(each: Stmt) -> Stmt:
        match each:
            case Assign(target, value):
                return replace(each, target=change(target), value=_in_expr(value, change))
            case If(condition, then, otherwise, position):
                return If(_in_expr(condition, change), _in_body(then, change), _in_body(otherwise, change), position)
            case Loop(_, start, stop, step, inner):
                start, stop, step = (_in_expr(limit, change) for limit in (start, stop, step))
                return replace(each, start=start, stop=stop, step=step, body=_in_body(inner, change))
            case Block(label, inner):
                return Block(label, _in_body(inner, change))
        return each

    return tuple(map(changed, body))
