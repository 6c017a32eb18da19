"""Searches strategies, tiles, replication and wiring for the plan with the lowest estimate."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fortlift.decompose import layout
from fortlift.decompose.cuts import Operations
from fortlift.decompose.estimate import estimate, typical_extents
from fortlift.decompose.layout import Outline
from fortlift.decompose.plan import Choices, Costs, Plan, Wiring, whole_vectors
from fortlift.decompose.tiling import choose_tiling, known_extent
from fortlift.diagnostics import KeepOnCpu
from fortlift.tensor.graph import Axis, Graph

LINE_LENGTHS = (3584, 3072, 2560, 2048, 1536, 1024, 768, 512, 384, 256, 128, 64, 32, 16)
ROW_LENGTHS = (256, 128, 64, 32, 16)
BURST_LENGTHS = (208, 160, 128)  # of a row with its halo
ROWS = (64, 48, 32, 24, 20, 16, 12, 8, 6, 4, 2, 1)
CHUNKS = (256, 128, 64, 32, 16, 8, 4, 1)
# Where sizes are unknown, only this many of the largest tiles of each shape that fit are tried.
LARGEST_TRIED = 2


@dataclass(frozen=True)
class Decomposition:
    """A graph's best plan when it has a design to itself, and what it takes to plan it again."""

    outline: Outline
    choices: Choices
    plan: Plan

    def cycles(self, plan: Plan) -> float:
        return estimate(plan, typical_extents(self.outline.graph)).cycles

    def on(self, wiring: Wiring) -> Plan | None:
        """The best plan for a design that is wired already."""
        return min(_plans(self.outline, self.choices, wiring), key=self.cycles, default=None)


def decompose(graph: Graph, choices: Choices, costs: Costs) -> Decomposition:
    graph, tiling = choose_tiling(graph)
    cores, extents = choices.cores or choices.device.cores, typical_extents(graph)
    operations = Operations(graph, costs, choices.device.program_bytes)
    _require_cores(operations.fewest_stages, cores)
    pipelines = [
        cuts for stages in _stage_counts(graph, choices, operations) if len(cuts := operations.cut(stages)) <= cores
    ]
    if not pipelines:
        pipelines.append(operations.cut(1))
        _require_cores(len(pipelines[0]), cores)
    outlines = (layout.outline(graph, tiling, choices, each) for each in pipelines)
    found = (Decomposition(outline, choices, plan) for outline in outlines for plan in _plans(outline, choices))
    best = min(found, key=lambda each: estimate(each.plan, extents).cycles, default=None)
    if best is None:
        remedy = "choose a smaller --tile" if choices.tile else "split the loop, or pass --no-double-buffer"
        raise KeepOnCpu(f"the operands of one tile do not fit a core's memory; {remedy}")
    return best


def _require_cores(needed: int, cores: int) -> None:
    if needed > cores:
        raise KeepOnCpu(f"its code would fill {needed} cores, by an estimate, and there are {cores}; split the loop")


def _stage_counts(graph: Graph, choices: Choices, operations: Operations) -> list[int]:
    cores = choices.cores or choices.device.cores
    most = min(operations.most_stages, cores)
    if choices.strategy != "auto":
        return [
            min(most, {"operations": cores, "mixed": 4 if most >= 4 and cores >= 8 else 2}.get(choices.strategy, 1))
        ]
    # A pipeline moves more data than replicas do, so it can win only where there are too few tiles for all the cores.
    points = math.prod(known_extent(axis) or math.inf for axis in graph.parallel)
    return [
        1,
        *(stages for stages in (2, 4) if stages <= most and graph.serial and points < cores * choices.device.lanes),
    ]


def _replica_counts(outline: Outline, choices: Choices) -> list[int]:
    """All the cores; or one, for a loop that is known to be too small to pay for starting more."""
    most = (choices.cores or choices.device.cores) // len(outline.cuts)
    if choices.strategy == "operations" or not choices.switches.forall:
        return [1]
    is_free = choices.strategy == "auto" and not choices.cores
    points = math.prod(known_extent(axis) or math.inf for axis in outline.graph.parallel)
    return [1, most] if is_free and points <= LINE_LENGTHS[0] else [most]


def _plans(outline: Outline, choices: Choices, fixed: Wiring | None = None) -> Iterator[Plan]:
    known = {axis: extent for axis in outline.graph.axes if (extent := known_extent(axis)) is not None}
    small = len(known) == len(outline.graph.axes)
    for tiles in _tiles(outline, choices, known, fixed):
        fitting = filter(None, (list(_wired(outline, choices, tile, fixed)) for tile in tiles))
        yield from itertools.chain.from_iterable(itertools.islice(fitting, None if small else LARGEST_TRIED))


def _wired(outline: Outline, choices: Choices, tile: tuple[int, ...], fixed: Wiring | None) -> Iterator[Plan]:
    device, streams = choices.device, layout.sized(outline, tile)
    if 4 * max(sum(window.words for window in stream) for stream in streams) > device.core.memory_bytes:
        return
    wirings = (
        Wiring(device, replicas, words, feeds, depth=1 + choices.switches.ping_pong)
        for replicas in _replica_counts(outline, choices)
        for words in layout.packet_sizes(streams)
        for feeds in (1, 2)
    )
    yield from filter(None, (layout.lay_out(outline, tile, streams, each) for each in ([fixed] if fixed else wirings)))


def _tiles(
    outline: Outline, choices: Choices, known: Mapping[Axis, int], fixed: Wiring | None
) -> Iterator[list[tuple[int, ...]]]:
    """Tiles to try, in series that each shrink along one axis."""
    tiling = outline.tiling
    lengths: tuple[int, ...] = ROW_LENGTHS if tiling.row else LINE_LENGTHS
    if fixed and len(tiling.axes) == 1:
        lengths += tuple(words // 16 // parts * 16 for words in fixed.packet_words for parts in (1, 2) if words >= 32)
    sizes = [lengths, *[ROWS] * bool(tiling.row), *[CHUNKS] * bool(tiling.chunk)]
    for place, axis in enumerate(tiling.axes):
        given = choices.tile[place : place + 1]
        most = max(1, known.get(axis, max(sizes[place])))
        wanted = given or [min(size, most) for size in sizes[place]]
        sizes[place] = tuple(sorted({size if place else whole_vectors(size) for size in wanted}, reverse=True))
    if tiling.row and not choices.tile and (spare := layout.spare_lanes(outline)):
        sizes[0] += tuple(length - spare for length in BURST_LENGTHS if length <= sizes[0][0])
    for others in itertools.product(*sizes[:-1]):
        yield [(*others, size) for size in sizes[-1]]
