"""The launch that a design's own `aie.runtime_sequence` shows: one tile for each pipeline, of its first loop.

Real launches come from runtime/launch.cc. A test holds the two equal for this size.
"""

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
    tasks: list[Task]
    words: int

    @property
    def constants(self) -> list[int]:
        return sorted({value for _, _, value in self.parameters})


def sample(design: Design) -> Sample:
    wiring, plan = design.wiring, design.routines[0][0].plan
    extents = [plan.size(axis) * (wiring.replicas if axis is plan.tiling.lane else 1) for axis in plan.axes]
    scalar_words = sum(node.type.words for node in plan.scalars)
    parameters, first = [], 0
    for feed in feeds(wiring):
        width = len(feed.pipelines)
        for slot, pipeline in enumerate(feed.pipelines):
            words = [*enumerate([0, first + slot, width, first + width, 1, 1]), *enumerate(extents, EXTENTS_WORD)]
            words += enumerate([0] * scalar_words, SCALARS_WORD)
            parameters += [(core, word, value) for core in pipeline for word, value in words]
        first += width
    tasks, offset = [], SCRATCH_WORDS
    for outward, traffic in enumerate((plan.stages[0].receives, plan.stages[-1].sends)):
        for feed, external in zip(feeds(wiring), design.externals, strict=True):
            (fifo,) = external.inputs if outward else external.outputs
            size = len(traffic.packets) * traffic.words * len(feed.pipelines)
            tasks.append(Task(fifo, QUEUE_DEPTH * (2 * feed.channel + outward), offset, size))
            offset += size
    return Sample(f"{' x '.join(map(str, extents))} iterations", parameters, tasks, offset)
