"""OpenMP's directives for the CPU, where they cover the same code as a compute construct of OpenACC."""

from dataclasses import replace

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import ONE_THREAD, Clause
from fortlift.frontend.directives.regions import RegionNode, read_unit
from fortlift.frontend.fortran.splice import Splicer, omp
from fortlift.frontend.fortran.statements import Kind, Statement, is_openacc

_FOR_A_TEAM = ("do", "loop", "distribute", "workshare", "sections", "single", "master", "masked")


def drop_openmp(first: Statement, last: Statement, splicer: Splicer) -> None:
    """A team that starts outside the construct, and would have shared out its work, is left with one thread."""
    unit = first.scope.unit
    statements = unit.source.statements[unit.first : unit.contains or unit.last]
    if all(is_openacc(each) for each in statements if each.kind is Kind.DIRECTIVE):
        return
    waiting: list[tuple[RegionNode, RegionNode | None]] = [(node, None) for node in read_unit(unit).body]
    while waiting:
        node, team = waiting.pop()
        if node.last.index < first.index or node.first.index > last.index or is_openacc(node.first):
            continue
        directive = node.directive
        if directive and directive.name != "atomic" and _covers_the_same(node, first, last):
            for statement in (node.first, node.end_directive or node.first):
                splicer.replace(statement, [])
            if directive.words[0] in _FOR_A_TEAM and not (team and _covers_the_same(team, first, last)):
                _leave_one_thread(team, node, splicer)
        waiting += [(child, node if directive and directive.has("parallel") else team) for child in node.body]


def _covers_the_same(node: RegionNode, first: Statement, last: Statement) -> bool:
    """The two sets of directives come in either order. No call may stand in a `workshare`, so none can stay around."""
    assert node.directive
    start = node.body[0].first if node.directive.is_loop else node.first
    return first.index < start.index or node.last.index < last.index or node.directive.has("workshare")


def _leave_one_thread(team: RegionNode | None, work: RegionNode, splicer: Splicer) -> None:
    if team is None:
        raise FortliftError(
            "a caller's OpenMP threads share out this work of an OpenACC construct; keep one of the two directives",
            work.first.position,
        )
    directive = team.directive
    assert directive
    # Under default(none), the dropped directive may have been the one to name a variable.
    kept = (each for each in directive.clauses if each.name != "num_threads" and each != Clause("default", "none"))
    splicer.replace(team.first, [omp(replace(directive, clauses=(*kept, ONE_THREAD)))])
