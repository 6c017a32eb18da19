"""How an iteration space is cut into tiles, on any device."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fortlift.decompose.schedule import Schedule
from fortlift.decompose.windows import Window
from fortlift.tensor.graph import Axis, Graph

SHORT = 8  # iterations: too few to fill a vector


@dataclass(frozen=True)
class Tiling:
    tile: Mapping[Axis, int]  # the iterations of a whole tile, along every axis
    split: tuple[Axis, ...]  # the axes that may have several tiles, in the order of the loops over those
    schedule: Schedule = field(default_factory=Schedule)

    def points(self, axes: Iterable[Axis]) -> int:
        """The iterations of a tile along these axes."""
        return math.prod(self.tile[axis] for axis in axes)

    def count(self, axes: Iterable[Axis], extents: Mapping[Axis, int]) -> int:
        """The tiles that cover these axes."""
        return math.prod(ceil_div(extents[axis], self.tile[axis]) for axis in axes)

    def is_fixed(self, window: Window) -> bool:
        """Whether every tile has the same window, so that it is copied once."""
        return window.axes.isdisjoint(self.split)

    def buffers(self, window: Window) -> int:
        return 1 if self.is_fixed(window) else self.schedule.buffers

    def splits_serial(self, graph: Graph) -> bool:
        """Whether carried values must wait from one tile to the next."""
        return not set(graph.serial).isdisjoint(self.split)


def ceil_div(total: int, each: int) -> int:
    return -(-total // each)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple
