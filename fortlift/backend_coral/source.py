"""The C of a program's kernels."""

from collections.abc import Iterable, Sequence

from fortlift.backend_coral.library import HEADER, SCALAR_FUNCTIONS
from fortlift.backend_coral.spelling import Rvv
from fortlift.decompose.coral.kernel import Identifiers
from fortlift.decompose.coral.plan import CoralChoices, CoralPlan
from fortlift.decompose.coral.printer import show
from fortlift.hostcode.names import comment
from fortlift.loops.ir import Procedure
from fortlift.loops.text import indented, wrapped
from fortlift.loops.writer import write


def functions(plan: CoralPlan, procedures: Sequence[Procedure]) -> list[str]:
    lines, spelling = [f"// {comment(line)}" for line in show(plan)], Rvv(plan.lanes.width, plan.lanes.lmul)
    for procedure in procedures:
        parameters = [spelling.declaration(each, each.name) for each in procedure.parameters]
        names = Identifiers(each.name for each in (*procedure.parameters, *procedures))
        lines += wrapped(f"FL_KERNEL void {procedure.name}(", parameters, ") {")
        lines += [*indented(write(procedure, spelling, names)), "}", ""]
    return lines


def preamble(title: str, choices: CoralChoices, plans: Sequence[CoralPlan]) -> list[str]:
    """The maths library takes clang longer to read than all the rest, so only what is needed of it is included."""
    lines = [f"// {comment(title)}, written by fortlift for {choices.device.isa}.", '#include "fortlift_kernel.h"']
    if choices.device.dma:
        lines.append('#include "fortlift_dma.h"')
    calls = [
        (plan.lanes, node) for plan in plans for node in plan.kernel.nodes if (node.op, node.type) in SCALAR_FUNCTIONS
    ]
    if calls:
        lmuls = sorted({lanes.lmul for lanes, node in calls if lanes.axis in node.axes})
        lines += [f"#define FL_LMULS ({' | '.join(map(str, lmuls)) or 0})", f'#include "{HEADER}"']
    return lines


def main(body: Sequence[str]) -> list[str]:
    return ["int main(void) {", *indented([*body, "return 0;"]), "}"]


def encoded(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
