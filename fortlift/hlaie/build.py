"""From a wiring and its routines to a design: replicated pipelines, or a grid of cores for matrix products."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.plan import Panels, Wiring
from fortlift.devices import ProductShape
from fortlift.hlaie import ir
from fortlift.hlaie.ir import CallOp, Junction, RepeatOp, StreamOp, StreamReadOp, StreamWriteOp, Stride

# A memory tile's buffers in a product. Panels run ahead while the host starts a round's other tasks.
HELD_PANELS, HELD_RESULTS = 4, 2


def build(name: str, wiring: Wiring, graphs: Sequence[Sequence[ir.Routine]]) -> ir.Design:
    """Each graph has a routine for each stage. Nothing is placed yet."""
    panels, firmware, multiplier = wiring.panels, [], None
    if panels:
        multiplier = ir.Multiplier(panels.precision, panels.depth, panels.left_transposed, panels.right_transposed)
    for stage, routines in enumerate(zip(*graphs, strict=True)):
        symbol = name if wiring.stages == 1 else f"{name}_stage{stage + 1}"
        in_bytes, out_bytes = wiring.packet_bytes[stage : stage + 2]
        firmware.append(ir.Firmware(symbol, routines, in_bytes, out_bytes, multiplier))
    return _grid(name, tuple(firmware), wiring, panels) if panels else _pipelines(name, tuple(firmware), wiring)


def build_for_chains(name: str, wiring: Wiring, routines: Sequence[ir.Routine]) -> ir.Design:
    """All the memory that a core has to spare holds rows."""
    device, firmware = wiring.device, ir.Firmware(name, tuple(routines), wiring.packet_bytes[0], wiring.packet_bytes[1])
    fixed = firmware.stack_bytes + device.reserved_bytes
    spare = device.core.memory_bytes - fixed - device.chains.core_depth * sum(wiring.packet_bytes)
    return _pipelines(name, (replace(firmware, chain_bytes=spare),), wiring)


def _pipelines(name: str, firmware: tuple[ir.Firmware, ...], wiring: Wiring) -> ir.Design:
    """A memory tile deals each feed's packets to its pipelines in turn, and joins their results."""
    sizes, stages = wiring.packet_bytes, range(wiring.stages)
    externals, kernels, streams = [], list[ir.KernelOp](), []
    junctions: dict[str, list[Junction]] = defaultdict(list)
    body = _obeying if firmware[0].chain_bytes else _passing_on

    def stream(name: str, producer: str, consumer: str, size: int) -> StreamOp:
        at_a_core = wiring.device.chains.core_depth if firmware[0].chain_bytes else wiring.depth
        depths = (at_a_core if end.startswith("core") else wiring.depth for end in (producer, consumer))
        return StreamOp(name, producer, (consumer,), size, next(depths), next(depths))

    for number, feed in enumerate(feeds(wiring)):
        host, memory, inward, outward = f"host{number}", f"mem{feed.column}", f"in{number}", f"out{number}"
        replicas = [f"{number}_{slot}" for slot in range(len(feed.pipelines))]
        externals.append(ir.ExternalOp(host, (outward,), (inward,)))
        streams.append(stream(inward, host, memory, sizes[0] * len(replicas)))
        for replica in replicas:
            cores = [f"core{replica}_{stage}" for stage in stages] if len(stages) > 1 else [f"core{replica}"]
            names = [f"in{replica}", *(f"mid{replica}_{stage}" for stage in stages[:-1]), f"out{replica}"]
            streams += map(stream, names, [memory, *cores], [*cores, memory], sizes)
            kernels += map(ir.KernelOp, cores, stages, map(body, names, names[1:]))
        streams.append(stream(outward, memory, host, sizes[-1] * len(replicas)))
        junctions[memory].append(Junction((inward,), tuple(f"in{replica}" for replica in replicas)))
        junctions[memory].append(Junction(tuple(f"out{replica}" for replica in replicas), (outward,)))
    memories = tuple(ir.MemoryOp(memory, tuple(own)) for memory, own in junctions.items())
    return ir.Design(name, wiring.device, firmware, tuple(externals), memories, tuple(kernels), tuple(streams))


