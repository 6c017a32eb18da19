"""The elements of an array that MLIR's slice operations can name."""

from collections.abc import Sequence
from dataclasses import dataclass

from fortlift.tensor import index as polynomial
from fortlift.tensor.graph import Access, Axis, Index
from fortlift.tensor.mlir.space import Axes
from fortlift.tensor.mlir.text import commas


@dataclass(frozen=True)
class Run:
    """One subscript of a slice, which is `offset + stride * iota`, or just the offset if it has no axis."""

    offset: Index
    axis: Axis | None = None
    stride: int = 1


def runs_of(access: Access) -> list[Run] | None:
    """The subscripts, if they are a slice with constant strides."""
    if not polynomial.is_slice(access):
        return None
    runs = []
    for offset, strides in filter(None, map(polynomial.split, access.subscripts)):
        if any(stride.terms for stride in strides.values()):
            return None
        runs += [Run(offset, axis, stride.constant) for axis, stride in strides.items()] or [Run(offset)]
    return runs


@dataclass(frozen=True)
class Slice:
    """Elements of an array that tensor.extract_slice and tensor.insert_slice can name."""

    offsets: Sequence[str]  # these are all in the order of the array's tensor
    sizes: Sequence[str | int]
    strides: Sequence[int]
    axes: Axes = ()

    def __str__(self) -> str:
        return " ".join(f"[{commas(each)}]" for each in (self.offsets, self.sizes, self.strides))


def element_at(places: Sequence[str]) -> Slice:
    return Slice(places[::-1], [1] * len(places), [1] * len(places))
