"""What one symbolic run of a nest leaves: values are nodes, and only loops and memory keep an order."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fortlift.diagnostics import Position
from fortlift.frontend.nest import Variable
from fortlift.tensor.graph import Access, Array, Assumption, Axis, Carry, Footprint, Node, Store

JUMP = "a jump"  # starts the name of a value that says whether a block has been left; no variable can have it

# For a scalar that only some runs of the nest assign, a condition that holds in those and is the same throughout.
Switches = Mapping[Variable, Node]


@dataclass
class TracedSpan:
    """Straight-line code between two loop boundaries. Its reads see memory as it was when it began."""

    loops: tuple[Axis, ...]
    epoch: int  # marks its reads of the arrays that the nest writes; from 1
    stores: list[Store] = field(default_factory=list)


@dataclass(frozen=True)
class Touch:
    """An access, as the text makes it."""

    footprint: Footprint
    value: Node | None  # of a read, which does not count if nothing uses the value

    @property
    def access(self) -> Access:
        return self.footprint.access


@dataclass(frozen=True)
class TracedLoop:
    axis: Axis
    outer: tuple[Axis, ...]
    carries: tuple[Carry, ...]  # one for each scalar that it assigns; most turn out unused
    unordered: bool
    position: Position
    # A loop with no count has the iterations of one round. It is over where those around it have no such iteration,
    # and where its final values say that it has been left.
    in_range: Node | None = None
    left: Node | None = None

    def live_carries(self, live: frozenset[Node]) -> list[Carry]:
        return [carry for carry in self.carries if carry.value in live or carry.final in live]


@dataclass(frozen=True)
class Trace:
    spans: tuple[TracedSpan, ...]
    loops: tuple[TracedLoop, ...]  # outer before inner
    touches: tuple[Touch, ...]
    results: frozenset[Array]  # reductions and last values: stored by every iteration, yet no dependence
    assumptions: tuple[Assumption, ...]
    switches: Switches
    turned: frozenset[Array] = frozenset()  # whose stores run last, with the outermost loop moved inside the others
    hosted: frozenset[Axis] = frozenset()  # of the serial loops that the host runs
