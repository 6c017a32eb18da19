"""From plans to a first design: kernels that are still tensor operations, and nothing placed."""

from collections import defaultdict
from collections.abc import Sequence

from fortlift.decompose.mesh import feeds
from fortlift.decompose.plan import Packet, Plan, Stage, whole_vectors
from fortlift.hlaie.ir import (
    Buffer,
    Design,
    External,
    Kernel,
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


def build(name: str, graphs: Sequence[tuple[str, Program, Plan]]) -> Design:
    """The plans have the same wiring."""
    wiring = graphs[0][2].wiring
    words = wiring.packet_words
    routines = tuple(
        tuple(_routine(label, program, plan, stage) for label, program, plan in graphs)
        for stage in range(wiring.stages)
    )
    externals, kernels, streams = [], [], []
    links: dict[str, list[tuple[tuple[str, ...], tuple[str, ...]]]] = defaultdict(list)
    for number, feed in enumerate(feeds(wiring)):
        host, memory, width = f"host{number}", f"mem{feed.column}", len(feed.pipelines)
        inward, outward, ends = f"in{number}", f"out{number}", []
        externals.append(External(host, (outward,), (inward,)))
        streams.append(Stream(inward, host, memory, words[0] * width))
        for replica in (f"{number}_{slot}" for slot in range(width)):
            cores = [f"core{replica}" + f"_{stage}" * (wiring.stages > 1) for stage in range(wiring.stages)]
            names = [f"in{replica}", *(f"mid{replica}_{stage}" for stage in range(wiring.stages - 1)), f"out{replica}"]
            streams += map(Stream, names, [memory, *cores], [*cores, memory], words)
            kernels += [Kernel(core, stage, (names[stage],), (names[stage + 1],)) for stage, core in enumerate(cores)]
            ends.append((names[0], names[-1]))
        streams.append(Stream(outward, memory, host, words[-1] * width))
        firsts, lasts = zip(*ends, strict=True)
        links[memory] += [((inward,), firsts), (lasts, (outward,))]
    memories = (Memory(memory, tuple(own)) for memory, own in links.items())
    return Design(name, wiring, routines, tuple(externals), tuple(memories), tuple(kernels), tuple(streams))


def _routine(label: str, program: Program, plan: Plan, number: int) -> Routine:
    name = label if len(plan.stages) == 1 else f"{label}_stage{number + 1}"
    return Routine(name, program, plan, plan.stages[number], _body(plan.stages[number]))


def _body(stage: Stage) -> tuple[Statement, ...]:
    """A step's last packet in and first packet out are used where they lie. The others wait in scratch."""
    receives, sends = stage.receives, stage.sends
    scratch = 0

    def transfer(
        packet: Packet, every: Period, in_place: Buffer | None, most: int
    ) -> tuple[tuple[Slot, ...], Period, int | None, int]:
        nonlocal scratch
        held = None if in_place else scratch
        slots, offset = [], held or 0
        for window in packet.windows:
            slots.append(Slot(window, in_place or "scratch", offset))
            offset += window.words
        scratch += 0 if in_place else whole_vectors(packet.words)
        return tuple(slots), every, held, min(whole_vectors(packet.words), most)

    incoming: list[tuple[Packet, Period, Buffer | None]] = [(packet, "tile", None) for packet in receives.per_tile]
    incoming += [(packet, "step", None) for packet in receives.per_step[:-1]]
    incoming.append((receives.per_step[-1], "step", "in"))
    outgoing: list[tuple[Packet, Period, Buffer | None]] = [(packet, "step", "out") for packet in sends.per_step[:1]]
    outgoing += [(packet, "step", None) for packet in sends.per_step[1:]]
    outgoing += [(packet, "tile", None) for packet in sends.per_tile]
    outgoing += [(packet, "launch", None) for packet in sends.per_launch]
    reads = [StreamRead(*transfer(*each, receives.words)) for each in incoming]
    writes = [StreamWrite(*transfer(*each, sends.words)) for each in outgoing]
    return (*reads, TensorOps(stage.cut.nodes), *writes)
