"""The oracle: a host's and a device's memory, with the reference counts and transfers of OpenMP 5.2.

Every value is a small whole number, which all the types hold exactly, and NaN stands for undefined. Beside the two
memories runs a third, that of the same program without OpenMP, by which gfortran checks the oracle's arithmetic.
"""

import copy
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

SIZE = 8000
LIMIT = 1 << 20


class Invalid(Exception):
    """The step would break a rule of OpenMP or Fortran, or use an undefined value, so another is drawn."""


def require(condition: object) -> None:
    if not condition:
        raise Invalid


@dataclass(frozen=True, eq=False)
class Part:
    """Some elements of one allocation."""

    storage: str
    index: np.ndarray
    alone: bool = False  # strided, or a member of a structure: no other directive may map the rest of its allocation


@dataclass(frozen=True, eq=False)
class Item:
    """What a clause lists. A structure has a further part for each allocatable component, at any depth."""

    text: str
    parts: tuple[Part, ...]
    outer: str | None = None  # its text in the program's first routine, if that can name it


@dataclass(frozen=True)
class Clause:
    type: str
    item: Item
    always: bool = False
    may_shrink: bool = False  # an implicit map of an array keeps to the part that is present

    def __str__(self) -> str:
        return f"map({'always, ' * self.always}{self.type}: {self.item.text})"


Held = list[tuple[Clause, np.ndarray]]  # each part's addresses, as they were when it was mapped


class Memory:
    def __init__(self) -> None:
        self.host, self.shared, self.device = np.zeros(SIZE), np.zeros(SIZE), np.full(SIZE, np.nan)
        self.is_data = np.zeros(SIZE, bool)  # the rest is descriptors and padding
        self.host_used = np.zeros(SIZE, bool)  # by which two threads are kept apart
        self.mapping = np.zeros(SIZE, int)  # its number, or 0
        self.counts: list[float] = [0]  # by mapping
        self.alone: list[int] = []  # the mappings of such parts
        self.extents: dict[str, range] = {}  # by storage
        self.open: list[Held] = []  # of the `target data` constructs
        self.entered: list[Item] = []
        self.printed: list[tuple[str, int, int]] = []  # a label, and its checksums with and without OpenMP

    def fork(self) -> "Memory":
        other = copy.copy(self)
        vars(other).update({name: value.copy() for name, value in vars(self).items()})
        return other

    def allocate(self, storage: str, size: int) -> None:
        start = max((each.stop for each in self.extents.values()), default=0)
        self.extents[storage] = range(start, start + size)

    def addresses(self, part: Part) -> np.ndarray:
        return self.extents[part.storage].start + part.index

    def read(self, at: np.ndarray, on_device: bool) -> np.ndarray:
        """The values with OpenMP, and those without, along a new first axis."""
        self.host_used[at] |= not on_device
        values = np.stack([(self.device if on_device else self.host)[at], self.shared[at]])
        require(not np.isnan(values).any())
        return values

    def write(self, at: np.ndarray, values: np.ndarray, on_device: bool) -> None:
        require(np.abs(values).max() < LIMIT and (not on_device or self.mapping[at].all()))
        self.host_used[at] |= not on_device
        self.is_data[at] = True
        (self.device if on_device else self.host)[at], self.shared[at] = values

    def print(self, label: str, part: Part) -> None:
        values = self.read(self.addresses(part).ravel("F"), on_device=False)
        self.printed.append((label, *map(int, values @ np.arange(1, values.shape[1] + 1))))

    def declare_target(self, part: Part, initialised: bool) -> None:
        at = self.addresses(part)
        self.mapping[at] = len(self.counts)
        self.counts.append(math.inf)
        self.device[at] = self.host[at] if initialised else np.nan

    def begin(self, clauses: Sequence[Clause]) -> Held:
        before, held = self.mapping.copy(), []
        for clause in clauses:
            for part in clause.item.parts:
                at = self.addresses(part).ravel()
                if clause.may_shrink and before[at].any() and not np.isin(before[at], self.alone).any():
                    at = at[before[at] != 0]
                require(len(set(before[at])) == 1)
                if not before[at[0]]:
                    self._create(part, at, before)
                if clause.type in ("to", "tofrom") and (clause.always or not before[at[0]]):
                    self._copy(at, to_device=True)
                held.append((clause, at))
        for number in self._numbers(held):
            self.counts[number] += 1
        return held

    def _create(self, part: Part, at: np.ndarray, before: np.ndarray) -> None:
        neighbours = before[self.extents[part.storage]]
        require(not neighbours.any() if part.alone else not np.isin(neighbours, self.alone).any())
        # Items of one directive that overlap share a device copy.
        self.mapping[np.isin(self.mapping, list(set(self.mapping[at]) - {0}))] = self.mapping[at] = len(self.counts)
        self.alone += [len(self.counts)] * part.alone
        self.counts.append(0)

    def end(self, held: Held) -> None:
        numbers = self._numbers(held)
        for number in numbers:
            self.counts[number] -= 1
        for clause, at in held:
            if clause.type in ("from", "tofrom") and (clause.always or not self.counts[self.mapping[at[0]]]):
                self._copy(at, to_device=False)
        gone = np.isin(self.mapping, [number for number in numbers if not self.counts[number]])
        self.mapping[gone], self.device[gone] = 0, np.nan

    def _numbers(self, held: Held) -> set[int]:
        return {self.mapping[at[0]] for _, at in held}

    def _copy(self, at: np.ndarray, to_device: bool) -> None:
        at = at[self.is_data[at]]
        source, target = (self.host, self.device) if to_device else (self.device, self.host)
        require(not np.isnan(source[at]).any())
        target[at], self.host_used[at] = source[at], True

    def enter(self, clause: Clause) -> None:
        require(clause.item.outer)
        self.begin([clause])
        self.entered.append(replace(clause.item, text=clause.item.outer))

    def exit(self, clause: Clause) -> None:
        """Only of what was entered, or is absent, so that nothing else loses its reference."""
        held = [(clause, self.addresses(part).ravel()) for part in clause.item.parts]
        if not any(self.mapping[at].any() for _, at in held):
            return
        same = [item for item in self.entered if self._covered(item) == self._covered(clause.item)]
        require(same)
        if clause.type == "delete":
            require(all(self.counts[number] == len(same) for number in self._numbers(held)))
        for item in same if clause.type == "delete" else same[:1]:
            self.entered.remove(item)
            self.end(held)
        # fortlift goes beyond OpenMP here: it makes this copy later, when the structure lets go of the component.
        is_owed = clause.type == "from" and not clause.always and "%" in clause.item.text
        require(not (is_owed and any(self.mapping[at].any() for _, at in held)))

    def _covered(self, item: Item) -> set[int]:
        return {at for part in item.parts for at in self.addresses(part).ravel().tolist()}

    def update(self, item: Item, to_device: bool) -> None:
        for part in item.parts:
            at = self.addresses(part).ravel()
            require(len(set(self.mapping[at])) == 1)
            if self.mapping[at[0]]:
                self._copy(at, to_device)

    def swap(self, one: str, other: str) -> None:
        """Two variables, whose storage has their names, exchange their allocations."""
        self.extents[one], self.extents[other] = self.extents[other], self.extents[one]

        def renamed(text: str) -> str:
            return re.sub(rf"^({one}|{other})\b", lambda found: other if found[0] == one else one, text)

        self.entered = [
            Item(renamed(item.text), tuple(replace(part, storage=renamed(part.storage)) for part in item.parts))
            for item in self.entered
        ]


Action = Callable[[Memory], object]
