"""OpenACC's data clauses, and the directives that only move data."""

import re

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Clause, Directive, listing
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fortran.symbols import Shape
from fortlift.frontend.fortran.text import NAME

# A component is found by its address on the host, so `attach` and `detach` have nothing to do.
MAP_TYPES = {
    "copy": "tofrom",
    "copyin": "to",
    "copyout": "from",
    "create": "alloc",
    "device_resident": "alloc",
    "present": "present,alloc",
    "no_create": "ompx_no_alloc,alloc",
    "delete": "release",
}
_UPDATES = {"device": "to", "self": "from", "host": "from"}


def maps_of(directive: Directive, statement: Statement, is_held: bool = False) -> list[Clause]:
    """OpenACC maps a structure without its components. What `is_held` has the structured count."""
    maps, modifiers = [], "ompx_shallow," + "ompx_hold," * is_held
    for clause in directive.all(*MAP_TYPES):
        if clause.modifier not in ("", "readonly"):
            raise FortliftError(f"the modifier in {clause} is not supported", statement.position)
        items = [item for item in clause.items if not _is_only_sought(clause, item, statement)]
        maps += listing("map", items, modifiers + MAP_TYPES[clause.name])
        if directive.all("finalize"):
            maps += listing("map", items, modifiers + "delete")
    return maps


def _is_only_sought(clause: Clause, item: str, statement: Statement) -> bool:
    """An assumed-size array has no size to map, and a region finds its copy on the device without any clause."""
    is_sought = clause.name in ("present", "no_create") and re.fullmatch(NAME, item)
    return bool(is_sought) and statement.scope.lookup(item).shape is Shape.ASSUMED_SIZE


def as_data_directive(directive: Directive, statement: Statement) -> Directive | None:
    """For `data`, `host_data`, `enter data`, `exit data` and `update`. None if it has nothing to do."""
    words = ("target", "data") if directive.name == "host_data" else ("target", *directive.words)
    if directive.name == "update":
        modifiers = "ompx_shallow" if directive.all("if_present") else "present,ompx_shallow"
        clauses = [Clause(_UPDATES[each.name], f"{modifiers}:{each.argument}") for each in directive.all(*_UPDATES)]
    else:
        clauses = maps_of(directive, statement, is_held=directive.name == "data")
        clauses += [Clause("use_device_addr", each.argument) for each in directive.all("use_device")]
    return Directive(words, (*clauses, *directive.all("if"))) if clauses else None
