"""Estimates a plan's cycles, to choose among plans. Reported cycles come from the simulator, never from here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fortlift.decompose.aie.extents import largest_extent
from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.packets import is_direct
from fortlift.decompose.aie.plan import Packet, Plan, Stage, Traffic, ceil_div, whole_vectors
from fortlift.decompose.aie.tiling import dimension_of
from fortlift.tensor.graph import Axis, Graph

TYPICAL_POINTS = 2**22  # in a nest whose bounds only a run knows
STEP_CYCLES = 250  # finding the tile, calls and locks
WORKER_CYCLES = 50  # writing its parameters
COPY_WORDS = 8  # in a cycle, between a core's buffers
TRANSPOSE_COPIES = 4  # that a transposition is worth
LOOP_LATENCY = 18  # of an iteration that is not pipelined with the next
RUN_WORDS = 7.5  # that main memory could have served while it starts a run of adjacent words
SCALAR_SLOWDOWN = 4  # of one element in scalar code, against a whole vector
PACKETS_AHEAD = 3  # that can travel while a core computes
TERM_CYCLES = {"f32": 1.55, "bf16": 0.27}  # for one vector of a matrix product's terms, as modelled


@dataclass(frozen=True)
class Flow:
    """What travels in one direction, between main memory and the cores."""

    words: float
    cycles: float  # if nothing else held it up


@dataclass(frozen=True)
class Estimate:
    """What each resource would take alone, and the whole."""

    cores: float
    main_memory: float
    channels: float
    tasks: float
    cycles: float
    steps: int  # that each core takes
    stage_cycles: tuple[float, ...]  # for one step
    inward: Flow
    outward: Flow

    @property
    def limit(self) -> str:
        limits = {"the cores": self.cores, "main memory": self.main_memory}
        limits |= {"the shim channels": self.channels, "the DMA task rate": self.tasks}
        return max(limits, key=lambda name: limits[name])


def typical_extents(graph: Graph, points: int = TYPICAL_POINTS) -> dict[Axis, int]:
    """The axes whose extents only a run knows get equal shares of that many points."""
    known = {axis: max(1, extent) for axis in graph.axes if (extent := largest_extent(axis)) is not None}
    unknown = [axis for axis in graph.axes if axis not in known]
    each = round((points / math.prod(known.values())) ** (1 / len(unknown))) if unknown else 0
    return known | dict.fromkeys(unknown, max(each, 64 if points == TYPICAL_POINTS else 1))


@dataclass(frozen=True)
class _Work:
    """How a launch divides. In a round, each pipeline takes one tile through all its chunks."""

    rounds: int
    chunks: int
    widths: list[int]  # how many pipelines each shim channel feeds, of the channels in use
    tiles_in_a_row: int
    edges: float  # the share of the tiles that are not whole


def _work(plan: Plan, extents: Mapping[Axis, int]) -> _Work:
    counts = {axis: ceil_div(extents[axis], plan.size(axis)) for axis in plan.axes}
    tiles = math.prod(counts[axis] for axis in plan.parallel)
    widths = [len(feed.pipelines) for feed in feeds(plan.wiring)]
    return _Work(
        rounds=ceil_div(tiles, plan.wiring.replicas),
        chunks=math.prod(counts[axis] for axis in plan.graph.serial),
        widths=widths[: ceil_div(tiles, widths[0])],
        tiles_in_a_row=counts[plan.tiling.lane],
        edges=min(1.0, sum(1 / counts[axis] for axis in plan.tiling.axes if extents[axis] % plan.size(axis))),
    )


@dataclass(frozen=True)
class _Transfers:
    """The cycles that one direction's words need of each resource."""

    words: int
    main_memory: float
    channel: float  # the busiest
    tasks: float
    unhidden: float  # if copies block
    one_tile: float  # before the cores can start, or after they end

    @property
    def flow(self) -> Flow:
        return Flow(self.words, max(self.main_memory, self.channel))


