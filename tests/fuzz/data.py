"""The variables of a generated nest. An array gets its bounds last, from the subscripts that were used on it."""

import math
from dataclasses import dataclass, field

REAL, INTEGER, LONG, LOGICAL = "real", "integer", "integer(8)", "logical"


@dataclass(frozen=True)
class Subscript:
    """An integer expression, and limits that hold in every run."""

    text: str
    low: int
    high: int

    def plus(self, offset: int) -> "Subscript":
        return Subscript(f"{self.text} + ({offset})", self.low + offset, self.high + offset) if offset else self

    def times(self, factor: int) -> "Subscript":
        ends = sorted((self.low * factor, self.high * factor))
        return self if factor == 1 else Subscript(f"({factor}) * ({self.text})", *ends)


def constant(value: int) -> Subscript:
    return Subscript(f"({value})" if value < 0 else str(value), value, value)


@dataclass
class Dimension:
    """Its usual subscript is `factor * index + offset`, or a table's entry there."""

    level: int  # of the loop with that index, from the outside
    factor: int = 1
    offset: int = 0
    table: "Array | None" = None
    used: list[Subscript] = field(default_factory=list)

    @property
    def low(self) -> int:
        return min((each.low for each in self.used), default=1)

    @property
    def high(self) -> int:
        return max((each.high for each in self.used), default=1)

    @property
    def extent(self) -> int:
        return self.high - self.low + 1


@dataclass
class Array:
    name: str
    type: str
    dimensions: list[Dimension]
    written: bool = False
    pitch: str | None = None  # if it is linearised, the variable with the extent of its first dimension
    fill: str = "random"  # or "shuffled" or "clashing": a table whose values lie within its own bounds

    def element(self, subscripts: list[Subscript]) -> str:
        for dimension, subscript in zip(self.dimensions, subscripts, strict=True):
            dimension.used.append(subscript)
        texts = [each.text for each in subscripts]
        if self.pitch:
            texts[:2] = [f"{texts[0]} + {self.pitch} * ({texts[1]})"]
        return f"{self.name}({', '.join(texts)})"

    @property
    def bounds(self) -> list[tuple[int, int]]:
        bounds = [(each.low, each.high) for each in self.dimensions]
        if self.pitch:
            pitch = self.dimensions[0].extent
            bounds[:2] = [tuple(first + pitch * second for first, second in zip(*bounds[:2], strict=True))]
        return bounds

    @property
    def size(self) -> int:
        return math.prod(each.extent for each in self.dimensions)
