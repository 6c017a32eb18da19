"""Searches strategies, tiles, replication and wiring for the plan with the lowest estimate."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fortlift.decompose.aie import layout
from fortlift.decompose.aie.cuts import Operations, TooLongForTheArray
from fortlift.decompose.aie.estimate import estimate, typical_extents
from fortlift.decompose.aie.layout import Outline
from fortlift.decompose.aie.plan import Choices, Costs, Plan, Wiring
from fortlift.decompose.aie.tiling import choose_axes, lanes_for
from fortlift.decompose.aie.verify import verify
from fortlift.decompose.remedies import SPLIT_THE_LOOP
from fortlift.decompose.tiles import round_up
from fortlift.diagnostics import KeepOnCpu
from fortlift.tensor.graph import Axis, Graph
from fortlift.tensor.model import constant_extent

# The sizes of tile to try: along the lanes, without rows and with them; along the rows; along the serial axis.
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
    plan: Plan

    def cycles(self, plan: Plan) -> float:
        return estimate(plan, typical_extents(self.outline.graph)).cycles

    def on(self, wiring: Wiring) -> Plan | None:
        """The best plan for a design that is wired already."""
        return min(_plans(self.outline, wiring), key=self.cycles, default=None)


def decompose(graph: Graph, choices: Choices, costs: Costs) -> Decomposition:
    try:
        return _searched(graph, choices, costs, leaves_room=True)
    except KeepOnCpu:  # with only its careful body, it needs less code and less memory
        return _searched(graph, choices, costs, leaves_room=False)


def _searched(graph: Graph, choices: Choices, costs: Costs, leaves_room: bool) -> Decomposition:
    graph, along = choose_axes(graph, choices.device)
    cores, extents = choices.most_cores, typical_extents(graph)
    operations = Operations(graph, costs, choices, leaves_room)
    _require_cores(operations.fewest_stages, cores)
    wanted = (operations.cut(stages) for stages in _stage_counts(graph, choices, operations))
    pipelines = [cuts for cuts in wanted if len(cuts) <= cores]
    if not pipelines:
        pipelines.append(operations.cut(1))
        _require_cores(len(pipelines[0]), cores)
    outlines = (layout.outline(graph, along, choices, each) for each in pipelines)
    found = (Decomposition(outline, plan) for outline in outlines for plan in _plans(outline))
    best = min(found, key=lambda each: _handicap(each.plan) * estimate(each.plan, extents).cycles, default=None)
    if best is None:
        remedy = SPLIT_THE_LOOP
        if choices.tile:
            remedy = "choose a smaller --tile"
        elif choices.switches.ping_pong:
            remedy = f"--no-double-buffer needs less and may do, or else {remedy}"
        raise KeepOnCpu(f"the operands of one tile do not fit a core's memory; {remedy}")
    verify(best.plan)
    return best


def _handicap(plan: Plan) -> float:
    """A pipeline shares its design with no other loop, so it must win clearly."""
    return 1.25 if len(plan.stages) > 1 else 1


def _require_cores(needed: int, cores: int) -> None:
    if needed > cores:
        raise TooLongForTheArray(
            f"its code would fill {needed} cores, by an estimate, and there are {cores}; {SPLIT_THE_LOOP}"
        )


def _stage_counts(graph: Graph, choices: Choices, operations: Operations) -> list[int]:
    cores = choices.most_cores
    most = min(operations.most_stages, cores)
    match choices.strategy:
        case "operations":
            return [most]
        case "mixed":
            return [min(most, 4 if most >= 4 and cores >= 8 else 2)]
        # A pipeline moves more data than replicas do, so it can win only with too few tiles for all the cores.
        case "auto" if graph.serial and _parallel_points(graph) < cores * lanes_for(graph, choices.device):
            return [stages for stages in (1, 2, 4) if stages <= most]
    return [1]


def _parallel_points(graph: Graph) -> float:
    """An extent that only a run knows counts as infinite."""
    return math.prod(constant_extent(axis) or math.inf for axis in graph.parallel)


def _worker_counts(outline: Outline) -> list[int]:
    """All the cores; or one, for a loop that is known to be too small to pay for starting more."""
    choices = outline.choices
    most = choices.most_cores // len(outline.cuts)
    if choices.strategy == "operations":
        return [1]
    is_free = choices.strategy == "auto" and not choices.cores
    return [1, most] if is_free and _parallel_points(outline.graph) <= LINE_LENGTHS[0] else [most]


def _plans(outline: Outline, fixed: Wiring | None = None) -> Iterator[Plan]:
    known = {axis: extent for axis in outline.graph.axes if (extent := constant_extent(axis)) is not None}
    most_tried = None if len(known) == len(outline.graph.axes) else LARGEST_TRIED
    for tiles in _tiles(outline, known, fixed):
        fitting = filter(None, (_wired(outline, tile, fixed) for tile in tiles))
        for plans in itertools.islice(fitting, most_tried):
            yield from plans


def _wired(outline: Outline, tile: tuple[int, ...], fixed: Wiring | None) -> list[Plan]:
    device, streams = outline.choices.device, layout.sized(outline, tile)
    if max(sum(window.bytes for window in stream) for stream in streams) > device.core.memory_bytes:
        return []
    if fixed:
        wanted = [(fixed.replicas, fixed.packet_bytes, fixed.feeds_per_column)]
    else:
        feeds = range(1, device.shim.channels + 1)
        wanted = list(itertools.product(_worker_counts(outline), layout.packet_sizes(streams, device), feeds))
    plans = (layout.lay_out(outline, tile, streams, sizes, workers, feeds) for workers, sizes, feeds in wanted)
    return [plan for plan in plans if plan]


def _tiles(outline: Outline, known: Mapping[Axis, int], fixed: Wiring | None) -> Iterator[list[tuple[int, ...]]]:
    """Tiles to try, in series that each shrink along one axis."""
    along, choices = outline.along, outline.choices
    lanes, vector = lanes_for(outline.graph, choices.device), choices.device.vector_bytes
    lengths: tuple[int, ...] = ROW_LENGTHS if along.row else LINE_LENGTHS
    if fixed and len(along.axes) == 1:  # those that fill a packet, alone or in pairs
        vectors = [size // vector for size in fixed.packet_bytes if size >= 2 * vector]
        lengths += tuple(count // parts * lanes for count in vectors for parts in (1, 2))
    usual = {along.lane: lengths, along.row: ROWS, along.chunk: CHUNKS}
    sizes = []
    for place, axis in enumerate(along.axes):
        most = max(1, known.get(axis, max(usual[axis])))
        wanted = choices.tile[place : place + 1] or [min(size, most) for size in usual[axis]]
        sizes.append(sorted({round_up(size, lanes) if axis is along.lane else size for size in wanted}, reverse=True))
    if along.row and not choices.tile and (spare := layout.spare_lanes(outline)):
        sizes[0] += [length - spare for length in BURST_LENGTHS if length <= sizes[0][0]]
    for others in itertools.product(*sizes[:-1]):
        yield [(*others, size) for size in sizes[-1]]
