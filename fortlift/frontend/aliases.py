"""The pointers of a nest that are likely to stand for another of its arrays. The host asks before each run."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import permutations

from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.fortran.text import NAME
from fortlift.frontend.nest import Alias, Assign, Home, Loop, Nest, Part, Ref, Stmt, Variable
from fortlift.frontend.nest_walk import references, statements_in
from fortlift.ops import Type


def likely_aliases(nest: Nest, scope: Scope, copied: Container[str]) -> tuple[Alias, ...]:
    """Only those for which the order of the accesses matters. The `copied` names are private to some construct."""
    reduced = {each.variable for each in (*nest.reductions, *nest.may_reduce)}
    arrays = {
        variable: home.parts[0].name
        for variable in dict.fromkeys(ref.variable for ref in references(nest.body) if ref.subscripts)
        if (home := variable.home) and len(home.parts) == 1 and not home.module and variable not in reduced
        if home.parts[0].name not in copied and _may_share(home.parts[0].name, scope)
    }
    found: dict[Variable, Alias] = {}
    for pointer, target in permutations(arrays, 2):
        is_taken = pointer in found or target in found or any(each.target == pointer for each in found.values())
        if is_taken or not _are_alike(pointer, target) or not _order_matters(nest.body, {pointer, target}):
            continue
        names = arrays[pointer], arrays[target]
        if _may_point_at(*names, scope):
            home = Home((Part(names[0], 0), Part(names[1], 0)), 4, inquiry="associated")
            flag = Variable("_is_".join(names), Type.BOOL, home=home, spelling=f"associated({', '.join(names)})")
            found[pointer] = Alias(pointer, target, flag, any(bounds for bounds, _ in _pointings(names[0], scope)))
    return tuple(found.values())


def _may_share(name: str, scope: Scope) -> bool:
    attributes = scope.lookup(name).attributes
    return bool(attributes & {"pointer", "target"}) and "optional" not in attributes


def _are_alike(first: Variable, second: Variable) -> bool:
    forms = {(each.type, each.rank, each.home and (each.home.size, each.home.offset)) for each in (first, second)}
    return len(forms) == 1


def _order_matters(body: Sequence[Stmt], pair: set[Variable]) -> bool:
    """The usual guard already lets a plain loop read through one name what it then writes through the other."""
    statements = list(statements_in(body))
    loops = (each for each in statements if isinstance(each, Loop))
    is_plain = not any(len(loop.body) > 1 and any(isinstance(s, Loop) for s in loop.body) for loop in loops)
    for number, each in enumerate(statements):
        if isinstance(each, Assign) and each.target.variable in pair:
            later: Iterator[Ref] = references(statements[number + 1 :] if is_plain else body)
            if any(ref.variable in pair - {each.target.variable} for ref in later):
                return True
    return False


def _may_point_at(pointer: str, target: str, scope: Scope) -> bool:
    """One that is given its target elsewhere may have any."""
    if "pointer" not in scope.lookup(pointer).attributes:
        return False
    own = {name for _, name in _pointings(pointer, scope)}
    if "pointer" in scope.lookup(target).attributes:
        return not own.isdisjoint(name for _, name in _pointings(target, scope) if name)
    return not own or target in own


def _pointings(pointer: str, scope: Scope) -> list[tuple[bool, str]]:
    """For each pointer assignment near by: whether it gives bounds, and its target if that is a whole array."""
    unit = scope.unit.parent or scope.unit
    pattern = re.compile(rf"(?:^|\)){re.escape(pointer)}(\(.*\))?=>(?:({NAME})(?:\([:,]*\))?$)?")
    statements = (each for each in unit.source.statements[unit.first : unit.last] if each.kind in (Kind.OTHER, Kind.IF))
    return [(bool(found[1]), found[2] or "") for each in statements if (found := pattern.search(each.code))]
