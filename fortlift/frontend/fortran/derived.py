"""What a derived type does that no statement spells out: default values, finalisation and type-bound operators."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fortlift.frontend.fortran.declarations import operator_name
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.text import NAME, split

_BINDING = re.compile(rf"(procedure|generic|final)(?:\(({NAME})\))?(?:(.*)::)?(.*)")


@dataclass(frozen=True)
class TypeBinding:
    """One name that a type binds, to one of its targets."""

    keyword: str  # procedure, generic, final, or deferred for a procedure whose target is only an interface
    name: str  # such as area or operator(+)
    target: str  # of a generic, the name of another binding
    owner: Scope
    attributes: tuple[str, ...] = ()  # such as nopass or pass(self)

    @property
    def is_private(self) -> bool:
        after_contains = (each for each in self.owner.statements if each.index > (self.owner.contains or 0))
        by_default = any(each.code == "private" for each in after_contains)
        return "private" in self.attributes or (by_default and "public" not in self.attributes)

    @property
    def procedure(self) -> Symbol:
        return self.owner.lookup(self.target)

    @property
    def is_unnamed(self) -> bool:
        """Whether it is called by statements that do not name it."""
        return self.keyword == "final" or "(" in self.name


def is_indirect(symbol: Symbol) -> bool:
    """Whether it lies elsewhere than the variable that has it."""
    return bool(symbol.attributes & {"allocatable", "pointer"})


def is_hidden(component: Symbol, scope: Scope) -> bool:
    """Whether it is private to a module that the scope lies outside."""
    type = component.scope
    own = (each for each in type.statements if each.index < (type.contains or type.last))
    is_public = type.declarations.access.get(component.name, all(each.code != "private" for each in own))
    return not is_public and not scope.is_within(type.unit)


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
    return any(binding.keyword == "final" for each in types_within(type) for binding in bindings_of(each))


def acts_unseen(type: DataType | None) -> bool:
    """Whether assigning, combining, printing or discarding a value may call a procedure that is bound to a type."""
    bindings = (binding for each in types_within(type) for binding in bindings_of(each))
    return any(binding.is_unnamed for binding in bindings) or is_partly_unknown(type)


def bound_specifics(type: DataType, generic: str) -> list[Symbol]:
    """The procedures that a type binds to a name such as `operator(+)`, with those that it inherits or overrides."""
    bindings = bindings_of(type)
    names = {each.target for each in bindings if each.keyword == "generic" and each.name == generic}
    return [each.procedure for each in bindings if each.keyword in ("procedure", "deferred") and each.name in names]


def bindings_of(type: DataType) -> list[TypeBinding]:
    return [each for owner in (type.definition.lineage if type.definition else ()) for each in own_bindings(owner)]


def own_bindings(owner: Scope) -> Iterator[TypeBinding]:
    for statement in owner.statements:
        if owner.contains and statement.index > owner.contains and (found := _BINDING.fullmatch(statement.code)):
            keyword, interface, attributes, items = found.groups()
            generic, _, items = items.rpartition("=>") if keyword == "generic" else ("", "", items)
            for name, _, target in (item.partition("=>") for item in split(items)):
                kind = "deferred" if interface else keyword
                bound, words = operator_name(generic or name), tuple(split(attributes or ""))
                yield TypeBinding(kind, bound, interface or target or name, owner, words)
