"""From a program's translations to an explanation of each loop."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fortlift.diagnostics import KeepOnCpu
from fortlift.driver.offload.base import Loop, Offloading
from fortlift.driver.options import OPTIONS, Options, take
from fortlift.driver.pipeline import Translation, offloader_for
from fortlift.explain import excerpts, graphs
from fortlift.explain.explanation import Alternative, Built, Explanation, Offload, Payoff, SourceLine
from fortlift.explain.listing import Listings
from fortlift.explain.words import listed
from fortlift.host.interface import Placement
from fortlift.tensor.graph import Program

Describe = Callable[[Any, Loop[Any], Mapping[str, bytes]], Built]  # takes the target's own offloader
UNUSED = "nothing that it computes can be used afterwards, so nothing is launched"


def explain(translations: Sequence[Translation], files: Mapping[str, bytes] | None = None) -> list[Explanation]:
    """One for each outermost loop nest of a target region, in the order of the text."""
    listings = Listings([translation.source for translation in translations], files)
    return [explanation for translation in translations for explanation in _of_source(translation, listings)]


def _of_source(translation: Translation, listings: Listings) -> Iterator[Explanation]:
    leader: Explanation | None = None
    for placement in translation.placements:
        position, offloader = placement.position, translation.offloader
        assert offloader
        lines = tuple(listings.of_loop(position))
        places = {line.position for line in lines}
        remarks = (remark.text for remark in translation.remarks if remark.position in places)
        plain = Explanation(
            position,
            offloader.options.target if placement.call else "host",
            lines,
            placement.reason,
            notes=tuple(text for text in remarks if not text.startswith("kept on the CPU")),
            transfers=excerpts.region_account(position.line, translation.account),
        )
        if placement.fused_into and leader:
            yield replace(plain, offload=leader.offload, fused_into=placement.fused_into)
        elif placement.call:
            leader = _offloaded(plain, placement, translation, listings)
            yield leader
        else:
            yield plain


def _offloaded(plain: Explanation, placement: Placement, translation: Translation, listings: Listings) -> Explanation:
    offloader = translation.offloader
    assert offloader
    members = [placement, *(each for each in translation.placements if each.fused_into == placement.position)]
    own = [offloader.loop_behind(member.call) for member in members if member.call]
    fused = (each for each in offloader.loops if each.is_fused and each.program.position == placement.position)
    loop = next(fused) if len(own) > 1 else own[0]
    before = tuple(each.lifted or each.program for each in own)
    lines = [line for member in members for line in listings.of_loop(member.position)]
    offload = offload_of(offloader, loop, translation.files, before)
    if len(own) > 1:
        others = listed(str(member.position.line) for member in members[1:])
        fusion = f"it is fused with line{'s' * (len(own) > 2)} {others}, which saves launches and trips to memory"
        offload = replace(offload, proofs=(fusion, *offload.proofs))
    return replace(plain, lines=_with_inlined(loop.program, lines, listings), offload=offload)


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
    if not loop.parts:
        unused = Payoff(False, None, 0.0, "no: there is nothing to do", "")
        return Offload(before, program, (UNUSED,), (), Built((), unused, {}), list)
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
    from fortlift.explain import aie

    return aie.built, aie.ALTERNATIVES
