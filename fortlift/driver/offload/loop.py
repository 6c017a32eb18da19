"""A loop on its way from a source to the link."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from fortlift.driver.options import Options
from fortlift.tensor.graph import Program

GraphPlan = TypeVar("GraphPlan", covariant=True)


@dataclass(frozen=True, eq=False)
class LoopGraphs:
    """All that the link needs to know of a loop. An object file carries one for each of its own."""

    source: str  # the name of its source's unit, which no other source has
    label: str  # unique in that source
    program: Program  # after the optimiser
    options: Options  # those that bear on device code
    is_spare: bool = False  # a fused loop normally runs in its place

    @property
    def symbol(self) -> str:
        """The name of the function that runs it, which the rewritten Fortran calls and the link defines."""
        return f"{self.source}_{self.label}"


@dataclass(frozen=True, eq=False)
class PlannedLoop(Generic[GraphPlan]):
    """A loop, with the plans that it would have if it were alone. They depend on nothing but `graphs`."""

    graphs: LoopGraphs
    program: Program  # a planner may have split some of the graphs
    parts: tuple[GraphPlan, ...]  # one for each graph of that

    @property
    def symbol(self) -> str:
        return self.graphs.symbol

    def heading(self, number: int) -> str:
        which = f", part {number + 1} of {len(self.parts)}" if len(self.parts) > 1 else ""
        return f"{self.program.position}{which}"
