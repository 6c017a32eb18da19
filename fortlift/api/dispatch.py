"""The Fortran through which the server calls routines, so that the Fortran compiler passes each argument its way."""

from collections.abc import Sequence

from fortlift.api.interfaces import Dummy, Interface
from fortlift.driver.rendering import template
from fortlift.frontend.fortran.symbols import Shape

MAX_RANK = 15
FLAGS = ("-w", "-std=gnu", "-ffree-line-length-none")  # after the user's, which are about the user's own text


def entries(interfaces: Sequence[Interface]) -> list[Interface]:
    """What the dispatcher can call, in the order of their numbers."""
    routines = [each for each in interfaces if not each.refusal and each.keyword != "program"]
    return [*routines, *(variable for routine in routines for variable in routine.variables)]


def dispatcher(interfaces: Sequence[Interface]) -> str:
    text = template("fortlift.api", "dispatch.f90.jinja", declared=_declared, pointer=_pointer)
    return text.render(routines=entries(interfaces), max_rank=MAX_RANK)


def _declared(dummy: Dummy) -> str:
    """The part of an external routine's declaration that decides how the argument is passed."""
    words = [dummy.type, *sorted(dummy.symbol.attributes & {"value", "optional", "contiguous", "target"})]
    if dummy.rank:
        words.append(_deferred(dummy) if dummy.symbol.shape is Shape.ASSUMED else "dimension(*)")
    return ", ".join(words)


def _pointer(dummy: Dummy) -> str:
    # Were it not contiguous, the routine might get a copy, whose address the device does not know.
    return f"{dummy.type}, pointer" + (f", contiguous, {_deferred(dummy)}" if dummy.rank else "")


def _deferred(dummy: Dummy) -> str:
    return f"dimension({', '.join(':' * dummy.rank)})"
