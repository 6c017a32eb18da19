"""The context selectors of a METADIRECTIVE: whether each holds at a place, and with what score."""

from __future__ import annotations

import platform
import re
from dataclasses import dataclass

from fortlift.diagnostics import FortliftError
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.text import bracketed, leading_name, split

_SET = re.compile(r"(\w+)=\{(.*)\}")
_SCORE = re.compile(r"score\((.*?)\):")
_DEVICE_TRAITS = ("kind", "arch", "isa")  # each outweighs those before it, and any construct


@dataclass(frozen=True)
class Context:
    directive: Statement
    constructs: tuple[str, ...]  # around it, from the innermost `target` inward
    on_device: bool


@dataclass(frozen=True)
class Match:
    traits: frozenset[str]
    score: int
    conditions: tuple[str, ...]  # that must hold when the directive is reached


def match(selector: str, context: Context) -> Match | None:
    """None if the selector cannot hold there."""
    traits, score, conditions = set(), 1, []
    for name, members in _sets(selector, context.directive):
        traits |= {f"{name}={each}" for each in members}
        if name == "construct":
            if (places := _places(members, context.constructs)) is None:
                return None
            score += sum(2**place for place in places)
            continue
        for member in members:
            trait, argument = leading_name(member)[0], bracketed(member)[0]
            if given := _SCORE.match(argument):
                score += context.directive.scope.integer_constant(given[1]) or 0
                argument = argument[given.end() :]
            elif trait in _DEVICE_TRAITS:
                score += 2 ** (len(context.constructs) + _DEVICE_TRAITS.index(trait))
            holds = _holds(name, trait, argument, context)
            if holds is False:
                return None
            conditions += [argument] if holds is None else []
    return Match(frozenset(traits), score, tuple(conditions))


def _sets(selector: str, directive: Statement) -> list[tuple[str, list[str]]]:
    pieces = re.split(r"(?<=\}),", selector)
    found = [each for piece in pieces if (each := _SET.fullmatch(piece))]
    if len(found) < len(pieces):
        raise FortliftError(f"the selector {selector} is not understood", directive.position)
    return [(each[1], split(each[2])) for each in found]


def _places(wanted: list[str], around: tuple[str, ...]) -> list[int] | None:
    """Where the constructs stand among those around, in order and as far in as possible."""
    places, stop = [], len(around)
    for word in reversed(wanted):
        stop = max((at for at in range(stop) if around[at] == ("do" if word == "for" else word)), default=-1)
        if stop < 0:
            return None
        places.append(stop)
    return places


def _holds(set_name: str, trait: str, argument: str, context: Context) -> bool | None:
    """None for a condition that only the run can tell."""
    directive, words = context.directive, set(split(re.sub("['\"]", "", argument).lower()))
    on_device = context.on_device or set_name == "target_device"
    match set_name, trait:
        case "user", "condition":
            value = directive.scope.integer_constant(argument)
            return None if value is None else bool(value)
        case "device" | "target_device", "kind":
            return words <= ({"any", "nohost"} if on_device else {"any", "host", "cpu"})
        case "device" | "target_device", "arch":
            return not on_device and words <= {platform.machine()}
        case ("device" | "target_device", "isa") | ("implementation", "extension"):
            return False
        case "implementation", "vendor":
            return words <= {"gnu"}  # as DECLARE VARIANT, which gfortran judges, has it
        case "implementation", _:
            codes = (each.code for each in directive.scope.source.statements if each.kind is Kind.DIRECTIVE)
            required = "".join(code for code in codes if code.startswith("requires"))
            return all(each in required for each in (words if trait == "requires" else {trait, *words}))
    raise FortliftError(f"the selector {set_name}={{{trait}}} is not supported", directive.position)
