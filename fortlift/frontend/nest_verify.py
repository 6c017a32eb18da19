"""What makes a nest well formed."""

from collections.abc import Sequence

from fortlift.diagnostics import require
from fortlift.frontend.nest import Apply, Assign, Block, Bound, Const, Expr, If, Leave, Loop, Nest, Ref, Stmt
from fortlift.frontend.nest_walk import expressions_of, references, statements_in, walk
from fortlift.ops import Type


def verify_nest(nest: Nest) -> None:
    variables = {ref.variable for ref in references(nest.body)}
    require(len({each.name for each in variables}) == len(variables), "two variables have one name")
    for each in variables:
        require(each.home or len(each.bounds) == each.rank, f"{each.name} has neither a home nor bounds")
        require(not each.home or sum(part.rank for part in each.home.parts) == each.rank, f"{each.name} has two ranks")
    labels = [each.label for each in statements_in(nest.body) if isinstance(each, Block)]
    require(len(set(labels)) == len(labels), "two blocks have one label")
    for statement in statements_in(nest.body):
        for expr in expressions_of(statement):
            for part in walk(expr):
                _verify_expr(part)
    _verify_body(nest.body, frozenset())


def _verify_body(body: Sequence[Stmt], labels: frozenset[str]) -> None:
    for statement in body:
        match statement:
            case Assign(target, value):
                require(target.type is value.type, f"{target.variable.name} is assigned another type")
            case If(condition, then, otherwise):
                require(condition.type is Type.BOOL, "a condition is not logical")
                _verify_body((*then, *otherwise), labels)
            case Loop(index, start, stop, step, inner):
                same = start.type is step.type is index.type and stop.type in (index.type, Type.I64)
                require(same and index.type.is_integer, f"the limits of {index.name} are not integers of its type")
                _verify_body(inner, labels)
            case Block(label, inner):
                _verify_body(inner, labels | {label})
            case Leave(label):
                require(label in labels, f"no block {label} is open")


def _verify_expr(expr: Expr) -> None:
    match expr:
        case Const(value, type):
            wanted = bool if type is Type.BOOL else float if type.is_real else int
            require(value.__class__ is wanted, f"{value!r} is not {type.value}")
        case Ref(variable, subscripts):
            whole = all(each.type.is_integer for each in subscripts)
            require(whole and len(subscripts) == variable.rank, f"{variable.name} has wrong subscripts")
        case Bound(variable, dimension):
            require(variable.home and dimension < variable.rank, f"{variable.name} has no bound {dimension}")
        case Apply(op, args, type):
            fault = op.fault([each.type for each in args], type)
            require(args and not fault, f"{op.label} {fault or 'is a leaf of the graph'}")
