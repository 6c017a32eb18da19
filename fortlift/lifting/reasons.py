"""Why a loop is not parallel, in the user's terms. A remedy keeps the program's meaning, or says when it does."""

import itertools
from collections.abc import Callable, Sequence

from fortlift.frontend.nest import Variable
from fortlift.lifting import dependence
from fortlift.lifting.dependence import Conflict, Instance
from fortlift.lifting.trace import JUMP, TracedLoop
from fortlift.ops import Op
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Carry, Cell, Footprint, walk

MOST_ACCESSES_SEARCHED = 16  # to an array, in the search for a better remedy

Reduces = Callable[[Variable], bool]  # whether a reduction clause would fit all that the nest does with it


def of_carried_values(loop: TracedLoop, carries: Sequence[Carry], reduces: Reduces) -> str:
    cells = {carry.value.detail: carry for carry in carries if isinstance(carry.value.detail, Cell)}
    if any(cell.name.startswith(JUMP) for cell in cells):
        return (
            "an iteration can end the whole loop, so each depends on those before it; if the test needs nothing that "
            "the loop computes, find where to stop with a min reduction, and run a second loop up to there"
        )
    cell, carry = next(iter(cells.items()))
    if not loop.axis.spelling:
        return (
            "an intrinsic function takes the elements of an array one after another; "
            "if they may be combined in any order, write it as a loop with a reduction clause"
        )
    if not (cell.variable and cell.variable.spelling):
        return f"each iteration of {loop.axis.shown} needs a value from the one before"
    if cell.variable.home and reduces(cell.variable):
        remedy = _reduction_remedy(cell.variable)
    elif _feeds_itself(carry):
        remedy = f"if some of the work is independent of {cell.shown}, move that to a loop of its own"
    else:
        remedy = "if its old value is never needed, set it in every iteration before it is used, or make it private"
    return f"{cell.shown} carries a value from one iteration of {loop.axis.shown} to the next; {remedy}"


def _reduction_remedy(variable: Variable) -> str:
    is_component = variable.home and len(variable.home.parts) > 1
    how = "use a plain variable, and name that" if is_component else "name it"
    rounding = ", which may change its rounding" if variable.type.is_real else ""
    return f"{how} in a reduction clause of a loop directive{rounding}"


def _feeds_itself(carry: Carry) -> bool:
    """Whether new values are computed from old ones, and do not merely replace them."""
    selects = {carry.next}
    for node in reversed(walk([carry.next])):
        if node in selects and node.op is Op.SELECT:
            selects.update(node.args[1:])
    sources = [node.args[0] if node.op is Op.SELECT else node for node in selects - {carry.value}]
    return any(node is carry.value or node.op is Op.FINAL for node in walk(sources, through_subscripts=True))


def of_conflict(
    build: Builder,
    loop: TracedLoop,
    pair: tuple[Footprint, Footprint],
    conflict: Conflict,
    footprints: Sequence[Footprint],
    reduces: Reduces,
) -> str:
    """`footprints` are all those in the loop."""
    write, other = pair
    axis, array = loop.axis, write.access.array
    if loop.unordered:
        element = _element(write.access, conflict.witness and conflict.witness[0])
        verb = "assigns" if conflict.witness and write.certain and other.certain else "may assign"
        if other.writes:
            return f"an array statement {verb} {element} more than once"
        return (
            f"an array statement {verb} {element}, and reads it for another element; "
            "put the right side in a second array first"
        )
    if array.variable and reduces(array.variable):
        remedy = _reduction_remedy(array.variable).replace("name it", f"name {array.shown}")
    elif axis not in write.access.axes and write.access.axes:  # as in a loop over time steps
        remedy = (
            f"move the loop over {axis.shown} out of the target region, "
            f"or, if {array.shown} is only scratch space, make it private"
        )
    elif other.writes or not write.access.axes:
        remedy = f"if {array.shown} is only scratch space, make it private"
    elif _needs_only_old_values(build, loop, [each for each in footprints if each.access.array is array]):
        remedy = f"copy {array.shown} to a second array before the loop, and read other iterations' elements from that"
    else:
        remedy = f"if the old values will do, which can change the result, read them from a copy of {array.shown}"
    return f"{_meeting(loop, write, other, conflict)}; {remedy}"


def _needs_only_old_values(build: Builder, loop: TracedLoop, footprints: Sequence[Footprint]) -> bool:
    """Whether it is certain that no iteration touches an element that an earlier one wrote."""
    return len(footprints) <= MOST_ACCESSES_SEARCHED and not any(
        write.writes and dependence.may_follow(build, write, other, loop.outer, [loop.axis])
        for write, other in itertools.product(footprints, repeat=2)
    )


def _meeting(loop: TracedLoop, write: Footprint, other: Footprint, conflict: Conflict) -> str:
    axis, name = loop.axis, write.access.array.shown
    if conflict.witness is None:
        if axis not in write.access.axes and write.certain and axis not in write.guard.axes:
            return f"every iteration of {axis.shown} writes the same elements of {name}"
        return f"two iterations of {axis.shown} may use one element of {name}"
    writer, visitor = (f"{axis.shown}={instance.indices[axis]}" for instance in conflict.witness)
    element = _element(write.access, conflict.witness[0])
    if other.writes:
        may = "" if write.certain and other.certain else "may "
        return f"iterations {visitor} and {writer} {may}both write {element}"
    reads, writes = ("reads" if other.certain else "may read"), ("writes" if write.certain else "may write")
    return f"iteration {visitor} {reads} {element}, which iteration {writer} {writes}"


def _element(access: Access, instance: Instance | None) -> str:
    """The array's name, with its subscripts if they are the user's own and all follow the last name."""
    home = access.array.variable and access.array.variable.home
    if not (instance and home) or any(part.rank for part in home.parts[:-1]):
        return f"an element of {access.array.shown}"
    return f"{access.array.shown}({', '.join(map(str, instance.subscripts))})"


def of_many_pairs(access: Access, most: int) -> str:
    return (
        f"more than {most} pairs of its accesses to {access.array.shown} would have to be compared; "
        "give the array a dimension for the part of the subscript that differs between them"
    )
