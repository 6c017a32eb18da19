"""DECLARE VARIANT: which procedure a call means, on the device and on the host."""

import re
from dataclasses import dataclass

from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.text import NAME, split

# How generated code asks where it runs. It gives 0 on the device, and its name marks it as the library's.
IS_HOST = "omp_fortlift_is_host"
IS_HOST_INTERFACE = (
    "interface",
    f"pure function {IS_HOST}() bind(c, name='omp_is_initial_device_')",
    "use, intrinsic :: iso_c_binding, only: c_int",
    f"integer(c_int) :: {IS_HOST}",
    "end function",
    "end interface",
)
_DIRECTIVE = re.compile(rf"declarevariant\((?:{NAME}:)?({NAME})\),?match\((.*)\)")
_SET = re.compile(r"(\w+)=\{([^{}]*)\}")
# Whether each trait holds on the device and on the host, and its score. A kind outweighs any construct.
_TRAITS = {
    "construct=target": (True, False, 1),
    "device=kind(nohost)": (True, False, 2),
    "device=kind(host)": (False, True, 2),
    "device=kind(any)": (True, True, 2),
}


@dataclass(frozen=True)
class Variant:
    directive: Statement
    name: str
    traits: tuple[str, ...]  # such as "device=kind(nohost)"

    @property
    def is_understood(self) -> bool:
        """Whether its choice depends only on whether the call runs on the device."""
        return bool(self.traits) and all(trait in _TRAITS for trait in self.traits)


def is_variant_directive(statement: Statement) -> bool:
    return statement.kind is Kind.DIRECTIVE and statement.code.startswith("declarevariant")


def variants_of(procedure: Scope) -> list[Variant]:
    return [_read(each) for each in procedure.statements if is_variant_directive(each)]


def chosen(variants: list[Variant], on_device: bool) -> Variant | None:
    """The best of these, all understood, whose traits hold. None stands for the base procedure."""
    fitting = [each for each in variants if all(_TRAITS[trait][0 if on_device else 1] for trait in each.traits)]
    return max(fitting, key=lambda each: sum(_TRAITS[trait][2] for trait in each.traits), default=None)


def _read(directive: Statement) -> Variant:
    found = _DIRECTIVE.fullmatch(re.sub("['\"]", "", directive.code))
    if not found or _SET.sub("", found[2]).strip(","):
        return Variant(directive, "", ())
    traits = (f"{name}={trait}" for name, members in _SET.findall(found[2]) for trait in split(members))
    return Variant(directive, found[1], tuple(traits))
