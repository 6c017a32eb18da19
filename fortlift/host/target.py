"""A target region: its data, a launch for each loop that goes to the device, and its own text for the CPU."""

from dataclasses import replace

from fortlift.diagnostics import Remark
from fortlift.frontend.directives.regions import RegionNode
from fortlift.frontend.directives.work import why_work
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.host import account, fallback, split
from fortlift.host.ahead import can_launch_ahead
from fortlift.host.decisions import Decision, Fused, HostLaunch
from fortlift.host.directives import as_task, remarks_on_layouts
from fortlift.host.interface import Placement
from fortlift.host.launches import describe_launch
from fortlift.host.output import Output
from fortlift.host.outsiders import Outsiders
from fortlift.host.region_data import RegionData
from fortlift.host.regions import TargetRegion
from fortlift.host.text_use import TextUse

_NO_WORK = "this region has no loop and no array statement, which are all that is offloaded"


class TargetRewriter:
    def __init__(self, region: TargetRegion, device: str, output: Output) -> None:
        self.region, self.directive, self.device, self.output = region.node, region.directive, device, output
        self.liveness, self.environment, self.reach = region.liveness, region.environment, region.reach
        self.text = TextUse(self.liveness, self.environment, self.reach)
        self.target_region, self.outsiders = region, Outsiders(region.originals, output)

    def rewrite(self, decisions: list[Decision], fusions: list[Fused]) -> None:
        region = self.region
        launched = [decision for decision in decisions if decision.launch]
        # A loop that is the whole region is launched outside it, and so keeps all of its threads as a fallback.
        is_alone = len(decisions) == 1 and decisions[0].candidate.is_alone
        serial = bool(launched) and not is_alone  # one thread must make the launches
        leftovers = self._leftovers(decisions)

        called = (argument.outsider for each in decisions if each.launch for argument in each.launch.arguments)
        for symbol in filter(None, called):
            self.outsiders.name_of(symbol)
        inside = {name: self.outsiders.symbol(name) for name in self.outsiders.names if serial}
        before, after = as_task(self.directive, region.first, self.environment.firstprivate, self.environment.mapped)
        data = RegionData(region, self.environment, self.reach, self.text, launched)
        terms = [f"call fortlift_offered({int(self.output.must_offload)}_8)"] if self.directive.offer else []
        self._before(region, [*before, *data.begin(self.outsiders), *terms, *map(self.output.counting, leftovers)])
        if is_ahead := serial and can_launch_ahead(self.target_region, decisions):
            self._launch_ahead(decisions)
        self._rewrite_directives(decisions, inside, serial)
        for fused in fusions:
            self._open_fused(fused)
        for decision in decisions:
            self._place(decision, region if is_alone else decision.candidate.whole, is_alone)
            if serial:
                fallback.regain_threads(decision.candidate, self.liveness, self.output.splicer)
        for fused in fusions:
            self._after(fused.members[-1].candidate.outermost, ["call fortlift_ran_fused()", "end if"])
        self._after(region, [*["end if"] * is_ahead, "call fortlift_end_target()", *after])
        self.output.splicer.end_shared_loops(region.first, (region.body or [region])[-1].last, region.last)
        self._tell(decisions, fusions, leftovers)

    def _before(self, text: RegionNode, lines: list[str]) -> None:
        self.output.splicer.before(text.first, self.output.calling(text.first, lines))

    def _after(self, text: RegionNode, lines: list[str]) -> None:
        self.output.splicer.after(text.last, self.output.calling(text.first, lines))

    def _leftovers(self, decisions: list[Decision]) -> list[Placement]:
        """The work outside the loops, which stays on the CPU."""
        decided = {node for decision in decisions for node in decision.candidate.nest.walk()}
        statements = (node.first for node in self.region.walk() if node not in decided)
        found = [Placement(each, None, reason) for each in statements if (reason := why_work(each))]
        return found if found or decisions else [Placement(self.region.first, None, _NO_WORK)]

    def _rewrite_directives(self, decisions: list[Decision], inside: dict[str, Symbol], serial: bool) -> None:
        """`inside` are the variables that only the launches inside the region's text name."""
        region, splicer = self.region, self.output.splicer
        in_loops = {node for decision in decisions for node in decision.candidate.nest.walk()}
        splitting = [decision.candidate for decision in decisions if decision.launch and decision.launch.split]
        around_split = {node for each in splitting for node in each.text.walk() if node not in in_loops}
        for node in region.walk():
            if node.directive is None:
                continue
            ours = [*(split.LEFT_OUT if node in around_split else ()), *(inside if node not in in_loops else ())]
            directive = fallback.with_private_indices(fallback.sharing_also(node.directive, ours), node, region)
            directive = fallback.with_threads_if_safe(directive, node, self.liveness, self.environment)
            if node is region:
                directive, environment = fallback.without_copies(
                    directive, self.environment, self.text.unchanged_copies
                )
                fallback.rewrite_target_directive(region, directive, environment, inside, splicer, serial)
            else:
                fallback.rewrite_inner_directive(node, directive, splicer, serial and node not in in_loops)

    def _place(self, decision: Decision, text: RegionNode, is_alone: bool) -> None:
        """Puts the launch, or the count for the report, before the text that the CPU would run."""
        placement, launch = decision.placement, decision.launch
        if launch is None:
            every_thread = not is_alone and decision.candidate.met_by_every_thread
            self._before(text, [self.output.counting(placement, every_thread)])
            return
        self._before(text, self._launch("launch", decision, launch, may_split=launch.split is not None))
        if launch.split:
            do = decision.candidate.nest.first
            self._before(text, split.opening(launch.split))
            self.output.splicer.replace(do, [split.shortened(do)])
            self._after(text, ["end do", "call fortlift_ran()", "end block", "end if"])
        else:
            self._after(text, ["call fortlift_ran()", "end if"])

    def _launch(self, routine: str, first: Decision, launch: HostLaunch, may_split: bool) -> list[str]:
        lines, loop = self._describe(first, launch)
        return [*lines, f"if (fortlift_{routine}({loop}, {int(may_split)}_8)) then"]

    def _describe(self, first: Decision, launch: HostLaunch) -> tuple[list[str], str]:
        return describe_launch(launch, first.placement.first, self.device, self.outsiders, self.output)

    def _launch_ahead(self, decisions: list[Decision]) -> None:
        """They are tried in turn. If one cannot be deferred, the text runs, and passes over those that were."""
        lines = []
        for decision in decisions:
            assert decision.launch
            described, loop = self._describe(decision, decision.launch)
            lines += ["if (fortlift_is_ahead()) then", *described, f"call fortlift_launch_ahead({loop})", "end if"]
        self._before(self.region, [*lines, "if (fortlift_needs_text()) then"])

    def _open_fused(self, fused: Fused) -> None:
        first, *others = fused.members
        text = first.candidate.outermost
        may_split = any(member.launch and member.launch.split for member in fused.members)
        lines = [f"call fortlift_fused({self.output.place(member.placement.first)})" for member in others]
        self._before(text, [*lines, *self._launch("launch_fused", first, fused.launch, may_split)])

    def _tell(self, decisions: list[Decision], fusions: list[Fused], leftovers: list[Placement]) -> None:
        output = self.output
        loops = account.of_loops(decisions, fusions, self.device)
        loops += [f"run line {each.position.line} on the CPU: {each.reason}" for each in leftovers]
        steps = account.of_region(self.region.first.position, self.directive.name, self.environment, loops)
        output.account += steps
        output.remarks += [*self.environment.remarks, *remarks_on_layouts(self.environment.explicit, self.region.first)]
        fused_calls = {each.candidate: fused.call for fused in fusions for each in fused.members}
        conditions = tuple(f"its {name} clause" for name in ("if", "device") if self.directive.all(name))
        if self.directive.offer and not output.must_offload:
            conditions += ("unless directives have mapped its arrays, an estimate",)
        placements = [replace(each.placement, fused_call=fused_calls.get(each.candidate)) for each in decisions]
        for placement in (*placements, *leftovers):
            in_region = replace(placement, account="\n".join(steps), region=self.region.first.position)
            output.placements.append(replace(in_region, conditions=conditions))
            if not placement.call:
                output.remarks.append(Remark(placement.position, f"kept on the CPU: {placement.reason}"))
