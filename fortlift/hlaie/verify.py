"""What makes a design well formed, before placement and after it."""

from collections import Counter

from fortlift.diagnostics import require
from fortlift.hlaie import ir

MOST_OPERANDS = 252  # a command's length has 8 bits


def verify(design: ir.Design) -> None:
    device, sizes = design.device, {stream.name: stream.bytes for stream in design.streams}
    kinds = {ir.ExternalOp: device.shim, ir.MemoryOp: device.memory, ir.KernelOp: device.core}
    for part in design.parts.values():
        most = kinds[type(part)].channels
        require(max(len(part.inputs), len(part.outputs)) <= most, f"{part.name} has more than {most} streams in or out")
        arriving = sorted(stream.name for stream in design.streams if part.name in stream.consumers)
        leaving = sorted(stream.name for stream in design.streams if part.name == stream.producer)
        require(sorted(part.inputs) == arriving, f"{part.name} and its inputs disagree")
        require(sorted(part.outputs) == leaving, f"{part.name} and its outputs disagree")
    for memory in design.memories:
        for junction in memory.junctions:
            sides = junction.inputs, junction.outputs
            taken, given = (sum(sizes[name] for name in side) for side in sides)
            require(taken == given and 1 in map(len, sides), f"{memory.name} has a lopsided junction")
    for kernel in design.kernels:
        firmware = design.firmware[kernel.stage]
        expected = dict.fromkeys(kernel.inputs, firmware.in_bytes) | dict.fromkeys(kernel.outputs, firmware.out_bytes)
        require(expected.items() <= sizes.items(), f"the firmware of {kernel.name} expects objects of another size")
        _verify_body(kernel.body, set(ir.OWN_BUFFERS))
    for firmware in design.firmware:
        for routine in firmware.routines:
            _verify_routine(routine, firmware, device.scalar_bytes)
    _verify_placement(design)


def _verify_body(body: ir.Operations, held: set[str]) -> None:
    for operation in body:
        match operation:
            case ir.CallOp(function, operands):
                require(held.issuperset(operands), f"{function} is given an object that is not held")
            case ir.StreamReadOp(_, name, inner) | ir.StreamWriteOp(_, name, inner) | ir.RepeatOp(_, name, inner):
                _verify_body(inner, {*held, name})


def _verify_routine(routine: ir.Routine, firmware: ir.Firmware, scalar_bytes: int) -> None:
    room = {"scalars": scalar_bytes, "in": firmware.in_bytes, "out": firmware.out_bytes}
    room |= {"scratch": routine.scratch_bytes, "operands": MOST_OPERANDS}
    ends: Counter[str] = Counter()
    for binding in sorted(routine.bindings, key=lambda each: each.offset):
        require(binding.offset >= ends[binding.buffer], f"{binding.parameter.name} overlaps another window")
        ends[binding.buffer] = binding.offset + binding.bytes
        require(ends[binding.buffer] <= room[binding.buffer], f"{binding.parameter.name} lies outside its buffer")
    require(bool(routine.scale) == bool(firmware.multiplier), "only a matrix product has a multiplier")


def _verify_placement(design: ir.Design) -> None:
    places = {name: part.place for name, part in design.parts.items() if part.place}
    if not places:
        return
    own_tiles = [places[part.name] for part in design.memories] + [places[part.name] for part in design.kernels]
    require(len(set(own_tiles)) == len(own_tiles), "two parts share a tile")
    ports = []
    for stream in design.streams:
        source, targets = places[stream.producer], [places[name] for name in stream.consumers]
        if stream.channels:
            ports.append((source, "out", stream.channels.producer))
            ports += [(target, "in", stream.channels.consumer) for target in targets]
        else:
            apart = [abs(source.column - target.column) + abs(source.row - target.row) for target in targets]
            require(apart == [1], f"{stream.name} has no channel, yet its ends are not neighbours")
    require(len(set(ports)) == len(ports), "two streams share a DMA channel")
