"""Forecasts a plan's cycles at one size, by following a launch as the runtime makes it. Nothing runs.

`estimate` ranks plans for long runs, where the busiest resource is all that matters. A short launch is mostly its start
and its end, and leaves feeds and cores idle. So this one deals the tiles out, and takes the longest path.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from fortlift.decompose.aie.estimate import COUNTING_WORDS, PACKETS_AHEAD, Estimate, Flow, estimate, step_cycles
from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.plan import Packet, Plan, Stage, Traffic, use_of
from fortlift.decompose.tiles import ceil_div, round_up
from fortlift.decompose.windows import ADJACENT, Window
from fortlift.ops import Op
from fortlift.parameters import product_parameters
from fortlift.tensor.graph import Axis


@dataclass(frozen=True)
class _Share:
    """The tiles of one feed. In each round its pipelines all take packets, if only filler."""

    width: int
    tiles: int

    @property
    def rounds(self) -> int:
        return ceil_div(self.tiles, self.width)

    @property
    def in_the_last(self) -> int:
        return self.tiles - (self.rounds - 1) * self.width


def forecast(plan: Plan, extents: Mapping[Axis, int]) -> Estimate:
    if plan.product:
        guess = estimate(plan, extents)
        return replace(guess, cycles=guess.cycles + _product_parameters(plan))
    if plan.schedule.overlaps and (plan.schedule.forked or len(feeds(plan.wiring)) == 1):
        return _Launch(plan, extents).forecast()
    return estimate(plan, extents)  # copies or feeds take turns, which it already counts


def _product_parameters(plan: Plan) -> int:
    """Rounding the panels to bfloat16 is a launch too."""
    members = takewhile(lambda member: member.name != "unused", product_parameters(plan.device).members)
    launches = 2 if plan.wiring.panels and plan.wiring.panels.precision == "bf16" else 1
    words = launches * sum(member.count or 1 for member in members) + _scalar_words(plan)
    return plan.device.rates.parameter_write * words * plan.wiring.replicas


def _scalar_words(plan: Plan) -> int:
    return sum(node.type.bytes for node in plan.scalars) // plan.device.word_bytes


def _stage_cycles(plan: Plan, stage: Stage, extents: Mapping[Axis, int]) -> float:
    """Of an average step, since a tile's last chunk may be short."""
    chunks = {axis: ceil_div(extents[axis], plan.tiling.count([axis], extents)) for axis in plan.graph.serial}
    if fast := stage.cut.fast:
        # The table of costs has only the dearest conversion of each type. One between integers is like a sum.
        cycles, latency = dict(fast.cycles), fast.latency
        for node in stage.cut.nodes:
            if node.op is Op.CONVERT and node.type.is_integer and node.args[0].type.is_integer:
                _, type = use = use_of(node)
                saved = max(fast.costs.cycles(*use) - fast.costs.cycles(Op.ADD.label, type), 0)
                cycles[node.axes] -= saved
                latency = max(latency - saved * bool(node.axes), 0)
        stage = replace(stage, cut=replace(stage.cut, bodies=(replace(fast, cycles=cycles, latency=latency),)))
    return step_cycles(plan, stage, {**extents, **chunks})


