"""The loop nests of a region, and what OpenMP's clauses say about the variables of each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.directives.directives import Directive, is_atomic_store
from fortlift.frontend.directives.environment import is_threadprivate
from fortlift.frontend.directives.liveness import NONE, Liveness, Names, associated_loops, own_indices, with_common
from fortlift.frontend.directives.regions import RegionNode
from fortlift.frontend.directives.usage import is_array_statement
from fortlift.frontend.directives.work import calls_shared_loop, reduces_an_array, shares_a_loop
from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.fortran.text import leading_name
from fortlift.frontend.sharing import COMBINERS, Sharing

_SEQUENTIAL_WORDS = frozenset({"target", "teams", "distribute", "parallel", "do", "simd", "loop", "taskloop"})
_ONE_THREAD_WORDS = ("single", "master", "masked", "sections", "task", "workshare", "workdistribute")
_FLAG_QUERY = re.compile(r"ieee_get_(?:flag|status)\(")
_THREAD_QUERY = re.compile(r"omp_(?:get|set)_(?:num_t|thread|team|max_threads|level|active_level|ancestor)|omp_in_par")


@dataclass(frozen=True, eq=False)
class Candidate:
    """An outermost loop or array statement, which may go to the device."""

    nest: RegionNode
    around: tuple[RegionNode, ...]  # every construct around it, from the region inward

    @property
    def own(self) -> RegionNode | None:
        """The loop's own directive, if it has one."""
        parent = self.around[-1]
        return parent if parent.directive and parent.directive.is_loop else None

    @property
    def whole(self) -> RegionNode:
        return self.own or self.nest

    @property
    def text(self) -> RegionNode:
        """What the CPU runs in place of a launch. A loop that is the whole region keeps all of its threads."""
        return self.around[0] if self.is_alone else self.whole

    @property
    def outermost(self) -> RegionNode:
        """The loop with any `parallel` block that holds nothing else."""
        return [self.nest, *reversed(self.around)][self._wrappers]

    @property
    def holders(self) -> tuple[RegionNode, ...]:
        """The constructs around `outermost`."""
        return self.around[: len(self.around) - self._wrappers]

    @property
    def _wrappers(self) -> int:
        def wraps(node: RegionNode) -> bool:
            directive = node.directive
            return bool(directive and len(node.body) == 1 and (directive.is_loop or directive.name == "parallel"))

        return len(list(takewhile(wraps, reversed(self.around[1:]))))

    def is_followed_by(self, other: Candidate) -> bool:
        """Whether at most barriers stand between the two."""
        body = [n for n in self.holders[-1].body if not (n.directive and n.directive.name == "barrier")]
        return any(pair == (self.outermost, other.outermost) for pair in pairwise(body))

    @property
    def constructs(self) -> list[tuple[RegionNode, Directive]]:
        return [(node, node.directive) for node in self.around if node.directive]

    @property
    def is_alone(self) -> bool:
        """Whether the region holds nothing else but directives around it."""
        return all(node.directive and len(node.body) == 1 for node in self.around)

    @property
    def met_by_every_thread(self) -> bool:
        return not any(directive.has(*_ONE_THREAD_WORDS) for _, directive in self.constructs)


def candidates_in(around: tuple[RegionNode, ...]) -> Iterator[Candidate]:
    """The candidates in the body of the innermost of these constructs."""
    for node in around[-1].body:
        first = node.first
        if first.kind is Kind.DO or is_array_statement(first) or reduces_an_array(first) or calls_shared_loop(first):
            yield Candidate(node, around)
        else:
            yield from candidates_in((*around, node))


def is_control_loop(candidate: Candidate) -> bool:
    """Whether it may stay on the CPU to start the loops inside it, as a time loop does."""
    inner = [node for child in candidate.nest.body for node in child.walk()]
    return not candidate.own and any(shares_a_loop(node.first) or calls_shared_loop(node.first) for node in inner)


def why_whole_on_cpu(region: RegionNode, liveness: Liveness) -> str | None:
    """Why no loop of the region can go to the device: mostly, that one team of one thread would mean something else."""
    names = sorted(liveness.inside(region).mentions) if region.directive and region.directive.offer else []
    if own := next((name for name in names if is_threadprivate(region.first.scope.lookup(name))), None):
        return f"{own} is threadprivate; give the loop a private variable instead"
    for node in region.walk():
        directive = node.directive
        if _FLAG_QUERY.search(node.first.code):
            return "its region asks for floating-point exception flags, which the device does not set"
        if directive and not directive.understood and (directive.is_loop or directive.has("parallel", "teams")):
            return f"the directive at line {node.first.position.line} is not understood; check its clauses"
        if not directive or directive.is_loop or not directive.has("parallel", "teams"):
            continue
        if any(_THREAD_QUERY.search(inner.first.code) for inner in node.walk()):
            return "its region asks about its threads or teams; let a loop directive share out the work"
        if directive.all("num_threads", "num_teams") and not directive.has(*_ONE_THREAD_WORDS):
            private = liveness.private[node]
            if any(_is_redundant(child, private, liveness) for child in node.body):
                return "its region has code that each of a given number of threads or teams runs; leave the number out"
    return None


