"""The graphs of loops as plain data, which an object file can carry.

The data is a JSON list of rows, each of which refers to earlier ones by number, so nodes stay shared and no depth of
nesting matters. A row is a plain value, or the name of a class followed by the rows of its parts.
"""

import json
import struct
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from fortlift import diagnostics, ops
from fortlift.driver import options
from fortlift.driver.offload import loop
from fortlift.driver.offload.loop import LoopGraphs
from fortlift.frontend import nest
from fortlift.tensor import graph
from fortlift.tensor.verify import verify

# Reading makes values of these classes and of no others, so it runs no code that an object file names.
_CLASSES: dict[str, Any] = {
    name: each
    for module in (diagnostics, ops, nest, graph, options, loop)
    for name, each in vars(module).items()
    if isinstance(each, type) and (is_dataclass(each) or issubclass(each, Enum))
}


def encode(loops: Sequence[LoopGraphs | graph.Program]) -> bytes:
    rows: list[object] = []
    numbers: dict[int, int] = {}
    pending: list[object] = [whole := tuple(loops)]
    while id(whole) not in numbers:
        value = pending[-1]
        parts = [] if id(value) in numbers else _parts(value)
        if unwritten := [part for part in parts if id(part) not in numbers]:
            pending += reversed(unwritten)
        elif id(pending.pop()) not in numbers:
            numbers[id(value)] = len(rows)
            rows.append(_row(value, [numbers[id(part)] for part in parts]))
    return json.dumps(rows, separators=(",", ":")).encode()


def decode(data: bytes) -> list[LoopGraphs]:
    values: list[Any] = []
    for row in json.loads(data):
        values.append(_value(row[0], row[1:], values) if isinstance(row, list) else row)
    for each in values[-1]:
        verify(each.program)
    return list(values[-1])


def _parts(value: object) -> list[object]:
    if isinstance(value, tuple | frozenset):
        return list(value)
    if isinstance(value, dict):
        return [*value, *value.values()]
    if is_dataclass(value) and not isinstance(value, Enum):
        return [getattr(value, field.name) for field in fields(value)]
    return []


def _row(value: object, parts: list[int]) -> object:
    match value:
        case Enum():
            return [type(value).__name__, value.name]
        case None | int() | str():
            return value
        case float():  # JSON would lose the sign and the payload of a NaN
            return ["float", struct.pack(">d", value).hex()]
        case frozenset():
            return ["frozenset", *sorted(parts)]
    name = type(value).__name__
    diagnostics.require(name in ("tuple", "dict") or _CLASSES.get(name) is type(value), f"a graph holds a {name}")
    return [name, *parts]


def _value(name: str, words: list[Any], earlier: list[Any]) -> object:
    if name == "float":
        return struct.unpack(">d", bytes.fromhex(words[0]))[0]
    if name in _CLASSES and issubclass(_CLASSES[name], Enum):
        return _CLASSES[name][words[0]]
    parts = [earlier[number] for number in words]
    match name:
        case "tuple":
            return tuple(parts)
        case "frozenset":
            return frozenset(parts)
        case "dict":
            return dict(zip(parts[: len(parts) // 2], parts[len(parts) // 2 :], strict=True))
    return _CLASSES[name](*parts)