class _Launch:
    """Times are counted from the end of the parameters, which the instruction stream writes first."""

    def __init__(self, plan: Plan, extents: Mapping[Axis, int]) -> None:
        self._plan, self._extents, self._rates = plan, extents, plan.device.rates
        self._in, self._out = plan.stages[0].receives, plan.stages[-1].sends
        self._stages = tuple(_stage_cycles(plan, stage, extents) for stage in plan.stages)
        self._chunks = plan.tiling.count(plan.graph.serial, extents)
        self._tiles = plan.tiling.count(plan.parallel, extents)
        rounds, left = divmod(self._tiles, plan.wiring.replicas)
        self._shares = []
        for width in (len(feed.pipelines) for feed in feeds(plan.wiring)):
            if count := rounds * width + min(left, width):
                self._shares.append(_Share(width, count))
            left -= min(left, width)

    def forecast(self) -> Estimate:
        plan, rates, shares = self._plan, self._rates, self._shares
        words = COUNTING_WORDS + len(plan.axes) + _scalar_words(plan)
        parameters = rates.parameter_write * words * plan.wiring.stages * sum(share.width for share in shares)
        tasks = [self._tasks(traffic, share) for traffic in (self._in, self._out) for share in shares]
        issuing = sum(tasks) * rates.task_gap
        reading, writing = self._main_memory(self._in), self._main_memory(self._out)
        ends = [
            *(self._through(number, tasks) for number in range(len(shares))),
            rates.task_gap + reading,
            rates.task_gap * (len(shares) + 1) + writing,
            issuing + rates.write_latency + self._out.bytes / rates.stream_bytes,
        ]
        steps = shares[0].rounds * self._chunks
        streams = [max(self._streaming(traffic, share) for share in shares) for traffic in (self._in, self._out)]
        inward, outward = (
            Flow(self._bytes(self._in), max(reading, streams[0])),
            Flow(self._bytes(self._out), max(writing, streams[1])),
        )
        resources = steps * max(self._stages), max(reading, writing), max(streams), issuing
        return Estimate(*resources, parameters + max(ends), steps, self._stages, inward, outward)

    def _through(self, feed: int, tasks: Sequence[float]) -> float:
        """When a feed's last result is back. A packet moves whole, to the memory tile and then on."""
        rates, share, inward, outward = self._rates, self._shares[feed], self._in, self._out
        hop, write = inward.bytes / rates.stream_bytes, outward.bytes / rates.stream_bytes
        streaming, steps, last = self._streaming(inward, share), share.rounds * self._chunks, share.in_the_last
        read = streaming / self._packets(inward, share)

        def flowing(task: float) -> float:
            """The first task of every channel is started before any second one, and inputs before outputs."""
            return rates.task_gap * (sum(min(count, task - 1) for count in tasks) + feed + 1) + rates.read_latency

        arrived = max(flowing(1) + streaming, flowing(tasks[feed]) + streaming / tasks[feed])
        first_step = flowing(1) + read * ((len(inward.packets) - 1) * share.width + last) + hop + sum(self._stages)
        unhidden = streaming / steps * max(0.0, 1 - PACKETS_AHEAD / len(inward.per_step))
        last_step = max(
            first_step + (steps - 1) * (max(self._stages) + unhidden),
            arrived - read * (share.width - last) + hop + sum(self._stages),
        )
        return max(
            last_step + write * (len(outward.packets) * share.width - last + 2),
            first_step - read * (last - 1) + write + self._streaming(outward, share),
            arrived + hop + 2 * write,  # filler, through a pipeline without a tile
        )

    def _packets(self, traffic: Traffic, share: _Share) -> int:
        each = share.rounds * (len(traffic.per_tile) + self._chunks * len(traffic.per_step)) + len(traffic.per_launch)
        return each * share.width

    def _bytes(self, traffic: Traffic) -> int:
        return sum(self._packets(traffic, share) for share in self._shares) * traffic.bytes

    def _streaming(self, traffic: Traffic, share: _Share) -> float:
        stalls = 1 / self._rates.words_per_read_stall if traffic is self._in else 0
        return self._packets(traffic, share) * traffic.bytes / self._rates.stream_bytes * (1 + stalls)

    def _main_memory(self, traffic: Traffic) -> float:
        times = ((traffic.per_tile, self._tiles), (traffic.per_step, self._tiles * self._chunks))
        lost = sum(
            count * self._lost(window) for packets, count in times for packet in packets for window in packet.windows
        )
        return (self._bytes(traffic) + lost) / self._rates.dram_bytes

    def _used(self, axis: Axis) -> float:
        """Iterations in a tile, on average."""
        return self._extents[axis] / self._plan.tiling.count([axis], self._extents)

    def _sizes(self, window: Window) -> list[float]:
        """A result is written exactly. An operand is read whole, but for the rows past an edge."""
        sizes = [float(span.size) for span in window.spans]
        for place, span in enumerate(window.spans):
            used = self._used(span.axis) + span.halo
            if window.store or _is_cut(window, place, used):
                sizes[place] = used
        return sizes

    def _lost(self, window: Window) -> float:
        """Main memory serves whole bursts, and each run of adjacent bytes costs a little more. This is in bytes."""
        if not window.is_direct or _is_linear(window):
            return 0
        sizes, rates = self._sizes(window), self._rates
        elements = sizes[-1] if window.spans[-1].depth == ADJACENT else 1
        run = math.ceil(window.element_bytes * elements)
        return math.prod(sizes) / elements * (round_up(run, rates.dram_line_bytes) - run + rates.dram_run_bytes)

    def _ragged(self, window: Window) -> float:
        """The share of the tiles in which filler follows it."""
        whole = 1.0
        for place, span in enumerate(window.spans):
            count, size = self._plan.tiling.count([span.axis], self._extents), self._plan.size(span.axis)
            last = self._extents[span.axis] - (count - 1) * size
            if last < size if window.store else _is_cut(window, place, last + span.halo):
                whole *= 1 - 1 / count
        return 1 - whole

    def _tasks(self, traffic: Traffic, share: _Share) -> float:
        if not any(window.is_direct for window in traffic.windows):
            return 1  # the host stages them all in one piece

        def in_a_round(packets: Sequence[Packet], working: int) -> float:
            return sum(self._pieces(packet, traffic, working, share.width) for packet in packets)

        def of(packets: Sequence[Packet]) -> float:
            return (share.rounds - 1) * in_a_round(packets, share.width) + in_a_round(packets, share.in_the_last)

        count = self._chunks * of(traffic.per_step) + of(traffic.per_tile) + bool(traffic.per_launch)
        if len(traffic.per_step) == 1 and not traffic.per_tile and _is_one_piece(traffic.per_step[0], traffic):
            # Like packets follow each other, so one task takes a whole row of tiles, or more.
            in_a_row = self._plan.tiling.count([self._plan.along.lane], self._extents)
            run = self._chunks if self._chunks > 1 else max(1.0, in_a_row / share.width)
            steps = share.rounds * self._chunks
            count -= steps - math.ceil(steps / run)
        return max(count, 1)

    def _pieces(self, packet: Packet, traffic: Traffic, working: int, width: int) -> float:
        """The tasks that bring one packet for each pipeline of a feed."""
        direct = [window for window in packet.windows if window.is_direct]
        if not direct:
            return 1
        ragged = [self._ragged(window) for window in direct]
        idle = working < width and not _runs_on(packet.windows[-1])
        if _is_one_piece(packet, traffic):
            return max(1, 1 - ragged[0] + 2 * working * ragged[0]) + idle * (1 - ragged[0])
        staged = len(direct) < len(packet.windows)
        fills = packet.bytes < traffic.bytes and not _runs_on(packet.windows[-1])
        return working * (len(direct) + staged + sum(ragged[:-1]) + max(fills, ragged[-1])) + (idle and not fills)


def _is_linear(window: Window) -> bool:
    return not window.spans or (len(window.spans) == 1 and window.spans[0].depth == ADJACENT)


def _is_cut(window: Window, place: int, used: float) -> bool:
    """Whether a read stops at an edge, which it does along its outermost span if that saves half."""
    span = window.spans[place]
    return place == 0 and 2 * used <= span.size and not (span.mirrored or _is_linear(window))


def _runs_on(window: Window) -> bool:
    """Whether its transfer can simply go on, in place of filler."""
    return not window.is_direct or (not window.store and _is_linear(window))


def _is_one_piece(packet: Packet, traffic: Traffic) -> bool:
    return len(packet.windows) == 1 and (packet.bytes == traffic.bytes or _runs_on(packet.windows[0]))
