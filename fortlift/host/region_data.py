"""Tells the runtime, as a target region begins, what data it has and how the CPU will reach each variable."""

from collections.abc import Sequence
from enum import IntEnum

from fortlift.frontend.openmp.directives import Directive, MapItem
from fortlift.frontend.openmp.environment import Environment, category_of, is_variable
from fortlift.frontend.openmp.liveness import NONE, Liveness, Names
from fortlift.frontend.symbols import Shape
from fortlift.frontend.text import leading_name
from fortlift.host.decisions import Decision
from fortlift.host.directives import describe_item, opening
from fortlift.host.views import is_contiguous, viewable_arrays


class _Calls(IntEnum):
    """Which part of a region calls a procedure. runtime/construct.cpp has the same."""

    NONE = 0
    IN_DEVICE_LOOPS = 1
    ON_CPU = 2


def viewed_arrays(liveness: Liveness, environment: Environment) -> list[str]:
    """For a region that is wholly on the CPU. A view that may have gaps slows its loops more than it saves."""
    region = liveness.region
    names = (viewable_arrays(region, liveness) or NONE) & environment.mapped
    return sorted(name for name in names if is_contiguous(region.first.scope.lookup(name)))


def begin_region(
    directive: Directive, liveness: Liveness, environment: Environment, launched: Sequence[Decision], viewed: list[str]
) -> list[str]:
    statement = liveness.region.first
    used_by_cpu, calls = _left_to_cpu(liveness, launched)
    exposed, passed = used_by_cpu.difference(viewed), _passed_to_device(launched)
    lines = opening(directive, statement)

    def add(item: MapItem, *roles: str) -> None:
        is_exposed = leading_name(item.code)[0] in exposed
        lines.extend(describe_item(item, statement, [*roles, "exposed"] if is_exposed else roles))

    for item in environment.explicit:
        add(item)
    for name in viewed:
        add(MapItem(name, "lookup"), "viewed")
    for item in environment.implicit:
        if item.code in viewed and item.type == "tofrom":
            continue
        name = leading_name(item.code)[0]
        # To copy a variable in and out for the CPU alone is the same as to leave it where it is.
        needs_no_copy = item.type == "tofrom" and item.code not in passed
        has_no_size = statement.scope.lookup(name).shape is Shape.ASSUMED_SIZE
        in_place = needs_no_copy or has_no_size or name in directive.listed("is_device_ptr")
        add(item, "lookup" if in_place else "implicit")
    for name in sorted(environment.firstprivate):
        symbol = statement.scope.lookup(name)
        # gfortran 12 copies only the descriptor of such an array.
        is_shallow = symbol.shape is Shape.ASSUMED or category_of(symbol) == "allocatable"
        if is_variable(symbol) and (calls is not _Calls.NONE or is_shallow):
            lines += describe_item(MapItem(name, "firstprivate"), statement, ["restore"] if is_shallow else [])
    return [*lines, f"call fortlift_begin_target({calls.value}_8)"]


def _left_to_cpu(liveness: Liveness, launched: Sequence[Decision]) -> tuple[Names, _Calls]:
    """The variables that the text outside the device's loops uses, and which text may reach others too."""
    calls = _Calls.IN_DEVICE_LOOPS if liveness.effect[liveness.region].calls else _Calls.NONE
    if len(launched) == 1 and launched[0].candidate.is_alone:
        return NONE, calls
    on_device = {node for decision in launched for node in decision.candidate.whole.walk()}
    names: set[str] = set()
    for node in liveness.region.walk():
        if node not in on_device:
            usage = liveness.usage[node]
            names |= usage.reads | usage.changes | liveness.in_clauses.get(node, NONE)
            if usage.calls:
                calls = _Calls.ON_CPU
    return frozenset(names), calls


def _passed_to_device(launched: Sequence[Decision]) -> set[str]:
    """Each argument of a launch, and each structure that one is a part of."""
    arguments = (variable for each in launched if each.launch for variable, _ in each.launch.call.arguments)
    paths = ([part.name for part in variable.home.parts] for variable in arguments if variable.home)
    return {"%".join(path[:end]) for path in paths for end in range(1, len(path) + 1)}