def _transfers(plan: Plan, traffic: Traffic, work: _Work) -> _Transfers:
    rates, rounds, chunks = plan.wiring.device.rates, work.rounds, work.chunks
    pipelines, widest = sum(work.widths), work.widths[0]
    packets = rounds * (len(traffic.per_tile) + chunks * len(traffic.per_step)) + len(traffic.per_launch)
    words, tile_words = packets * traffic.words, len(traffic.packets) * traffic.words  # for one pipeline
    drawn = words + rounds * (_lost(traffic.per_tile) + chunks * _lost(traffic.per_step))
    tasks = [_tasks(plan, traffic, work, width) for width in work.widths]
    return _Transfers(
        words=words * pipelines,
        main_memory=drawn * pipelines / rates.dram_words,
        channel=words * widest + tasks[0] * rates.task_gap,
        tasks=sum(tasks) * rates.task_gap,
        unhidden=words * max(widest, pipelines / rates.dram_words),
        one_tile=max(tile_words * pipelines / rates.dram_words, tile_words * widest) / 2 + traffic.words,
    )


def estimate(plan: Plan, extents: Mapping[Axis, int]) -> Estimate:
    if plan.product:
        return _product_estimate(plan, extents)
    rates, work = plan.wiring.device.rates, _work(plan, extents)
    inward, outward = (_transfers(plan, each, work) for each in (plan.stages[0].receives, plan.stages[-1].sends))
    main_memory, channels = max(inward.main_memory, outward.main_memory), max(inward.channel, outward.channel)
    tasks = inward.tasks + outward.tasks
    steps, feed_count = work.rounds * work.chunks, len(work.widths)
    stage_cycles = tuple(step_cycles(plan, stage, extents) for stage in plan.stages)
    cores = max(stage_cycles) * work.rounds * work.chunks

    if plan.switches.ping_pong and plan.switches.dma:
        moving = max(main_memory, channels, tasks)
        hidden = min(1.0, PACKETS_AHEAD / len(plan.stages[0].receives.per_step))
        busy = max(moving, cores + moving * (1 - hidden))
    else:  # copies block, and each starts from idle
        moving = inward.unhidden + outward.unhidden
        stalls = 2 * steps * (rates.first_task + feed_count * rates.task_gap)
        busy = stalls + (max(cores, moving) if plan.switches.ping_pong else cores + moving)
    if not plan.switches.fork:
        busy = max(busy, cores * feed_count)
    start = rates.first_task + 2 * feed_count * rates.task_gap + WORKER_CYCLES * plan.wiring.replicas
    tie_break = 0.01 * (cores + tasks + channels)  # in favour of slack in the other resources
    cycles = start + busy + tie_break + (inward.one_tile + outward.one_tile) + sum(stage_cycles)
    return Estimate(cores, main_memory, channels, tasks, cycles, steps, stage_cycles, inward.flow, outward.flow)


def _product_estimate(plan: Plan, extents: Mapping[Axis, int]) -> Estimate:
    """In a round, each core takes one tile through all of k. Tiles shrink to share the rounds evenly."""
    (stage,), panels, rates = plan.stages, plan.wiring.panels, plan.wiring.device.rates
    assert panels
    *parallel, terms = (extents[axis] for axis in plan.axes)
    rounds, vectors = 1, 1 / plan.lanes
    for extent, cores, size in zip(parallel, (panels.columns, panels.rows), plan.tile, strict=False):
        count = ceil_div(extent, cores * size)
        rounds *= count
        vectors *= ceil_div(extent, count * cores * plan.lanes) * plan.lanes
    chunks = ceil_div(terms, panels.depth)
    operands = panels.rows * sum(packet.words for packet in stage.receives.per_tile)
    finishing = vectors * sum(cycles for _, cycles in stage.cut.cycles) + operands + stage.sends.words
    working = rounds * (chunks * STEP_CYCLES + vectors * terms * TERM_CYCLES[panels.precision] + finishing)
    inward = (panels.columns + panels.rows) * chunks * stage.receives.words + panels.columns * operands
    words = [rounds * inward, rounds * plan.wiring.replicas * stage.sends.words]
    in_channel = [rounds * (chunks * stage.receives.words + operands), rounds * panels.rows * stage.sends.words]
    main_memory, channels = max(words) / rates.dram_words, max(in_channel)
    flows = [Flow(each, max(each / rates.dram_words, cycles)) for each, cycles in zip(words, in_channel, strict=True)]
    tasks = rounds * (2 * panels.columns + panels.rows) * rates.task_gap
    first_and_last = rates.first_task + tasks / rounds + panels.rows * stage.sends.words
    cycles, steps = first_and_last + max(working, main_memory, channels, tasks), rounds * chunks
    return Estimate(working, main_memory, channels, tasks, cycles, steps, (working / steps,), flows[0], flows[1])


