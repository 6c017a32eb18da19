"""The steps that let a link's loops run in chains, besides running alone."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from fortlift.backend_aie.host import ChainLink, Company
from fortlift.decompose.aie import chains
from fortlift.decompose.aie.plan import Choices
from fortlift.diagnostics import KeepOnCpu
from fortlift.driver.cache import digest
from fortlift.driver.offload.aie import COSTS, AieLoop, SharedDesign, Tenant, choices_of
from fortlift.driver.options import Options
from fortlift.hlaie.ir import Design, Routine
from fortlift.hlaie.lower import lower_for_chains
from fortlift.hlaie.rows import row_pace, row_routine

BEARABLE_LOSS = 0.2  # of a loop's cycles


@dataclass(frozen=True)
class ChainDesign:
    name: str
    loops: Sequence[AieLoop]
    links: Mapping[str, ChainLink]  # by the symbol of each of those
    routines: Sequence[Routine]


def share(loops: Sequence[AieLoop], own: Sequence[SharedDesign], keeps_data: bool) -> list[ChainDesign]:
    """Only loops that were compiled with the same options share.

    If a program `keeps_data` nowhere, each loop runs alone. It may still run better here than in a design that has had
    to suit several loops, since these tiles are chosen for the run.
    """
    is_crowded = any(_loses_by_sharing(tenant) for design in own for tenant in design.tenants)
    if not (keeps_data or is_crowded):
        return []
    plan_of = cache(_plan)
    usual = _usual(loops, keeps_data, plan_of)
    by_options: dict[Options, dict[AieLoop, chains.RowPlan]] = defaultdict(dict)
    for loop in usual:
        if plan := plan_of(loop):
            by_options[loop.graphs.options][loop] = plan
    designs, has_all = [], sum(map(len, by_options.values())) == len(usual) > 1
    for plans in by_options.values() if keeps_data or has_all else ():
        for group in chains.share(list(plans.values()), COSTS):
            members = {[*plans][number]: plan for number, plan in group.items()}
            designs.append(_design(members, Company(has_all, keeps_data, is_crowded)))
    return designs


def _usual(
    loops: Sequence[AieLoop], keeps_data: bool, plan_of: Callable[[AieLoop], chains.RowPlan | None]
) -> list[AieLoop]:
    """A fused loop follows its members. A chain takes those in its place, if it can take them all."""
    usual: list[AieLoop] = []
    members: list[AieLoop] = []
    for loop in loops:
        if loop.graphs.is_spare:
            members.append(loop)
        else:
            usual += members if keeps_data and members and all(map(plan_of, members)) else [loop]
            members = []
    return usual


def _loses_by_sharing(tenant: Tenant) -> bool:
    alone = tenant.loop.parts[tenant.number]
    lost = alone.cycles(tenant.plan) - alone.cycles(alone.plan)
    return lost > max(BEARABLE_LOSS * alone.cycles(alone.plan), alone.plan.device.rates.launch)


def _plan(loop: AieLoop) -> chains.RowPlan | None:
    """An option that fixes a part of the plan asks for that plan, which a chain would not follow."""
    options = loop.graphs.options
    choices = choices_of(options)
    if choices == Choices(options.chip, matmul=choices.matmul, arithmetic=choices.arithmetic):
        with suppress(KeepOnCpu):
            return chains.plan_rows(loop.program, choices, COSTS)
    return None


def _design(plans: Mapping[AieLoop, chains.RowPlan], program: Company) -> ChainDesign:
    # Two libraries of one program may each link a source with other company, and their names must differ.
    name = f"{next(iter(plans)).graphs.source}_chain_{digest([loop.symbol for loop in plans])[:8]}"
    routines, links = list[Routine](), {}
    for loop, plan in plans.items():
        links[loop.symbol] = ChainLink(plan, name, None, program, chains.RowPace())
        if plan.cut:
            routines.append(row_routine(f"{loop.symbol}_row", loop.program, plan))
            links[loop.symbol] = ChainLink(plan, name, len(routines) - 1, program, row_pace(routines[-1], plan))
    return ChainDesign(name, list(plans), links, routines)


def lower(design: ChainDesign) -> Design:
    device = design.loops[0].graphs.options.chip
    return lower_for_chains(design.name, chains.wiring(device), design.routines)


def show(link: ChainLink) -> str:
    if link.kernel is None:
        return f"in chains, a copy that needs no kernel, with {link.design}"
    vector, row = link.pace.vector, link.pace.block + link.pace.row
    return f"in chains, kernel {link.kernel} of {link.design}: about {vector:.0f} cycles a vector, and {row:.0f} a row"
