"""Where each loop of a region runs, and which neighbours go to the device as one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.directives.environment import Environment
from fortlift.frontend.directives.liveness import NONE, Liveness, Names
from fortlift.frontend.directives.loops import (
    Candidate,
    candidates_in,
    is_control_loop,
    private_to,
    sharing_of,
    why_whole_on_cpu,
)
from fortlift.frontend.directives.reach import Reach
from fortlift.frontend.directives.usage import action_of
from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.fusion import fuse_nests
from fortlift.frontend.lowering.build import build_nest
from fortlift.frontend.nest import Nest, Variable
from fortlift.host.arguments import describe_argument, root_of
from fortlift.host.interface import DeviceCall, Fuse, Offload, Placement
from fortlift.host.outsiders import Outsiders
from fortlift.host.split import Split, split_of

MOST_FUSED = 8  # since each loop that joins has all those before it lifted again


@dataclass(frozen=True)
class Launch:
    nest: Nest
    call: DeviceCall
    arguments: tuple[str, ...]  # the statements that describe them
    split: Split | None = None


@dataclass(frozen=True)
class Decision:
    candidate: Candidate
    placement: Placement
    launch: Launch | None = None


@dataclass(frozen=True)
class Fused:
    """One launch for several loops. They keep their own, for runs in which a guard fails or the CPU takes a share."""

    members: tuple[Decision, ...]
    launch: Launch


class Decider:
    def __init__(
        self,
        liveness: Liveness,
        environment: Environment,
        reach: Reach,
        outsiders: Outsiders,
        offload: Offload,
        fuse: Fuse | None,
    ) -> None:
        self._liveness, self._reach, self._outsiders = liveness, reach, outsiders
        self._offload, self._fuse = offload, fuse
        self._local = environment.firstprivate | environment.private
        self._steady = environment.firstprivate - liveness.inside(liveness.region).changes  # one value throughout
        self._refusal = why_whole_on_cpu(liveness.region, liveness)

    def decide(self, candidates: Iterable[Candidate]) -> Iterator[Decision]:
        for candidate in candidates:
            first = candidate.nest.first
            try:
                launch = self._offer(candidate)
                yield Decision(candidate, Placement(first, launch.call, None), launch)
            except KeepOnCpu as refusal:
                if is_control_loop(candidate) and not self._refusal:
                    yield from self.decide(candidates_in((*candidate.around, candidate.nest)))
                else:
                    yield Decision(candidate, Placement(first, None, str(refusal), refusal.culprits))

    def fusions(self, decisions: Sequence[Decision]) -> list[Fused]:
        groups: list[Fused] = []
        for decision in decisions:
            if groups and (grown := self._joined(groups[-1], decision)):
                groups[-1] = grown
            elif decision.launch:
                groups.append(Fused((decision,), decision.launch))
        return [group for group in groups if len(group.members) > 1]

    def _offer(self, candidate: Candidate) -> Launch:
        liveness, first = self._liveness, candidate.nest.first
        if self._refusal:
            raise KeepOnCpu(self._refusal)
        if any(node.first.kind is Kind.DO and node.last is candidate.nest.last for node in candidate.around):
            raise KeepOnCpu("it shares its last statement with the loop around it; end each loop with END DO")
        actions = (action_of(node.first) for node in liveness.region.walk())
        if first.label is not None and any(action in (Kind.GO_TO, Kind.OTHER) for action in actions):
            raise KeepOnCpu("a jump may lead to its label; put the label on a CONTINUE statement before it")
        nest = build_nest(first.scope.source.construct(first), first.scope, sharing_of(candidate, liveness))
        call, temporary = self._offload(nest), self._temporary(candidate)
        split = split_of(candidate, nest, call, liveness, temporary)
        return Launch(nest, call, self._describe(candidate, nest, call, temporary, split), split)

    def _temporary(self, candidate: Candidate) -> Names:
        """What the loop may change only in a copy."""
        liveness, nest = self._liveness, candidate.nest
        hidden = private_to(list(nest.walk()), liveness) - liveness.effect[nest].mentions
        if candidate.is_alone:
            return self._local | private_to([node for node, _ in candidate.constructs], liveness) | hidden
        return private_to([candidate.whole], liveness) | hidden

    def _describe(
        self, candidate: Candidate, nest: Nest, call: DeviceCall, temporary: Names = NONE, split: Split | None = None
    ) -> tuple[str, ...]:
        combiners = {reduction.variable: reduction.op.label for reduction in nest.reductions} if split else {}
        lines = []
        for variable, written in call.arguments:
            if variable.home and (unsteady := set(variable.home.picked_by) - self._steady):
                raise KeepOnCpu(
                    f"{min(unsteady)} chooses an array, and the region maps or changes it; make it firstprivate"
                )
            roles = ["written"] if written else []
            if variable.home and not variable.home.module:
                copies = (("local", self._local), ("temporary", temporary))
                roles += [role for role, names in copies if variable.home.parts[0].name in names]
            if variable in combiners:
                roles.append(combiners[variable])
            lines += describe_argument(variable, roles, candidate.nest.first, self._callees_name(variable, candidate))
        return tuple(lines)

    def _callees_name(self, variable: Variable, candidate: Candidate) -> str | None:
        """For a variable that a callee uses without being given it. That is the original, whatever clauses say."""
        root = root_of(variable, candidate.nest.first.scope)
        if root is None or not variable.home or not (variable.home.module or root in self._reach.variables):
            return None
        if name := self._outsiders.name_of(root):
            return name
        if self._outsiders.is_copied(root):
            raise KeepOnCpu(f"a procedure uses {root.name} itself, while a directive makes a private copy of it")
        raise KeepOnCpu(f"a procedure uses {root.name}, which cannot be named from the loop; pass it as an argument")

    def _joined(self, group: Fused, decision: Decision) -> Fused | None:
        members = (*group.members, decision)
        if not self._fuse or not decision.launch or len(members) > MOST_FUSED:
            return None
        if not members[-2].candidate.is_followed_by(decision.candidate) or any(map(self._writes_a_copy, members)):
            return None
        fusion = fuse_nests(group.launch.nest, decision.launch.nest)
        call = fusion and self._fuse(fusion, group.launch.call, decision.launch.call)
        if not fusion or not call:
            return None
        return Fused(members, Launch(fusion.nest, call, self._describe(members[0].candidate, fusion.nest, call)))

    def _writes_a_copy(self, decision: Decision) -> bool:
        """A fused launch stands outside the constructs that own such copies."""
        assert decision.launch
        copies = private_to(list(decision.candidate.outermost.walk()), self._liveness)
        homes = (variable.home for variable, written in decision.launch.call.arguments if written)
        return any(home and home.parts[0].name in copies for home in homes)
