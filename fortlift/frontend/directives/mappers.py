"""DECLARE MAPPER. An item of a type that has one stands for the items that the mapper lists."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import DEFAULT_MAPPER, MapItem, MapRange, map_items, parse_directive
from fortlift.frontend.directives.usage import triplet
from fortlift.frontend.fortran.declared_directives import declarations_seen
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.text import NAME, bracketed, leading_name, split

MAX_DEPTH = 8  # of mappers within mappers

_WORDS = "declaremapper("
_DIRECTIVE = re.compile(rf"declaremapper\((?:({NAME}):)?(?:type\(({NAME})\)|({NAME}))::({NAME})\),?(.+)")
_OPERAND = re.compile(rf"(?<![\w$%.]){NAME}")
_MOVES = {"tofrom": {"to", "from"}, "to": {"to"}, "from": {"from"}}


@dataclass(frozen=True)
class _Mapper:
    scope: Scope
    name: str
    type: Scope | None
    variable: str
    items: Sequence[MapItem]


def is_mapper(statement: Statement) -> bool:
    return statement.kind is Kind.DIRECTIVE and statement.code.startswith(_WORDS)


def read_mapper(statement: Statement) -> _Mapper:
    found = _DIRECTIVE.fullmatch(statement.code)
    directive = parse_directive(f"targetdata{found[5]}", statement.position) if found else None
    if not found or not directive or any(clause.name != "map" for clause in directive.clauses):
        raise FortliftError("invalid declare mapper directive", statement.position)
    type = statement.scope.lookup(found[2] or found[3]).definition
    return _Mapper(
        statement.scope, found[1] or DEFAULT_MAPPER, type, found[4], map_items(directive, statement.position)
    )


def through_mappers(item: MapItem, at: Statement, depth: int = 0) -> list[MapItem]:
    """The items that one stands for. That is the item itself, unless it or a component has a mapper."""
    symbols = at.scope.designator(item.code)
    type = _type_of(symbols[-1]) if symbols else None
    mapper = _find(type, item.mapper, at.scope) if type else None
    if not mapper and item.mapper != DEFAULT_MAPPER:
        raise FortliftError(f"no mapper {item.mapper} is known for {item.code}", at.position)
    if not type or not (mapper or _holds_a_mapper(type, at.scope, set())):
        return [item]
    if depth > MAX_DEPTH:
        raise FortliftError(f"the mapper of {type.name} leads back to itself, which is not supported", at.position)
    mapper = mapper or _Mapper(at.scope, DEFAULT_MAPPER, type, "v", [MapItem("v", "tofrom")])
    found = []
    for part in _with_components(mapper, at.scope):
        inner = _applied(mapper, part, item, symbols, at)
        found += [inner] if part.code == mapper.variable else through_mappers(inner, at, depth + 1)
    return found


def _type_of(symbol: Symbol) -> Scope | None:
    return symbol.type.definition if symbol.type else None


def _find(type: Scope, name: str, scope: Scope) -> _Mapper | None:
    """A mapper comes by its own name, or with its type."""
    seen = [each for key in (name, type.name) for each, _ in declarations_seen(scope, _WORDS, key)]
    beside = filter(is_mapper, type.parent.statements if type.parent else ())
    return next((each for each in map(read_mapper, (*seen, *beside)) if (each.type, each.name) == (type, name)), None)


def _mapped_inside(type: Scope, scope: Scope, seen: set[Scope]) -> Iterator[str]:
    """The components that go with a structure, and that have a default mapper or hold one."""
    for name, part in type.components.items():
        inner = None if "pointer" in part.attributes else _type_of(part)
        if inner and (_find(inner, DEFAULT_MAPPER, scope) or _holds_a_mapper(inner, scope, seen)):
            yield name


def _holds_a_mapper(type: Scope, scope: Scope, seen: set[Scope]) -> bool:
    return type not in seen and any(_mapped_inside(type, scope, seen | {type}))


def _with_components(mapper: _Mapper, scope: Scope) -> Iterator[MapItem]:
    named = {leading_name(part.code.partition("%")[2])[0] for part in mapper.items}
    for part in mapper.items:
        yield part
        if part.code == mapper.variable and mapper.type:
            others = (name for name in _mapped_inside(mapper.type, scope, set()) if name not in named)
            yield from (replace(part, code=f"{part.code}%{name}") for name in others)


def _applied(mapper: _Mapper, part: MapItem, item: MapItem, symbols: Sequence[Symbol], at: Statement) -> MapItem:
    """One item of a mapper, for the variable that it is applied to."""
    moves = _MOVES.get(part.type, set()) & _MOVES.get(item.type, set())
    type = next((word for word in _MOVES if _MOVES[word] == moves), "alloc") if item.type in _MOVES else item.type
    modifiers = tuple(dict.fromkeys(item.modifiers + part.modifiers))
    if part.code == mapper.variable:
        return MapItem(item.code, type, modifiers, item.ranges)
    element, ranges = any_element(item.code, symbols, item.ranges)
    own = {each.name: f"fortlift_k{number}" for number, each in enumerate(part.ranges, len(ranges))}

    def moved(code: str) -> str:
        names = {mapper.variable: element, **own}
        return _OPERAND.sub(lambda name: names.get(name[0]) or _outside(name[0], mapper.scope, at), code)

    ranges += [MapRange(own[each.name], tuple(map(moved, each.limits)), element) for each in part.ranges]
    return MapItem(moved(part.code), type, modifiers, tuple(ranges), part.mapper)


def any_element(code: str, symbols: Sequence[Symbol], outer: Sequence[MapRange] = ()) -> tuple[str, list[MapRange]]:
    """A designator of one element of a variable or section, and the ranges over which its subscripts run."""
    element, ranges = "", list(outer)
    for part, symbol in zip(split(code, "%"), symbols, strict=True):
        name, rest = leading_name(part)
        element += f"%{name}" if element else name
        subscripts = split(bracketed(rest)[0]) if rest else [":"] * symbol.rank
        for axis, subscript in enumerate(subscripts):
            if given := triplet(subscript):
                whole = (f"lbound({element},{axis + 1},8)", f"ubound({element},{axis + 1},8)", "1")
                subscripts[axis] = f"fortlift_k{len(ranges)}"
                limits = tuple(limit or default for limit, default in zip(given, whole, strict=True))
                ranges.append(MapRange(subscripts[axis], limits, element))
        element += f"({','.join(subscripts)})" if subscripts else ""
    return element, ranges


def _outside(name: str, scope: Scope, at: Statement) -> str:
    """How the directive can spell a name that a mapper takes from its own scope."""
    own, seen = scope.lookup(name), at.scope.lookup(name)
    if own.integer_value is not None:
        return f"({own.integer_value}_8)"
    is_intrinsic = all(not each.declared or each.category is Category.INTRINSIC for each in (own, seen))
    if own is not seen and not is_intrinsic:
        raise FortliftError(f"a mapper uses {name}, which cannot be named here; import it", at.position)
    return name
