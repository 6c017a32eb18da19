"""DECLARE REDUCTION. The device takes one that comes down to OpenMP's own operators, part by part."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from fparser.two import Fortran2003 as rules

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.declared_directives import declarations_seen
from fortlift.frontend.fortran.parser import listed, parse
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.statements import Kind, Statement, classify
from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.fortran.text import bracketed, split
from fortlift.frontend.lowering import calls
from fortlift.frontend.lowering.algebra import ONE, constant, convert, select
from fortlift.frontend.lowering.assignments import assign, paired_parts
from fortlift.frontend.lowering.defaults import initialise
from fortlift.frontend.lowering.expressions import Frame
from fortlift.frontend.lowering.storage import Storage, temporary
from fortlift.frontend.lowering.values import ArrayValue, Scalar, Value
from fortlift.frontend.nest import Apply, Assign, Block, Const, Expr, If, Ref, Stmt, Variable
from fortlift.frontend.sharing import COMBINERS
from fortlift.ops import Op, identity

_REMEDY = "reduce plain variables with OpenMP's own operators"


@dataclass(frozen=True)
class _Declared:
    scope: Scope
    combiner: str
    initializer: str | None


def declared_operators(frame: Frame, operator: str, storage: Storage) -> dict[Variable, Op]:
    """The operator of each variable of the storage that the nest uses."""
    used, name, out = storage.variables, storage.name, frame.out
    declared = _find(frame.scope, operator, storage)
    with out.iteration([]):  # as in a loop, small arrays are spelled out
        whole = storage.value()
        element = whole.element([ONE] * whole.rank) if isinstance(whole, ArrayValue) else whole
        total, term, start = (temporary(out, "omp", storage.type, ()) for _ in range(3))
        inner = frame.within(declared.scope)
        with out.collect() as combining:
            _emit(inner.shadowing({"omp_out": total, "omp_in": term}), declared.combiner)
        with out.collect() as starting:
            _start(inner.shadowing({"omp_priv": start, "omp_orig": total}), start, declared.initializer)
        parts = [list(paired_parts(out, element, each)) for each in (total, term, start)]
    combined, started = _final_values(combining), _final_values(starting)
    operators: dict[Variable, set[Op | None]] = {}
    for (own, old), (_, new), (_, first) in zip(*parts, strict=True):
        op = _operator(combined.get(old, old), old, new) if combined is not None and started is not None else None
        if not op and (own.variable in used or combined is None or old in combined):
            raise KeepOnCpu(f"the user-defined reduction of {name} is not one operator for each part; {_REMEDY}")
        if op and not _is_neutral((started or {}).get(first), op, old):
            raise KeepOnCpu(
                f"the user-defined reduction of {name} starts each thread from a value that may change the result; "
                "if that is not meant, give it an initializer that cannot"
            )
        operators.setdefault(own.variable, set()).add(op)
    if any(len(operators[each]) > 1 for each in used):
        raise KeepOnCpu(f"the user-defined reduction of {name} has two operators for one array; {_REMEDY}")
    return {variable: op for variable in used for op in operators[variable] if op}


def _find(scope: Scope, operator: str, storage: Storage) -> _Declared:
    generic = operator if re.match(r"\w", operator) else f"operator({operator})"
    for statement, name in declarations_seen(scope, "declarereduction(", generic):
        inside, rest = bracketed(statement.code)
        identifier, types, combiner = (*split(inside, ":"), "", "")[:3]
        if name in (identifier, f"operator({identifier})") and storage.type in _types(types, statement):
            return _Declared(statement.scope, combiner, bracketed(rest)[0] or None)
    raise KeepOnCpu(
        f"the reduction of {storage.name} is user-defined, and its declaration is not known; "
        "compile the module that has it with fortlift"
    )


def _types(codes: str, statement: Statement) -> list[DataType]:
    """A derived type may go by its bare name."""
    scope = statement.scope
    return [scope.data_type(f"type({code})" if scope.lookup(code).definition else code) for code in split(codes)]


def _emit(frame: Frame, code: str) -> None:
    """An assignment, or a subroutine's name and arguments."""
    if classify(code) is not Kind.ASSIGNMENT:
        procedure, arguments = parse(f"call {code}", rules.Call_Stmt).items
        return calls.call_subroutine(frame, str(procedure), listed(arguments))
    left, _, right = parse(code, rules.Assignment_Stmt).items
    value, target = frame.evaluate(right), frame.evaluate(left)
    if target.type.is_derived and (procedure := calls.defined_assignment(frame, target, value)):
        calls.call(frame, procedure, [(None, target), (None, value)], ScopeKind.SUBROUTINE)
    else:
        assign(frame.out, target, value)


def _start(frame: Frame, copy: Value, initializer: str | None) -> None:
    initialise(frame, copy, lambda path: True)
    if initializer:
        _emit(frame, initializer)
    elif isinstance(copy, Scalar):
        assign(frame.out, copy, copy.map(lambda part: constant(0, part.type)))


def _final_values(body: Sequence[Stmt], before: Mapping[Expr, Expr] | None = None) -> dict[Expr, Expr] | None:
    """What straight-line code leaves in all that it assigns. None if it is not so simple."""
    values = dict(before or {})
    for statement in body:
        match statement:
            case Assign(target, value) if all(isinstance(each, Const) for each in target.subscripts):
                values[target] = _substituted(value, values)
            case Block(_, inner) if (after := _final_values(inner, values)) is not None:
                values = after
            case If(condition, (Assign(Ref(_, ()) as target, value),), ()):
                values[target] = _substituted(select(condition, value, target), values)
            case _:
                return None
    return values


def _substituted(expr: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """No operator of a reduction has operations for operands, so a deep expression is dropped, before it can grow."""
    if not isinstance(expr, Apply):
        return values.get(expr, expr)
    args = [_substituted(each, values) for each in expr.args]
    if not args or any(isinstance(each, Apply) for arg in args if isinstance(arg, Apply) for each in arg.args):
        return replace(expr, args=())
    return convert(args[0], expr.type) if expr.op is Op.CONVERT else replace(expr, args=tuple(args))


def _operator(result: Expr, old: Expr, new: Expr) -> Op | None:
    match result:
        case Apply(op, args) if op in COMBINERS.values() and args in ((old, new), (new, old)):
            return op if op is not Op.EQ or args[0].type is result.type else None
        # With reals, this form would keep a NaN that `max` drops.
        case Apply(Op.SELECT, (Apply(Op.LT | Op.LE, compared), *arms), type) if type.is_integer:
            if set(compared) == set(arms) == {old, new}:
                return Op.MIN if compared[0] == arms[0] else Op.MAX
    return None


def _is_neutral(start: Expr | None, op: Op, original: Expr) -> bool:
    """OpenMP's own `max` and `min` start from the ends of the finite range."""
    type = original.type
    if start == original:
        return op in (Op.MIN, Op.MAX, Op.AND, Op.OR)
    if not isinstance(start, Const):
        return False
    if op in (Op.MIN, Op.MAX):
        huge = (
            float(np.finfo(np.float64 if type.bytes == 8 else np.float32).max)
            if type.is_real
            else identity(Op.MIN, type)
        )
        return start.value >= huge if op is Op.MIN else start.value <= -huge
    return start.value == (True if op is Op.EQ else identity(op, type))