def _passing_on(source: str, target: str) -> ir.Operations:
    """The firmware takes each packet, and says how many it then has to give."""
    taken = ("parameters", "state", "in", "scratch")
    give = StreamWriteOp(target, "out", (CallOp("give", (*taken, "out", "number")),))
    return (StreamReadOp(source, "in", (CallOp("take", taken), RepeatOp(0, "number", (give,)))),)


def _obeying(source: str, target: str) -> ir.Operations:
    """The firmware works through its commands, and holds no packet meanwhile, so that DMA can go on."""
    work = CallOp("work", ("state", "scratch"))
    take = StreamReadOp(source, "in", (CallOp("take", ("state", "scratch", "in")),))
    give = StreamWriteOp(target, "out", (CallOp("give", ("state", "scratch", "out")),))
    return take, work, RepeatOp(0, "number", (give, work))


def _grid(name: str, firmware: tuple[ir.Firmware, ...], wiring: Wiring, panels: Panels) -> ir.Design:
    """A column of cores shares each left panel. Its memory tile also sends the right ones to the row of its number."""
    panel, tile = wiring.packet_bytes
    columns, rows = range(panels.columns), range(panels.rows)
    layouts = _blocks(panels, wiring.device.product) if panels.precision == "f32" else {"left": (), "right": ()}
    externals, memories, streams = [], [], []
    for column in columns:
        host, memory, joined = f"host{column}", f"mem{column}", f"out{column}"
        sharers = {"left": tuple(f"core{column}_{row}" for row in rows)}
        if column in rows:
            sharers["right"] = tuple(f"core{each}_{column}" for each in columns)
        junctions = []
        for side, cores in sharers.items():
            inward, shared = f"in_{side}{column}", f"{side}{column}"
            streams.append(StreamOp(inward, host, (memory,), panel, HELD_PANELS, HELD_PANELS))
            streams.append(StreamOp(shared, memory, cores, panel, HELD_PANELS, wiring.depth, layouts[side]))
            junctions.append(Junction((inward,), (shared,)))
        results = {f"{joined}_{row}": core for row, core in enumerate(sharers["left"])}
        streams += [StreamOp(result, core, (memory,), tile, 1, HELD_RESULTS) for result, core in results.items()]
        streams.append(StreamOp(joined, memory, (host,), tile * panels.rows, HELD_RESULTS, HELD_RESULTS))
        externals.append(ir.ExternalOp(host, (joined,), tuple(f"in_{side}{column}" for side in sharers)))
        memories.append(ir.MemoryOp(memory, (*junctions, Junction(tuple(results), (joined,)))))
    kernels = tuple(
        ir.KernelOp(f"core{column}_{row}", 0, _summing(f"left{column}", f"right{row}", f"out{column}_{row}", panels))
        for column, row in itertools.product(columns, rows)
    )
    return ir.Design(name, wiring.device, firmware, tuple(externals), tuple(memories), kernels, tuple(streams))


def _summing(left: str, right: str, results: str, panels: Panels) -> ir.Operations:
    """The sums lie in the object that will carry the results. The other operands follow the last left panel."""
    common = ("parameters", "state", "sums", "scratch")
    both = StreamReadOp(right, "right", (CallOp("step", (*common, "left", "right")),))
    step: ir.Operations = (StreamReadOp(left, "left", (both,)),)
    if panels.precision == "f32":  # `step` only cuts floats up, so that the next panels arrive during the products
        step += (CallOp("multiply", ("state", "sums", "scratch")),)
    take = StreamReadOp(left, "object", (CallOp("take", (*common, "object")),))
    tile = (*step, RepeatOp(0, "chunk", step), RepeatOp(1, "operand", (take,)), CallOp("finish", common))
    return (StreamWriteOp(results, "sums", tile),)


def _blocks(panels: Panels, shape: ProductShape) -> dict[str, tuple[Stride, ...]]:
    """How a memory tile walks the panels to send them as the blocks of an mmul. The cores make those of bfloat16s."""
    side, width, depth = shape.side, shape.width, shape.depth
    slabs = panels.depth // depth
    i, k = (panels.depth, 1) if panels.left_transposed else (1, side)  # strides
    left = Stride(slabs, depth * k), Stride(side // width, width * i), Stride(depth, k), Stride(width, i)
    j, k = (1, side) if panels.right_transposed else (panels.depth, 1)
    return {"left": left, "right": (Stride(slabs, depth * k), Stride(side, j), Stride(depth, k))}
