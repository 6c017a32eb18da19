"""Type-bound procedures, operators and assignments, where the type that decides is known."""

from __future__ import annotations

from collections.abc import Sequence

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.derived import TypeBinding, bindings_of
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.lowering.generics import Arguments, accepts, interface_of
from fortlift.frontend.lowering.values import Value


def is_binding(type: DataType, name: str) -> bool:
    return any(each.name == name and each.keyword != "final" for each in bindings_of(type))


def bound_call(owner: Value, name: str, actuals: Arguments) -> tuple[Symbol, Arguments]:
    """The procedure that `owner%name(...)` calls, and its arguments with the passed object among them."""
    members = _members(owner.type, name)
    for elemental in (False, True):
        for member in members:
            passed = _with_object(member, owner, actuals)
            if member.name == name or _takes(member, passed, elemental):
                return _target(owner.type, member.name), passed
    raise KeepOnCpu(f"no procedure is known that {owner.type} binds to {name}, and that takes these arguments")


def bound_operation(generic: str, operands: Sequence[Value]) -> Symbol | None:
    """An operator or assignment that an operand's type binds comes before those of interface blocks."""
    for type in (operand.type for operand in operands):
        if any(part.category is Category.UNKNOWN for part in type.components.values()):
            raise KeepOnCpu(f"{type} extends a type that is not known; compile its module with fortlift")
    actuals = [(None, operand) for operand in operands]
    for elemental in (False, True):
        for place, operand in enumerate(operands):
            for member in _members(operand.type, generic):
                if _place_of_object(member) == place and _takes(member, actuals, elemental):
                    return _target(operand.type, member.name)
    return None


def _members(type: DataType, name: str) -> list[TypeBinding]:
    """The specific bindings that a name stands for in the declared type."""
    generics = (each.target for each in bindings_of(type) if each.keyword == "generic" and each.name == name)
    return [found for specific in dict.fromkeys([name, *generics]) if (found := _specific(type, specific))]


def _specific(type: DataType, name: str) -> TypeBinding | None:
    found = [each for each in bindings_of(type) if each.name == name and each.keyword in ("procedure", "deferred")]
    if any(each.is_private and each.owner.parent is not found[0].owner.parent for each in found):
        raise KeepOnCpu(f"{name} is bound to {type} in two modules, once privately; give one binding another name")
    return found[0] if found else None


def _target(declared: DataType, name: str) -> Symbol:
    binding = _specific(DataType("type", None, declared.dynamic) if declared.dynamic else declared, name)
    assert binding
    if declared.base == "class" and not declared.dynamic and "non_overridable" not in binding.attributes:
        raise KeepOnCpu(
            f"an extension of {declared} may override {name}, so the procedure is known only at run time; "
            "if none does, make the binding NON_OVERRIDABLE"
        )
    return binding.procedure


def _dummies(binding: TypeBinding) -> Sequence[str]:
    interface = interface_of(binding.procedure)
    if interface is None or interface.header is None:
        raise KeepOnCpu(f"the procedure that {binding.name} is bound to is not known; compile its module with fortlift")
    return interface.header.dummies


def _place_of_object(binding: TypeBinding) -> int | None:
    places = (place for place, name in enumerate(_dummies(binding)) if f"pass({name})" in binding.attributes)
    return None if "nopass" in binding.attributes else next(places, 0)


def _with_object(binding: TypeBinding, owner: Value, actuals: Arguments) -> Arguments:
    place = _place_of_object(binding)
    if place is None:
        return actuals
    if sum(keyword is None for keyword, _ in actuals) < place:
        return [*actuals, (_dummies(binding)[place], owner)]
    return [*actuals[:place], (None, owner), *actuals[place:]]


def _takes(binding: TypeBinding, actuals: Arguments, elemental: bool) -> bool:
    interface = interface_of(binding.procedure)
    return interface is not None and accepts(interface, actuals, elemental)
