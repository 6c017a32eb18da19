"""The launch of its first loop that a design's own runtime sequence shows. Tests hold the host's launch equal to it."""

from collections import defaultdict
from dataclasses import dataclass

from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.plan import Plan
from fortlift.decompose.tiles import ceil_div
from fortlift.devices import Coordinates
from fortlift.hlaie.ir import Design
from fortlift.parameters import pipeline_parameters, product_parameters


@dataclass(frozen=True)
class Task:
    fifo: str
    descriptor: int
    offset: int
    words: int


@dataclass(frozen=True)
class ParameterWrite:
    core: Coordinates
    word: int
    value: int


@dataclass(frozen=True)
class Sample:
    title: str
    parameters: list[ParameterWrite]
    batches: list[list[Task]]  # each is started, and then awaited
    words: int

    @property
    def constants(self) -> list[int]:
        return sorted({write.value for write in self.parameters})


def sample(design: Design, plan: Plan | None) -> Sample:
    if not plan:
        return _of_no_chain(design)
    return _of_a_product(design, plan) if plan.product else _of_pipelines(design, plan)


def _of_no_chain(design: Design) -> Sample:
    """Gives each core one packet of commands. Zeros command nothing."""
    device, streams = design.device, {stream.name: stream for stream in design.streams}
    words = streams[design.externals[0].outputs[0]].bytes // device.word_bytes
    tasks = [Task(host.outputs[0], 0, 0, words) for host in design.externals]
    return Sample("an empty chain", [], [tasks], words)


def _zero_scalars(plan: Plan) -> list[int]:
    return [0] * (sum(node.type.bytes for node in plan.scalars) // plan.wiring.device.word_bytes)


def _of_pipelines(design: Design, plan: Plan) -> Sample:
    """Gives each pipeline one tile, as runtime/launch.cc would."""
    wiring = plan.wiring
    extents = [plan.size(axis) * (wiring.replicas if axis is plan.along.lane else 1) for axis in plan.axes]
    device, block = wiring.device, pipeline_parameters(wiring.device)
    common = {"kernel": 0, "rounds": 1, "chunks": 1}
    parameters, first, schedule = [], 0, plan.schedule
    for feed in feeds(wiring):
        width = len(feed.pipelines)
        for slot, pipeline in enumerate(feed.pipelines):
            stride, end = (wiring.replicas, wiring.replicas) if schedule.cyclic else (width, first + width)
            own = {"first_tile": first + slot, "tile_stride": stride, "end_tile": end}
            words = [*block.words(**common, **own, extent=extents, scalars=_zero_scalars(plan))]
            parameters += [ParameterWrite(core, word, value) for core in pipeline for word, value in words]
        first += width
    batches: dict[tuple[int, int], list[Task]] = defaultdict(list)
    offset = device.filler_bytes // device.word_bytes
    for outward, traffic in enumerate((plan.stages[0].receives, plan.stages[-1].sends)):
        for turn, (feed, external) in enumerate(zip(feeds(wiring), design.externals, strict=True)):
            (fifo,) = external.inputs if outward else external.outputs
            size = len(traffic.packets) * traffic.bytes // device.word_bytes * len(feed.pipelines)
            batch = batches[0 if schedule.forked else turn, 0 if schedule.overlaps else outward]
            batch.append(Task(fifo, device.queued_tasks * (2 * feed.channel + outward), offset, size))
            offset += size
    return Sample(
        f"{' x '.join(map(str, extents))} iterations", parameters, [batches[key] for key in sorted(batches)], offset
    )


def _of_a_product(design: Design, plan: Plan) -> Sample:
    """Launches one round of one step, as runtime/product.cc would."""
    panels, device, receives = plan.wiring.panels, plan.device, plan.stages[0].receives
    assert panels
    i, j, k = map(plan.size, plan.axes)
    panel_words, tile_words = (size // device.word_bytes for size in plan.wiring.packet_bytes)
    extents = [i * panels.columns, j * panels.rows, k]
    block, parameters = product_parameters(device), []
    common = {"kernel": 0, "first_round": 0, "rounds": 1, "rounds_along_i": 1, "chunks": 1, "rows": panels.rows}
    for number, kernel in enumerate(design.kernels):
        assert kernel.place
        column, row = divmod(number, panels.rows)
        sizes = {"first": [i * column, j * row], "size": [i, j], "stride": extents[:2], "extent": extents}
        words = block.words(**common, row=row, **sizes, left_panels=0, scalars=_zero_scalars(plan))
        parameters += [ParameterWrite(kernel.place, word, value) for word, value in words]
    hosts, objects = design.externals, sum(ceil_div(packet.bytes, receives.bytes) for packet in receives.per_tile)
    wanted = [(host.outputs[0], 0, panel_words * (1 + panels.rows * objects)) for host in hosts]
    wanted += [(host.outputs[1], 2, panel_words) for host in hosts[: panels.rows]]
    wanted += [(host.inputs[0], 1, tile_words * panels.rows) for host in hosts]
    tasks, offset = [], device.filler_bytes // device.word_bytes
    for fifo, queue, size in wanted:
        tasks.append(Task(fifo, device.queued_tasks * queue, offset, size))
        offset += size
    return Sample(f"{' x '.join(map(str, extents))} iterations", parameters, [tasks], offset)
