"""Where pipelines lie on the mesh of cores, and which shim channel feeds each."""

import itertools
from dataclasses import dataclass
from functools import cache

import networkx as nx

from fortlift.decompose.aie.plan import Wiring
from fortlift.decompose.tiles import ceil_div
from fortlift.devices import FIRST_CORE_ROW, AieDevice, Coordinates


@dataclass(frozen=True)
class Feed:
    """One shim channel each way. A memory tile splits it among some pipelines and joins their results."""

    column: int  # of the memory tile
    shim: int
    channel: int
    pipelines: tuple[tuple[Coordinates, ...], ...]


def feeds(wiring: Wiring) -> tuple[Feed, ...]:
    if panels := wiring.panels:  # each core of a product is a pipeline of its own, behind its column's shim
        rows = range(FIRST_CORE_ROW, FIRST_CORE_ROW + panels.rows)
        return tuple(Feed(x, x, 0, tuple((Coordinates(x, y),) for y in rows)) for x in range(panels.columns))
    return _feeds(wiring.device, wiring.stages, wiring.replicas, wiring.feeds_per_column)


@cache
def _feeds(device: AieDevice, stages: int, replicas: int, per_column: int) -> tuple[Feed, ...]:
    by_column = itertools.groupby(_pipelines(device, stages, replicas), lambda pipeline: pipeline[0].column)
    columns = {column: tuple(pipelines) for column, pipelines in by_column}
    last_shim = device.shim_columns - 1
    found = []
    for column, pipelines in columns.items():
        if column > last_shim:  # it has no shim, and borrows its neighbour's second channel
            found.append(Feed(column, last_shim, 1, pipelines))
            continue
        lends_a_channel = column == last_shim and last_shim + 1 in columns
        count = 1 if lends_a_channel else min(per_column, len(pipelines))
        shares = (pipelines[len(pipelines) * k // count : len(pipelines) * (k + 1) // count] for k in range(count))
        found += [Feed(column, column, channel, share) for channel, share in enumerate(shares)]
    return tuple(found)


def _pipelines(device: AieDevice, stages: int, replicas: int) -> list[tuple[Coordinates, ...]]:
    """Consecutive cores of a path that snakes through the mesh, so that a stage's next is its neighbour.

    The path uses as few rows as it can, which spreads the cores over the shims.
    """
    rows = ceil_div(stages * replicas, device.columns)
    mesh = nx.grid_2d_graph(range(device.columns), range(FIRST_CORE_ROW, FIRST_CORE_ROW + rows))
    path = [Coordinates(*each) for each in nx.dfs_preorder_nodes(mesh, (0, FIRST_CORE_ROW), sort_neighbors=sorted)]
    return [tuple(path[start : start + stages]) for start in range(0, stages * replicas, stages)]
