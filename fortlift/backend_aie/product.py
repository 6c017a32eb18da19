"""What the templates need to know of a design for matrix products."""

import math
from dataclasses import replace

from fortlift.backend_aie.expressions import literal
from fortlift.backend_aie.kernel import kernel_body
from fortlift.backend_aie.sample import QUEUE_DEPTH, SCALARS_WORD, SCRATCH_WORDS, Sample, Task
from fortlift.decompose.plan import Plan
from fortlift.hlaie.ir import Design, Routine
from fortlift.ops import Type

STATE_WORDS = 48  # at least the size of product::State
SLOWEST_MULTIPLY_CYCLES = 110  # for one vector of terms, with special values throughout; 85 are modelled


def slowest_step_cycles(plan: Plan) -> int:
    """A launch must end in time whatever the data."""
    assert plan.wiring.panels
    assert plan.product
    multiplies = 1 if plan.product.constant == 1 and not plan.product.factor else 2
    cycles = 1 if plan.wiring.panels.precision == "bf16" else multiplies * SLOWEST_MULTIPLY_CYCLES
    return math.prod(plan.tile) // plan.lanes * cycles


def describe(routine: Routine) -> dict[str, object]:
    plan, product = routine.plan, routine.plan.product
    assert product
    before = plan.scalars[: plan.scalars.index(product.factor)] if product.factor else None
    word = -1 if before is None else sum(node.type.words for node in before)
    return {
        "body": kernel_body(replace(routine, body=routine.body[1:])),
        "factor": f"{{{literal(product.constant, Type.F32)}, {word}, product::Factor::on_{product.scaled}}}",
        "objects": _objects(plan),
    }


def _objects(plan: Plan) -> int:
    receives = plan.stages[0].receives
    return sum(-(-packet.words // receives.words) for packet in receives.per_tile)


def sample(design: Design) -> Sample:
    """One round of one step, for the design's first loop, as runtime/product.cc would launch it."""
    plan, panels = design.routines[0][0].plan, design.wiring.panels
    assert panels
    (i, j, k), (panel_words, tile_words) = plan.tile, design.wiring.packet_words
    extents = [i * panels.columns, j * panels.rows, k]
    parameters = []
    for number, kernel in enumerate(design.kernels):
        assert kernel.place
        column, row = divmod(number, panels.rows)
        words = [*enumerate([0, 0, 1, 1, 1, row, panels.rows, *extents, i * column, j * row, i, j, *extents[:2]])]
        words += enumerate([0] * sum(node.type.words for node in plan.scalars), SCALARS_WORD)
        parameters += [(kernel.place, word, value) for word, value in words]
    hosts = design.externals
    wanted = [(host.outputs[0], 0, panel_words * (1 + panels.rows * _objects(plan))) for host in hosts]
    wanted += [(host.outputs[1], 2, panel_words) for host in hosts[: panels.rows]]
    wanted += [(host.inputs[0], 1, tile_words * panels.rows) for host in hosts]
    tasks, offset = [], SCRATCH_WORDS
    for fifo, queue, size in wanted:
        tasks.append(Task(fifo, QUEUE_DEPTH * queue, offset, size))
        offset += size
    return Sample(f"{' x '.join(map(str, extents))} iterations", parameters, [tasks], offset)
