"""The small pieces that the aie dialect's operations are spelt with. Each complains at the operation's line."""

import math
import re
import struct
from collections.abc import Mapping, Sequence
from typing import TypeVar

from fortlift.frontend.mlir import Group, Item, Operation, tokens
from fortlift.simulator.aie.design import ELEMENT_BYTES, DmaDimension, Memref

T = TypeVar("T")

_INTEGER = re.compile(r"-?(0x[0-9a-fA-F]{1,16}|0|[1-9]\d{0,19})")
_MEMREF = re.compile(r"memref<((?:\d{1,12}x)*)(\w+)>")
_DIMENSION = re.compile(r"<\s*size\s*=\s*(\d{1,12})\s*,\s*stride\s*=\s*(\d{1,12})\s*>")


def nth(op: Operation, things: Sequence[T], index: int, what: str) -> T:
    if not -len(things) <= index < len(things):
        raise op.error(f"expected {what}")
    return things[index]


def look_up(op: Operation, table: Mapping[str, T], name: Item, what: str) -> T:
    key = name.removeprefix("@") if isinstance(name, str) else ""
    if key not in table:
        raise op.error(f"{key or 'this'} is not {what}")
    return table[key]


def symbol(op: Operation) -> str:
    return nth(op, tokens(op.items, "@"), 0, "a symbol")[1:]


def integer(op: Operation, item: Item) -> int:
    if not isinstance(item, str) or not _INTEGER.fullmatch(item):
        raise op.error(f"expected an integer, found {item if isinstance(item, str) else item.bracket}")
    return int(item, 0)


def integers(op: Operation, group: Group) -> list[int]:
    return [integer(op, nth(op, part, 0, "an integer")) for part in group.parts]


def integer_attribute(op: Operation, name: str) -> int | None:
    return integer(op, nth(op, op.attributes[name], 0, f"a value for {name}")) if name in op.attributes else None


def flag_attribute(op: Operation, name: str) -> bool:
    return op.attributes.get(name, ("false",)) != ("false",)


def only_attributes(op: Operation, *known: str) -> None:
    for name in op.attributes:
        if name not in known:
            raise op.error(f"the simulator does not model the attribute {name}")


def memref(op: Operation, items: Sequence[Item]) -> Memref:
    """The first memref type among the items."""
    for token in tokens(items, ("memref<", "!aie.")):
        if (match := _MEMREF.search(token)) and match[2] in ELEMENT_BYTES:
            shape = tuple(map(int, match[1].split("x")[:-1]))
            if 0 not in shape:
                return Memref(shape, match[2], math.prod(shape) * ELEMENT_BYTES[match[2]])
    raise op.error(f"expected a memref with a fixed, non-empty shape, of one of {', '.join(ELEMENT_BYTES)}")


def dimensions(op: Operation, items: Sequence[Item]) -> tuple[DmaDimension, ...]:
    found = []
    for token in tokens(items, "<"):
        if not (match := _DIMENSION.fullmatch(token)):
            raise op.error(f"expected <size = N, stride = N>, found {token}")
        found.append(DmaDimension(int(match[1]), int(match[2])))
    return tuple(found)


def literal_bits(op: Operation, text: Item, element: str) -> int:
    """A number as a core holds it: an integer's value, or a float's bits."""
    if text in ("true", "false"):
        return int(text == "true")
    if element not in ("f32", "bf16") or not isinstance(text, str) or text.startswith("0x"):
        return integer(op, text)
    try:
        bits: int = struct.unpack("<I", struct.pack("<f", float(text)))[0]
    except (ValueError, OverflowError):
        raise op.error(f"{text} is not a value of type {element}") from None
    return bits if element == "f32" else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def constant(op: Operation) -> int:
    """The value of an arith.constant."""
    return literal_bits(op, nth(op, op.items, 0, "a value"), str(op.items[-1]))
