"""Fortran that tells the runtime where a variable or a section lies.

It gives the bounds, then the addresses of the few elements that the runtime asks for. That needs no temporary and no
extension, and serves every type, stride and component alike.
"""

from collections.abc import Sequence

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import MapRange
from fortlift.frontend.directives.usage import triplet
from fortlift.frontend.fortran.scopes import ScopeKind
from fortlift.frontend.fortran.splice import in_block
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fortran.symbols import Shape, Symbol
from fortlift.frontend.fortran.text import bracketed, leading_name, split
from fortlift.host.inquiries import asking, with_inquiries
from fortlift.host.literals import string

_GUARDS = {"optional": "present", "allocatable": "allocated", "pointer": "associated"}
_PLAIN_TYPES = ("integer", "real", "complex", "logical", "character")

_Guards = list[tuple[str | None, str]]  # conditions, each with the intrinsic that asks whether a variable exists


def describe(
    code: str, symbols: Sequence[Symbol], roles: str, at: Statement, name: str | None = None, may_miss: bool = False
) -> list[str]:
    """Statements that hand the runtime one item. `code` is a designator, and `symbols` has a symbol for each part.

    With `may_miss`, its single subscripts may be out of bounds, and the item then does not exist.
    """
    guards, dimensions, element = _locate(code, symbols, at, may_miss)
    data_type = symbols[-1].type
    # The types of omp_lib cannot be passed as CLASS(*), since libgomp lacks their tables.
    is_plain = data_type and (data_type.base in _PLAIN_TYPES or symbols[-1].type_code == "type(omp_alloctrait)")
    lines = [f"call fortlift_{'at' if is_plain else 'object'}({element}, storage_size({element}, 8))"]
    if symbols[0].shape is Shape.ASSUMED_RANK:
        any_type = "type(*)" if is_plain or symbols[0].type_code == "type(*)" else "class(*)"
        lines = _passing(code, "any_rank", f"{any_type}, intent(in), target :: array(..)")
    elif dimensions:
        calls = [f"call fortlift_dim({dimension})" for dimension in dimensions]
        lines = [*calls, "do while (fortlift_next())", *lines, "end do"]
    lines = with_inquiries(_guarded(lines, guards, code, at), code, at.scope)
    return [*lines, f"call fortlift_item({string(code if name is None else name)}, {string(roles)})"]


def for_each(values: MapRange, lines: list[str], at: Statement, symbols: Sequence[Symbol] = ()) -> list[str]:
    """Repeats a description for each value of an iterator. `symbols` may start with those of what it needs."""
    loop = [f"do {values.name} = {', '.join(values.limits)}", *lines, "end do"]
    loop = in_block([f"integer(8) :: {values.name}"], loop)
    if not values.needs:
        return loop
    symbols = symbols[: len(split(values.needs, "%"))] or at.scope.designator(values.needs)
    guards, _, _ = _locate(values.needs, symbols, at, may_miss=True)
    return _guarded(loop, guards, values.needs, at)


def _guarded(lines: list[str], guards: _Guards, code: str, at: Statement) -> list[str]:
    for inquiry, condition in reversed(guards):
        lines = [f"if ({condition}) then", *lines, "end if"]
        lines = asking(inquiry, code, at, lines) if inquiry else lines
    return lines


def has_second_way(symbol: Symbol) -> bool:
    """Whether code may come to it other than by the address that gfortran hands a region."""
    return bool(symbol.attributes & {"equivalence", "cray", "codimension"})


def describe_descriptor(name: str, symbol: Symbol) -> list[str]:
    """Comes before the description of a whole variable. It is empty unless that is an array which has one."""
    attribute, type = next(iter(symbol.attributes & {"allocatable", "pointer"}), None), symbol.type
    is_numeric = type and type.kind and type.base in _PLAIN_TYPES and type.base != "character"
    is_unusual = symbol.attributes & {"optional", "codimension"} or symbol.scope.source.options.kinds_remapped
    if not attribute or symbol.shape is not Shape.DEFERRED or not is_numeric or is_unusual:
        return []
    return _passing(name, "descriptor", f"{type}, {attribute}, intent(in) :: array({', '.join(':' * symbol.rank)})")


