"""What the templates need to know of a design for matrix products."""

from dataclasses import replace

from fortlift.backend_aie.expressions import literal
from fortlift.backend_aie.kernel import kernel_body
from fortlift.decompose.aie.plan import Plan
from fortlift.hlaie.ir import Routine
from fortlift.ops import Type

STATE_WORDS = 48  # at least the size of product::State


def describe(routine: Routine) -> dict[str, object]:
    plan, product = routine.plan, routine.plan.product
    assert product
    before = plan.scalars[: plan.scalars.index(product.factor)] if product.factor else None
    word = -1 if before is None else sum(node.type.bytes // 4 for node in before)
    return {
        "body": kernel_body(replace(routine, body=routine.body[1:])),
        "factor": f"{{{literal(product.constant, Type.F32)}, {word}, product::Factor::on_{product.scaled}}}",
        "objects": operand_objects(plan),
    }


def operand_objects(plan: Plan) -> int:
    """How many objects of the left stream bring the operands that finish a tile."""
    receives = plan.stages[0].receives
    return sum(-(-packet.bytes // receives.bytes) for packet in receives.per_tile)
