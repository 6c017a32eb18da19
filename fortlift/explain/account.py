"""From a program's translations to an explanation of each loop."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from fortlift.driver.offload.loop import PlannedLoop
from fortlift.driver.options import OPTIONS, Options, take
from fortlift.driver.pipeline import Linked, link_sources, translate
from fortlift.driver.units import Translation
from fortlift.explain import graphs
from fortlift.explain.explanation import Alternative, Explanation, Offload, PayoffAccount, Realization, SourceLine
from fortlift.explain.listing import Listings
from fortlift.explain.matching import routine_of
from fortlift.explain.runs import Runs
from fortlift.explain.setting import Setting, Size
from fortlift.explain.words import listed
from fortlift.host.interface import Placement
from fortlift.report import RunReport
from fortlift.tensor.graph import Program


class _Build:
    """A program, as one set of options compiles and links it."""

    def __init__(self, translations: Sequence[Translation], options: Options) -> None:
        self.setting = Setting(link_sources(translations), any(each.keeps_data for each in translations))
        self.placements = [(each, placement) for each in translations for placement in each.placements]
        self._translations, self._options = translations, options
        self._others: dict[str, _Build] = {}

    def built_with(self, numbers: Sequence[int], size: Size, flags: str) -> Realization | str:
        """What becomes of those loops, or why they stay on the CPU. All is planned anew, since loops share designs."""
        if flags not in self._others:
            options = with_flags(self._options, flags)
            again = [translate(each.source, options) if each.placements else each for each in self._translations]
            self._others[flags] = _Build(again, options)
        other = self._others[flags]
        placements = [other.placements[number][1] for number in numbers]
        if reason := next((each.reason for each in placements if not each.call), None):
            return reason
        symbols = dict.fromkeys(call.symbol for each in placements if (call := each.fused_call or each.call))
        return realization([other.setting.linked.loops[each] for each in symbols], replace(other.setting, size=size))


def explain(
    translations: Sequence[Translation],
    options: Options,
    files: Mapping[str, bytes] | None = None,
    report: RunReport | None = None,
) -> list[Explanation]:
    """One for each outermost loop nest of a target region, and for its other work, in the order of the text."""
    build, sources = _Build(translations, options), [translation.source for translation in translations]
    placements = [placement for _, placement in build.placements]
    listings, runs = Listings(sources, files), Runs(report, translations, build.setting) if report else None
    groups = itertools.groupby(range(len(placements)), key=lambda number: placements[number].fused_call or number)
    return [each for _, numbers in groups for each in _of_launch(list(numbers), build, listings, runs)]


def _of_launch(numbers: Sequence[int], build: _Build, listings: Listings, runs: Runs | None) -> Iterator[Explanation]:
    """There are several loops if they are fused."""
    translation, members = build.placements[numbers[0]][0], [build.placements[number][1] for number in numbers]
    setting = replace(build.setting, size=runs.size(numbers)) if runs else build.setting
    setting = replace(setting, keeps_data=False) if members[0].is_on_host_data else setting
    leader, *followers = plain = [_without_a_plan(member, translation, setting.linked, listings) for member in members]
    if call := members[0].fused_call or members[0].call:
        before = tuple(translation.lifted[member.call.symbol] for member in members if member.call)
        built_with = partial(build.built_with, numbers, setting.size)
        offload = _in_its_region(offload_of(setting.linked.loops[call.symbol], setting, before, built_with), members)
        lines = list(dict.fromkeys(line for each in plain for line in each.lines))
        leader = replace(leader, lines=_with_inlined(offload.after, lines, listings), offload=offload)
    if runs:
        leader = replace(leader, run=runs.account(numbers, _cycles), chains=runs.chains(numbers))
    yield leader
    yield from (replace(each, offload=leader.offload, fused_into=leader.position) for each in followers)


def _without_a_plan(placement: Placement, translation: Translation, linked: Linked, listings: Listings) -> Explanation:
    lines = tuple(listings.of_loop(placement.first))
    places = {line.position for line in lines}
    remarks = (remark.text for remark in translation.remarks if remark.position in places)
    return Explanation(
        placement.position,
        linked.loops[placement.call.symbol].graphs.options.target if placement.call else "host",
        lines,
        placement.reason,
        culprits=placement.culprits,
        notes=tuple(text for text in remarks if not text.startswith("kept on the CPU")),
        transfers=placement.account,
        routine=routine_of(placement),
    )


def _in_its_region(offload: Offload, members: Sequence[Placement]) -> Offload:
    if others := [str(member.position.line) for member in members[1:]]:
        which, lines = "loops" if others[1:] else "loop", "lines" if len(set(others)) > 1 else "line"
        loops = f"the {which} at {lines} {listed(others)}"
        offload = replace(offload, proofs=(f"it is fused with {loops}, which saves launches", *offload.proofs))
    clauses = (f"{each} decides, for each run, whether the device is used" for each in members[0].conditions)
    return replace(offload, guards=(*clauses, *offload.guards))


def _with_inlined(program: Program, lines: Sequence[SourceLine], listings: Listings) -> tuple[SourceLine, ...]:
    """The lines of the procedures follow. Their operations also name the statements that call them."""
    used = frozenset().union(*map(graphs.graph_origins, program.graphs))
    return (*lines, *listings.inlined(used - {line.position for line in lines}))


def offload_of(
    loop: PlannedLoop[Any],
    setting: Setting,
    before: tuple[Program, ...],
    built_with: Callable[[str], Realization | str],
) -> Offload:
    """`built_with` gives what other flags make of the loop, or why they refuse it."""
    program = loop.program
    if all(map(graphs.is_empty, program.graphs)):
        cause = "it has no iterations" if program.graphs else "nothing that it computes can be used afterwards"
        idle = Realization((), PayoffAccount(False, None, 0.0, "no: there is nothing to do", ""), {})
        return Offload(before, program, (f"{cause}, so nothing is launched",), (), idle, list)

    def alternatives() -> list[Alternative]:
        others = ((name, flags, built_with(flags)) for name, flags in _target(loop.graphs.options).ALTERNATIVES.items())
        return [
            Alternative(name, flags, None, other) if isinstance(other, str) else Alternative(name, flags, other)
            for name, flags, other in others
        ]

    proofs, guards = tuple(graphs.proofs(program)), tuple(graphs.guards(program))
    can_chain = setting.keeps_data and loop.symbol in setting.linked.links
    return Offload(before, program, proofs, guards, realization([loop], setting), alternatives, can_chain)


def realization(loops: Sequence[PlannedLoop[Any]], setting: Setting) -> Realization:
    built: Realization = _target(loops[0].graphs.options).built(loops, setting)
    return built


def _cycles(loop: PlannedLoop[Any], setting: Setting) -> float:
    return float(_target(loop.graphs.options).cycles(loop, setting))


def with_flags(options: Options, flags: str) -> Options:
    return replace(options, **take(OPTIONS, flags.split())[0])


def _target(options: Options) -> ModuleType:
    """Its `built`, `cycles` and `ALTERNATIVES`."""
    return import_module("fortlift.explain.coral" if options.target == "coral" else "fortlift.explain.aie.launches")
