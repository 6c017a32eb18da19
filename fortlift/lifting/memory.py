"""Reads and writes of memory during a symbolic run.

Within a span, a read takes its value from the writes before it, so that a graph may read first and write last.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass, replace

from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.lifting import reasons
from fortlift.lifting.conditions import Weakening, implies
from fortlift.lifting.trace import Touch, TracedSpan
from fortlift.ops import READS, Op
from fortlift.tensor import index
from fortlift.tensor.addressing import is_addressable
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Axis, Footprint, Node, Store, walk

# The device has to compare a read's subscripts with those of each earlier write that it may or may not meet.
MOST_COMPARISONS = 3_000


@dataclass(frozen=True)
class RunPlace:
    """Where the run stands."""

    loops: tuple[Axis, ...]
    in_range: Node  # the loops have this iteration
    mask: Node  # the IFs lead here
    lazy: bool = False  # in an operand that a Fortran compiler need not evaluate, such as an arm of MERGE


@dataclass(frozen=True, eq=False)
class _Write:
    access: Access
    value: Node
    place: RunPlace
    position: Position
    order: int


class _Writes:
    """The writes to one array. Among subscripts that differ only in their constants, at most one names any element."""

    def __init__(self) -> None:
        self.all: dict[int, _Write] = {}
        self._by_access: dict[Access, list[_Write]] = defaultdict(list)
        self._forms: set[Hashable] = set()

    def add(self, write: _Write) -> None:
        self.all[write.order] = write
        self._by_access[write.access].append(write)
        self._forms.add(self._form(write.access))

    def remove(self, write: _Write) -> None:
        del self.all[write.order]
        self._by_access[write.access].remove(write)

    def near(self, access: Access) -> Iterator[_Write]:
        """The writes that may be to the same element, the latest first."""
        return reversed(self._by_access[access] if self._forms == {self._form(access)} else self.all.values())

    @staticmethod
    def _form(access: Access) -> Hashable:
        return tuple(subscript.terms for subscript in access.subscripts)


def _reads_data(atom: Node) -> bool:
    return any(node.op in READS and node.axes for node in walk([atom]))


class SymbolicMemory:
    def __init__(self, build: Builder, written: Container[Array]) -> None:
        self._build = build
        self._written = written
        self._writes: dict[Array, _Writes] = defaultdict(_Writes)  # of the open span
        self._known = Weakening(build, self.is_addressable)
        self._known_without_data = Weakening(build, lambda atom: self.is_addressable(atom) and not _reads_data(atom))
        self._comparisons = 0
        self.spans = [TracedSpan((), epoch=1)]
        self.touches: list[Touch] = []

    def is_addressable(self, node: Node) -> bool:
        return is_addressable(node, self._written)

    def known_part(self, mask: Node) -> Node:
        """The part of a mask that the host can work out."""
        return self._known.of(mask)

    def begin_span(self, loops: tuple[Axis, ...]) -> None:
        self.spans[-1].stores += [
            self._store(write) for writes in self._writes.values() for write in writes.all.values()
        ]
        self._writes.clear()
        self.spans.append(TracedSpan(loops, epoch=len(self.spans) + 1))

    def add_result(self, store: Store) -> None:
        """A store that no read of the nest sees."""
        self.spans[-1].stores.append(store)

    def read(self, access: Access, place: RunPlace) -> Node:
        build = self._build
        maybe: list[tuple[Node, Node]] = []
        for write in self._writes[access.array].near(access) if access.array in self._writes else ():
            hit = build.both(build.same_element(write.access, access), write.place.mask)
            if implies(place.mask, hit):
                value = write.value
                break
            if not implies(place.mask, build.negation(hit)):
                maybe.append((hit, write.value))
                self._comparisons += 1
                if self._comparisons > MOST_COMPARISONS:
                    raise KeepOnCpu(reasons.of_many_pairs(access, MOST_COMPARISONS))
        else:
            value = self._before_span(access)
            self._touch(access, place, value)
        for hit, written in reversed(maybe):
            value = build.select(hit, written, value)
        return value

    def write(self, access: Access, value: Node, place: RunPlace, position: Position) -> None:
        build = self._build
        self._touch(access, place, None)
        writes = self._writes[access.array]
        # Writes to one element become one, so that IF and ELSE together make a plain store of a select.
        overlapping = (
            each for each in writes.near(access) if build.same_element(each.access, access) is not build.false
        )
        if (earlier := next(overlapping, None)) and earlier.access == access:
            writes.remove(earlier)
            if not implies(earlier.place.mask, place.mask):
                value = build.select(place.mask, value, earlier.value)
                either = build.apply(Op.OR, earlier.place.mask, place.mask)
                place = replace(place, mask=build.true if implies(build.true, either) else either)
        writes.add(_Write(access, value, place, position, len(self.touches)))

    def _store(self, write: _Write) -> Store:
        """Where the host cannot tell whether a write happens, the element's own value is written back."""
        guard = self._guard(write.access, write.place)
        value = write.value
        if not implies(guard, write.place.mask):
            earlier = [each for each in self._writes[write.access.array].near(write.access) if each.order < write.order]
            unchanged = self._before_span(write.access)
            for other in reversed(earlier):
                hit = self._build.both(self._build.same_element(other.access, write.access), other.place.mask)
                unchanged = self._build.select(hit, other.value, unchanged)
            value = self._build.select(write.place.mask, value, unchanged)
        return Store(write.access, value, guard, write.place.loops, write.position)

    def _before_span(self, access: Access) -> Node:
        return self._build.read(replace(access, epoch=self.spans[-1].epoch if access.array in self._written else 0))

    def _guard(self, access: Access, place: RunPlace) -> Node:
        """The part of the mask that is addressing. A test on array data counts only if a table gives the subscripts."""
        weakening = self._known_without_data if index.is_linear(access) else self._known
        return self._build.both(place.in_range, weakening.of(place.mask))

    def _touch(self, access: Access, place: RunPlace, value: Node | None) -> None:
        guard = self._guard(access, place)
        certain = not place.lazy and implies(guard, place.mask)
        footprint = Footprint(
            access, guard, place.loops, value is None, certain, len(self.touches), self._build.position
        )
        self.touches.append(Touch(footprint, value))