def pin_in_memory(name: str, symbol: Symbol, at: Statement) -> list[str]:
    """Takes an allocatable structure's address, or gfortran 12 would give each thread a copy and lose its writes."""
    type = symbol.type
    if "allocatable" not in symbol.attributes or symbol.rank or symbol.attributes & {"dummy", "target"}:
        return []
    if not type or type.base != "type" or not type.definition:
        return []
    type_name, owner = type.definition.name, type.definition.parent
    if at.scope.lookup(type_name).definition is type.definition:
        naming = f"import :: {type_name}"
    elif owner and owner.kind is ScopeKind.MODULE and owner.exported(type_name):
        naming = f"use {owner.name}, only: {type_name}"
    else:
        raise FortliftError(
            f"gfortran would not share {name} among threads here; give it the TARGET attribute", at.position
        )
    return _passing(name, "pin", naming, f"type({type_name}), allocatable, intent(in) :: array")


def _passing(code: str, routine: str, *declarations: str) -> list[str]:
    """A call that gives the runtime gfortran's descriptor. Its interface depends on the variable."""
    interface = [
        "interface",
        f"pure subroutine fortlift_{routine}(array)",
        *declarations,
        "end subroutine",
        "end interface",
    ]
    return in_block(interface, [f"call fortlift_{routine}({code})"])


def describe_status(inquiry: str, names: Sequence[str], at: Statement) -> list[str]:
    """Hands over PRESENT, ALLOCATED or ASSOCIATED as one of two constants, since their storage outlasts the call."""
    name = ", ".join(names)
    yes, no = (f"call fortlift_at({value}_4, 32_8)" for value in (1, 0))
    lines = asking(inquiry, name, at, [f"if ({inquiry}({name})) then", yes, "else", no, "end if"])
    if inquiry != "present" and "optional" in at.scope.lookup(names[0]).attributes:
        lines = asking("present", name, at, [f"if (present({name})) then", *lines, "else", no, "end if"])
    return [*lines, f"call fortlift_item({string(f'{inquiry}({name})')}, {string('local')})"]


def _locate(code: str, symbols: Sequence[Symbol], at: Statement, may_miss: bool) -> tuple[_Guards, list[str], str]:
    """What must hold for the item to exist, the range of each of its dimensions, and a designator of one element."""
    guards: _Guards = []
    dimensions, element = [], ""
    for part, symbol in zip(split(code, "%"), symbols, strict=True):
        name, rest = leading_name(part)
        element += f"%{name}" if element else name
        guards += [
            (each, f"{each}({element})") for attribute, each in _GUARDS.items() if attribute in symbol.attributes
        ]
        subscripts = split(bracketed(rest)[0]) if rest else [":"] * symbol.rank
        if len(subscripts) != symbol.rank or not all(subscripts):
            raise FortliftError(f"{name} has rank {symbol.rank}, which does not fit {code}", at.position)
        for axis, subscript in enumerate(subscripts, 1):
            is_open = axis == symbol.rank and symbol.shape is Shape.ASSUMED_SIZE
            if (limits := triplet(subscript)) is None:
                if may_miss:
                    is_optional = subscript[0].isalpha() and "optional" in at.scope.lookup(subscript).attributes
                    guards += [("present", f"present({subscript})")] if is_optional else []
                    guards.append((None, f"{subscript} >= 0_8+lbound({element}, {axis}, 8)"))
                    guards += [] if is_open else [(None, f"{subscript} <= ubound({element}, {axis}, 8)")]
                continue
            first, last, step = (f"0_8+({limit})" if limit else None for limit in limits)
            if not last and is_open:
                last = step = "0_8"  # which tells the runtime that the end is unknown
            # gfortran 12 ignores the kind when it folds the lower bound of an assumed-size array.
            first, last = first or f"0_8+lbound({element}, {axis}, 8)", last or f"ubound({element}, {axis}, 8)"
            dimensions.append(f"{first}, {last}, {step or '1_8'}")
            subscripts[axis - 1] = f"fortlift_i({len(dimensions)}_8)"
        element += f"({', '.join(subscripts)})" if subscripts else ""
    return guards, dimensions, element
