"""A StableHLO module, the same whether its text was in custom or generic syntax."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from fortlift.diagnostics import FortliftError, Position


class Element(Enum):
    """A row gives MLIR's name, NumPy's, and the width in bits."""

    I1 = ("i1", "bool", 1)
    I8 = ("i8", "int8", 8)
    I16 = ("i16", "int16", 16)
    I32 = ("i32", "int32", 32)
    I64 = ("i64", "int64", 64)
    UI8 = ("ui8", "uint8", 8)
    UI16 = ("ui16", "uint16", 16)
    UI32 = ("ui32", "uint32", 32)
    BF16 = ("bf16", "float32", 16)  # NumPy has no such type
    F16 = ("f16", "float16", 16)
    F32 = ("f32", "float32", 32)
    F64 = ("f64", "float64", 64)

    def __init__(self, label: str, dtype: str, bits: int) -> None:
        self.label = label
        self.dtype = dtype
        self.bits = bits
        self.is_real = dtype.startswith("float")
        self.is_unsigned = dtype.startswith("uint")
        self.is_integer = "int" in dtype

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        lowest = 0 if self.is_unsigned else -(1 << (self.bits - 1))
        return lowest, lowest + (1 << self.bits) - 1


@dataclass(frozen=True)
class TensorType:
    shape: tuple[int, ...]
    element: Element

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"tensor<{'x'.join([*map(str, self.shape), self.element.label])}>"


@dataclass(frozen=True)
class Instruction:
    name: str  # without `stablehlo.`; other dialects keep their prefix
    results: tuple[str, ...]
    operands: tuple[str, ...]
    result_types: tuple[TensorType, ...]
    operand_types: tuple[TensorType, ...] | None  # where the text states them
    attributes: Mapping[str, str]  # by their generic names, with the fields of a structure side by side
    regions: tuple[HloBlock, ...]
    position: Position

    def error(self, text: str) -> FortliftError:
        return FortliftError(f"{self.name if '.' in self.name else 'stablehlo.' + self.name}: {text}", self.position)

    def expect(self, condition: object, complaint: str) -> None:
        if not condition:
            raise self.error(complaint)


@dataclass(frozen=True)
class HloBlock:
    """The body of a function or of a reduction. Its last instruction, and no other, is a `return`."""

    parameters: tuple[tuple[str, TensorType], ...]
    body: tuple[Instruction, ...]


@dataclass(frozen=True)
class Function:
    name: str
    block: HloBlock
    result_types: tuple[TensorType, ...]
    position: Position


@dataclass(frozen=True)
class Module:
    functions: Mapping[str, Function]
    entry: Function
