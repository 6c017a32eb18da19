"""Estimates a plan's cycles, to choose among plans. Reported cycles come from the simulator, never from here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fortlift.decompose.aie.fast import FEWEST_IN_A_BLOCK, waits
from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.plan import Packet, Plan, Stage, Traffic
from fortlift.decompose.extents import largest_extent
from fortlift.decompose.tiles import ceil_div, round_up
from fortlift.decompose.windows import ADJACENT
from fortlift.devices import AieRates
from fortlift.tensor.graph import Axis, Graph

TYPICAL_POINTS = 2**22  # in a nest whose bounds only a run knows
TRANSPOSE_COPIES = 4  # that a transposition is worth
LONGEST_PIPELINED = 27  # cycles in a pass of a loop, beyond which Peano's pipeliner gives up
COUNTING_WORDS = 6  # of a core's parameters, besides the extents and the scalars
PACKETS_AHEAD = 3  # that can travel while a core computes


@dataclass(frozen=True)
class Flow:
    """What travels in one direction, between main memory and the cores."""

    bytes: float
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
class _Division:
    """How a launch divides. In a round, each pipeline takes one tile through all its chunks."""

    rounds: int
    chunks: int
    widths: list[int]  # how many pipelines each shim channel feeds, of the channels in use
    tiles_in_a_row: int
    edges: float  # the share of the tiles that are not whole


def _work(plan: Plan, extents: Mapping[Axis, int]) -> _Division:
    tiling, tiles = plan.tiling, plan.tiling.count(plan.parallel, extents)
    cut_short = (axis for axis in plan.along.axes if extents[axis] % plan.size(axis))
    widths = [len(feed.pipelines) for feed in feeds(plan.wiring)]
    return _Division(
        rounds=ceil_div(tiles, plan.wiring.replicas),
        chunks=tiling.count(plan.graph.serial, extents),
        widths=widths[: ceil_div(tiles, widths[0])],
        tiles_in_a_row=tiling.count([plan.along.lane], extents),
        edges=min(1.0, sum(1 / tiling.count([axis], extents) for axis in cut_short)),
    )


@dataclass(frozen=True)
class _Transfers:
    """The cycles that one direction's bytes need of each resource."""

    bytes: int
    main_memory: float
    channel: float  # the busiest
    tasks: float = 0
    unhidden: float = 0  # if copies block
    one_tile: float = 0  # before the cores can start, or after they end

    @property
    def flow(self) -> Flow:
        return Flow(self.bytes, max(self.main_memory, self.channel))


def _transfers(plan: Plan, traffic: Traffic, work: _Division) -> _Transfers:
    rates, rounds, chunks = plan.device.rates, work.rounds, work.chunks
    pipelines, widest = sum(work.widths), work.widths[0]
    packets = rounds * (len(traffic.per_tile) + chunks * len(traffic.per_step)) + len(traffic.per_launch)
    moved, in_a_tile = packets * traffic.bytes, len(traffic.packets) * traffic.bytes  # for one pipeline
    drawn = moved + rounds * (_lost(traffic.per_tile, rates) + chunks * _lost(traffic.per_step, rates))
    tasks = [_tasks(plan, traffic, work, width) for width in work.widths]
    slowest = max(widest / rates.stream_bytes, pipelines / rates.dram_bytes)  # cycles for a byte of each pipeline
    return _Transfers(
        bytes=moved * pipelines,
        main_memory=drawn * pipelines / rates.dram_bytes,
        channel=moved * widest / rates.stream_bytes + tasks[0] * rates.task_gap,
        tasks=sum(tasks) * rates.task_gap,
        unhidden=moved * slowest,
        one_tile=in_a_tile * slowest / 2 + traffic.bytes / rates.stream_bytes,
    )


def estimate(plan: Plan, extents: Mapping[Axis, int]) -> Estimate:
    if plan.product:
        return _product_estimate(plan, extents)
    rates, work = plan.device.rates, _work(plan, extents)
    inward, outward = (_transfers(plan, each, work) for each in (plan.stages[0].receives, plan.stages[-1].sends))
    main_memory, channels = max(inward.main_memory, outward.main_memory), max(inward.channel, outward.channel)
    tasks = inward.tasks + outward.tasks
    steps, feed_count = work.rounds * work.chunks, len(work.widths)
    stage_cycles = tuple(step_cycles(plan, stage, extents) for stage in plan.stages)
    cores = max(stage_cycles) * work.rounds * work.chunks

    if plan.schedule.overlaps:
        moving = max(main_memory, channels, tasks)
        hidden = min(1.0, PACKETS_AHEAD / len(plan.stages[0].receives.per_step))
        busy = max(moving, cores + moving * (1 - hidden))
    else:  # copies block, and each starts from idle
        moving = inward.unhidden + outward.unhidden
        stalls = 2 * steps * (rates.first_task + feed_count * rates.task_gap)
        busy = stalls + (max(cores, moving) if plan.schedule.buffers > 1 else cores + moving)
    if not plan.schedule.forked:
        busy = max(busy, cores * feed_count)
    words = COUNTING_WORDS + len(plan.axes) + sum(node.type.bytes for node in plan.scalars) // plan.device.word_bytes
    parameters = rates.parameter_write * words * plan.wiring.replicas * plan.wiring.stages
    start = rates.first_task + 2 * feed_count * rates.task_gap + parameters
    tie_break = 0.01 * (cores + tasks + channels)  # in favour of slack in the other resources
    cycles = start + busy + tie_break + (inward.one_tile + outward.one_tile) + sum(stage_cycles)
    return Estimate(cores, main_memory, channels, tasks, cycles, steps, stage_cycles, inward.flow, outward.flow)


