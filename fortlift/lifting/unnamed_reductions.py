"""Spots the reductions that need no clause, because the order of their terms cannot change the result."""

from fortlift.frontend.nest import Apply, Assign, If, Loop, Nest, Reduction, Ref, Stmt, Variable
from fortlift.frontend.nest_walk import statements_in
from fortlift.ops import Op

_EXACT_ON_INTEGERS = (Op.ADD, Op.SUB, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR)


def guessed_reductions(nest: Nest) -> list[tuple[Reduction, ...]]:
    """The sets to try, in order. `Reductions` refuses any use of their variables that is not a reduction's.

    An array is first tried as plain memory, since each iteration may have elements of its own.
    """
    named = {each.variable for each in nest.reductions}
    found = {each.variable: each for each in (*_exact(nest), *nest.may_reduce) if each.variable not in named}
    scalars, everything = tuple(each for each in found.values() if not each.variable.rank), tuple(found.values())
    return list(dict.fromkeys([scalars, everything])) if found else []


def _exact(nest: Nest) -> tuple[Reduction, ...]:
    statements = list(statements_in(nest.body))
    found = dict(filter(None, map(_exact_update, statements)))
    allowed = nest.live_out - {each.variable for each in nest.reductions}
    allowed -= {variable for each in statements if isinstance(each, Loop) for variable in (each.index, *each.private)}
    return tuple(Reduction(variable, op) for variable, op in found.items() if variable in allowed)


def _exact_update(statement: Stmt) -> tuple[Variable, Op] | None:
    match statement:
        case Assign(Ref(variable, ()) as target, Apply(op, args)) if target in args:
            exact = (Op.MIN, Op.MAX) if variable.type.is_real else _EXACT_ON_INTEGERS
            return (variable, Op.ADD if op is Op.SUB else op) if op in exact else None
        # With reals, this form would keep a NaN that `max` drops.
        case If(Apply(Op.LT | Op.LE, args), (Assign(target, value),), ()) if target.type.is_integer:
            extremum = {(target, value): Op.MAX, (value, target): Op.MIN}.get((args[0], args[1]))
            return (target.variable, extremum) if extremum else None
    return None
