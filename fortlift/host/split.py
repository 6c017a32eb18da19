"""Lets a loop's own text run any range of its outermost iterations, on the device's data, while the device runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from fortlift.frontend.nest import Assign, Loop, Nest
from fortlift.frontend.nest_walk import walk
from fortlift.frontend.openmp.liveness import Liveness, Names
from fortlift.frontend.openmp.loops import Candidate, private_to
from fortlift.frontend.openmp.regions import Node
from fortlift.frontend.statements import Statement
from fortlift.frontend.text import NAME, names_in, split
from fortlift.host.interface import DeviceCall
from fortlift.host.views import declare_views, viewable_arrays

LEFT_OUT = ("fortlift_before", "fortlift_after")  # how many iterations, at each end

_COUNTED_DO = re.compile(rf"do(\d*),?({NAME})=(.*)")


@dataclass(frozen=True)
class Split:
    views: Mapping[str, int]  # for each array, the number of an argument that lies in it
    index_bytes: int


def split_of(
    candidate: Candidate, nest: Nest, call: DeviceCall, liveness: Liveness, local: Names, temporary: Names
) -> Split | None:
    """None if the loop must run whole. The lifter has shown that its iterations are independent."""
    index_bytes = _index_bytes(nest)
    viewable = viewable_arrays(candidate.text, liveness)
    if index_bytes is None or viewable is None or nest.live_out or not _can_shorten(candidate.nest, liveness):
        return None
    reduced = {reduction.variable for reduction in nest.reductions}
    views: dict[str, int] = {}
    results = set()
    for number, (variable, written) in enumerate(call.arguments):
        assert variable.home
        name = variable.home.parts[0].name
        if written:
            results.add(name)
        if variable.home.inquiry or (written and name in temporary):
            return None
        if name in viewable and not variable.home.parts[0].fixed:
            views.setdefault(name, number)
        elif variable not in reduced and (written or (variable.rank and name not in local)):
            return None
    return None if _has_race(candidate, results, liveness) else Split(views, index_bytes)


def _index_bytes(nest: Nest) -> int | None:
    """None unless the nest is one loop, with integer limits and an index that can hold any count of its iterations."""
    *before, loop = nest.body or [None]
    if not isinstance(loop, Loop) or not all(isinstance(each, Assign) for each in before):
        return None
    has_real_limit = any(part.type.is_real for limit in (loop.start, loop.stop, loop.step) for part in walk(limit))
    home = loop.index.home
    return home.size if home and home.size >= 4 and not has_real_limit else None


def _can_shorten(loop: Node, liveness: Liveness) -> bool:
    """The DO statement runs again for each piece, so the loop must not change a scalar of its own limits."""
    found = _COUNTED_DO.fullmatch(loop.first.code)
    if not found or "." in found[3]:  # a real constant, which the nest holds as an integer already
        return False
    changed = liveness.effect[loop].changes & set(names_in(found[3]))
    return all(loop.first.scope.lookup(name).rank for name in changed)


def _has_race(candidate: Candidate, results: set[str], liveness: Liveness) -> bool:
    """A temporary that no clause makes private does no harm on the device, but the CPU's threads would share it."""
    if not any(node.directive for node in candidate.whole.walk()):
        return False
    teams = [node for node, directive in candidate.constructs if directive.has("parallel") or node is candidate.own]
    effect, scope = liveness.effect[candidate.nest], candidate.nest.first.scope
    shared = effect.changes - effect.indices - results - private_to(teams, liveness)
    return any(scope.lookup(name).declared for name in shared)


def opening(how: Split, text: Node) -> list[str]:
    declaration = f"integer({how.index_bytes}) :: {', '.join(LEFT_OUT)}"
    pieces = f"do while (fortlift_piece({', '.join(LEFT_OUT)}, {how.index_bytes}_8))"
    return ["block", declaration, *declare_views(how.views, text), pieces]


def shortened(statement: Statement) -> str:
    """The DO statement, without the iterations that are left out."""
    found = _COUNTED_DO.fullmatch(statement.code)
    assert found
    start, stop, *step = split(found[3])
    before, after = (f"{name}*({step[0]})" if step else name for name in LEFT_OUT)
    label = "" if statement.label is None else f"{statement.label} "
    name = f"{statement.name}: " if statement.name else ""
    limits = ", ".join([f"({start})+{before}", f"({stop})-{after}", *step])
    return f"{label}{name}do {found[1]} {found[2]} = {limits}"
