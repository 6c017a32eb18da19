"""What a loop's figures are worked out for: the link that it is in, and the size of a run."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fortlift.driver.offload.loop import PlannedLoop
from fortlift.driver.pipeline import Linked
from fortlift.hostcode.tables import loop_axes
from fortlift.tensor.graph import Axis

# Other options make other objects of the same axes. So each is known by its name, and by how many before it have that.
AxisName = tuple[str, int]
Size = Mapping[AxisName, int]


@dataclass(frozen=True)
class Setting:
    linked: Linked
    keeps_data: bool = False  # whether the program has any on the device from one region to the next
    size: Size = field(default_factory=dict)  # of a run, if there is a report

    def extents(self, loop: PlannedLoop[Any]) -> dict[Axis, int]:
        """Those that the run has shown."""
        names = axis_names(axes_of(loop, self.linked))
        return {axis: self.size[name] for axis, name in names.items() if name in self.size}


def axes_of(loop: PlannedLoop[Any], linked: Linked) -> list[Axis]:
    """In the order of the host's tables, and so of a report."""
    if loop.graphs.options.target == "coral":
        return loop_axes(loop.program, loop.program.graphs)
    in_chains = [link.plan.graph] if (link := linked.links.get(loop.symbol)) else []
    return loop_axes(loop.program, [*(part.plan.graph for part in loop.parts), *in_chains])


def axis_names(axes: Iterable[Axis]) -> dict[Axis, AxisName]:
    seen: Counter[str] = Counter()
    names = {}
    for axis in axes:
        names[axis] = axis.name, seen[axis.name]
        seen[axis.name] += 1
    return names
