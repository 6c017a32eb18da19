"""Default initialisation and finalisation, which happen as a variable comes and goes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.derived import has_defaults, is_finalised, is_indirect, is_partly_unknown, parts_of
from fortlift.frontend.fortran.symbols import DataType, Symbol
from fortlift.frontend.lowering.assignments import assign
from fortlift.frontend.lowering.storage import Path
from fortlift.frontend.lowering.values import ArrayValue, Record, Value

if TYPE_CHECKING:
    from fortlift.frontend.lowering.expressions import Frame


def start_local(frame: Frame, symbol: Symbol) -> None:
    """Even one that no statement names is finalised."""
    _check_lifetime(symbol.type, f"the local variable {symbol.name}")
    if has_defaults(symbol.type):
        value = frame.names.variable(symbol, symbol.name, frame.scope)
        # A loop that used a string would be refused, so none is set.
        initialise(frame, value, lambda path: not (path[-1].type and path[-1].type.base == "character"))


def reset(frame: Frame, argument: Value, what: str) -> None:
    """INTENT(OUT) acts on the whole of the argument's dynamic type."""
    if argument.type.base == "class":
        raise KeepOnCpu(f"{what} is INTENT(OUT), and what that resets depends on a type that is known only at run time")
    _check_lifetime(argument.type, what)
    for part in parts_of(argument.type):
        if "allocatable" in part.attributes or (is_indirect(part) and part.value is not None):
            raise KeepOnCpu(
                f"{what} is INTENT(OUT), so a call deallocates or nullifies its component {part.name}; "
                "if the component may stay as it is, and no default value is needed, make it INTENT(INOUT)"
            )
    initialise(frame, argument, lambda path: True)


def initialise(frame: Frame, target: Value, wanted: Callable[[Path], bool], path: Path = ()) -> None:
    """Gives the wanted components their default values."""
    if not has_defaults(target.type):
        return
    if isinstance(target, ArrayValue):
        with frame.out.over(target.extents) as at:
            initialise(frame, target.element(at), wanted, path)
        return
    assert isinstance(target, Record)
    for name, part in target.type.components.items():
        if is_indirect(part) or not wanted((*path, part)):
            continue
        if part.value is not None:
            assign(frame.out, target.component(name), frame.initial_value(part))
        elif has_defaults(part.type):
            initialise(frame, target.component(name), wanted, (*path, part))


def _check_lifetime(type: DataType | None, what: str) -> None:
    if is_partly_unknown(type):
        raise KeepOnCpu(
            f"{what} may have default values or a final procedure, as its type is not wholly known; "
            "compile the modules that define it with fortlift"
        )
    if is_finalised(type):
        raise KeepOnCpu(f"{what} is finalised, and final procedures are not inlined")
