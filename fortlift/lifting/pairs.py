"""Picks the pairs of accesses that isl must be asked about, so that the work does not grow with the square of them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from fortlift.diagnostics import KeepOnCpu
from fortlift.lifting import dependence, reasons
from fortlift.lifting.dependence import Conflict, is_parameter
from fortlift.ops import Op
from fortlift.tensor import index
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Axis, Footprint, Index

# One loop may have so many pairs that a glance at the subscripts does not settle, and so many of them unalike.
MOST_PAIRS = 20_000
MOST_QUESTIONS = 3_000

Item = TypeVar("Item")
Pair = tuple[Footprint, Footprint]  # a write, and another access to its array


def classes(items: Iterable[Item], access_of: Callable[[Item], Access], same: Collection[Axis]) -> list[list[Item]]:
    """Accesses in different classes never meet in one iteration of `same`: `a(i, 1)` and `a(i, 2)`, or odd and even."""
    by_array: dict[Array, list[Item]] = defaultdict(list)
    for item in items:
        by_array[access_of(item).array].append(item)
    found: dict[Hashable, list[Item]] = defaultdict(list)
    for array, group in by_array.items():
        periods = [_period(column, same) for column in _columns(map(access_of, group))]
        for item in group:
            constants = zip((each.constant for each in access_of(item).subscripts), periods, strict=True)
            found[array, *(constant % period if period else constant for constant, period in constants)].append(item)
    return list(found.values())


def _columns(accesses: Iterable[Access]) -> Iterator[set[Index]]:
    """The subscripts of each dimension."""
    return map(set, zip(*(access.subscripts for access in accesses), strict=True))


def _period(subscripts: set[Index], same: Collection[Axis]) -> int:
    """Two of these can be equal only if their constants differ by a multiple of it."""
    terms = [set(subscript.terms) for subscript in subscripts]
    cancelled = {term for term in set.intersection(*terms) if is_parameter(term[0], same)}
    return math.gcd(*(coefficient for _, coefficient in set.union(*terms) - cancelled))


def _tells_iteration(subscripts: set[Index], same: Collection[Axis], axis: Axis) -> bool:
    """Whether all are one subscript, which has another value in each iteration."""
    if len(subscripts) > 1:
        return False
    match [factors for subscript in subscripts for factors, _ in subscript.terms if not is_parameter(factors, same)]:
        case [(counter,)]:
            return counter.op is Op.IOTA and counter.axis is axis
    return False


def conflicts(
    build: Builder, footprints: Sequence[Footprint], same: Sequence[Axis], axis: Axis
) -> Iterator[tuple[Pair, Conflict]]:
    """The pairs that may meet in two iterations of `axis`. Like pairs share an answer, and with it a witness."""
    answers: dict[Hashable, Conflict | None] = {}
    for pair, key in _questions(footprints, same, axis).items():
        if key not in answers:
            answers[key] = dependence.across(build, *pair, same, axis)
        if conflict := answers[key]:
            yield pair, conflict


def _questions(footprints: Sequence[Footprint], same: Sequence[Axis], axis: Axis) -> dict[Pair, Hashable]:
    """The pairs that a glance at their subscripts does not settle. Those with equal keys get the same answer."""
    found: dict[Pair, Hashable] = {}
    keys: set[Hashable] = set()
    for group in classes(footprints, lambda each: each.access, same):
        writes, reads = ([each for each in group if each.writes is wanted] for wanted in (True, False))
        if not writes or any(_tells_iteration(each, same, axis) for each in _columns(f.access for f in group)):
            continue
        if len(found) + len(writes) * len(reads) + math.comb(len(writes) + 1, 2) > MOST_PAIRS:
            raise KeepOnCpu(reasons.of_many_pairs(writes[0].access, MOST_PAIRS))
        forms = {each: _form(each) for each in group}
        for write, other in (*itertools.product(writes, reads), *itertools.combinations_with_replacement(writes, 2)):
            (moving, offsets), (other_moving, other_offsets) = forms[write], forms[other]
            found[write, other] = moving, other_moving, *map(index.subtract, offsets, other_offsets)
            keys.add(found[write, other])
        if len(keys) > MOST_QUESTIONS:
            raise KeepOnCpu(reasons.of_many_pairs(writes[0].access, MOST_QUESTIONS))
    return found


def _form(footprint: Footprint) -> tuple[Hashable, list[Index]]:
    """How it moves, and the part of each subscript that stays. Of that part, only a pair's difference matters."""
    subscripts = footprint.access.subscripts
    offsets = [Index(s.constant, tuple(term for term in s.terms if is_parameter(term[0], ()))) for s in subscripts]
    return (footprint.axes, footprint.guard, *map(index.subtract, subscripts, offsets)), offsets
