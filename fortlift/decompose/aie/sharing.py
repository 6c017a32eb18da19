"""Lets the loops of a file share designs, because loading another costs as much as thirty launches."""

from collections.abc import Sequence
from dataclasses import replace

from fortlift.decompose.aie.cuts import CODE_MARGIN, code_bytes
from fortlift.decompose.aie.plan import Costs, Plan, Wiring, fit_one_core
from fortlift.decompose.aie.search import Decomposition

WIRINGS_TRIED = 2  # of each kind
LARGEST_TWO_WAY = 10_240  # bytes, which leaves room to hold a packet


def share(parts: Sequence[Decomposition], costs: Costs) -> list[list[tuple[int, Plan]]]:
    """For each design, the numbers of its graphs with their plans. Neighbours in the file tend to run in turn."""
    groups: list[list[int]] = []
    for number, part in enumerate(parts):
        home = next((group for group in reversed(groups) if _code_fits([parts[n] for n in group], part, costs)), None)
        if home is None:
            groups.append([number])
        else:
            home.append(number)
    return [design for group in groups for design in _designs(group, parts)]


def _code_fits(group: list[Decomposition], newcomer: Decomposition, costs: Costs) -> bool:
    members = [*group, newcomer]
    if any(len(member.plan.stages) > 1 for member in members):
        return False
    cuts = [member.plan.stages[0].cut for member in members]
    return code_bytes(cuts, costs) <= newcomer.plan.device.program_bytes // CODE_MARGIN


def _designs(group: list[int], parts: Sequence[Decomposition]) -> list[list[tuple[int, Plan]]]:
    """One design with the wiring that suits all best; else, or if even that is too slow, each half is tried."""
    members = [parts[number] for number in group]
    if len(group) == 1:
        return [[(group[0], members[0].plan)]]
    alone = sum(member.cycles(member.plan) for member in members)
    best, least = None, alone + len(group) * members[0].plan.device.rates.reconfiguration
    for wiring in _wirings(members):
        plans = [plan for member in members if (plan := member.on(wiring))]
        if len(plans) == len(members) and fit_one_core(plans):
            cycles = sum(member.cycles(plan) for member, plan in zip(members, plans, strict=True))
            if cycles < least:
                best, least = plans, cycles
    if best:
        return [list(zip(group, best, strict=True))]
    return _designs(group[: len(group) // 2], parts) + _designs(group[len(group) // 2 :], parts)


def _wirings(members: list[Decomposition]) -> list[Wiring]:
    """Those of the members with the most work and with the smallest packets, made fit for both reading and writing."""
    replicas = max(member.plan.wiring.replicas for member in members)
    own = [member.plan.wiring for member in sorted(members, key=lambda each: -each.cycles(each.plan))]
    own = [replace(each, replicas=replicas, packet_bytes=_two_way(each)) for each in own]
    own = list(dict.fromkeys(own))
    return list(dict.fromkeys([*own[:WIRINGS_TRIED], *sorted(own, key=lambda each: each.packet_bytes)[:WIRINGS_TRIED]]))


def _two_way(wiring: Wiring) -> tuple[int, ...]:
    """A loop that only reads or only writes has tiny packets the other way, which no other loop could use."""
    sizes = wiring.packet_bytes
    both = min(max(sizes), LARGEST_TWO_WAY)
    return (both, both) if min(sizes) == wiring.device.vector_bytes else sizes
