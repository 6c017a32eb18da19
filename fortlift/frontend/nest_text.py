"""A nest as text."""

from collections.abc import Iterator, Sequence

from fortlift.frontend.nest import Apply, Assign, Block, Bound, Const, Expr, If, Leave, Loop, Nest, Ref, Stmt
from fortlift.ops import Op


def format_nest(nest: Nest) -> str:
    lines = [f"reduce {each.op.label} {each.variable.name}" for each in nest.reductions]
    lines += [f"may reduce {each.op.label} {each.variable.name}" for each in nest.may_reduce]
    lines += [f"may be {each.pointer.name} => {each.target.name}" for each in nest.aliases]
    lines += [f"live {name}" for name in sorted(each.name for each in nest.live_out)]
    return "\n".join([*lines, *_format(nest.body, "")])


def format_expr(expr: Expr) -> str:
    match expr:
        case Const(value, type):
            return f"{value!r}{'_8' if type.bytes == 8 else ''}"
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
                if otherwise:
                    yield f"{indent}else"
                    yield from _format(otherwise, indent + "  ")
            case Loop(index, start, stop, step, inner, _, private, unordered):
                limits = ", ".join(map(format_expr, (start, stop, step)))
                clause = f" private({', '.join(each.name for each in private)})" if private else ""
                control = "" if statement.is_uncounted else f" {index.name} = {limits}"
                yield f"{indent}{'forall' if unordered else 'do'}{control}{clause}"
                yield from _format(inner, indent + "  ")
            case Block(label, inner):
                yield f"{indent}block {label}"
                yield from _format(inner, indent + "  ")
            case Leave(label):
                yield f"{indent}leave {label}"
