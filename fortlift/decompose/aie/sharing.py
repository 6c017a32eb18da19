"""Lets the loops of a link share designs, because loading another costs as much as thirty launches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from fortlift.decompose.aie.cuts import CODE_MARGIN, least_code_bytes
from fortlift.decompose.aie.plan import Costs, Plan, Wiring, fit_one_core
from fortlift.decompose.aie.product import LIBRARY_CODE_BYTES, fit_together, plan_product, wins
from fortlift.decompose.aie.room import insisting, with_room
from fortlift.decompose.aie.search import Decomposition

WIRINGS_TRIED = 2  # of each kind
MOST_GAINED = 0.02  # of its cycles, by a graph whose own search missed a tile that another's wiring suggests
LARGEST_TWO_WAY = 5 / 32  # of a core's memory: beside four buffers, that leaves room to hold a packet


Shared = dict[int, Plan]  # the graphs of one design, by their numbers


def share(parts: Sequence[Decomposition], costs: Costs, sources: Sequence[str] = ()) -> list[Shared]:
    """A matrix product goes to a design for products if that pays, and any other graph to one of pipelines.

    `sources` names the file of each, if there are several.
    """
    plans = [plan_product(part, costs) for part in parts]
    products = {n: plan for n, plan in enumerate(plans) if plan and wins(plan, parts[n].plan, alone=all(plans))}
    others: dict[str, list[int]] = defaultdict(list)
    for number in (number for number in range(len(parts)) if number not in products):
        others[sources[number] if sources else ""].append(number)
    return [
        *(with_room(design, costs) for design in _pipelines(others.values(), [*map(insisting, parts)], costs)),
        *(with_room(design, costs, LIBRARY_CODE_BYTES) for design in _products(products, costs)),
    ]


def _products(plans: Mapping[int, Plan], costs: Costs) -> list[Shared]:
    designs: list[Shared] = []
    for number, plan in plans.items():
        if home := next((design for design in designs if fit_together([plan, *design.values()], costs)), None):
            home[number] = plan
        else:
            designs.append({number: plan})
    return designs


def _pipelines(files: Iterable[list[int]], parts: Sequence[Decomposition], costs: Costs) -> list[Shared]:
    """The graphs of a file tend to run in turn. So they are grouped first, and a group joins others only whole."""
    within = (batch for file in files for batch in _batches([[number] for number in file], parts, costs))
    groups = [[number for (number,) in batch] for batch in within]
    return [design for batch in _batches(groups, parts, costs) for design in _designs(batch, parts)]


def _batches(groups: list[list[int]], parts: Sequence[Decomposition], costs: Costs) -> list[list[list[int]]]:
    """Each group joins the latest batch that has room for its code."""
    batches: list[list[list[int]]] = []
    for group in groups:
        roomy = (each for each in reversed(batches) if _code_fits([parts[n] for n in chain(*each, group)], costs))
        if home := next(roomy, None):
            home.append(group)
        else:
            batches.append([group])
    return batches


def _code_fits(members: list[Decomposition], costs: Costs) -> bool:
    if any(len(member.plan.stages) > 1 for member in members):
        return False
    cuts = [member.plan.stages[0].cut for member in members]
    return least_code_bytes(cuts, costs) <= members[0].plan.device.program_bytes // CODE_MARGIN


def _designs(batch: list[list[int]], parts: Sequence[Decomposition]) -> list[Shared]:
    """The batch gets the wiring that suits it best. If none fits, or even that is too slow, each half is tried."""
    group = list(chain(*batch))
    if len(group) == 1:
        return [{number: parts[number].plan for number in group}]
    alone = {number: parts[number].cycles(parts[number].plan) for number in group}
    heaviest_first = {number: parts[number] for number in sorted(group, key=lambda each: -alone[each])}
    best, least = None, float(len(group) * parts[group[0]].plan.device.rates.reconfiguration)
    for wiring in _wirings(list(heaviest_first.values())):
        plans, lost, hoped = {}, 0.0, MOST_GAINED * sum(alone.values())
        for number, part in heaviest_first.items():
            if lost - hoped >= least or not (plan := part.on(wiring)):
                break
            plans[number] = plan
            lost += part.cycles(plan) - alone[number]
            hoped -= MOST_GAINED * alone[number]
        if len(plans) == len(group) and lost < least and fit_one_core(list(plans.values())):
            best, least = plans, lost
    if best:
        return [{number: best[number] for number in group}]
    pieces = batch if len(batch) > 1 else [[number] for number in group]
    return _designs(pieces[: len(pieces) // 2], parts) + _designs(pieces[len(pieces) // 2 :], parts)


def _wirings(members: list[Decomposition]) -> list[Wiring]:
    """Tries the first members' wirings, and those with the smallest packets, made fit to both read and write."""
    replicas = max(member.plan.wiring.replicas for member in members)
    own = [member.plan.wiring for member in members]
    own = [replace(each, replicas=replicas, packet_bytes=_two_way(each)) for each in own]
    own = list(dict.fromkeys(own))
    smallest = sorted(own, key=lambda each: each.packet_bytes)
    # A member with few tiles needs every channel, which its partners may not.
    wider = (replace(each, feeds_per_column=each.device.shim.channels) for each in own[:WIRINGS_TRIED])
    return list(dict.fromkeys([*own[:WIRINGS_TRIED], *smallest[:WIRINGS_TRIED], *wider]))


def _two_way(wiring: Wiring) -> tuple[int, ...]:
    """A loop that only reads or only writes has tiny packets the other way, which no other loop could use."""
    sizes = wiring.packet_bytes
    both = min(max(sizes), int(LARGEST_TWO_WAY * wiring.device.core.memory_bytes))
    return (both, both) if min(sizes) == wiring.device.vector_bytes else sizes
