"""Walking, printing and verifying a typed nest."""

from collections.abc import Iterator, Sequence

from fortlift.diagnostics import require
from fortlift.frontend.nest import Apply, Assign, Block, Bound, Const, Expr, If, Leave, Loop, Nest, Ref, Stmt
from fortlift.ops import Op, Type


def statements_in(body: Sequence[Stmt]) -> Iterator[Stmt]:
    """Each statement, before those within it."""
    waiting = list(reversed(body))
    while waiting:
        yield (statement := waiting.pop())
        if isinstance(statement, If):
            waiting += reversed((*statement.then, *statement.otherwise))
        elif isinstance(statement, Loop | Block):
            waiting += reversed(statement.body)


def walk(expr: Expr) -> Iterator[Expr]:
    """An expression and all within it."""
    waiting = [expr]
    while waiting:
        yield (expr := waiting.pop())
        waiting += expr.args if isinstance(expr, Apply) else expr.subscripts if isinstance(expr, Ref) else ()


def expressions_of(statement: Stmt) -> tuple[Expr, ...]:
    match statement:
        case Assign(target, value):
            return target, value
        case If(condition):
            return (condition,)
        case Loop(index, start, stop, step):
            return Ref(index), start, stop, step
    return ()


def references(body: Sequence[Stmt]) -> Iterator[Ref]:
    """Everything that is read or assigned."""
    for statement in statements_in(body):
        for expr in expressions_of(statement):
            yield from (part for part in walk(expr) if isinstance(part, Ref))


def format_nest(nest: Nest) -> str:
    lines = [f"reduce {each.op.label} {each.variable.name}" for each in nest.reductions]
    lines += [f"live {name}" for name in sorted(each.name for each in nest.live_out)]
    return "\n".join([*lines, *_format(nest.body, "")])


def format_expr(expr: Expr) -> str:
    match expr:
        case Const(value, type):
            return f"{value!r}{'_8' if type.words == 2 else ''}"
        case Ref(variable, subscripts):
            return variable.name + (f"({', '.join(map(format_expr, subscripts))})" if subscripts else "")
        case Bound(variable, dimension, upper):
            return f"{'upper' if upper else 'lower'}({variable.name}, {dimension})"
        case Apply(op, args, type):
            return f"{type.value if op is Op.CONVERT else op.label}({', '.join(map(format_expr, args))})"


def _format(body: Sequence[Stmt], indent: str) -> Iterator[str]:
    for statement in body:
        match statement:
            case Assign(target, value):
                yield f"{indent}{format_expr(target)} = {format_expr(value)}"
            case If(condition, then, otherwise):
                yield f"{indent}if {format_expr(condition)}"
                yield from _format(then, indent + "  ")
                yield from [f"{indent}else", *_format(otherwise, indent + "  ")] if otherwise else ()
            case Loop(index, start, stop, step, inner, _, private, unordered):
                limits = ", ".join(map(format_expr, (start, stop, step)))
                clause = f" private({', '.join(each.name for each in private)})" if private else ""
                yield f"{indent}{'forall' if unordered else 'do'} {index.name} = {limits}{clause}"
                yield from _format(inner, indent + "  ")
            case Block(label, inner):
                yield f"{indent}block {label}"
                yield from _format(inner, indent + "  ")
            case Leave(label):
                yield f"{indent}leave {label}"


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
                same = start.type is stop.type is step.type is index.type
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
