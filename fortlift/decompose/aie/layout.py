"""Makes the plan for one choice of stages, tile, packets and workers."""

from collections.abc import Sequence
from dataclasses import dataclass

from fortlift.decompose import schedule
from fortlift.decompose.aie import windows
from fortlift.decompose.aie.packets import pack
from fortlift.decompose.aie.plan import Choices, Cut, Packet, Plan, Stage, TileAxes, Traffic, Wiring, has_chunks
from fortlift.decompose.aie.tiling import lanes_for
from fortlift.decompose.tiles import round_up
from fortlift.decompose.windows import Window
from fortlift.devices import AieDevice
from fortlift.tensor.graph import Graph, Node


@dataclass(frozen=True)
class Outline:
    """What does not depend on the tile's size."""

    graph: Graph
    along: TileAxes
    choices: Choices
    lanes: int
    scalars: tuple[Node, ...]
    cuts: tuple[Cut, ...]
    streams: tuple[tuple[Window, ...], ...]  # the windows into each stage, and out of the last


def outline(graph: Graph, along: TileAxes, choices: Choices, cuts: tuple[Cut, ...]) -> Outline:
    scalars = windows.launch_scalars(graph, choices.device)
    reads = windows.operands(graph, along, scalars)
    links = (tuple(windows.between_cores(node, along) for node in cut.sends) for cut in cuts[:-1])
    results = tuple(windows.result(store, along) for store in graph.stores)
    lanes = lanes_for(graph, choices.device) if choices.vectorize else 1
    return Outline(graph, along, choices, lanes, scalars, cuts, (tuple(reads), *links, results))


def spare_lanes(outline: Outline) -> int:
    """How far rows may fall short of whole vectors: the halo, if working out a result twice does no harm."""
    graph, lane = outline.graph, outline.along.lane
    spans = [span for stream in outline.streams for window in stream for span in window.spans if span.axis is lane]
    results = (window for stream in outline.streams[1:] for window in stream)
    is_plain = not graph.serial and outline.lanes > 1 and not any(span.mirrored for span in spans)
    has_narrow_rows = any(window.element_bytes < window.type.bytes for window in outline.streams[0])
    if is_plain and not has_narrow_rows and all(window.spans and windows.is_native(window) for window in results):
        return max(span.halo for span in spans) % outline.lanes
    return 0


def sized(outline: Outline, tile: tuple[int, ...]) -> list[list[Window]]:
    sizes, device = dict(zip(outline.along.axes, tile, strict=True)), outline.choices.device
    return [[windows.sized(window, sizes, outline.lanes, device) for window in stream] for stream in outline.streams]


def packet_sizes(streams: Sequence[Sequence[Window]], device: AieDevice) -> list[tuple[int, ...]]:
    """Sizes worth trying: a packet for each large operand, or one for them all. None is less than a vector."""
    totals = [max(device.vector_bytes, sum(window.bytes for window in stream)) for stream in streams]
    first, last = (max([device.vector_bytes, *(window.bytes for window in streams[end])]) for end in (0, -1))
    return list(dict.fromkeys([(first, *totals[1:-1], last), (*totals[:-1], last)]))


def lay_out(
    outline: Outline,
    tile: tuple[int, ...],
    streams: Sequence[Sequence[Window]],
    packet_bytes: tuple[int, ...],
    workers: int,
    feeds: int,
) -> Plan | None:
    """Gives None if a window does not fit its packet, or a stage its core."""
    graph, device = outline.graph, outline.choices.device
    sizes = list(zip(streams, packet_bytes, strict=True))
    if any(window.bytes > size for stream, size in sizes for window in stream):
        return None
    operands, *links, results = (_Packer(graph, device, *each) for each in sizes)
    traffic = [operands.as_operands(), *(link.as_link() for link in links), results.as_results()]

    # A blocking copy in would never end if the core could neither take its packets nor get rid of its results.
    ahead = min(len(traffic[0].packets), len(traffic[-1].packets)) <= 2
    history = schedule.scheduled(outline.choices.switches, workers, bool(graph.live), ahead)
    tiling = outline.along.tiling(graph, tile, schedule.last(history))
    wiring = Wiring(device, tiling.schedule.workers, packet_bytes, feeds, tiling.schedule.buffers)

    waiting = graph.carries if has_chunks(graph, tiling) else ()
    carried = tiling.points(graph.parallel) * sum(carry.value.type.bytes for carry in waiting)
    stages = []
    for cut, receives, sends in zip(outline.cuts, traffic, traffic[1:], strict=False):
        states = [carried] * (2 if cut.fast else 1) if sends is traffic[-1] else []  # a fast body's wait for its test
        held = [*(packet.bytes for packet in held_packets(receives, sends)), *states]
        stages.append(Stage(cut, receives, sends, sum(round_up(size, device.vector_bytes) for size in held)))
    plan = Plan(graph, outline.along, tiling, history, outline.lanes, outline.scalars, tuple(stages), wiring)
    return plan if all(plan.memory_bytes(stage) <= device.core.memory_bytes for stage in stages) else None


def held_packets(receives: Traffic, sends: Traffic) -> list[Packet]:
    """A core works in place on a step's last packet in and first packet out. It keeps the others in scratch."""
    return [*receives.per_tile, *receives.per_step[:-1], *sends.per_step[1:], *sends.per_tile, *sends.per_launch]


@dataclass(frozen=True)
class _Packer:
    """Sorts the windows of one stream by how often they travel."""

    graph: Graph
    device: AieDevice
    windows: Sequence[Window]
    bytes: int

    def _packed(self, windows: Sequence[Window]) -> tuple[Packet, ...]:
        return pack(windows, self.bytes, self.device)

    def as_operands(self) -> Traffic:
        def changes(window: Window) -> bool:
            return not self.graph.serial or not window.contents[0].node.axes.isdisjoint(self.graph.serial)

        # Even with no operand a step needs a packet, which tells the core that the launch has begun.
        per_step = self._packed(list(filter(changes, self.windows))) or (Packet(()),)
        return Traffic(self.bytes, per_step[::-1], self._packed([each for each in self.windows if not changes(each)]))

    def as_link(self) -> Traffic:
        return Traffic(self.bytes, self._packed(self.windows) or (Packet(()),))

    def as_results(self) -> Traffic:
        per_step, per_tile, per_launch = [], [], []
        for window in self.windows:
            assert window.store
            if window.store.combiner and not window.store.access.axes:
                per_launch.append(window)
            elif window.store.axes == self.graph.axes:
                per_step.append(window)
            else:
                per_tile.append(window)
        return Traffic(self.bytes, self._packed(per_step), self._packed(per_tile), self._packed(per_launch))
