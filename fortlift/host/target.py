"""A target region: its data, a launch for each loop that goes to the device, and its own text for the CPU."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fortlift.diagnostics import KeepOnCpu, Remark
from fortlift.frontend.build import build_nest
from fortlift.frontend.openmp.afterwards import dead_after
from fortlift.frontend.openmp.directives import Directive, MapItem
from fortlift.frontend.openmp.environment import category_of, environment_of, is_variable
from fortlift.frontend.openmp.liveness import NONE, Liveness, Names, associated_loops
from fortlift.frontend.openmp.loops import (
    Candidate,
    candidates_in,
    is_control_loop,
    lost_reductions,
    needs_its_threads,
    private_to,
    sharing_of,
)
from fortlift.frontend.openmp.regions import Node
from fortlift.frontend.openmp.usage import action_of, do_variable
from fortlift.frontend.statements import Kind
from fortlift.frontend.symbols import Shape
from fortlift.frontend.text import leading_name
from fortlift.host import fallback
from fortlift.host.arguments import describe_argument
from fortlift.host.data import describe_item, entry_account, exit_account, opening
from fortlift.host.interface import Offload, Options, Placement
from fortlift.host.output import Output
from fortlift.host.splice import string
from fortlift.host.views import view_block, viewable_arrays


@dataclass(frozen=True)
class _Decision:
    candidate: Candidate
    placement: Placement
    arguments: tuple[str, ...] = ()  # the statements that describe them


class TargetRewriter:
    def __init__(self, region: Node, directive: Directive, offload: Offload, options: Options, output: Output) -> None:
        self.region, self.directive = region, directive
        self.offload, self.options, self.output = offload, options, output
        self.liveness = Liveness(region)
        self.environment = environment_of(region, directive, self.liveness, options.openmp40_scalars)
        self.liveness.solve(self._outlasting())
        self.refusal = needs_its_threads(region, self.liveness)

    def rewrite(self) -> None:
        region, output, splicer = self.region, self.output, self.output.splicer
        decisions = list(self._decide(candidates_in((region,))))
        launched = [decision for decision in decisions if decision.placement.call]
        # A loop that is the whole region is launched outside it, and so keeps all of its threads as a fallback.
        is_alone = len(decisions) == 1 and decisions[0].candidate.is_alone
        serial = bool(launched) and not is_alone
        viewed = [] if launched else viewable_arrays(self.environment, self.liveness)

        splicer.before(region.first, output.calling(region.first, self._beginning(launched, is_alone, viewed)))
        fallback.rewrite_target_directive(region, self.directive, self.environment, splicer, serial)
        in_loops = {node for decision in decisions for node in decision.candidate.nest.walk()}
        for node in region.walk():
            if node.directive and node is not region:
                fallback.rewrite_inner_directive(node, node.directive, splicer, serial and node not in in_loops)
        for decision in decisions:
            self._place(decision, region if is_alone else decision.candidate.whole, is_alone)
            if serial:
                fallback.regain_threads(decision.candidate, self.liveness, splicer)
        if viewed:
            splicer.before(region.first, output.calling(region.first, view_block(viewed, region.first.scope)))
            splicer.after(region.last, ["end block"])
        splicer.after(region.last, output.calling(region.first, ["call fortlift_end_target()"]))
        self._end_shared_loops()
        self._tell(decisions)

    def _outlasting(self) -> Names:
        """A loop's own index is mapped only by accident, unless a clause says so."""
        loops = (
            loop for n in self.region.walk() if n.directive and n.directive.is_loop for loop in associated_loops(n)
        )
        indices = frozenset(filter(None, (do_variable(loop.first) for loop in loops)))
        mapped = self.environment.mapped - (indices - self.directive.listed("map", "lastprivate", "linear"))
        return mapped - dead_after(self.region, mapped) if self.environment.maps_scalars else mapped

    def _decide(self, candidates: Iterable[Candidate]) -> Iterator[_Decision]:
        for candidate in candidates:
            position = candidate.nest.first.position
            try:
                yield self._offer(candidate)
            except KeepOnCpu as refusal:
                if is_control_loop(candidate) and not self.refusal:
                    yield from self._decide(candidates_in((*candidate.around, candidate.nest)))
                else:
                    yield _Decision(candidate, Placement(position, None, str(refusal)))

    def _offer(self, candidate: Candidate) -> _Decision:
        nest, first = candidate.nest, candidate.nest.first
        if self.refusal:
            raise KeepOnCpu(self.refusal)
        if any(node.first.kind is Kind.DO and node.last is nest.last for node in candidate.around):
            raise KeepOnCpu("it shares its last statement with the loop around it; end each loop with END DO")
        if first.label is not None and any(action_of(n.first) in (Kind.GO_TO, Kind.OTHER) for n in self.region.walk()):
            raise KeepOnCpu("a jump may lead to its label; put the label on a CONTINUE statement before it")
        sharing = sharing_of(candidate, self.liveness)
        call = self.offload(build_nest(self.output.source.construct(first), first.scope, sharing))

        environment = self.environment
        local = environment.firstprivate | environment.private
        constructs = [node for node, _ in candidate.constructs]
        hidden = private_to(list(nest.walk()), self.liveness) - self.liveness.effect[nest].mentions
        if candidate.is_alone:
            temporary = local | private_to(constructs, self.liveness) | hidden
        else:
            temporary = private_to([candidate.whole], self.liveness) | hidden
        lines = []
        steady = environment.firstprivate - self.liveness.inside(self.region).changes
        for variable, written in call.arguments:
            if variable.home and (unsteady := set(variable.home.picked_by) - steady):
                raise KeepOnCpu(
                    f"{min(unsteady)} chooses an array, and the region maps or changes it; make it firstprivate"
                )
            lines += describe_argument(variable, written, first, local, temporary)
        return _Decision(candidate, Placement(first.position, call, None), tuple(lines))

    def _beginning(self, launched: list[_Decision], is_alone: bool, viewed: list[str]) -> list[str]:
        statement, environment = self.region.first, self.environment
        scope = statement.scope
        touched, cpu_calls = (NONE, False) if launched and is_alone else self._left_to_cpu(launched)
        touched = touched.difference(viewed)
        calls = self.liveness.effect[self.region].calls
        homes = (v.home for d in launched if d.placement.call for v, _ in d.placement.call.arguments if v.home)
        passed = {
            "%".join(part.name for part in home.parts[:end]) for home in homes for end in range(1, len(home.parts) + 1)
        }

        lines = opening(self.directive, statement)
        for item in environment.explicit:
            lines += describe_item(item, statement, ["exposed"] * (leading_name(item.code)[0] in touched))
        for name in viewed:
            lines += describe_item(MapItem(name, "lookup"), statement, ["viewed"])
        for item in environment.implicit:
            if item.code in viewed and item.type == "tofrom":
                continue
            name = leading_name(item.code)[0]
            # To copy a variable in and out for the CPU alone is the same as to leave it where it is.
            in_place = item.type == "tofrom" and item.code not in passed
            in_place |= scope.lookup(name).shape is Shape.ASSUMED_SIZE or name in self.directive.listed("is_device_ptr")
            lines += describe_item(
                item, statement, ["lookup" if in_place else "implicit", *["exposed"] * (name in touched)]
            )
        for name in sorted(environment.firstprivate):
            symbol = scope.lookup(name)
            # gfortran 12 copies only the descriptor of such an array.
            is_shallow = symbol.shape is Shape.ASSUMED or category_of(symbol) == "allocatable"
            if is_variable(symbol) and (calls or is_shallow):
                lines += describe_item(MapItem(name, "firstprivate"), statement, ["restore"] * is_shallow)
        return [*lines, f"call fortlift_begin_target({2 if cpu_calls else int(calls)}_8)"]

    def _left_to_cpu(self, launched: list[_Decision]) -> tuple[Names, bool]:
        """The variables that the text outside the device's loops uses, and whether it may reach others too."""
        skipped = {node for decision in launched for node in decision.candidate.whole.walk()}
        names: set[str] = set()
        calls = False
        for node in self.region.walk():
            if node not in skipped:
                usage = self.liveness.usage[node]
                names |= usage.reads | usage.changes | self.liveness.in_clauses.get(node, NONE)
                calls |= usage.calls
        return frozenset(names), calls

    def _place(self, decision: _Decision, text: Node, is_alone: bool) -> None:
        """Puts the launch, or the count for the report, before the text that the CPU would run."""
        placement, output = decision.placement, self.output
        place = string(placement.position)
        if placement.call is None:
            every_thread = not is_alone and decision.candidate.met_by_every_thread
            count = f"call fortlift_count({place}, {string(placement.reason)}, {int(every_thread)}_8)"
            output.splicer.before(text.first, output.calling(text.first, [count]))
            return
        loop = output.loop_name(text.first, placement.call.symbol)
        launch = f"if (fortlift_launch({place}, {string(self.options.device)}, {loop})) then"
        output.splicer.before(text.first, output.calling(text.first, [*decision.arguments, launch]))
        output.splicer.after(text.last, output.calling(text.first, ["call fortlift_ran()", "end if"]))

    def _end_shared_loops(self) -> None:
        """A DO loop around the region may end at the region's own last statement. It gets an END DO instead."""
        source, region = self.output.source, self.region
        last = region.body[-1].last if region.body else region.last
        if last.label is None:
            return
        for index in sorted(first for first, end in source.ends.items() if end == last.index):
            outer = source.statements[index]
            if index < region.first.index:
                label = "" if outer.label is None else f"{outer.label} "
                self.output.splicer.replace(outer, [label + re.sub(r"^do\d+,?", "do ", outer.code)])
                self.output.splicer.after(region.last, ["end do"])

    def _tell(self, decisions: list[_Decision]) -> None:
        output, environment = self.output, self.environment
        items = [*environment.explicit, *environment.implicit]
        output.remarks += lost_reductions(self.region, environment, self.liveness)
        output.account += [f"{self.region.first.position}: {self.directive.name}", *entry_account(items)]
        if environment.firstprivate:
            output.account.append(f"  pass the values of {', '.join(sorted(environment.firstprivate))}")
        for decision in decisions:
            placement = decision.placement
            output.placements.append(placement)
            if placement.call:
                arguments = ", ".join(f"{v.name}{' (written)' * written}" for v, written in placement.call.arguments)
                output.account.append(
                    f"  launch line {placement.position.line} on the {self.options.device}: {arguments}"
                )
            else:
                output.remarks.append(Remark(placement.position, f"kept on the CPU: {placement.reason}"))
                output.account.append(f"  run line {placement.position.line} on the CPU: {placement.reason}")
        output.account += exit_account(items)
