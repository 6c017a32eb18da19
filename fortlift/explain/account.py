"""From a program's translations to an explanation of each loop."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fortlift.diagnostics import KeepOnCpu
from fortlift.driver.offload.loop import LoopGraphs, PlannedLoop
from fortlift.driver.options import OPTIONS, Options, take
from fortlift.driver.pipeline import Linked, link, link_sources
from fortlift.driver.units import Translation
from fortlift.explain import graphs
from fortlift.explain.explanation import Alternative, Explanation, Offload, PayoffAccount, Realization, SourceLine
from fortlift.explain.listing import Listings
from fortlift.explain.words import listed
from fortlift.host.interface import DeviceCall, Placement
from fortlift.tensor.graph import Program

Describe = Callable[[PlannedLoop[Any], Linked], Realization]


def explain(translations: Sequence[Translation], files: Mapping[str, bytes] | None = None) -> list[Explanation]:
    """One for each outermost loop nest of a target region, and for its other work, in the order of the text."""
    linked = link_sources(translations)
    listings = Listings([translation.source for translation in translations], files)
    return [explanation for each in translations for explanation in _of_source(each, linked, listings)]


def _of_source(translation: Translation, linked: Linked, listings: Listings) -> Iterator[Explanation]:
    for _, group in itertools.groupby(translation.placements, key=lambda each: each.fused_call or each.first):
        members = list(group)
        leader, *followers = plain = [_without_a_plan(member, translation, linked, listings) for member in members]
        if call := members[0].fused_call or members[0].call:
            offload = _offload(call, members, translation, linked)
            lines = list(dict.fromkeys(line for each in plain for line in each.lines))
            leader = replace(leader, lines=_with_inlined(offload.after, lines, listings), offload=offload)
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
    )


def _offload(call: DeviceCall, members: Sequence[Placement], translation: Translation, linked: Linked) -> Offload:
    before = tuple(translation.lifted[member.call.symbol] for member in members if member.call)
    offload = offload_of(linked.loops[call.symbol], linked, before)
    if others := [str(member.position.line) for member in members[1:]]:
        which, lines = "loops" if others[1:] else "loop", "lines" if len(set(others)) > 1 else "line"
        loops = f"the {which} at {lines} {listed(others)}"
        offload = replace(offload, proofs=(f"it is fused with {loops}, which saves launches", *offload.proofs))
    clauses = (f"its {name} clause decides, for each run, whether the device is used" for name in members[0].conditions)
    return replace(offload, guards=(*clauses, *offload.guards))


def _with_inlined(program: Program, lines: Sequence[SourceLine], listings: Listings) -> tuple[SourceLine, ...]:
    """The lines of the procedures follow. Their operations also name the statements that call them."""
    used = frozenset().union(*map(graphs.graph_origins, program.graphs))
    return (*lines, *listings.inlined(used - {line.position for line in lines}))


def offload_of(loop: PlannedLoop[Any], linked: Linked, before: tuple[Program, ...]) -> Offload:
    program, (describe, _) = loop.program, _target(loop.graphs.options)
    proofs, guards = tuple(graphs.proofs(program)), tuple(graphs.guards(program))
    if all(map(graphs.is_empty, program.graphs)):
        cause = "it has no iterations" if program.graphs else "nothing that it computes can be used afterwards"
        idle = Realization((), PayoffAccount(False, None, 0.0, "no: there is nothing to do", ""), {})
        return Offload(before, program, (f"{cause}, so nothing is launched",), (), idle, list)
    return Offload(before, program, proofs, guards, describe(loop, linked), partial(_alternatives, loop.graphs))


def _alternatives(loop: LoopGraphs) -> list[Alternative]:
    describe, table = _target(loop.options)
    found = []
    for name, flags in table.items():
        try:
            alone = link([replace(loop, options=with_flags(loop.options, flags))])
            found.append(Alternative(name, flags, describe(alone.loops[loop.symbol], alone)))
        except KeepOnCpu as refusal:
            found.append(Alternative(name, flags, None, str(refusal)))
    return found


def with_flags(options: Options, flags: str) -> Options:
    return replace(options, **take(OPTIONS, flags.split())[0])


def _target(options: Options) -> tuple[Describe, Mapping[str, str]]:
    if options.target == "coral":
        from fortlift.explain import coral

        return coral.built, coral.ALTERNATIVES
    from fortlift.explain.aie import launches

    return launches.built, launches.ALTERNATIVES
