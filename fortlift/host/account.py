"""The allocations, transfers and launches of each directive, in words, for `--emit host`."""

from collections.abc import Iterable, Sequence

from fortlift.diagnostics import Position
from fortlift.frontend.directives.directives import MapItem
from fortlift.frontend.directives.environment import Environment
from fortlift.host.decisions import Decision, Fused
from fortlift.host.interface import DeviceCall

_ON_ENTRY = {"to": "allocate and copy in", "tofrom": "allocate and copy in", "from": "allocate", "alloc": "allocate"}
_ON_EXIT = {"from": "copy out and release", "tofrom": "copy out and release", "delete": "delete"}


def of_data_directive(position: Position, name: str, items: Iterable[MapItem]) -> list[str]:
    if name == "target update":
        steps = [f"copy {'in' if item.type == 'to' else 'out'} {item.code}" for item in items]
    else:
        steps = list(map(_on_exit if name in ("target exit data", "end target data") else _on_entry, items))
    return _under(f"{position}: {name}", steps)


def of_region(position: Position, name: str, environment: Environment, loops: Iterable[str]) -> list[str]:
    items = [*environment.explicit, *environment.implicit]
    steps = list(map(_on_entry, items))
    if environment.firstprivate:
        steps.append(f"pass the values of {', '.join(sorted(environment.firstprivate))}")
    return _under(f"{position}: {name}", [*steps, *loops, *map(_on_exit, items)])


def of_offer(decision: Decision, device: str) -> list[str]:
    """For work that the CPU's threads share out."""
    steps = [_loop(decision, device)]
    if decision.launch:
        steps = ["if it pays or is required, copy in its arrays", *steps, "copy out what has changed"]
    return _under(f"{decision.region.node.first.position}: offered to the device", steps)


def of_loops(decisions: Sequence[Decision], fusions: Sequence[Fused], device: str) -> list[str]:
    groups = {member.candidate: fused for fused in fusions for member in fused.members}
    steps = []
    for decision in decisions:
        fused = groups.get(decision.candidate)
        if not fused:
            steps.append(_loop(decision, device))
        elif decision is fused.members[0]:
            lines = ", ".join(str(member.placement.position.line) for member in fused.members)
            steps.append(f"launch lines {lines} fused on the {device}: {_arguments(fused.call)}")
            one_by_one = [_loop(member, device) for member in fused.members]
            steps += _under("or, if a guard fails or the CPU takes a share:", one_by_one)
    return steps


def _under(heading: str, steps: Iterable[str]) -> list[str]:
    return [heading, *(f"  {step}" for step in steps)]


def _loop(decision: Decision, device: str) -> str:
    line = decision.placement.position.line
    if decision.launch:
        return f"launch line {line} on the {device}: {_arguments(decision.launch.call)}"
    return f"run line {line} on the CPU: {decision.placement.reason}"


def _arguments(call: DeviceCall) -> str:
    return ", ".join(f"{each.name} (written)" if written else each.name for each, written in call.arguments)


def _on_entry(item: MapItem) -> str:
    if "lookup" in item.modifiers:
        return f"use the device's copy of {item.code}, if it has one"
    if "present" in item.modifiers and item.type == "alloc":
        return f"find {item.code}, which must be present"
    return f"{_ON_ENTRY[item.type]} {item.code}, {_unless(item, 'it is present')}"


def _on_exit(item: MapItem) -> str:
    step = f"{_ON_EXIT.get(item.type, 'release')} {item.code}"
    return f"{step}, {_unless(item, 'it is still mapped')}" if "from" in item.type else step


def _unless(item: MapItem, condition: str) -> str:
    return "always" if "always" in item.modifiers else f"unless {condition}"
