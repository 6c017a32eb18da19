"""A target region: its data, a launch for each loop that goes to the device, and its own text for the CPU."""

import re
from collections.abc import Iterable
from dataclasses import replace

from fortlift.diagnostics import Remark
from fortlift.frontend.openmp.afterwards import dead_after
from fortlift.frontend.openmp.directives import Directive
from fortlift.frontend.openmp.environment import environment_of
from fortlift.frontend.openmp.liveness import NONE, Liveness, Names, associated_loops
from fortlift.frontend.openmp.loops import Candidate, candidates_in, lost_reductions
from fortlift.frontend.openmp.regions import Node
from fortlift.frontend.openmp.usage import do_variable
from fortlift.host import account, fallback, split
from fortlift.host.decisions import Decider, Decision, Fused, Launch
from fortlift.host.interface import Fuse, Offload, Options
from fortlift.host.output import Output
from fortlift.host.region_data import begin_region, viewed_arrays
from fortlift.host.splice import string
from fortlift.host.views import declare_views


class TargetRewriter:
    def __init__(self, region: Node, directive: Directive, options: Options, output: Output) -> None:
        self.region, self.directive, self.options, self.output = region, directive, options, output
        self.liveness = Liveness(region)
        self.environment = environment_of(region, directive, self.liveness, options.openmp40_scalars)
        self.liveness.solve(self._outlasting())

    def rewrite(self, offload: Offload, fuse: Fuse | None) -> None:
        region = self.region
        decider = Decider(self.liveness, self.environment, offload, fuse)
        decisions = list(decider.decide(candidates_in((region,))))
        fusions = decider.fusions(decisions)
        launched = [decision for decision in decisions if decision.launch]
        # A loop that is the whole region is launched outside it, and so keeps all of its threads as a fallback.
        is_alone = len(decisions) == 1 and decisions[0].candidate.is_alone
        serial = bool(launched) and not is_alone  # one thread must make the launches
        viewed = [] if launched else viewed_arrays(self.liveness, self.environment)

        self._before(region, begin_region(self.directive, self.liveness, self.environment, launched, viewed))
        self._rewrite_directives(decisions, serial)
        for fused in fusions:
            self._open_fused(fused)
        for decision in decisions:
            self._place(decision, region if is_alone else decision.candidate.whole, is_alone)
            if serial:
                fallback.regain_threads(decision.candidate, self.liveness, self.output.splicer)
                self._resume_after(decision.candidate.whole, decision, launched)
        for fused in fusions:
            last = fused.members[-1]
            self._after(last.candidate.outermost, ["call fortlift_ran_fused()", "end if"])
            self._resume_after(last.candidate.outermost, last, launched)
        if viewed:
            self._before(region, ["block", *declare_views({name: n for n, name in enumerate(viewed)}, region)])
            self._after(region, ["call fortlift_end_views()", "end block"])
        self._after(region, ["call fortlift_end_target()"])
        self._end_shared_loops()
        self._tell(decisions, fusions)

    def _before(self, text: Node, lines: list[str]) -> None:
        self.output.splicer.before(text.first, self.output.calling(text.first, lines))

    def _after(self, text: Node, lines: list[str]) -> None:
        self.output.splicer.after(text.last, self.output.calling(text.first, lines))

    def _outlasting(self) -> Names:
        """The variables whose values matter after the region. A loop's own index does only if a clause says so."""
        directives = (node for node in self.region.walk() if node.directive and node.directive.is_loop)
        loops = (loop for node in directives for loop in associated_loops(node))
        indices = frozenset(filter(None, (do_variable(loop.first) for loop in loops)))
        mapped = self.environment.mapped - (indices - self.directive.listed("map", "lastprivate", "linear"))
        return mapped - dead_after(self.region, mapped) if self.environment.maps_scalars else mapped

    def _rewrite_directives(self, decisions: list[Decision], serial: bool) -> None:
        region, splicer = self.region, self.output.splicer
        in_loops = {node for decision in decisions for node in decision.candidate.nest.walk()}
        splitting = [decision.candidate for decision in decisions if decision.launch and decision.launch.split]
        around_split = {node for each in splitting for node in each.text.walk() if node not in in_loops}
        for node in region.walk():
            if node.directive is None:
                continue
            directive = fallback.sharing_also(node.directive, split.LEFT_OUT if node in around_split else ())
            if node is region:
                fallback.rewrite_target_directive(region, directive, self.environment, splicer, serial)
            else:
                fallback.rewrite_inner_directive(node, directive, splicer, serial and node not in in_loops)

    def _place(self, decision: Decision, text: Node, is_alone: bool) -> None:
        """Puts the launch, or the count for the report, before the text that the CPU would run."""
        placement, launch = decision.placement, decision.launch
        place = string(placement.position)
        if launch is None:
            every_thread = not is_alone and decision.candidate.met_by_every_thread
            self._before(text, [f"call fortlift_count({place}, {string(placement.reason)}, {int(every_thread)}_8)"])
            return
        self._before(text, self._launch("launch", text, place, launch, may_split=launch.split is not None))
        if launch.split:
            do = decision.candidate.nest.first
            self._before(text, split.opening(launch.split, text))
            self.output.splicer.replace(do, [split.shortened(do)])
            self._after(text, ["end do", "call fortlift_ran()", "end block", "end if"])
        else:
            self._after(text, ["call fortlift_ran()", "end if"])

    def _launch(self, routine: str, text: Node, place: str, launch: Launch, may_split: bool) -> list[str]:
        loop, device = self.output.loop_name(text.first, launch.call.symbol), string(self.options.device)
        return [*launch.arguments, f"if (fortlift_{routine}({place}, {device}, {loop}, {int(may_split)}_8)) then"]

    def _open_fused(self, fused: Fused) -> None:
        text = fused.members[0].candidate.outermost
        first, *others = (string(member.placement.position) for member in fused.members)
        may_split = any(member.launch and member.launch.split for member in fused.members)
        lines = [f"call fortlift_fused({place})" for place in others]
        lines += self._launch("launch_fused", text, first, fused.launch, may_split)
        self._before(text, lines)

    def _resume_after(self, text: Node, decision: Decision, launched: list[Decision]) -> None:
        """A launch takes its arrays back from the CPU, whose next statement must find them again."""
        if decision.launch and self._cpu_comes_next(decision.candidate, launched):
            self._after(text, ["call fortlift_resume()"])

    def _cpu_comes_next(self, candidate: Candidate, launched: list[Decision]) -> bool:
        """Whether a statement or a clause, such as an array reduction, may use an array before the next launch."""

        def name_an_array(nodes: Iterable[Node]) -> bool:
            scope = self.region.first.scope
            return any(scope.lookup(name).rank for node in nodes for name in self.liveness.in_clauses.get(node, NONE))

        following = next((d.candidate for d in launched if candidate.is_followed_by(d.candidate)), None)
        if following:
            return name_an_array([*candidate.around, *following.around])
        inner = (*candidate.around[1:], candidate.nest)
        is_last = all(n.directive and n.body[-1] is last for n, last in zip(candidate.around, inner, strict=True))
        return not is_last or name_an_array(candidate.around)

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

    def _tell(self, decisions: list[Decision], fusions: list[Fused]) -> None:
        output = self.output
        loops = account.of_loops(decisions, fusions, self.options.device)
        steps = account.of_region(self.region.first.position, self.directive.name, self.environment, loops)
        output.account += steps
        output.remarks += lost_reductions(self.region, self.environment, self.liveness)
        fused_calls = {each.candidate: fused.launch.call for fused in fusions for each in fused.members}
        conditions = tuple(name for name in ("if", "device") if self.directive.all(name))
        for decision in decisions:
            fused_call = fused_calls.get(decision.candidate)
            placement = replace(
                decision.placement, fused_call=fused_call, conditions=conditions, account="\n".join(steps)
            )
            output.placements.append(placement)
            if not decision.launch:
                output.remarks.append(Remark(placement.position, f"kept on the CPU: {placement.reason}"))
