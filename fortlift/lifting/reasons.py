"""Why a loop is not parallel, in the user's terms and with a remedy."""

from fortlift.lifting.dependence import Conflict
from fortlift.lifting.trace import JUMP, TracedLoop
from fortlift.ops import Op
from fortlift.tensor.graph import Access, Cell, Footprint, Node


def of_carried_scalar(loop: TracedLoop, live: frozenset[Node]) -> str | None:
    """None if the loop carries no value that is used."""
    for carry in loop.live_carries(live):
        assert isinstance(carry.value.detail, Cell)
        name = carry.value.detail.name
        if name.startswith(JUMP):
            remedy = "find where to stop with a min reduction, and run a second loop up to there"
            return f"an iteration can end the whole loop, so each depends on those before it; {remedy}"
        if _looks_like_reduction(carry.value, carry.next):
            remedy = "name it in a reduction clause of a loop directive"
        else:
            remedy = "set it in every iteration, or make it private"
        return f"{name} carries a value from one iteration of {loop.axis.name} to the next; {remedy}"
    return None


def _looks_like_reduction(running: Node, following: Node) -> bool:
    if following.op is Op.SELECT:
        condition, *arms = following.args
        is_extremum = condition.op in (Op.LT, Op.LE) and set(condition.args) == set(arms)
        return is_extremum or (running in arms and any(running in arm.args for arm in arms))
    return following.op in (Op.ADD, Op.SUB, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR)


def of_conflict(loop: TracedLoop, write: Footprint, other: Footprint, conflict: Conflict) -> str | None:
    """None if a run-time guard may yet show that the loop is parallel."""
    axis, name = loop.axis, write.access.array.name
    remedy = "combine the values with a reduction clause" if other.writes else "write to a second array"
    if not other.writes and axis not in write.access.axes and write.access.axes:  # as in a loop over time steps
        remedy = f"move the loop over {axis.name} out of the target region, or give the loops inside it directives"
    if conflict.witness is None:
        # A condition may pick just one of the iterations. An inner loop need not count on that: it can run in order.
        if axis not in write.access.axes and (loop.outer or axis not in write.guard.axes):
            return f"every iteration of {axis.name} writes the same elements of {name}; {remedy}"
        if write.access.array.variable:
            return None
        # The guards run before temporaries exist.
        return f"two iterations of {axis.name} may use one element of {name}; {remedy}"
    writer, visitor = (f"{axis.name}={instance.indices[axis]}" for instance in conflict.witness)
    element = f"{name}({', '.join(map(str, conflict.witness[0].subscripts))})"
    if loop.unordered and not other.writes:
        return f"an array statement assigns {element}, and reads it for another element; {remedy}"
    if other.writes:
        return f"iterations {visitor} and {writer} both write {element}; {remedy}"
    return f"iteration {visitor} reads {element}, which iteration {writer} writes; {remedy}"


def of_many_pairs(write: Access, most: int) -> str:
    return (
        f"more than {most} pairs of its accesses to {write.array.name} would have to be compared; "
        "give the array a dimension for the part of the subscript that differs between them"
    )