def _product_estimate(plan: Plan, extents: Mapping[Axis, int]) -> Estimate:
    """In a round, each core takes one tile through all of k. Tiles shrink to share the rounds evenly."""
    (stage,), panels, rates = plan.stages, plan.wiring.panels, plan.device.rates
    assert panels
    *parallel, terms = (extents[axis] for axis in plan.axes)
    rounds, vectors, tiles = 1, 1 / plan.lanes, 0
    for extent, cores in zip(parallel, (panels.columns, panels.rows), strict=True):
        count = ceil_div(extent, cores * plan.device.product.side)
        rounds *= count
        tiles += count * cores
        vectors *= ceil_div(extent, count * cores * plan.lanes) * plan.lanes
    chunks, panel, sums = ceil_div(terms, panels.depth), stage.receives.bytes, stage.sends.bytes
    operands = panels.rows * sum(packet.bytes for packet in stage.receives.per_tile)
    finishing = vectors * sum((stage.cut.fast or stage.cut).cycles.values()) + (operands + sums) / rates.stream_bytes
    term = rates.bf16_term if panels.precision == "bf16" else rates.f32_term
    working = rounds * (chunks * rates.step + vectors * terms * term + finishing)

    def flow(in_all: int, in_a_channel: int) -> _Transfers:
        main_memory, channel = rounds * in_all / rates.dram_bytes, rounds * in_a_channel / rates.stream_bytes
        return _Transfers(rounds * in_all, main_memory, channel)

    left, right = chunks * panel + operands, chunks * panel
    inward = flow(panels.columns * left + panels.rows * right, left)
    outward = flow(plan.wiring.replicas * sums, panels.rows * sums)
    main_memory, channels = max(inward.main_memory, outward.main_memory), max(inward.channel, outward.channel)
    tasks = rounds * (2 * panels.columns + panels.rows) * rates.task_gap
    first_and_last = rates.first_task + tasks / rounds + panels.rows * sums / rates.stream_bytes
    if panels.precision == "bf16":  # each panel first comes in once as floats, to be rounded
        first_and_last += rates.first_task + tiles * chunks * 2 * panel / rates.dram_bytes
    cycles, steps = first_and_last + max(working, main_memory, channels, tasks), rounds * chunks
    return Estimate(working, main_memory, channels, tasks, cycles, steps, (working / steps,), inward.flow, outward.flow)


def _lost(packets: Sequence[Packet], rates: AieRates) -> float:
    """Main memory serves whole bursts, and each run of adjacent bytes costs a little more. This is that, in bytes."""
    lost = 0.0
    for window in (window for packet in packets for window in packet.windows if window.is_direct):
        is_along = window.spans and window.spans[-1].depth == ADJACENT
        run = window.element_bytes * (window.spans[-1].size if is_along else 1)
        lost += window.bytes / run * (round_up(run, rates.dram_line_bytes) - run + rates.dram_run_bytes)
    return lost


def _tasks(plan: Plan, traffic: Traffic, work: _Division, width: int) -> float:
    """Counts a launch's DMA tasks on one channel, which feeds `width` pipelines."""
    at_edges = work.edges * width * 2  # a result at an edge takes a task for itself and one for its filler

    def in_a_round(packet: Packet) -> float:
        direct = sum(window.is_direct for window in packet.windows)
        if not direct:  # the host stages them all in one piece
            return 1
        extra = at_edges if any(window.store for window in packet.windows) else 0
        if len(packet.windows) == 1 and packet.bytes == traffic.bytes:
            return extra + 1
        # A read that ends in one run of memory simply runs on, in place of filler.
        runs_on = packet.windows[-1].access and len(packet.windows[-1].spans) <= 1
        fillers = 1 if packet.bytes < traffic.bytes and not runs_on else 0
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
    along, rates = plan.along, plan.device.rates
    trips, inside = {}, 1.0
    for axis in (along.row, along.lane, along.chunk):  # the kernel's loops, outermost first
        if axis:
            size = min(plan.size(axis), extents[axis])
            inside *= ceil_div(size, plan.lanes) if axis is along.lane else size
            trips[axis] = inside
    fast, vectors = stage.cut.fast, plan.in_flight(stage)
    costs = (fast or stage.cut).cycles.items()
    # The vectors in flight share what is the same in all lanes.
    sharers = {axes: max(1, vectors) for axes, _ in costs if along.chunk in axes and along.lane not in axes}
    spent = [
        (cycles / sharers.get(axes, 1), max((trips.get(axis, 1) for axis in axes), default=1)) for axes, cycles in costs
    ]
    work = sum(cycles * times for cycles, times in spent)
    slots = sum(cycles for cycles, times in spent if times == inside)
    # A chunk may be short, so its loop is not pipelined. Then only the other vectors in flight fill the waits.
    if not fast:
        work += rates.loop_latency * inside
    elif plan.graph.serial or slots * vectors > LONGEST_PIPELINED:
        is_whole = not plan.has_odd_rows and plan.size(along.lane) >= FEWEST_IN_A_BLOCK * plan.lanes
        work += waits(fast, slots, vectors, rates, may_split=is_whole) * inside
    stores = sum(packet.bytes for packet in stage.sends.per_step) / plan.device.access_bytes
    copied = (len(stage.receives.per_step) - 1) * stage.receives.bytes
    copied += max(0, len(stage.sends.per_step) - 1) * stage.sends.bytes
    windows = (window for packet in stage.receives.per_step + stage.sends.per_step for window in packet.windows)
    copied += TRANSPOSE_COPIES * sum(window.bytes for window in windows if window.transposed)
    slowdown = rates.scalar_slowdown if plan.lanes == 1 else 1
    return rates.step + (work + stores) * slowdown + copied / plan.device.access_bytes
