"""The launch that a design's own `aie.runtime_sequence` shows: one tile for each pipeline, of its first loop.

Real launches come from runtime/launch.cc. A test holds the two equal for this size.
"""

from collections import defaultdict
from dataclasses import dataclass

from fortlift.decompose.mesh import Place, feeds
from fortlift.hlaie.ir import Design

SCRATCH_WORDS = 1 << 16
EXTENTS_WORD, SCALARS_WORD = 8, 20
QUEUE_DEPTH = 4


@dataclass(frozen=True)
class Task:
    fifo: str
    descriptor: int
    offset: int
    words: int


@dataclass(frozen=True)
class Sample:
    title: str
    parameters: list[tuple[Place, int, int]]  # core, word, value
    batches: list[list[Task]]  # each is started, and then awaited
    words: int

    @property
    def constants(self) -> list[int]:
        return sorted({value for _, _, value in self.parameters})


def sample(design: Design) -> Sample:
    wiring, plan = design.wiring, design.routines[0][0].plan
    extents = [plan.size(axis) * (wiring.replicas if axis is plan.tiling.lane else 1) for axis in plan.axes]
    scalar_words = sum(node.type.words for node in plan.scalars)
    parameters, first, traits = [], 0, plan.traits
    for feed in feeds(wiring):
        width = len(feed.pipelines)
        for slot, pipeline in enumerate(feed.pipelines):
            stride, end = (wiring.replicas, wiring.replicas) if traits.cyclic else (width, first + width)
            words = [*enumerate([0, first + slot, stride, end, 1, 1]), *enumerate(extents, EXTENTS_WORD)]
            words += enumerate([0] * scalar_words, SCALARS_WORD)
            parameters += [(core, word, value) for core in pipeline for word, value in words]
        first += width
    batches: dict[tuple[int, int], list[Task]] = defaultdict(list)
    offset = SCRATCH_WORDS
    for outward, traffic in enumerate((plan.stages[0].receives, plan.stages[-1].sends)):
        for turn, (feed, external) in enumerate(zip(feeds(wiring), design.externals, strict=True)):
            (fifo,) = external.inputs if outward else external.outputs
            size = len(traffic.packets) * traffic.words * len(feed.pipelines)
            batch = batches[0 if traits.forked else turn, 0 if traits.asynchronous else outward]
            batch.append(Task(fifo, QUEUE_DEPTH * (2 * feed.channel + outward), offset, size))
            offset += size
    return Sample(
        f"{' x '.join(map(str, extents))} iterations", parameters, [batches[key] for key in sorted(batches)], offset
    )
