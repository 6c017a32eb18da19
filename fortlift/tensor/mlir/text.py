"""MLIR as text: names, types, literals and blocks of operations."""

from __future__ import annotations

import math
import re
import struct
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fortlift.ops import Number, Type


@dataclass(frozen=True)
class Typed:
    """An SSA value and its MLIR type."""

    name: str
    type: str


def commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def listed(values: Sequence[Typed]) -> str:
    """`%a, %b : f32, f32`, or nothing."""
    return f"{commas(each.name for each in values)} : {commas(each.type for each in values)}" if values else ""


def tensor_type(rank: int, type: Type) -> str:
    return f"tensor<{'?x' * rank}{type.value}>"


def literal(value: Number, type: Type) -> str:
    if type is Type.BOOL:
        return "true" if value else "false"
    if type.is_integer:
        return f"{int(value)} : {type.value}"
    layout = ">f" if type is Type.F32 else ">d"
    bits = struct.pack(layout, value)
    if not math.isfinite(value):
        return f"0x{bits.hex().upper()} : {type.value}"
    # The fewest digits that give the same bits. MLIR wants a decimal point even before an exponent.
    roundings = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    largest = 3.4028235e38 if type is Type.F32 else math.inf
    shortest = next(each for each in roundings if abs(each) <= largest and struct.pack(layout, each) == bits)
    return re.sub(r"^(-?\d+)e", r"\1.0e", repr(shortest)) + f" : {type.value}"


class SsaNames:
    """Makes distinct identifiers that stay close to their hints. Without a hint, it counts."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._uses: Counter[str] = Counter()

    def fresh(self, hint: str) -> str:
        stem = re.sub(r"^(?=[\d.])|[^\w.]", "_", hint, flags=re.ASCII)
        while True:
            count = self._uses[stem]
            self._uses[stem] += 1
            name = str(count) if not stem else f"{stem}_{count}" if count else stem
            if name not in self._taken:
                self._taken.add(name)
                return name


class MlirBlock:
    """Operations in order. None has a side effect, so one that is already in sight is not repeated.

    A nested block joins its parent only when its text is taken. Until then the parent can still gain operations.
    """

    def __init__(self, parent: MlirBlock | None = None) -> None:
        self._parent = parent
        self._root: MlirBlock = parent._root if parent else self
        self._names: SsaNames = parent._names if parent else SsaNames()
        self._constants: list[str] = []
        self._lines: list[str] = []
        self._known: dict[str, str] = {}

    def name(self, hint: str = "") -> str:
        return f"%{self._names.fresh(hint)}"

    def _find(self, operation: str) -> str | None:
        return self._known.get(operation) or (self._parent._find(operation) if self._parent else None)

    def emit(self, operation: str, hint: str = "") -> str:
        """The result of an operation that has one."""
        if not (name := self._find(operation)):
            name = self._known[operation] = self.name(hint)
            self._lines.append(f"{name} = {operation}")
        return name

    def emit_several(self, operation: str, hints: Sequence[str]) -> list[str]:
        names = [self.name(hint) for hint in hints]
        self._lines.append(f"{commas(names)} = {operation}" if names else operation)
        return names

    def constant(self, operation: str, hint: str) -> str:
        """Emits an operation at the top of the function."""
        root = self._root
        if operation not in root._known:
            root._known[operation] = self.name(hint)
            root._constants.append(f"{root._known[operation]} = {operation}")
        return root._known[operation]

    def index(self, value: int) -> str:
        return self.constant(f"arith.constant {value} : index", f"c{value}")

    def region(self, terminator: str, results: Sequence[Typed], label: str = "") -> str:
        body = "\n".join([*self._constants, *self._lines, f"{terminator} {listed(results)}".rstrip()])
        return "\n".join(["{", *([label] if label else []), textwrap.indent(body, "  "), "}"])
