"""DO CONCURRENT and FORALL, as nested loops over indices of their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.dialect import Concurrent_Header
from fortlift.frontend.fortran.kinds import specified_type
from fortlift.frontend.fortran.parser import Tree
from fortlift.frontend.lowering.algebra import ONE, TRUE, convert
from fortlift.frontend.lowering.expressions import Frame
from fortlift.frontend.lowering.storage import type_of
from fortlift.frontend.lowering.values import Scalar, condition, integer, machine_type
from fortlift.frontend.nest import Assign, Expr, Loop, Ref, Stmt, Variable
from fortlift.frontend.nest_walk import references, statements_in, walk


def concurrent(
    frame: Frame, header: Tree, body: Callable[[Frame], None], private: Callable[[], list[Variable]], unordered: bool
) -> None:
    """`private` is asked once the body has been emitted."""
    out, position = frame.out, frame.out.position
    specifier, header = header.items if isinstance(header, Concurrent_Header) else (None, header)
    controls, mask = header.items
    limits: dict[Variable, list[Expr]] = {}
    indices: dict[str, Scalar] = {}
    for control in controls.items:
        name = str(control.items[0])
        type = specified_type(specifier, frame.scope) if specifier else type_of(frame.scope.lookup(name))
        if type.base != "integer":
            raise KeepOnCpu(f"the index {name} is not an integer")
        index = Ref(Variable(out.name(name), machine_type(type), spelling=name))
        given = [out.hoist(integer(frame.evaluate(limit))) if limit else ONE for limit in control.items[1:]]
        limits[index.variable] = [convert(limit, index.type) for limit in given]
        indices[name] = Scalar(type, (index,))
    inner = frame.shadowing(indices)
    with out.iteration(list(limits)) as (loops, fresh), out.when(condition(inner.evaluate(mask)) if mask else TRUE):
        body(inner)
    # All the limits are worked out before any iteration, so the body must not change an inner loop's.
    assigned = {each.target.variable for each in statements_in(loops) if isinstance(each, Assign)}
    for triplet in limits.values():
        triplet[:] = [out.copy(limit) if assigned & _variables([limit]) else limit for limit in triplet]
    fresh = [*fresh, *private()]
    for variable in _innermost_first(list(limits), loops):
        start, stop, step = limits[variable]
        loops = [Loop(variable, start, stop, step, tuple(loops), position, tuple(fresh), unordered)]
        fresh = []  # they belong to the innermost loop
    out.statements += loops


def _variables(exprs: Sequence[Expr]) -> set[Variable]:
    return {part.variable for expr in exprs for part in walk(expr) if isinstance(part, Ref)}


def _innermost_first(indices: list[Variable], body: Sequence[Stmt]) -> list[Variable]:
    """Any order is allowed, so the loops follow the subscripts of the first array of the highest rank."""
    arrays = [each.target for each in statements_in(body) if isinstance(each, Assign)] + list(references(body))
    model = max(arrays, key=lambda ref: len(_variables(ref.subscripts) & set(indices)), default=None)
    used = [_variables([subscript]) for subscript in model.subscripts] if model else []
    return sorted(indices, key=lambda index: next((at for at, each in enumerate(used) if index in each), len(used)))
