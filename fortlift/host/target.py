"""A target region: its data, a launch for each loop that goes to the device, and its own text for the CPU."""

import re
from collections.abc import Iterable
from dataclasses import replace

from fortlift.diagnostics import Remark
from fortlift.frontend.openmp.afterwards import dead_after
from fortlift.frontend.openmp.directives import Directive, MapItem
from fortlift.frontend.openmp.environment import category_of, environment_of, is_variable
from fortlift.frontend.openmp.liveness import NONE, Liveness, Names, associated_loops
from fortlift.frontend.openmp.loops import Candidate, candidates_in, lost_reductions
from fortlift.frontend.openmp.regions import Node
from fortlift.frontend.openmp.usage import do_variable
from fortlift.frontend.symbols import Shape
from fortlift.frontend.text import leading_name
from fortlift.host import fallback, split
from fortlift.host.data import describe_item, entry_account, exit_account, opening
from fortlift.host.decisions import Decider, Decision, Fused, Launch
from fortlift.host.interface import Fuse, Offload, Options
from fortlift.host.output import Output
from fortlift.host.splice import string
from fortlift.host.views import declare_views, is_contiguous, viewable_arrays


class TargetRewriter:
    def __init__(self, region: Node, directive: Directive, options: Options, output: Output) -> None:
        self.region, self.directive, self.options, self.output = region, directive, options, output
        self.liveness = Liveness(region)
        self.environment = environment_of(region, directive, self.liveness, options.openmp40_scalars)
        self.liveness.solve(self._outlasting())

    def rewrite(self, offload: Offload, fuse: Fuse | None) -> None:
        region, output, splicer = self.region, self.output, self.output.splicer
        decider = Decider(self.liveness, self.environment, offload, fuse)
        decisions = list(decider.decide(candidates_in((region,))))
        fusions = decider.fusions(decisions)
        launched = [decision for decision in decisions if decision.launch]
        # A loop that is the whole region is launched outside it, and so keeps all of its threads as a fallback.
        is_alone = len(decisions) == 1 and decisions[0].candidate.is_alone
        serial = bool(launched) and not is_alone
        viewed = [] if launched else self._viewed()

        splicer.before(region.first, output.calling(region.first, self._beginning(launched, is_alone, viewed)))
        self._rewrite_directives(decisions, serial)
        for fused in fusions:
            self._open_fused(fused)
        for decision in decisions:
            self._place(decision, region if is_alone else decision.candidate.whole, is_alone)
            if serial:
                fallback.regain_threads(decision.candidate, self.liveness, splicer)
                self._resume_after(decision.candidate.whole, decision, launched)
        for fused in fusions:
            last = fused.members[-1].candidate.outermost
            splicer.after(last.last, output.calling(last.first, ["call fortlift_ran_fused()", "end if"]))
            self._resume_after(last, fused.members[-1], launched)
        if viewed:
            views = declare_views({name: number for number, name in enumerate(viewed)}, region)
            splicer.before(region.first, output.calling(region.first, ["block", *views]))
            splicer.after(region.last, output.calling(region.first, ["call fortlift_end_views()", "end block"]))
        splicer.after(region.last, output.calling(region.first, ["call fortlift_end_target()"]))
        self._end_shared_loops()
        self._tell(decisions, fusions)

    def _outlasting(self) -> Names:
        """A loop's own index is mapped only by accident, unless a clause says so."""
        loops = (
            loop for n in self.region.walk() if n.directive and n.directive.is_loop for loop in associated_loops(n)
        )
        indices = frozenset(filter(None, (do_variable(loop.first) for loop in loops)))
        mapped = self.environment.mapped - (indices - self.directive.listed("map", "lastprivate", "linear"))
        return mapped - dead_after(self.region, mapped) if self.environment.maps_scalars else mapped

    def _viewed(self) -> list[str]:
        """For a region that is wholly on the CPU. A view that may have gaps slows its loops more than it saves."""
        names = (viewable_arrays(self.region, self.liveness) or NONE) & self.environment.mapped
        return sorted(name for name in names if is_contiguous(self.region.first.scope.lookup(name)))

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

    def _beginning(self, launched: list[Decision], is_alone: bool, viewed: list[str]) -> list[str]:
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

    def _left_to_cpu(self, launched: list[Decision]) -> tuple[Names, bool]:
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

    def _place(self, decision: Decision, text: Node, is_alone: bool) -> None:
        """Puts the launch, or the count for the report, before the text that the CPU would run."""
        placement, output = decision.placement, self.output
        place = string(placement.position)
        if decision.launch is None:
            every_thread = not is_alone and decision.candidate.met_by_every_thread
            count = f"call fortlift_count({place}, {string(placement.reason)}, {int(every_thread)}_8)"
            output.splicer.before(text.first, output.calling(text.first, [count]))
            return
        how = decision.launch.split
        lines = self._launch("launch", text, place, decision.launch, bool(how))
        ending = ["call fortlift_ran()", "end if"]
        if how:
            lines, ending = [*lines, *split.opening(how, text)], ["end do", ending[0], "end block", ending[1]]
            output.splicer.replace(decision.candidate.nest.first, [split.shortened(decision.candidate.nest.first)])
        output.splicer.before(text.first, output.calling(text.first, lines))
        output.splicer.after(text.last, output.calling(text.first, ending))

    def _launch(self, routine: str, text: Node, place: str, launch: Launch, may_split: bool) -> list[str]:
        loop, device = self.output.loop_name(text.first, launch.call.symbol), string(self.options.device)
        return [*launch.arguments, f"if (fortlift_{routine}({place}, {device}, {loop}, {int(may_split)}_8)) then"]

    def _open_fused(self, fused: Fused) -> None:
        text = fused.members[0].candidate.outermost
        first, *others = (string(member.placement.position) for member in fused.members)
        may_split = any(member.launch and member.launch.split for member in fused.members)
        lines = [f"call fortlift_fused({place})" for place in others]
        lines += self._launch("launch_fused", text, first, fused.launch, may_split)
        self.output.splicer.before(text.first, self.output.calling(text.first, lines))

    def _resume_after(self, text: Node, decision: Decision, launched: list[Decision]) -> None:
        """A launch takes its arrays back from the CPU, whose next statement must find them again."""
        if decision.launch and self._cpu_comes_next(decision.candidate, launched):
            self.output.splicer.after(text.last, self.output.calling(text.first, ["call fortlift_resume()"]))

    def _cpu_comes_next(self, candidate: Candidate, launched: list[Decision]) -> bool:
        def has_clauses(nodes: Iterable[Node]) -> bool:
            scope = self.region.first.scope
            return any(scope.lookup(name).rank for node in nodes for name in self.liveness.in_clauses.get(node, NONE))

        following = next((d.candidate for d in launched if candidate.is_followed_by(d.candidate)), None)
        if following:
            return has_clauses([*candidate.around, *following.around])
        inner = (*candidate.around[1:], candidate.nest)
        is_last = all(n.directive and n.body[-1] is last for n, last in zip(candidate.around, inner, strict=True))
        return not is_last or has_clauses(candidate.around)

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
        output, environment = self.output, self.environment
        items = [*environment.explicit, *environment.implicit]
        output.remarks += lost_reductions(self.region, environment, self.liveness)
        output.account += [f"{self.region.first.position}: {self.directive.name}", *entry_account(items)]
        if environment.firstprivate:
            output.account.append(f"  pass the values of {', '.join(sorted(environment.firstprivate))}")
        groups = {member.candidate: fused for fused in fusions for member in fused.members}
        for decision in decisions:
            placement, fused = decision.placement, groups.get(decision.candidate)
            line = placement.position.line
            if fused and decision is fused.members[0]:
                lines = ", ".join(str(member.placement.position.line) for member in fused.members)
                output.account.append(f"  launch lines {lines} fused {self._on_device(fused.launch)}")
                output.account.append("  or, if a guard fails or the CPU takes a share:")
            elif fused:
                placement = replace(placement, fused_into=fused.members[0].placement.position)
            if decision.launch:
                output.account.append(f"  {'  ' * bool(fused)}launch line {line} {self._on_device(decision.launch)}")
            else:
                output.remarks.append(Remark(placement.position, f"kept on the CPU: {placement.reason}"))
                output.account.append(f"  run line {line} on the CPU: {placement.reason}")
            output.placements.append(placement)
        output.account += exit_account(items)

    def _on_device(self, launch: Launch) -> str:
        arguments = ", ".join(f"{v.name}{' (written)' * written}" for v, written in launch.call.arguments)
        return f"on the {self.options.device}: {arguments}"
