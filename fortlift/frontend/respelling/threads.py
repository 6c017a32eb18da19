"""`--offload parallel`: puts a `target` around each loop and array statement that the CPU's threads share out.

The threads stay as they are. The directive only marks work that one of them may hand to the device for all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Clause, Directive, listing
from fortlift.frontend.directives.environment import is_device_procedure
from fortlift.frontend.directives.reach import reach_of
from fortlift.frontend.directives.regions import RegionNode, directive_of, read_unit
from fortlift.frontend.directives.usage import is_array_statement, mentioned_in, usage_of
from fortlift.frontend.directives.work import reduces_an_array
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.splice import Splicer, omp
from fortlift.frontend.fortran.statements import Kind


def respell_threads(source: Source, splicer: Splicer) -> None:
    for unit in dict.fromkeys(each.scope.unit for each in source.statements if each.kind is Kind.DIRECTIVE):
        for node, team in _work_in(unit):
            assert node.directive
            if node.directive.has("workshare"):
                _share_one_by_one(node, node.directive, splicer)
            else:
                offer = _offer(node, team)
                splicer.before(node.first, [omp(offer)])
                splicer.after(node.last, [omp(f"end {offer.name}")])
                splicer.end_shared_loops(node.first, node.body[0].last, node.last)


def shares_out_work(directive: Directive | None) -> bool:
    if directive is None or directive.is_end or not directive.understood:
        return False
    return directive.name == "parallel loop" or (
        directive.words[0] in ("parallel", "do", "workshare") and directive.has("do", "workshare")
    )


def _work_in(unit: Scope) -> Iterator[tuple[RegionNode, RegionNode | None]]:
    """The innermost constructs, each with the `parallel` around it. Threads that may cancel cannot be made to meet."""
    if is_device_procedure(unit) or any(each.code.startswith("cancel") for each in unit.statements):
        return
    try:
        waiting: list[tuple[RegionNode, RegionNode | None]] = [(read_unit(unit), None)]
    except FortliftError:  # the Fortran compiler has the better message
        return
    while waiting:
        node, team = waiting.pop()
        directive = node.directive
        if directive and directive.is_compute:
            continue
        if shares_out_work(directive) and _is_innermost(node):
            yield node, team
        else:
            waiting += [(child, node if directive and directive.has("parallel") else team) for child in node.body]


def _is_innermost(node: RegionNode) -> bool:
    """A loop over tiles only starts the loops of its callees, which are offered themselves."""
    inside = [each.first for child in node.body for each in child.walk()]
    callees = (body for body in reach_of(inside).bodies if not is_device_procedure(body))
    inside += [each for body in callees for each in body.source.statements[body.first : body.contains or body.last]]
    return not any(each and (shares_out_work(each) or each.is_compute) for each in map(directive_of, inside))


def _offer(loop: RegionNode, team: RegionNode | None) -> Directive:
    """For a loop of a team, it repeats what the team's directive says of the variables that the loop changes."""
    assert loop.directive
    if loop.directive.has("parallel"):
        return Directive(("target",), (Clause("ompx_offer", "threads"),))
    clauses = []
    if team and team.directive:
        inside = set(loop.walk())
        changed = {name for node in inside for name in usage_of(node.first).changes}
        clauses += team.directive.reductions_of(changed)
        elsewhere = mentioned_in(node.first for node in team.walk() if node not in inside)
        scratch = (team.directive.listed("private") & changed) - elsewhere
        clauses += listing("private", [name for name in sorted(scratch) if loop.first.scope.lookup(name).rank])
    return _for_a_team(clauses)


def _for_a_team(clauses: Sequence[Clause] = ()) -> Directive:
    return Directive(("target", "parallel"), (Clause("ompx_offer", "team"), *clauses))


def _share_one_by_one(node: RegionNode, directive: Directive, splicer: Splicer) -> None:
    """No call may stand in a `workshare`, so each statement gets one of its own."""
    if not node.end_directive or any(each.directive or each.first.kind is Kind.BLOCK for each in node.body):
        return
    has_team = directive.has("parallel")
    splicer.replace(node.first, [omp(replace(directive, words=("parallel",)))] * has_team)
    splicer.replace(node.end_directive, [omp("end parallel")] * has_team)
    for child in node.body:
        is_work = is_array_statement(child.first) or reduces_an_array(child.first)
        splicer.before(child.first, [*[omp(_for_a_team())] * is_work, omp("workshare")])
        splicer.after(child.last, [omp("end workshare"), *[omp("end target parallel")] * is_work])
