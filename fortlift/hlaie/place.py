"""Picks a tile for each kernel, memory and external, and the DMA channels of each stream."""

from collections.abc import Sequence
from dataclasses import replace

from fortlift.decompose.aie.mesh import Feed
from fortlift.devices import MEMORY_ROW, SHIM_ROW, Coordinates
from fortlift.hlaie.ir import Channels, Design, ExternalOp, KernelOp, MemoryOp, StreamOp


def place(design: Design, feeds: Sequence[Feed]) -> Design:
    cores = (core for feed in feeds for pipeline in feed.pipelines for core in pipeline)
    shims = dict(zip(design.externals, feeds, strict=True))
    memories = zip(design.memories, dict.fromkeys(feed.column for feed in feeds), strict=True)
    parts, last = design.parts, design.device.memory.channels - 1
    first_for_shims = design.device.memory.channels - design.device.shim.channels
    outer = {name for external in design.externals for name in external.inputs + external.outputs}

    def channels(stream: StreamOp) -> Channels | None:
        """A memory tile's last channels serve the shim, and the others the cores.

        Even and odd channels draw on separate pools of descriptors. The two ends of a feed need many, so they go on
        opposite sides.
        """

        def rank(streams: Sequence[str]) -> int:
            return [name for name in streams if name not in outer].index(stream.name)

        match parts[stream.producer], parts[stream.consumers[0]]:
            case ExternalOp() as host, MemoryOp():
                channel = shims[host].channel + host.outputs.index(stream.name)
                return Channels(channel, first_for_shims + channel)
            case MemoryOp(), ExternalOp() as host:
                return Channels(last - shims[host].channel, shims[host].channel)
            case KernelOp(), KernelOp():
                return None
            case producer, consumer:
                return Channels(rank(producer.outputs), rank(consumer.inputs))

    return replace(
        design,
        externals=tuple(replace(external, place=Coordinates(feed.shim, SHIM_ROW)) for external, feed in shims.items()),
        memories=tuple(replace(memory, place=Coordinates(column, MEMORY_ROW)) for memory, column in memories),
        kernels=tuple(replace(kernel, place=core) for kernel, core in zip(design.kernels, cores, strict=True)),
        streams=tuple(replace(stream, channels=channels(stream)) for stream in design.streams),
    )
