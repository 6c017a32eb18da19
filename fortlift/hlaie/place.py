"""Picks a tile for each kernel, memory and external, and makes each stream an object FIFO."""

import itertools
from dataclasses import replace

from fortlift.decompose.aie.mesh import Place, feeds
from fortlift.devices import MEMORY_ROW, SHIM_ROW
from fortlift.hlaie.ir import Design, External, Fifo, Kernel, Memory, Stream

# A memory tile's channels 0 to 3 serve the cores, and 4 and 5 the shim. Even and odd channels draw on separate pools
# of descriptors, and the two ends of a feed need many, so they go on opposite sides.
FROM_SHIM = (4, 5)
TO_SHIM = (5, 4)


def place(design: Design) -> Design:
    layout = feeds(design.wiring)
    cores = (core for feed in layout for pipeline in feed.pipelines for core in pipeline)
    columns = dict.fromkeys(feed.column for feed in layout)
    shims = zip(design.externals, layout, strict=True)
    memories = zip(design.memories, columns, strict=True)
    design = replace(
        design,
        externals=tuple(replace(external, place=Place(feed.shim, SHIM_ROW)) for external, feed in shims),
        memories=tuple(replace(memory, place=Place(column, MEMORY_ROW)) for memory, column in memories),
        kernels=tuple(replace(kernel, place=core) for kernel, core in zip(design.kernels, cores, strict=True)),
    )
    parts = design.parts
    shim_channel = {external.name: feed.channel for external, feed in zip(design.externals, layout, strict=True)}
    to_cores = {memory.name: itertools.count() for memory in design.memories}  # the channels that are still free
    from_cores = {memory.name: itertools.count() for memory in design.memories}

    def fifo(stream: Stream) -> Fifo:
        channels = None
        match parts[stream.producer], parts[stream.consumer]:
            case External(host), Memory():
                channels = shim_channel[host], FROM_SHIM[shim_channel[host]]
            case Memory(), External(host):
                channels = TO_SHIM[shim_channel[host]], shim_channel[host]
            case Memory(memory), Kernel():
                channels = next(to_cores[memory]), 0
            case Kernel(), Memory(memory):
                channels = 0, next(from_cores[memory])
        return Fifo(design.wiring.depth, channels)

    return replace(design, streams=tuple(replace(stream, fifo=fifo(stream)) for stream in design.streams))
