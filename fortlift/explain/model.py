"""Explains a StableHLO model. Each graph that is left after the passes counts as a loop."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

from fortlift.backend_coral.source import functions
from fortlift.backend_coral.standalone import NeedsHost, Standalone
from fortlift.decompose.coral import printer
from fortlift.diagnostics import FortliftError
from fortlift.driver.models import hosted
from fortlift.driver.models.build import build_standalone
from fortlift.driver.options import Options
from fortlift.explain import coral, graphs
from fortlift.explain.account import offload_of, realization, with_flags
from fortlift.explain.explanation import Allocation, Alternative, Explanation, Offload, Realization
from fortlift.explain.listing import Listings
from fortlift.explain.setting import Setting
from fortlift.tensor.graph import Program
from fortlift.tensor.model import Model


def explain_model(
    lifted: Model, optimized: Model, options: Options, files: Mapping[str, bytes] | None = None
) -> list[Explanation]:
    listings, explanations, notes = Listings((), files), [], tuple[str, ...]()
    offloads = None
    if options.target == "coral":
        try:
            offloads = list(_in_one_program(optimized, options))
        except NeedsHost as reason:
            notes = (f"the model runs in several launches: {reason}",)
    for offload in offloads if offloads is not None else _hosted(optimized, options):
        after = replace(offload.after, passes=optimized.program.passes)
        origins = frozenset().union(*map(graphs.graph_origins, after.graphs))
        sources = tuple(graph for graph in lifted.program.graphs if graph.stores[-1].position in origins)
        offload = replace(offload, before=(replace(lifted.program, graphs=sources),), after=after)
        lines = tuple(map(listings.single, sorted(origins)))
        explanations.append(
            Explanation(after.position, options.target, lines, None, offload, notes=notes, is_model=True)
        )
    return explanations


def _hosted(model: Model, options: Options) -> Iterator[Offload]:
    @cache
    def setting_with(flags: str) -> Setting | str:
        try:
            return Setting(hosted.generate(model, with_flags(options, flags)).linked)
        except FortliftError as refusal:
            return str(refusal)

    def built_with(symbol: str, flags: str) -> Realization | str:
        other = setting_with(flags)
        return other if isinstance(other, str) else realization([other.linked.loops[symbol]], other)

    setting = Setting(hosted.generate(model, options).linked)
    return (offload_of(loop, setting, (), partial(built_with, name)) for name, loop in setting.linked.loops.items())


def _in_one_program(model: Model, options: Options) -> Iterator[Offload]:
    @cache
    def built_with(flags: str) -> Standalone | str:
        try:
            return build_standalone(model, with_flags(options, flags))
        except NeedsHost as reason:
            return str(reason)

    def alternatives(number: int) -> list[Alternative]:
        others = ((name, flags, built_with(flags)) for name, flags in coral.ALTERNATIVES.items())
        return [
            Alternative(name, flags, None, other)
            if isinstance(other, str)
            else Alternative(name, flags, _step(other, number))
            for name, flags, other in others
        ]

    standalone = build_standalone(model, options)
    for number, step in enumerate(standalone.steps):
        program = Program(step.position, (), (), (step.graph,), names=model.program.names)
        yield Offload(
            (), program, tuple(graphs.proofs(program)), (), _step(standalone, number), partial(alternatives, number)
        )


def _step(program: Standalone, number: int) -> Realization:
    step, near = program.steps[number], program.memory.dtcm
    resident = [
        Allocation("inputs, outputs and constants", near.arena_start),
        Allocation("temporaries", near.top(number)),
    ]
    views = (access.array for access in step.plan.kernel.accesses)
    titles = {view: step.arrays[view.name].name for view in views if view.name in step.arrays}
    launch = coral.launch_of(step.plan, program.binary, step.plan.kernel.typical, True, titles, resident)
    code = {
        "plan": "\n".join(printer.show(step.plan)),
        "kernel": "\n".join(functions(step.plan, step.procedures)).rstrip(),
    }
    return Realization((launch,), coral.payoff_of([step.plan], step.plan.kernel.typical, is_fixed=True), code)