def sharing_of(candidate: Candidate, liveness: Liveness) -> Sharing:
    """Raises KeepOnCpu if the directives give the nest a meaning other than its sequential one."""
    nest, scope = candidate.nest, candidate.nest.first.scope
    inner = [(node, node.directive) for node in nest.walk() if node.directive]
    own = [pair for pair in candidate.constructs if pair[0] is candidate.own]
    private: dict[int, Names] = {}
    for node, directive in (*own, *inner):
        _check_sequential(node, directive)
        listed = with_common(directive.listed("private"), scope)
        if node is candidate.own:
            listed |= _scratch(candidate, liveness)
        for loop in associated_loops(node) if directive.is_loop else ():
            private[loop.first.index] = listed - own_indices(node)
    for node, _ in inner:
        hidden = liveness.private[node] & liveness.inside(node).changes
        if clash := hidden & liveness.after[node] & liveness.effect[nest].mentions:
            line = node.first.position.line
            raise KeepOnCpu(f"{min(clash)} is private at line {line} and also used outside; give one a new name")
    reductions = _reductions(candidate, liveness)
    live = liveness.after[nest] & liveness.effect[nest].mentions
    live_out = frozenset(name for name in live if not scope.lookup(name).rank) - reductions.keys()
    harmless = frozenset(statement.index for node, _ in inner for statement in (node.first, node.last))
    return Sharing(tuple((op, name) for name, op in sorted(reductions.items())), live_out, private, harmless)


def private_to(nodes: Sequence[RegionNode], liveness: Liveness) -> Names:
    return NONE.union(*(liveness.private.get(node, NONE) for node in nodes))


def _check_sequential(node: RegionNode, directive: Directive) -> None:
    line = node.first.position.line
    if is_atomic_store(node.first.code):
        return
    if not directive.understood or not _SEQUENTIAL_WORDS.issuperset(directive.words):
        raise KeepOnCpu(
            f"it has the directive `{directive.name}` at line {line}; remove it, or give its work a loop of its own"
        )
    if not directive.is_loop and directive.all("num_threads"):
        raise KeepOnCpu(
            f"each of a given number of threads runs the code after line {line}; remove the num_threads clause"
        )
    if linear := directive.listed("linear") - own_indices(node):
        raise KeepOnCpu(f"{min(linear)} is in a linear clause; compute it from the loop's index")


def _scratch(candidate: Candidate, liveness: Liveness) -> Names:
    """The threads' private arrays that this loop alone uses. Any iteration may be a thread's first."""
    names = NONE
    for node, directive in candidate.constructs:
        arrays = {name for name in directive.listed("private") if node.first.scope.lookup(name).rank}
        if arrays and directive.has("parallel", "teams") and node is not candidate.own:
            inside = set(candidate.whole.walk())
            others = (liveness.usage[other] for other in node.walk() if other not in inside)
            names |= arrays.difference(*(usage.reads | usage.changes for usage in others))
    return names & liveness.effect[candidate.nest].mentions


def _reduced(directive: Directive) -> dict[str, str]:
    operators: dict[str, str] = {}
    for clause in directive.all("reduction"):
        operator = clause.modifier.removeprefix("default,")
        operators |= {leading_name(item)[0]: operator for item in clause.items}
    return operators


def _reductions(candidate: Candidate, liveness: Liveness) -> dict[str, str]:
    """The operator of each variable that the whole nest reduces into."""
    nest = candidate.nest
    operators: dict[str, str] = {}
    for node, directive in candidate.constructs:
        operators = {name: op for name, op in operators.items() if name not in liveness.private[node]}
        # What the code between the loops does with a thread's partial result is its own affair.
        if candidate.own:
            operators |= _reduced(directive)
    inner = {name: op for node in nest.walk() if node.directive for name, op in _reduced(node.directive).items()}
    operators |= {name: op for name, op in inner.items() if _only_reduced(nest, name, op, liveness)}
    for name, operator in inner.items():
        if operator not in COMBINERS and operators.get(name) != operator:
            raise KeepOnCpu(
                f"the reduction `{operator}` into {name} is user-defined, which only the outermost loop's may be; "
                "reduce with +, *, max, min or a logical or bitwise operator"
            )
    return {name: op for name, op in operators.items() if name in liveness.effect[nest].changes}


def _only_reduced(node: RegionNode, name: str, operator: str, liveness: Liveness) -> bool:
    if node.directive and _reduced(node.directive).get(name) == operator:
        return True
    usage = liveness.usage[node]
    if name in usage.reads | usage.changes | liveness.private.get(node, NONE):
        return False
    return all(_only_reduced(child, name, operator, liveness) for child in node.body)


def _is_redundant(node: RegionNode, private: Names, liveness: Liveness) -> bool:
    """Whether every thread or team would change shared data here."""
    directive = node.directive
    if directive and (directive.words[0] in ("do", "distribute", "loop") or directive.words[0] in _ONE_THREAD_WORDS):
        return directive.words[0] == "task"
    usage = liveness.usage[node]
    private |= liveness.private.get(node, NONE)
    return usage.calls or not usage.changes <= private or any(_is_redundant(n, private, liveness) for n in node.body)
