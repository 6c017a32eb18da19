"""From a program's translations to an explanation of each loop."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fortlift.diagnostics import KeepOnCpu
from fortlift.driver.offload.base import Loop, Offloading
from fortlift.driver.options import OPTIONS, Options, take
from fortlift.driver.pipeline import Translation, offloader_for
from fortlift.explain import graphs
from fortlift.explain.explanation import Alternative, Built, Explanation, Offload, Payoff, SourceLine
from fortlift.explain.listing import Listings
from fortlift.explain.words import listed
from fortlift.host.interface import DeviceCall, Placement
from fortlift.tensor.graph import Program

Describe = Callable[[Any, Loop[Any], Mapping[str, bytes]], Built]  # takes the target's own offloader


def explain(translations: Sequence[Translation], files: Mapping[str, bytes] | None = None) -> list[Explanation]:
    """One for each outermost loop nest of a target region, and for its other work, in the order of the text."""
    listings = Listings([translation.source for translation in translations], files)
    return [explanation for translation in translations for explanation in _of_source(translation, listings)]


def _of_source(translation: Translation, listings: Listings) -> Iterator[Explanation]:
    for _, group in itertools.groupby(translation.placements, key=lambda each: each.fused_call or each.first):
        members = list(group)
        leader, *followers = plain = [_without_a_plan(member, translation, listings) for member in members]
        if call := members[0].fused_call or members[0].call:
            offload = _offload(call, members, translation)
            lines = list(dict.fromkeys(line for each in plain for line in each.lines))
            leader = replace(leader, lines=_with_inlined(offload.after, lines, listings), offload=offload)
        yield leader
        yield from (replace(each, offload=leader.offload, fused_into=leader.position) for each in followers)


def _without_a_plan(placement: Placement, translation: Translation, listings: Listings) -> Explanation:
    assert translation.offloader
    lines = tuple(listings.of_loop(placement.first))
    places = {line.position for line in lines}
    remarks = (remark.text for remark in translation.remarks if remark.position in places)
    return Explanation(
        placement.position,
        translation.offloader.options.target if placement.call else "host",
        lines,
        placement.reason,
        culprits=placement.culprits,
        notes=tuple(text for text in remarks if not text.startswith("kept on the CPU")),
        transfers=placement.account,
    )


def _offload(call: DeviceCall, members: Sequence[Placement], translation: Translation) -> Offload:
    offloader = translation.offloader
    assert offloader
    own = (offloader.loop_behind(member.call) for member in members if member.call)
    before = tuple(each.lifted or each.program for each in own)
    offload = offload_of(offloader, offloader.loop_behind(call), translation.files, before)
    if others := [str(member.position.line) for member in members[1:]]:
        loops = f"the loop{'s' * (len(others) > 1)} at line{'s' * (len(set(others)) > 1)} {listed(others)}"
        offload = replace(offload, proofs=(f"it is fused with {loops}, which saves launches", *offload.proofs))
    clauses = (f"its {name} clause decides, for each run, whether the device is used" for name in members[0].conditions)
    return replace(offload, guards=(*clauses, *offload.guards))


def _with_inlined(program: Program, lines: Sequence[SourceLine], listings: Listings) -> tuple[SourceLine, ...]:
    """The lines of the procedures follow, and a statement covers those that work for it."""
    used = frozenset().union(*map(graphs.graph_origins, program.graphs))
    if inlined := used - {line.position for line in lines}:
        callees = {each: graphs.inlined_into(each, program, inlined) for line in lines if (each := line.statement)}
        lines = [
            replace(line, covers=line.covers.union(*(callees.get(each, ()) for each in line.covers))) for line in lines
        ]
    return (*lines, *listings.inlined(inlined))


def offload_of(
    offloader: Offloading[Any], loop: Loop[Any], files: Mapping[str, bytes], before: tuple[Program, ...]
) -> Offload:
    program, (describe, _) = loop.program, _target(offloader)
    proofs, guards = tuple(graphs.proofs(program)), tuple(graphs.guards(program))
    if all(map(graphs.is_empty, program.graphs)):
        cause = "it has no iterations" if program.graphs else "nothing that it computes can be used afterwards"
        idle = Built((), Payoff(False, None, 0.0, "no: there is nothing to do", ""), {})
        return Offload(before, program, (f"{cause}, so nothing is launched",), (), idle, list)
    built = describe(offloader, loop, files)
    return Offload(before, program, proofs, guards, built, partial(_alternatives, offloader, program))


def _alternatives(offloader: Offloading[Any], program: Program) -> list[Alternative]:
    describe, table = _target(offloader)
    found = []
    for name, flags in table.items():
        other = offloader_for(offloader.prefix, with_flags(offloader.options, flags))
        try:
            other.add(program)
            found.append(Alternative(name, flags, describe(other, other.loops[0], other.generate().files)))
        except KeepOnCpu as refusal:
            found.append(Alternative(name, flags, None, str(refusal)))
    return found


def with_flags(options: Options, flags: str) -> Options:
    return replace(options, **take(OPTIONS, flags.split())[0])


def _target(offloader: Offloading[Any]) -> tuple[Describe, Mapping[str, str]]:
    if offloader.options.target == "coral":
        from fortlift.explain import coral

        return coral.built, coral.ALTERNATIVES
    from fortlift.explain.aie import launches

    return launches.built, launches.ALTERNATIVES
