"""Makes the plan for one choice of stages, tile and wiring."""

from collections.abc import Sequence
from dataclasses import dataclass

from fortlift.decompose.aie import windows
from fortlift.decompose.aie.packets import pack
from fortlift.decompose.aie.plan import (
    Choices,
    Cut,
    Packet,
    Plan,
    Stage,
    Tiling,
    Traffic,
    Window,
    Wiring,
    whole_vectors,
)
from fortlift.decompose.aie.schedule import Switches
from fortlift.ops import Type
from fortlift.tensor.graph import Graph, Node

SMALLEST_PACKET = 16  # words


@dataclass(frozen=True)
class Outline:
    """What does not depend on the tile's size."""

    graph: Graph
    tiling: Tiling
    lanes: int
    switches: Switches
    scalars: tuple[Node, ...]
    cuts: tuple[Cut, ...]
    streams: tuple[tuple[Window, ...], ...]  # the windows into each stage, and out of the last


def spare_lanes(outline: Outline) -> int:
    """How far rows may fall short of whole vectors: the halo, if working out a result twice does no harm."""
    graph, lane = outline.graph, outline.tiling.lane
    spans = [span for stream in outline.streams for window in stream for span in window.spans if span.axis is lane]
    results = (window for stream in outline.streams[1:] for window in stream)
    is_plain = not graph.serial and outline.lanes > 1 and not any(span.mirrored for span in spans)
    if is_plain and all(window.spans and window.type in (Type.F32, Type.I32) for window in results):
        return max(span.halo for span in spans) % outline.lanes
    return 0


def outline(graph: Graph, tiling: Tiling, choices: Choices, cuts: tuple[Cut, ...]) -> Outline:
    scalars, reads = windows.operands(graph, tiling)
    links = (tuple(windows.between_cores(node, tiling) for node in cut.sends) for cut in cuts[:-1])
    results = tuple(windows.result(store, tiling) for store in graph.stores)
    lanes = choices.device.lanes if choices.vectorize else 1
    return Outline(graph, tiling, lanes, choices.switches, scalars, cuts, (tuple(reads), *links, results))


def sized(outline: Outline, tile: tuple[int, ...]) -> list[list[Window]]:
    sizes = dict(zip(outline.tiling.axes, tile, strict=True))
    return [[windows.sized(window, sizes, outline.lanes > 1) for window in stream] for stream in outline.streams]


def packet_sizes(streams: Sequence[Sequence[Window]]) -> list[tuple[int, ...]]:
    """Sizes worth trying: a packet for each large operand, or one for them all."""
    totals = [max(SMALLEST_PACKET, sum(window.words for window in stream)) for stream in streams]
    first, last = (max([SMALLEST_PACKET, *(window.words for window in streams[end])]) for end in (0, -1))
    return list(dict.fromkeys([(first, *totals[1:-1], last), (*totals[:-1], last)]))


def lay_out(
    outline: Outline, tile: tuple[int, ...], streams: Sequence[Sequence[Window]], wiring: Wiring
) -> Plan | None:
    """None if it does not fit."""
    graph = outline.graph
    sizes = list(zip(streams, wiring.packet_words, strict=True))
    if any(window.words > words for stream, words in sizes for window in stream):
        return None
    operands, *links, results = sizes
    traffic = [_operands(graph, *operands), *(_link(*link) for link in links), _results(graph, *results)]
    points = tile[0] * (tile[1] if outline.tiling.row else 1)
    carried = sum(carry.value.type.words * points for carry in graph.carries)
    stages = []
    for cut, receives, sends in zip(outline.cuts, traffic, traffic[1:], strict=False):
        scratch = held_words(receives, sends) + (whole_vectors(carried) if sends is traffic[-1] else 0)
        stages.append(Stage(cut, receives, sends, scratch))
    plan = Plan(graph, outline.tiling, tile, outline.lanes, outline.scalars, tuple(stages), wiring, outline.switches)
    return plan if all(plan.memory_bytes(stage) <= wiring.device.core.memory_bytes for stage in stages) else None


def held_words(receives: Traffic, sends: Traffic) -> int:
    """A core works in place on a step's last packet in and first packet out. It keeps the others in scratch."""
    held = [*receives.per_tile, *receives.per_step[:-1], *sends.per_step[1:], *sends.per_tile, *sends.per_launch]
    return sum(whole_vectors(packet.words) for packet in held)


def _operands(graph: Graph, reads: Sequence[Window], words: int) -> Traffic:
    def changes(window: Window) -> bool:
        return not graph.serial or any(node.axes.intersection(graph.serial) for node, _ in window.values)

    # Even with no operand a step needs a packet, which tells the core that the launch has begun.
    per_step = pack([window for window in reads if changes(window)], words) or (Packet(()),)
    return Traffic(words, per_step[::-1], pack([window for window in reads if not changes(window)], words))


def _link(values: Sequence[Window], words: int) -> Traffic:
    return Traffic(words, pack(values, words) or (Packet(()),))


def _results(graph: Graph, results: Sequence[Window], words: int) -> Traffic:
    per_step, per_tile, per_launch = [], [], []
    for window in results:
        assert window.store
        if window.store.combiner and not window.store.access.axes:
            per_launch.append(window)
        elif window.store.axes == graph.axes:
            per_step.append(window)
        else:
            per_tile.append(window)
    return Traffic(words, pack(per_step, words), pack(per_tile, words), pack(per_launch, words))
