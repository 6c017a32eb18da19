"""Reads and writes of memory during a symbolic run.

Within a span, a read takes its value from the writes before it, so that a graph may read first and write last.
"""

from collections.abc import Container
from dataclasses import dataclass, replace

from fortlift.diagnostics import Position
from fortlift.lifting.conditions import implies, weaken
from fortlift.lifting.trace import Span, Touch
from fortlift.ops import READS, Op
from fortlift.tensor import index
from fortlift.tensor.addressing import is_addressable
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Axis, Footprint, Node, Store, walk


@dataclass(frozen=True)
class Place:
    """Where the run stands."""

    loops: tuple[Axis, ...]
    in_range: Node  # the loops have this iteration
    mask: Node  # the IFs lead here
    lazy: bool = False  # in an operand that a Fortran compiler need not evaluate, such as an arm of MERGE


@dataclass(frozen=True)
class _Write:
    access: Access
    value: Node
    place: Place
    position: Position


class Memory:
    def __init__(self, build: Builder, written: Container[Array]) -> None:
        self._build = build
        self._written = written
        self._writes: dict[Array, list[_Write]] = {}  # of the open span
        self.spans = [Span((), epoch=1)]
        self.touches: list[Touch] = []

    def is_addressable(self, node: Node) -> bool:
        return is_addressable(node, self._written)

    def known_part(self, mask: Node) -> Node:
        """As much of a mask as the host can work out."""
        return weaken(self._build, mask, self.is_addressable)

    def begin_span(self, loops: tuple[Axis, ...]) -> None:
        self.spans[-1].stores += [self._store(write) for writes in self._writes.values() for write in writes]
        self._writes = {}
        self.spans.append(Span(loops, epoch=len(self.spans) + 1))

    def add_result(self, store: Store) -> None:
        """A store that no read of the nest sees."""
        self.spans[-1].stores.append(store)

    def read(self, access: Access, place: Place) -> Node:
        build = self._build
        maybe: list[tuple[Node, Node]] = []
        for write in reversed(self._writes.get(access.array, [])):
            hit = build.both(self._same_element(write.access, access), write.place.mask)
            if implies(place.mask, hit):
                value = write.value
                break
            if not implies(place.mask, build.negation(hit)):
                maybe.append((hit, write.value))
        else:
            value = self._before_span(access)
            self._touch(access, place, value)
        for hit, written in reversed(maybe):
            value = build.select(hit, written, value)
        return value

    def write(self, access: Access, value: Node, place: Place, position: Position) -> None:
        build = self._build
        self._touch(access, place, None)
        writes = self._writes.setdefault(access.array, [])
        # Writes to one element become one, so that IF and ELSE together make a plain store of a select.
        overlapping = (each for each in reversed(writes) if self._same_element(each.access, access) is not build.false)
        if (earlier := next(overlapping, None)) and earlier.access == access:
            writes.remove(earlier)
            if not implies(earlier.place.mask, place.mask):
                value = build.select(place.mask, value, earlier.value)
                either = build.apply(Op.OR, earlier.place.mask, place.mask)
                place = replace(place, mask=build.true if implies(build.true, either) else either)
        writes.append(_Write(access, value, place, position))

    def _store(self, write: _Write) -> Store:
        """Where the host cannot tell whether a write happens, the element's own value is written back."""
        guard = self._guard(write.access, write.place)
        value = write.value
        if not implies(guard, write.place.mask):
            earlier = self._writes[write.access.array]
            unchanged = self._before_span(write.access)
            for other in earlier[: earlier.index(write)]:
                hit = self._build.both(self._same_element(other.access, write.access), other.place.mask)
                unchanged = self._build.select(hit, other.value, unchanged)
            value = self._build.select(write.place.mask, value, unchanged)
        return Store(write.access, value, guard, write.place.loops, write.position)

    def _before_span(self, access: Access) -> Node:
        return self._build.read(replace(access, epoch=self.spans[-1].epoch if access.array in self._written else 0))

    def _guard(self, access: Access, place: Place) -> Node:
        """As much of the mask as is addressing. A test on array data is that only if a table gives the subscripts."""

        def is_addressing(atom: Node) -> bool:
            on_data = any(node.op in READS and node.axes for node in walk([atom]))
            return self.is_addressable(atom) and not (on_data and index.is_linear(access))

        return self._build.both(place.in_range, weaken(self._build, place.mask, is_addressing))

    def _touch(self, access: Access, place: Place, value: Node | None) -> None:
        guard = self._guard(access, place)
        certain = not place.lazy and implies(guard, place.mask)
        footprint = Footprint(
            access, guard, place.loops, value is None, certain, len(self.touches), self._build.position
        )
        self.touches.append(Touch(footprint, value))

    def _same_element(self, first: Access, second: Access) -> Node:
        build = self._build
        gaps = [index.subtract(one, other) for one, other in zip(first.subscripts, second.subscripts, strict=True)]
        if any(gap.constant and not gap.terms for gap in gaps):
            return build.false
        same = build.true
        for gap in map(build.from_index, gaps):
            same = build.both(same, build.apply(Op.EQ, gap, build.splat(0, gap.type)))
        return same
