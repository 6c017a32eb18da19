"""Lets a loop's own text run any range of its outermost iterations, on the device's data, while the device runs."""

from dataclasses import dataclass

from fortlift.frontend.directives.liveness import Liveness, Names
from fortlift.frontend.directives.loops import Candidate, private_to
from fortlift.frontend.directives.regions import RegionNode
from fortlift.frontend.fortran.statements import COUNTED_DO, Statement, do_label
from fortlift.frontend.fortran.symbols import Category
from fortlift.frontend.fortran.text import names_in, split
from fortlift.frontend.nest import Assign, Loop, Nest
from fortlift.frontend.nest_walk import walk
from fortlift.host.interface import DeviceCall

LEFT_OUT = ("fortlift_before", "fortlift_after")  # how many iterations, at each end


@dataclass(frozen=True)
class Split:
    index_bytes: int


def split_of(candidate: Candidate, nest: Nest, call: DeviceCall, liveness: Liveness, temporary: Names) -> Split | None:
    """How the loop may be split, or None if it must run whole. Lifting has shown its iterations to be independent."""
    index_bytes = _index_bytes(nest)
    if index_bytes is None or nest.live_out or _is_up_to_lifting(nest) or not _can_shorten(candidate.nest, liveness):
        return None
    reduced = {reduction.variable for reduction in nest.reductions}
    results = set()
    for variable, written in call.arguments:
        assert variable.home
        name = variable.home.parts[0].name
        if written:
            results.add(name)
        if written and (name in temporary or not (variable.rank or variable in reduced)):
            return None
    can_run = _can_stand_in_a_block(candidate.text, liveness) and not _has_race(candidate, results, liveness)
    return Split(index_bytes) if can_run else None


def _is_up_to_lifting(nest: Nest) -> bool:
    """Whether only lifting knows if a variable is reduced, or which axes stand for the loop."""
    return bool(nest.may_reduce or nest.aliases) or any(each.may_be_large for each in nest.reductions)


def _can_stand_in_a_block(text: RegionNode, liveness: Liveness) -> bool:
    """The BLOCK would become the home of an implicitly typed variable. What a callee does is not known."""
    usages = [liveness.usage[node] for node in text.walk()]
    symbols = (text.first.scope.lookup(name) for usage in usages for name in usage.reads | usage.changes)
    is_implicit = any(symbol.category is Category.VARIABLE and not symbol.declared for symbol in symbols)
    return not is_implicit and not liveness.effect[text].calls


def _index_bytes(nest: Nest) -> int | None:
    """The index's size, if the nest is one loop with integer limits, and the index can hold any count of iterations."""
    *before, loop = nest.body or [None]
    if not isinstance(loop, Loop) or not all(isinstance(each, Assign) for each in before):
        return None
    has_real_limit = any(part.type.is_real for limit in (loop.start, loop.stop, loop.step) for part in walk(limit))
    home = loop.index.home
    return home.size if home and home.size >= 4 and not has_real_limit else None


def _can_shorten(loop: RegionNode, liveness: Liveness) -> bool:
    """The DO statement runs again for each piece, so the loop must not change a scalar of its own limits."""
    found = COUNTED_DO.fullmatch(loop.first.code)
    if not found or "." in found[2]:  # a real constant, which the nest holds as an integer already
        return False
    changed = liveness.effect[loop].changes & set(names_in(found[2]))
    return all(loop.first.scope.lookup(name).rank for name in changed)


def _has_race(candidate: Candidate, results: set[str], liveness: Liveness) -> bool:
    """A temporary that no clause makes private does no harm on the device, but the CPU's threads would share it."""
    if not any(node.directive for node in candidate.whole.walk()):
        return False
    teams = [node for node, directive in candidate.constructs if directive.has("parallel") or node is candidate.own]
    effect, scope = liveness.effect[candidate.nest], candidate.nest.first.scope
    shared = effect.changes - effect.indices - results - private_to(teams, liveness)
    return any(scope.lookup(name).declared for name in shared)


def opening(how: Split) -> list[str]:
    declaration = f"integer({how.index_bytes}) :: {', '.join(LEFT_OUT)}"
    pieces = f"do while (fortlift_piece({', '.join(LEFT_OUT)}, {how.index_bytes}_8))"
    return ["block", declaration, pieces]


def shortened(statement: Statement) -> str:
    """The DO statement, without the iterations that are left out."""
    found = COUNTED_DO.fullmatch(statement.code)
    assert found
    start, stop, *step = split(found[2])
    before, after = (f"{name}*({step[0]})" if step else name for name in LEFT_OUT)
    label = "" if statement.label is None else f"{statement.label} "
    name = f"{statement.name}: " if statement.name else ""
    limits = ", ".join([f"({start})+{before}", f"({stop})-{after}", *step])
    return f"{label}{name}do {do_label(statement) or ''} {found[1]} = {limits}"
