"""Where 64-bit gfortran, from version 8, puts the allocatable and pointer components of a derived type.

It lays a type out as a C struct: the parent type, the components in order, and then the length of each deferred-length
string. An allocatable or pointer is an address if it is a scalar, and else a descriptor.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from fortlift.frontend.fortran.records import ADDRESS, ANY_TYPE, C_TYPES, Element, Field, Plain, TypeRecord, Unknown
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.frontend.fortran.type_records import possible_types

_DESCRIPTOR_HEAD = 40  # the address, the offset, the type and the span
_DESCRIPTOR_DIMENSION = 24  # the stride and both bounds


@dataclass(eq=False)
class Layout:
    """There is one object for each type. Recursive types make cycles."""

    bytes: int
    links: list[Link]  # in order of offset, with the inherited components under their own names


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    attribute: Literal["allocatable", "pointer", "inline"]  # inline: one or more structures that have links
    offset: int  # of the descriptor, address, class container or first inline element
    rank: int  # of an allocatable or pointer; 0 for inline
    count: int  # the elements of an inline component; else 1
    element_bytes: int  # of the declared type; of one character for a deferred-length string; 0 for class(*)
    polymorphic: bool  # a class container: the descriptor or address, then the vptr
    length_offset: int | None  # of the hidden length of a deferred-length string
    target: Layout | None  # of the declared type, if that is derived and has links


class UnknownLayout(Exception):
    """A type's layout cannot be worked out. The text says which component is at fault, and why."""


class _Struct(NamedTuple):
    size: Plain
    offsets: list[int]  # of each field
    length_offsets: dict[str, int]


_LAYOUTS: WeakKeyDictionary[TypeRecord, Layout] = WeakKeyDictionary()
_STRUCTS: WeakKeyDictionary[TypeRecord, _Struct] = WeakKeyDictionary()


def layout_of(symbol: Symbol) -> Layout | None:
    """The layout of the symbol's declared type, or None if that is not derived, or has no links."""
    try:
        layouts = {_layout(type, symbol) for type in possible_types(symbol)}
    except RecursionError:
        raise UnknownLayout(f"the type of {symbol.name} contains itself, or is nested too deeply") from None
    if len(layouts) > 1:
        raise UnknownLayout(f"{symbol.name} has another type in each block of its SELECT TYPE")
    return layouts.pop()


def offset_of_component(owner: Symbol, name: str) -> int:
    """Where a component, or its descriptor, lies in each element of `owner`."""
    options, (record, *others) = owner.scope.source.options, possible_types(owner)
    while isinstance(record, TypeRecord) and not (others or options.kinds_remapped or options.coarrays == "lib"):
        for field, offset in zip(record.fields, _struct(record).offsets, strict=True):
            if field.name == name:
                return offset
        if not (record.fields and record.fields[0].is_parent):
            break
        record = record.fields[0].element
    raise UnknownLayout(f"the layout of {owner.name} is not known")


def is_address(symbol: Symbol) -> bool:
    """Whether it is a type(c_ptr)."""
    return all(type == C_TYPES["c_ptr"] for type in possible_types(symbol))


def _layout(type: Element, symbol: Symbol) -> Layout | None:
    if isinstance(type, Plain) or not _may_have_links(type):
        return None
    if isinstance(type, Unknown):
        raise UnknownLayout(f"{symbol.name}: {type.why}")
    options = symbol.scope.source.options  # these hold also for a type from a .mod file
    if options.kinds_remapped or options.coarrays == "lib":
        raise UnknownLayout(f"type {type.name}: a flag may change its kinds or its layout")
    # Nothing is kept until all that it leads to is known.
    made: dict[TypeRecord, Layout] = {}
    layout = _linked(type, made)
    _LAYOUTS.update(made)
    return layout


def _may_have_links(type: Element) -> bool:
    seen, waiting = set(), [type]
    while waiting:
        match waiting.pop():
            case Unknown(may_have_links=True) | TypeRecord(doubt=Unknown(may_have_links=True)):
                return True
            case Unknown(within=TypeRecord() | Unknown() as inner):
                waiting.append(inner)
            case TypeRecord(fields=fields) as record if record not in seen:
                if any(field.attribute != "inline" for field in fields):
                    return True
                seen.add(record)
                waiting += [field.element for field in fields if field.count]
    return False


def _linked(record: TypeRecord, made: dict[TypeRecord, Layout]) -> Layout:
    if known := _LAYOUTS.get(record) or made.get(record):
        return known
    layout = made[record] = Layout(_struct(record).size.bytes, [])
    layout.links += _links(record, made)
    return layout


def _links(record: TypeRecord, made: dict[TypeRecord, Layout]) -> Iterator[Link]:
    struct = _struct(record)
    for field, offset in zip(record.fields, struct.offsets, strict=True):
        type = field.element
        inner = type if isinstance(type, TypeRecord) and field.count and _may_have_links(type) else None
        if inner and field.is_parent:
            yield from _links(inner, made)
        elif inner or field.attribute != "inline":
            yield Link(
                field.name,
                field.attribute,
                offset,
                field.rank,
                field.count,
                _element_size(field, record).bytes,
                field.polymorphic,
                struct.length_offsets.get(field.name),
                _linked(inner, made) if inner else None,
            )


def _struct(record: TypeRecord) -> _Struct:
    if record.doubt:
        raise UnknownLayout(f"type {record.name}: {record.doubt.why}")
    if record not in _STRUCTS:
        strings = [field.name for field in record.fields if field.deferred_length]
        sizes = [_field_size(field, record) for field in record.fields] + [ADDRESS] * len(strings)
        offsets, end = [], 0
        for size in sizes:
            offsets.append(end + -end % size.alignment)
            end = offsets[-1] + size.bytes
        alignment = max((size.alignment for size in sizes), default=1)
        count = len(record.fields)
        lengths = dict(zip(strings, offsets[count:], strict=True))
        _STRUCTS[record] = _Struct(Plain(end + -end % alignment, alignment), offsets[:count], lengths)
    return _STRUCTS[record]


def _field_size(field: Field, owner: TypeRecord) -> Plain:
    if field.attribute == "inline":
        element = _element_size(field, owner)
        return replace(element, bytes=element.bytes * field.count)
    reference = _DESCRIPTOR_HEAD + _DESCRIPTOR_DIMENSION * field.rank if field.rank else ADDRESS.bytes
    # A class container adds the vptr, and that of class(*) also a string's length.
    words = field.polymorphic + (field.element == ANY_TYPE)
    return replace(ADDRESS, bytes=reference + words * ADDRESS.bytes)


def _element_size(field: Field, owner: TypeRecord) -> Plain:
    type = field.element
    if isinstance(type, Unknown):
        raise UnknownLayout(f"component {field.name} of type {owner.name}: {type.why}")
    return _struct(type).size if isinstance(type, TypeRecord) else type
