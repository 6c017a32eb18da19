"""Joins two neighbouring nests over the same iterations into one."""

from __future__ import annotations

from dataclasses import dataclass, replace

from fortlift.frontend.nest import Apply, Assign, Block, Bound, Expr, If, Leave, Loop, Nest, Ref, Stmt, Variable
from fortlift.frontend.nest_walk import expressions_of, statements_in, walk


@dataclass(frozen=True)
class Fusion:
    """The nest means what its parts do in turn only if the loops over `indices` are all parallel."""

    nest: Nest
    indices: frozenset[str]


def fuse_nests(first: Nest, second: Nest) -> Fusion | None:
    ours, theirs = _perfect_loops(first), _perfect_loops(second)
    if not ours or len(ours) != len(theirs) or first.live_out or second.live_out:
        return None
    renaming = _Renaming(first, second)
    renaming.variables |= {their.index: our.index for our, their in zip(ours, theirs, strict=True)}
    theirs = [renaming.loop(loop) for loop in theirs]
    reductions = {each.variable: each for each in first.reductions}
    renamed = (replace(each, variable=renaming.of(each.variable)) for each in second.reductions)
    their_reductions = {each.variable: each for each in renamed}
    common = _variables(first.body) & _variables(theirs[:1])
    if any(reductions.get(variable) != their_reductions.get(variable) for variable in common):
        return None

    body = (*ours[-1].body, *theirs[-1].body)
    changed = _assigned(body)
    for our, their in zip(reversed(ours), reversed(theirs), strict=True):
        limits = (our.start, our.stop, our.step)
        reads = {part.variable for limit in limits for part in walk(limit) if isinstance(part, Ref)}
        if limits != (their.start, their.stop, their.step) or reads & changed or our.index.type is not their.index.type:
            return None
        private = tuple(dict.fromkeys(our.private + their.private))
        body = (replace(our, body=body, private=private, unordered=our.unordered or their.unordered),)
    nest = Nest(body, first.position, tuple((reductions | their_reductions).values()))
    return Fusion(nest, frozenset(loop.index.name for loop in ours))


def _perfect_loops(nest: Nest) -> list[Loop]:
    loops, body = [], nest.body
    while len(body) == 1 and isinstance(body[0], Loop):
        loops.append(body[0])
        body = body[0].body
    return loops


def _variables(body: tuple[Stmt, ...] | list[Loop]) -> set[Variable]:
    found = {variable for each in statements_in(body) if isinstance(each, Loop) for variable in each.private}
    waiting = [expr for each in statements_in(body) for expr in expressions_of(each)]
    waiting += (limit for variable in found for pair in variable.bounds for limit in pair)
    while waiting:
        for part in walk(waiting.pop()):
            if isinstance(part, Ref | Bound) and part.variable not in found:
                found.add(part.variable)
                waiting += (limit for pair in part.variable.bounds for limit in pair)
    return found


def _assigned(body: tuple[Stmt, ...]) -> set[Variable]:
    statements = list(statements_in(body))
    indices = {each.index for each in statements if isinstance(each, Loop)}
    return indices | {each.target.variable for each in statements if isinstance(each, Assign)}


def _shared(nest: Nest) -> set[Variable]:
    """The program's variables, without those whose values in the nest are its own affair."""
    own = {variable for variable in _assigned(nest.body) if not variable.rank}
    own |= {variable for each in statements_in(nest.body) if isinstance(each, Loop) for variable in each.private}
    own -= {each.variable for each in nest.reductions}
    return {variable for variable in _variables(nest.body) - own if variable.home}


class _Renaming:
    """Gives the second nest the first's shared variables, and names of its own for all else."""

    def __init__(self, first: Nest, second: Nest) -> None:
        by_home = {variable.home: variable for variable in _shared(first)}
        self.variables = {each: by_home[each.home] for each in _shared(second) if each.home in by_home}
        self._taken = {variable.name for variable in _variables(first.body)}
        self._suffix = f" at line {second.position.line}"

    def of(self, variable: Variable) -> Variable:
        if variable not in self.variables:
            name, count = variable.name, 1
            while name in self._taken:
                count += 1
                name = f"{variable.name}_{count}"
            self._taken.add(name)
            self.variables[variable] = replace(variable, name=name, bounds=())  # its bounds may ask about itself
            bounds = tuple((self._expression(lower), self._expression(upper)) for lower, upper in variable.bounds)
            self.variables[variable] = replace(variable, name=name, bounds=bounds)
        return self.variables[variable]

    def loop(self, loop: Loop) -> Loop:
        start, stop, step = map(self._expression, (loop.start, loop.stop, loop.step))
        private = tuple(map(self.of, loop.private))
        index, body = self.of(loop.index), self._body(loop.body)
        return Loop(index, start, stop, step, body, loop.position, private, loop.unordered)

    def _body(self, body: tuple[Stmt, ...]) -> tuple[Stmt, ...]:
        return tuple(map(self._statement, body))

    def _statement(self, statement: Stmt) -> Stmt:
        match statement:
            case Assign(target, value, position):
                return Assign(self._reference(target), self._expression(value), position)
            case If(condition, then, otherwise, position):
                return If(self._expression(condition), self._body(then), self._body(otherwise), position)
            case Loop():
                return self.loop(statement)
            case Block(label, body):
                return Block(label + self._suffix, self._body(body))
            case Leave(label):
                return Leave(label + self._suffix)

    def _reference(self, ref: Ref) -> Ref:
        return Ref(self.of(ref.variable), tuple(map(self._expression, ref.subscripts)))

    def _expression(self, expr: Expr) -> Expr:
        match expr:
            case Ref():
                return self._reference(expr)
            case Bound():
                return replace(expr, variable=self.of(expr.variable))
            case Apply():
                return replace(expr, args=tuple(map(self._expression, expr.args)))
        return expr
