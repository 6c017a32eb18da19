"""What a derived type does that no statement spells out: default values, finalisation and type-bound operators."""

import re
from collections.abc import Iterator

from fortlift.frontend.fortran.declarations import operator_name
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.text import NAME, split

_BINDING = re.compile(rf"procedure(?:\(({NAME})\))?(?:.*::)?(.*)")


def is_indirect(symbol: Symbol) -> bool:
    """Whether it lies elsewhere than the variable that has it."""
    return bool(symbol.attributes & {"allocatable", "pointer"})


def types_within(type: DataType | None) -> list[DataType]:
    """A derived type, and those of the components that lie inside it, at any depth."""
    found = [type] if type and type.is_derived else []
    for each in found:
        for part in each.components.values():
            if not is_indirect(part) and part.type and part.type.is_derived and part.type not in found:
                found.append(part.type)
    return found


def parts_of(type: DataType | None) -> Iterator[Symbol]:
    return (part for each in types_within(type) for part in each.components.values())


def is_partly_unknown(type: DataType | None) -> bool:
    """Whether it is, extends or holds a type whose definition cannot be read."""
    lacks_parent = any(part.category is Category.UNKNOWN for part in parts_of(type))
    return lacks_parent or any(each.definition is None for each in types_within(type))


def has_defaults(type: DataType | None) -> bool:
    """Whether a variable of the type starts with a value."""
    return any(part.value is not None for part in parts_of(type))


def is_finalised(type: DataType | None) -> bool:
    return any(
        statement.code.startswith("final") for each in types_within(type) for statement in binding_statements(each)
    )


def acts_unseen(type: DataType | None) -> bool:
    """Whether assigning, combining, printing or discarding a value may call a procedure that is bound to a type."""
    codes = (statement.code for each in types_within(type) for statement in binding_statements(each))
    return any(re.match(r"final|generic.*::\w+\(", code) for code in codes) or is_partly_unknown(type)


def bound_specifics(type: DataType, generic: str) -> list[Symbol]:
    """The procedures that a type binds to a name such as `operator(+)`, with those that it inherits or overrides."""
    names: list[str] = []
    procedures: list[tuple[str, Symbol]] = []
    for statement in binding_statements(type):
        if statement.code.startswith("generic"):
            name, *members = split(operator_name(statement.code.partition("::")[2]), "=>")
            names += split("".join(members)) if name == generic else []
        elif found := _BINDING.fullmatch(statement.code):
            pairs = (split(item, "=>") for item in split(found[2]) if item)
            procedures += [(pair[0], statement.scope.lookup(found[1] or pair[-1])) for pair in pairs]
    return [procedure for name, procedure in procedures if name in names]


def binding_statements(type: DataType) -> Iterator[Statement]:
    lineage: tuple[Scope, ...] = type.definition.lineage if type.definition else ()
    for owner in lineage:
        yield from (each for each in owner.statements if owner.contains and each.index > owner.contains)
