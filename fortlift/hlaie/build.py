"""From plans to a first design: kernels that are still tensor operations, and nothing placed."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.plan import Packet, Plan, Stage, Traffic
from fortlift.decompose.tiles import round_up
from fortlift.hlaie.ir import (
    Buffer,
    Design,
    External,
    Kernel,
    Link,
    Member,
    Memory,
    Period,
    Routine,
    Slot,
    Statement,
    Stream,
    StreamRead,
    StreamWrite,
    TensorOps,
)
from fortlift.tensor.graph import Program


def build(name: str, members: Sequence[Member]) -> Design:
    """The plans have the same wiring."""
    _, _, first = members[0]
    wiring = first.wiring
    sizes = wiring.packet_bytes
    routines = tuple(
        tuple(_routine(label, program, plan, stage) for label, program, plan in members)
        for stage in range(wiring.stages)
    )
    externals, kernels, streams = [], [], []
    links: dict[str, list[Link]] = defaultdict(list)
    for number, feed in enumerate(feeds(wiring)):
        host, memory, width = f"host{number}", f"mem{feed.column}", len(feed.pipelines)
        inward, outward, ends = f"in{number}", f"out{number}", []
        externals.append(External(host, (outward,), (inward,)))
        streams.append(Stream(inward, host, memory, sizes[0] * width))
        for replica in (f"{number}_{slot}" for slot in range(width)):
            suffixes = [f"_{stage}" for stage in range(wiring.stages)] if wiring.stages > 1 else [""]
            cores = [f"core{replica}{suffix}" for suffix in suffixes]
            names = [f"in{replica}", *(f"mid{replica}_{stage}" for stage in range(wiring.stages - 1)), f"out{replica}"]
            streams += map(Stream, names, [memory, *cores], [*cores, memory], sizes)
            kernels += [Kernel(core, stage, (names[stage],), (names[stage + 1],)) for stage, core in enumerate(cores)]
            ends.append((names[0], names[-1]))
        streams.append(Stream(outward, memory, host, sizes[-1] * width))
        firsts, lasts = zip(*ends, strict=True)
        links[memory] += [((inward,), firsts), (lasts, (outward,))]
    memories = (Memory(memory, tuple(own)) for memory, own in links.items())
    return Design(name, wiring, routines, tuple(externals), tuple(memories), tuple(kernels), tuple(streams))


def _routine(label: str, program: Program, plan: Plan, number: int) -> Routine:
    name = label if len(plan.stages) == 1 else f"{label}_stage{number + 1}"
    return Routine(name, program, plan, plan.stages[number], _body(plan.stages[number], plan.device.vector_bytes))


def _body(stage: Stage, vector: int) -> tuple[Statement, ...]:
    """A step's last packet in and first packet out are used where they lie. The others wait in scratch."""
    receives, sends = stage.receives, stage.sends
    scratch = 0

    def held(kind: type[StreamRead | StreamWrite], packet: Packet, every: Period, traffic: Traffic) -> Statement:
        nonlocal scratch
        start, scratch = scratch, scratch + round_up(packet.bytes, vector)
        return kind(slots_of(packet, "scratch", start), every, start, _size(packet, traffic, vector))

    *earlier, last = receives.per_step
    body: list[Statement] = [held(StreamRead, packet, "tile", receives) for packet in receives.per_tile]
    body += [held(StreamRead, packet, "step", receives) for packet in earlier]
    body += [StreamRead(slots_of(last, "in"), "step", None, _size(last, receives, vector)), TensorOps(stage.cut.nodes)]
    body += [
        StreamWrite(slots_of(packet, "out"), "step", None, _size(packet, sends, vector))
        for packet in sends.per_step[:1]
    ]
    body += [held(StreamWrite, packet, "step", sends) for packet in sends.per_step[1:]]
    body += [held(StreamWrite, packet, "tile", sends) for packet in sends.per_tile]
    body += [held(StreamWrite, packet, "launch", sends) for packet in sends.per_launch]
    return tuple(body)


def slots_of(packet: Packet, buffer: Buffer, start: int = 0) -> tuple[Slot, ...]:
    offsets = itertools.accumulate((window.bytes for window in packet.windows), initial=start)
    return tuple(Slot(window, buffer, offset) for window, offset in zip(packet.windows, offsets, strict=False))


def _size(packet: Packet, traffic: Traffic, vector: int) -> int:
    """How much of a packet is worth copying."""
    return min(round_up(packet.bytes, vector), traffic.bytes)
