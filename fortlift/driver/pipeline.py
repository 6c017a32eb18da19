"""The compiler: `translate` for each source, and `link` for each executable or shared library.

Every step takes values and gives values. A loop that a step refuses passes through the later ones as its KeepOnCpu.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fortlift.driver.offload import planning
from fortlift.driver.offload.loop import LoopGraphs, PlannedLoop
from fortlift.driver.offload.records import encode
from fortlift.driver.options import Options
from fortlift.driver.units import Generated, Translation, as_rewritten, unique_name
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.nest import Nest
from fortlift.frontend.respelling.hint import hints
from fortlift.host.decisions import decide
from fortlift.host.interface import each_loop
from fortlift.host.regions import nests_of, outermost_first, regions_of
from fortlift.host.rewrite import rewrite
from fortlift.lifting.lift import lift
from fortlift.tensor.graph import Program

if TYPE_CHECKING:
    from fortlift.backend_aie.host import ChainLink
    from fortlift.driver.offload.aie import SharedDesign
    from fortlift.hlaie.ir import Design


def translate(source: Source, options: Options) -> Translation:
    """Turns a source into Fortran that calls its device loops, and the graphs of those."""
    options = _with_arithmetic(options, source)

    regions = regions_of(source, options.openmp40_scalars)
    nests = nests_of(regions)
    lifted = outermost_first(partial(lift, real8=options.real8), nests)
    name = unique_name(source, options, encode([each for each in lifted.values() if isinstance(each, Program)]))
    graphs = planning.named(lifted, name, options)
    plans = each_loop(planning.optimize_and_plan, graphs)
    verdicts = decide(regions, nests, each_loop(planning.call_of, plans))
    fusions = planning.fuse(verdicts, graphs, plans)
    rewritten = rewrite(
        source, regions, verdicts, list(fusions), options.target, options.for_report, options.require_offload
    )

    loops = tuple(planning.launched(verdicts, plans, fusions))
    precision = (each for loop in loops if loop not in fusions.values() for each in planning.remarks_on_precision(loop))
    remarks = [*rewritten.remarks, *precision, *([] if regions else hints(source, options.offload))]
    return Translation(
        source,
        as_rewritten(source, name, rewritten),
        loops,
        remarks=tuple(sorted(dict.fromkeys(remarks), key=lambda remark: remark.position)),
        placements=rewritten.loops,
        account=rewritten.account,
        keeps_data=rewritten.keeps_data,
        nests=tuple(nest for each in verdicts if isinstance(nest := nests[each.candidate], Nest)),
        lifted={each.symbol: each.program for each in graphs.values() if isinstance(each, LoopGraphs)},
        options=tuple(options.for_report),
    )


@dataclass(frozen=True)
class Linked:
    """The device code of a link, with the levels that it went through."""

    loops: Mapping[str, PlannedLoop[Any]]  # by symbol
    designs: Sequence[SharedDesign]
    arrays: Mapping[str, Design]  # by the name of the design
    links: Mapping[str, ChainLink]  # by the symbol of each loop that can run in chains
    generated: Sequence[Generated]

    @property
    def files(self) -> dict[str, bytes]:
        return {name: content for each in self.generated for name, content in each.files.items()}


def link(graphs: Sequence[LoopGraphs | PlannedLoop[Any]], keeps_data: bool = False) -> Linked:
    """Turns all the loops of a program into its designs, kernels and host code. A loop that has a plan keeps it.

    Loops can follow each other in chains only if the program `keeps_data` on the device from one region to the next.
    """
    from fortlift.driver.offload import aie, chains, coral  # a source needs at most one of them, and they load slowly
    from fortlift.hlaie.lower import lower

    plans = [each if isinstance(each, PlannedLoop) else planning.plan(each) for each in graphs]
    on_aie = [each for each in plans if each.graphs.options.target == "aie"]
    on_coral = [each for each in plans if each.graphs.options.target == "coral"]

    designs = aie.share(on_aie)
    loops = {design.name: aie.loops_of(design) for design in designs}
    arrays = {design.name: lower(design.name, design.wiring, loops[design.name]) for design in designs}
    chained = chains.share(on_aie, designs, keeps_data)
    arrays |= {design.name: chains.lower(design) for design in chained}
    links = {symbol: link for design in chained for symbol, link in design.links.items()}
    generated = [*aie.emit(on_aie, designs, arrays, links), *coral.emit(on_coral)]

    return Linked({each.symbol: each for each in plans}, designs, arrays, links, generated)


def link_sources(translations: Sequence[Translation]) -> Linked:
    loops = [loop for each in translations for loop in each.loops]
    return link(loops, any(each.keeps_data for each in translations))


def _with_arithmetic(options: Options, source: Source) -> Options:
    """A procedure counts on the flags that it was compiled with, also where it is inlined. So the strictest hold."""
    modules = source.modules.reached_from(source)  # which refuses those of another release
    with_procedures = (module.source for module in modules if module.contains is not None)
    flags = [each.options for each in (source, *with_procedures)]
    never_contracts = any(each.never_contracts for each in flags)
    fast_math = all(each.fast_math for each in flags) and not never_contracts
    return replace(options, fast_math=fast_math, never_contracts=never_contracts)
