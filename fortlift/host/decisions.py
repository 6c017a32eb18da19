"""The verdict on each loop of a region: how the host launches it, or why it stays on the CPU."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.directives.liveness import NONE, Names
from fortlift.frontend.directives.loops import Candidate, is_control_loop, private_to
from fortlift.frontend.directives.regions import RegionNode
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.frontend.lowering.algebra import known, trip_count
from fortlift.frontend.nest import Assign, Loop, Nest, Reduction
from fortlift.frontend.nest_walk import statements_in
from fortlift.host.arguments import LoopArgument, located
from fortlift.host.interface import DeviceCall, Outcomes, Placement
from fortlift.host.regions import TargetRegion
from fortlift.host.split import Split, split_of

FEWEST_ITERATIONS = 16  # one vector


@dataclass(frozen=True)
class HostLaunch:
    call: DeviceCall
    arguments: tuple[LoopArgument, ...]
    split: Split | None = None
    may_reallocate: bool = False  # what it writes, if a guard leaves it to the CPU


@dataclass(frozen=True, eq=False)
class Decision:
    region: TargetRegion
    candidate: Candidate
    placement: Placement
    launch: HostLaunch | None = None


@dataclass(frozen=True)
class Fused:
    """One launch for several loops. They keep their own, for runs in which a guard fails or the CPU takes a share."""

    members: tuple[Decision, ...]
    call: DeviceCall

    @property
    def launch(self) -> HostLaunch:
        first = self.members[0]
        return HostLaunch(self.call, _arguments(first.region, first.candidate, self.call))


def decide(regions: Sequence[TargetRegion], nests: Outcomes[Nest], calls: Outcomes[DeviceCall]) -> list[Decision]:
    """One for each outermost loop, or for the loops inside it if it stays on the CPU only to start them."""
    by_node = {region.node: region for region in regions}
    launches: dict[Candidate, HostLaunch | KeepOnCpu] = {}
    for candidate, nest in nests.items():
        try:
            launches[candidate] = _launch(by_node[candidate.around[0]], candidate, nest, calls[candidate])
        except KeepOnCpu as refusal:
            launches[candidate] = refusal
    worthwhile = (each for each in nests if isinstance(launches[each], HostLaunch) and not _is_short(nests[each]))
    starting = {node for each in worthwhile for node in each.around}
    decisions = []
    decided: set[RegionNode] = set()
    for candidate, launch in launches.items():
        region, first = by_node[candidate.around[0]], candidate.nest.first
        if not decided.isdisjoint(candidate.around):
            continue
        if isinstance(launch, HostLaunch):
            decisions.append(Decision(region, candidate, Placement(first, launch.call, None), launch))
        elif region.holds_candidates(candidate) and (is_control_loop(candidate) or candidate.nest in starting):
            continue
        else:
            decisions.append(Decision(region, candidate, Placement(first, None, str(launch), launch.culprits)))
        decided.add(candidate.nest)
    return decisions


def _is_short(nest: Nest | KeepOnCpu) -> bool:
    """Whether it is known to have too few iterations for a launch in each iteration of a loop around it."""
    assert isinstance(nest, Nest)
    loops = (each for each in statements_in(nest.body) if isinstance(each, Loop))
    counts = [known(trip_count(each.start, each.stop, each.step)) for each in loops]
    return None not in counts and math.prod(count or 0 for count in counts) < FEWEST_ITERATIONS


def neighbours(decisions: Sequence[Decision]) -> list[list[Decision]]:
    """Runs of launches with nothing between them, of which the host can make any stretch as one."""
    runs: list[list[Decision]] = []
    for decision in filter(_may_join, decisions):
        if runs and runs[-1][-1].candidate.is_followed_by(decision.candidate):
            runs[-1].append(decision)
        else:
            runs.append([decision])
    return runs


def _may_join(decision: Decision) -> bool:
    """A fused launch stands outside the loops' own constructs, so it cannot write the private copies of those."""
    if not decision.launch:
        return False
    copies = private_to(list(decision.candidate.outermost.walk()), decision.region.liveness)
    homes = (variable.home for variable, written in decision.launch.call.arguments if written)
    return not any(home and home.parts[0].name in copies for home in homes)


def _launch(
    region: TargetRegion, candidate: Candidate, nest: Nest | KeepOnCpu, call: DeviceCall | KeepOnCpu
) -> HostLaunch:
    if isinstance(call, KeepOnCpu):
        raise call
    assert isinstance(nest, Nest)
    temporary = _temporary(region, candidate)
    if region.directive.offer:
        return HostLaunch(call, _arguments(region, candidate, call, temporary, nest.reductions))
    split = split_of(candidate, nest, call, region.liveness, temporary)
    arguments = _arguments(region, candidate, call, temporary, nest.reductions if split else ())
    may_reallocate = any(isinstance(each, Assign) and each.is_required for each in statements_in(nest.body))
    return HostLaunch(call, arguments, split, may_reallocate)


def _local(region: TargetRegion) -> Names:
    return region.environment.firstprivate | region.environment.private


def _temporary(region: TargetRegion, candidate: Candidate) -> Names:
    """What the loop may change only in a copy."""
    liveness, nest = region.liveness, candidate.nest
    hidden = private_to(list(nest.walk()), liveness) - liveness.effect[nest].mentions
    if candidate.is_alone:
        return _local(region) | private_to([node for node, _ in candidate.constructs], liveness) | hidden
    return private_to([candidate.whole], liveness) | hidden


def _arguments(
    region: TargetRegion,
    candidate: Candidate,
    call: DeviceCall,
    temporary: Names = NONE,
    reductions: Sequence[Reduction] = (),
) -> tuple[LoopArgument, ...]:
    steady = region.environment.firstprivate - region.liveness.inside(region.node).changes
    arguments = []
    for variable, written in call.arguments:
        home, root, symbols = located(variable, candidate.nest.first.scope)
        if unsteady := set(home.picked_by) - steady:
            raise KeepOnCpu(
                f"{min(unsteady)} chooses an array, and the region maps or changes it; make it firstprivate"
            )
        roles = ["written"] if written else []
        if not home.module:
            copies = (("local", _local(region)), ("temporary", temporary))
            roles += [role for role, names in copies if home.parts[0].name in names]
        roles += [each.op.label for each in reductions if each.variable == variable]
        is_callees = home.module or root in region.reach.variables
        arguments.append(LoopArgument(variable, symbols, tuple(roles), _original(region, root) if is_callees else None))
    return tuple(arguments)


def _original(region: TargetRegion, root: Symbol) -> Symbol:
    """A callee that uses a variable without being given it has the original, whatever clauses say."""
    if region.originals.is_copied(root):
        raise KeepOnCpu(f"a procedure uses {root.name} itself, while a directive makes a private copy of it")
    if not region.originals.can_name(root):
        raise KeepOnCpu(f"a procedure uses {root.name}, which cannot be named from the loop; pass it as an argument")
    return root