def _lost(packets: Sequence[Packet]) -> float:
    """Main memory serves whole bursts, and each run of adjacent words costs a little more. This is that, in words."""
    lost = 0.0
    for window in (window for packet in packets for window in packet.windows if is_direct(window)):
        access = window.in_memory
        inner = window.spans[-1] if window.spans else None
        is_along = access and inner and inner.axis in access.axes and dimension_of(access, inner.axis) == (0, False)
        run = window.type.words * (inner.size if inner and is_along else 1)
        lost += window.words / run * (whole_vectors(run) - run + RUN_WORDS)
    return lost


def _tasks(plan: Plan, traffic: Traffic, work: _Work, width: int) -> float:
    """On one channel, which feeds `width` pipelines, in a launch."""
    at_edges = work.edges * width * 2  # a result at an edge takes a task for itself and one for its filler

    def in_a_round(packet: Packet) -> float:
        direct = sum(map(is_direct, packet.windows))
        if not direct:  # the host stages them all in one piece
            return 1
        extra = at_edges if any(window.store for window in packet.windows) else 0
        if len(packet.windows) == 1 and packet.words == traffic.words:
            return extra + 1
        # A read that ends in one run of memory simply runs on, in place of filler.
        runs_on = packet.windows[-1].access and len(packet.windows[-1].spans) <= 1
        fillers = 1 if packet.words < traffic.words and not runs_on else 0
        return extra + width * (direct + fillers)

    per_step = sum(map(in_a_round, traffic.per_step))
    takes_one_task = len(traffic.per_step) == 1 and per_step < 1 + at_edges + 0.01
    if takes_one_task and not traffic.per_tile:
        # Like packets follow each other, so one task takes a whole row of tiles, or more.
        run = work.chunks if plan.graph.serial else work.tiles_in_a_row / width
        per_step -= 1 - min(1.0, 1 / run)
    per_round = work.chunks * per_step + sum(map(in_a_round, traffic.per_tile))
    return work.rounds * per_round + len(traffic.per_launch) + 1


def step_cycles(plan: Plan, stage: Stage, extents: Mapping[Axis, int]) -> float:
    tiling = plan.tiling
    trips, inside = {}, 1.0
    for axis in (tiling.row, tiling.lane, tiling.chunk):  # the kernel's loops, outermost first
        if axis:
            size = min(plan.size(axis), extents[axis])
            inside *= ceil_div(size, plan.lanes) if axis is tiling.lane else size
            trips[axis] = inside
    work = sum(cycles * max((trips.get(axis, 1) for axis in axes), default=1) for axes, cycles in stage.cut.cycles)
    if plan.graph.serial:  # a chunk may be short, so its loop is not pipelined
        work += LOOP_LATENCY * inside
    stores = sum(packet.words for packet in stage.sends.per_step) / COPY_WORDS
    copied = (len(stage.receives.per_step) - 1) * stage.receives.words
    copied += max(0, len(stage.sends.per_step) - 1) * stage.sends.words
    windows = (window for packet in stage.receives.per_step + stage.sends.per_step for window in packet.windows)
    copied += TRANSPOSE_COPIES * sum(window.words for window in windows if window.transposed)
    return STEP_CYCLES + (work + stores) * (SCALAR_SLOWDOWN if plan.lanes == 1 else 1) + copied / COPY_WORDS
