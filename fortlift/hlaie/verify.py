"""What makes a design well formed, at any point between the passes."""

from collections import Counter
from collections.abc import Iterable

from fortlift.diagnostics import require
from fortlift.hlaie import ir
from fortlift.tensor.graph import Node


def verify(design: ir.Design) -> None:
    device, streams = design.wiring.device, {stream.name: stream for stream in design.streams}
    for part in design.parts.values():
        inputs, outputs = _ports(part)
        most = device.memory.channels if isinstance(part, ir.Memory) else device.core.channels
        require(max(len(inputs), len(outputs)) <= most, f"{part.name} has more than {most} streams in or out")
        arriving = sorted(stream.name for stream in design.streams if part.name in stream.consumers)
        leaving = sorted(stream.name for stream in design.streams if part.name == stream.producer)
        require(sorted(inputs) == arriving, f"{part.name} and its inputs disagree")
        require(sorted(outputs) == leaving, f"{part.name} and its outputs disagree")
    for memory in design.memories:
        for sources, targets in memory.links:
            taken, given = (sum(streams[name].bytes for name in side) for side in (sources, targets))
            require(taken == given and 1 in (len(sources), len(targets)), f"{memory.name} has a lopsided link")
    _verify_placement(design)
    for routine in (routine for stage in design.routines for routine in stage):
        _verify_routine(routine)


def _ports(part: ir.External | ir.Memory | ir.Kernel) -> tuple[list[str], list[str]]:
    if isinstance(part, ir.Memory):
        return [name for link in part.links for name in link[0]], [name for link in part.links for name in link[1]]
    return list(part.inputs), list(part.outputs)


def _verify_placement(design: ir.Design) -> None:
    parts = design.parts
    taken = Counter(part.place for part in parts.values() if part.place and not isinstance(part, ir.External))
    require(max(taken.values(), default=1) == 1, "two parts share a tile")
    channels: Counter[object] = Counter()
    for stream in design.streams:
        first, second = parts[stream.producer].place, parts[stream.consumer].place
        if stream.fifo and stream.fifo.channels:
            channels.update([(first, "out", stream.fifo.channels[0])])
            channels.update((parts[name].place, "in", stream.fifo.channels[1]) for name in stream.consumers)
        elif stream.fifo:
            apart = abs(first[0] - second[0]) + abs(first[1] - second[1]) if first and second else None
            require(apart == 1, f"{stream.name} has no channel, yet its ends are not neighbours")
    require(max(channels.values(), default=1) == 1, "two streams share a DMA channel")


def _verify_routine(routine: ir.Routine) -> None:
    stage = routine.stage
    room = {"in": stage.receives.bytes, "out": stage.sends.bytes, "scratch": stage.scratch_bytes}
    slots = [slot for each in routine.body if isinstance(each, ir.Transfer) for slot in each.slots]
    for slot in slots:
        require(slot.offset + slot.window.bytes <= room[slot.buffer], f"{slot.window.name} lies outside its buffer")
    require(
        isinstance(routine.body[0], ir.StreamRead | ir.Multiply), f"{routine.name} does not begin by reading its stream"
    )
    _verify_block(routine.body, set(), routine.name)


def _verify_block(body: Iterable[ir.Statement], known: set[Node], name: str) -> None:
    """Each value is defined before it is used, in a loop around the use."""
    for statement in body:
        require(known.issuperset(ir.values_used(statement)), f"{name} uses a value before it is defined")
        match statement:
            case ir.For(body=inner) | ir.Lanes(inner) | ir.AfterLastChunk(inner):
                _verify_block(inner, set(known), name)
            case ir.Let(node) | ir.Load(node):
                known.add(node)
            case ir.AddSums(carry):
                known.add(carry.final)
            case ir.Carried("resume", carries):
                known.update(node for carry in carries for node in (carry.value, carry.final))
