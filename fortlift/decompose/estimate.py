"""Estimates a plan's cycles, to choose among plans. Reported cycles come from the simulator, never from here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fortlift.decompose.mesh import feeds
from fortlift.decompose.packets import is_direct
from fortlift.decompose.plan import Packet, Plan, Stage, Traffic, whole_vectors
from fortlift.decompose.tiling import dimension_of, known_extent
from fortlift.tensor.graph import Axis, Graph

TYPICAL_POINTS = 2**22  # in a nest whose bounds only a run knows
STEP_CYCLES = 250  # finding the tile, calls and locks
WORKER_CYCLES = 50  # writing its parameters
COPY_WORDS = 8  # in a cycle, between a core's buffers
TRANSPOSE_COPIES = 4  # that a transposition is worth
LOOP_LATENCY = 18
RUN_WORDS = 7.5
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
    known = {axis: max(1, extent) for axis in graph.axes if (extent := known_extent(axis)) is not None}
    unknown = [axis for axis in graph.axes if axis not in known]
    each = round((points / math.prod(known.values())) ** (1 / len(unknown))) if unknown else 0
    return known | dict.fromkeys(unknown, max(each, 64 if points == TYPICAL_POINTS else 1))


def estimate(plan: Plan, extents: Mapping[Axis, int]) -> Estimate:
    if plan.product:
        return _product_estimate(plan, extents)
    wiring, rates = plan.wiring, plan.wiring.device.rates
    counts = {axis: -(-extents[axis] // plan.size(axis)) for axis in plan.axes}
    tiles = math.prod(counts[axis] for axis in plan.parallel)
    chunks = math.prod(counts[axis] for axis in plan.graph.serial)
    rounds = -(-tiles // wiring.replicas)
    widths = [len(feed.pipelines) for feed in feeds(wiring)]
    widths = widths[: -(-tiles // widths[0])]
    ragged = [extents[axis] % plan.size(axis) != 0 for axis in plan.tiling.axes]
    edges = min(1.0, sum(1 / counts[axis] for axis, odd in zip(plan.tiling.axes, ragged, strict=True) if odd))

    main_memory = channels = tasks = first_and_last = in_turn = 0.0
    flows = []
    for traffic in (plan.stages[0].receives, plan.stages[-1].sends):
        packets = rounds * (len(traffic.per_tile) + chunks * len(traffic.per_step)) + len(traffic.per_launch)
        own_tasks = [_tasks(traffic, width, rounds, chunks, edges, counts[plan.tiling.lane], plan) for width in widths]
        drawn = packets * traffic.words + rounds * (_lost(traffic.per_tile) + chunks * _lost(traffic.per_step))
        in_memory = drawn * sum(widths) / rates.dram_words
        in_channel = packets * traffic.words * widths[0] + own_tasks[0] * rates.task_gap
        main_memory, channels = max(main_memory, in_memory), max(channels, in_channel)
        flows.append(Flow(packets * traffic.words * sum(widths), max(in_memory, in_channel)))
        in_turn += packets * traffic.words * max(widths[0], sum(widths) / rates.dram_words)
        tasks += sum(own_tasks) * rates.task_gap
        words = traffic.words * len(traffic.packets)
        first_and_last += max(words * sum(widths) / rates.dram_words, words * widths[0]) / 2 + traffic.words

    steps = [_step_cycles(plan, stage, extents) for stage in plan.stages]
    cores = max(steps) * rounds * chunks
    moving = max(main_memory, channels, tasks)
    busy = max(moving, cores + moving * (1 - min(1.0, PACKETS_AHEAD / len(plan.stages[0].receives.per_step))))
    if not (plan.switches.ping_pong and plan.switches.dma):  # copies block, and each starts from idle
        stalls = 2 * rounds * chunks * (rates.first_task + len(widths) * rates.task_gap)
        busy = stalls + (max(cores, in_turn) if plan.switches.ping_pong else cores + in_turn)
    if not plan.switches.fork:
        busy = max(busy, cores * len(widths))
    start = rates.first_task + 2 * len(widths) * rates.task_gap + WORKER_CYCLES * wiring.replicas
    # The second term breaks ties in favour of slack in the other resources.
    cycles = start + busy + 0.01 * (cores + tasks + channels) + first_and_last + sum(steps)
    return Estimate(cores, main_memory, channels, tasks, cycles, rounds * chunks, tuple(steps), flows[0], flows[1])


def _product_estimate(plan: Plan, extents: Mapping[Axis, int]) -> Estimate:
    """In a round, each core takes one tile through all of k. Tiles shrink to share the rounds evenly."""
    (stage,), panels, rates = plan.stages, plan.wiring.panels, plan.wiring.device.rates
    assert panels
    *parallel, terms = (extents[axis] for axis in plan.axes)
    rounds, vectors = 1, 1 / plan.lanes
    for extent, cores, size in zip(parallel, (panels.columns, panels.rows), plan.tile, strict=False):
        count = -(-extent // (cores * size))
        rounds *= count
        vectors *= -(-extent // (count * cores * plan.lanes)) * plan.lanes
    chunks = -(-terms // panels.depth)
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
        access = window.store.access if window.store else window.access
        inner = window.spans[-1] if window.spans else None
        is_along = access and inner and inner.axis in access.axes and dimension_of(access, inner.axis) == (0, False)
        run = window.type.words * (inner.size if inner and is_along else 1)
        lost += window.words / run * (whole_vectors(run) - run + RUN_WORDS)
    return lost


def _tasks(traffic: Traffic, width: int, rounds: int, chunks: int, edges: float, in_a_row: int, plan: Plan) -> float:
    """On one channel, in a launch."""

    def in_a_round(packet: Packet) -> float:
        direct = sum(map(is_direct, packet.windows))
        if not direct:
            return 1
        at_edges = edges * width * 2 * any(window.store for window in packet.windows)
        whole = len(packet.windows) == 1 and packet.words == traffic.words
        # A read that ends in one run of memory simply runs on, in place of filler.
        runs_on = packet.windows[-1].access and len(packet.windows[-1].spans) <= 1
        return at_edges + (1 if whole else width * (direct + (packet.words < traffic.words and not runs_on)))

    per_step = sum(map(in_a_round, traffic.per_step))
    if len(traffic.per_step) == 1 and per_step < 1 + edges * width * 2 + 0.01 and not traffic.per_tile:
        # Like packets follow each other, so one task takes a whole row of tiles, or more.
        run = chunks if plan.graph.serial else in_a_row / width
        per_step -= 1 - min(1.0, 1 / run)
    return rounds * (chunks * per_step + sum(map(in_a_round, traffic.per_tile))) + len(traffic.per_launch) + 1


def _step_cycles(plan: Plan, stage: Stage, extents: Mapping[Axis, int]) -> float:
    tiling = plan.tiling
    trips, inside = {}, 1.0
    for axis in (tiling.row, tiling.lane, tiling.chunk):  # the kernel's loops, outermost first
        if axis:
            size = min(plan.size(axis), extents[axis])
            inside *= -(-size // plan.lanes) if axis is tiling.lane else size
            trips[axis] = inside
    work = sum(cycles * max((trips.get(axis, 1) for axis in axes), default=1) for axes, cycles in stage.cut.cycles)
    work += LOOP_LATENCY * inside * bool(plan.graph.serial)  # a chunk may be short, so its loop is not pipelined
    stores = sum(packet.words for packet in stage.sends.per_step) / COPY_WORDS
    copied = (len(stage.receives.per_step) - 1) * stage.receives.words
    copied += max(0, len(stage.sends.per_step) - 1) * stage.sends.words
    windows = (window for packet in stage.receives.per_step + stage.sends.per_step for window in packet.windows)
    copied += TRANSPOSE_COPIES * sum(window.words for window in windows if window.transposed)
    return STEP_CYCLES + (work + stores) * (SCALAR_SLOWDOWN if plan.lanes == 1 else 1) + copied / COPY_WORDS
