"""The target regions of a source, and the nest of each loop in them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fortlift.diagnostics import KeepOnCpu, Sequential
from fortlift.frontend.aliases import likely_aliases
from fortlift.frontend.directives.afterwards import dead_after
from fortlift.frontend.directives.directives import Directive
from fortlift.frontend.directives.environment import Environment, environment_of
from fortlift.frontend.directives.liveness import NONE, Liveness, Names, own_indices
from fortlift.frontend.directives.loops import Candidate, candidates_in, is_control_loop, sharing_of, why_whole_on_cpu
from fortlift.frontend.directives.reach import Reach, reach_of
from fortlift.frontend.directives.regions import RegionNode, target_regions
from fortlift.frontend.directives.usage import action_of
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.lowering.build import build_nest
from fortlift.frontend.nest import Nest
from fortlift.host.enclosing import Enclosing
from fortlift.host.interface import Outcomes, T, each_loop, outcome
from fortlift.host.outsiders import Originals


@dataclass(frozen=True, eq=False)
class TargetRegion:
    node: RegionNode
    directive: Directive
    liveness: Liveness
    environment: Environment
    reach: Reach
    originals: Originals
    refusal: str | None  # why none of its loops can go to the device

    def holds_candidates(self, candidate: Candidate) -> bool:
        """Whether the loops inside this one are tried, should it stay on the CPU itself."""
        return not self.refusal and not candidate.own and candidate.nest.first.kind is Kind.DO


def regions_of(source: Source, openmp40_scalars: bool = False) -> list[TargetRegion]:
    """Raises FortliftError for an invalid directive."""
    regions, enclosing = [], Enclosing()
    for node in target_regions(source):
        directive = node.directive
        assert directive
        liveness = Liveness(node)
        environment = environment_of(node, directive, liveness, openmp40_scalars and not directive.offer)
        liveness.solve(_outlasting(node, directive, environment))
        reach = reach_of(each.first for each in node.walk())
        originals = Originals(liveness, environment, enclosing.around(node.first))
        refusal = why_whole_on_cpu(node, liveness)
        regions.append(TargetRegion(node, directive, liveness, environment, reach, originals, refusal))
    return regions


def nests_of(regions: Sequence[TargetRegion]) -> Outcomes[Nest]:
    """The nests come in the order of the text. One that may only start others, as a time loop does, precedes those."""
    nests: dict[Candidate, Nest | KeepOnCpu] = {}
    for region in regions:
        nests |= each_loop(partial(_nest, region), {each: each for each in _candidates(region, (region.node,))})
    return nests


def outermost_first(step: Callable[[Nest], T], nests: Outcomes[Nest]) -> Outcomes[T]:
    """A loop inside one that has no directives at all is tried only if that one must run in order."""
    outcomes: dict[Candidate, T | KeepOnCpu] = {}
    closed: set[RegionNode] = set()
    for candidate, nest in nests.items():
        if not closed.isdisjoint(candidate.around):
            nest = KeepOnCpu("it is a part of the loop around it")
        outcomes[candidate] = nest if isinstance(nest, KeepOnCpu) else outcome(step, nest)
        if not (is_control_loop(candidate) or isinstance(outcomes[candidate], Sequential)):
            closed.add(candidate.nest)
    return outcomes


def _outlasting(region: RegionNode, directive: Directive, environment: Environment) -> Names:
    """The variables whose values matter after the region. A `do` loop's index does only if a clause says so."""
    directives = {node: node.directive for node in region.walk() if node.directive}
    indices = NONE.union(*(own_indices(node) for node, each in directives.items() if not each.has("simd", "loop")))
    kept = directive.listed("map").union(*(each.listed("lastprivate", "linear") for each in directives.values()))
    mapped = environment.mapped - (indices - kept)
    return mapped - dead_after(region, mapped) if environment.maps_scalars else mapped


def _candidates(region: TargetRegion, around: tuple[RegionNode, ...]) -> Iterator[Candidate]:
    for candidate in candidates_in(around):
        yield candidate
        if region.holds_candidates(candidate):
            yield from _candidates(region, (*candidate.around, candidate.nest))


def _nest(region: TargetRegion, candidate: Candidate) -> Nest:
    first = candidate.nest.first
    if region.refusal:
        raise KeepOnCpu(region.refusal)
    if any(node.first.kind is Kind.DO and node.last is candidate.nest.last for node in candidate.around):
        raise KeepOnCpu("it shares its last statement with the loop around it; end each loop with END DO")
    actions = (action_of(node.first) for node in region.node.walk())
    if first.label is not None and any(action in (Kind.GO_TO, Kind.OTHER) for action in actions):
        raise KeepOnCpu("a jump may lead to its label; put the label on a CONTINUE statement before it")
    nest = build_nest(first.scope.source.construct(first), first.scope, sharing_of(candidate, region.liveness))
    copied = region.environment.firstprivate.union(*region.liveness.private.values())
    return replace(nest, aliases=likely_aliases(nest, first.scope, copied))
