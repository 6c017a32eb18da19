"""Lays out a graph without cycles in layers, so that every edge joins neighbouring layers."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from fortlift.diagnostics import Position

GAP = 8  # between the boxes of a layer
LONGEST_EDGE = 8  # in layers


@dataclass(eq=False)
class Box:
    """Without a label, it only keeps a way free for an edge that passes its layer."""

    label: str
    tip: str
    kind: str
    origins: set[Position]
    inputs: list[Box]
    users: list[Box] = field(default_factory=list)
    layer: int = 0  # counted back from the results
    depth: int = 1  # of the longest path to it


def in_layers(boxes: Sequence[Box]) -> list[Box]:
    """The boxes come after their inputs. Each goes just before the first of its users."""
    for box in boxes:
        box.depth = 1 + max((source.depth for source in box.inputs), default=0)
    for box in reversed(boxes):
        box.layer = max((user.layer + 1 for user in box.users), default=0)
    numbers = itertools.count(1)
    return [each for box in boxes for each in (_with_edges(box, numbers) if box.inputs else _repeated(box))]


def _with_edges(box: Box, numbers: Iterator[int]) -> list[Box]:
    """No eye could follow a very long edge. The box gets a number instead, which stands beside each far user."""
    far = [user for user in box.users if box.layer - user.layer > LONGEST_EDGE]
    if not far:
        return _passed_on(box)
    mark = f"[{next(numbers)}]"
    name, is_named, _ = box.label.partition(" = ")
    mention = Box(f"{mark} {name}" if is_named else mark, f"{mark} is {box.tip}", "other", set(), [], far)
    for user in far:
        user.inputs = [mention if each is box else each for each in user.inputs]
    box.label, box.users = f"{mark} {box.label}", [user for user in box.users if box.layer - user.layer <= LONGEST_EDGE]
    return [*_passed_on(box), *_repeated(mention)]


def _repeated(leaf: Box) -> list[Box]:
    """Drawn again for each user, a leaf needs no long edges."""
    copies = []
    for user in dict.fromkeys(leaf.users):
        copies.append(replace(leaf, origins=user.origins, users=[user], layer=user.layer + 1))
        user.inputs = [copies[-1] if each is leaf else each for each in user.inputs]
    return copies


def _passed_on(box: Box) -> list[Box]:
    users, chain = box.users, [box]
    for layer in reversed(range(min((user.layer for user in users), default=box.layer), box.layer)):
        last = chain[-1]
        last.users = [user for user in users if user.layer == layer]
        for user in last.users:
            user.inputs = [last if each is box else each for each in user.inputs]
        if any(user.layer < layer for user in users):
            chain.append(Box("", "", "other", set(), [last], layer=layer))
            last.users.append(chain[-1])
    return chain


def by_layer(boxes: Sequence[Box]) -> dict[int, list[Box]]:
    """From the results back."""
    layers: dict[int, list[Box]] = defaultdict(list)
    for box in boxes:
        layers[box.layer].append(box)
    return dict(sorted(layers.items()))


def spread(boxes: Sequence[Box], size: Callable[[Box], float]) -> dict[Box, float]:
    """The centre of each box along its layer: as near to the middle of its users as its neighbours allow."""
    centres: dict[Box, float] = {}
    for layer in by_layer(boxes).values():
        # The nudge keeps operands in their order.
        wishes = {box: fmean([centres[u] + u.inputs.index(box) / 100 for u in box.users] or [0]) for box in layer}
        centres |= _packed(sorted(layer, key=wishes.__getitem__), wishes, size)
    start = min(centres[box] - size(box) / 2 for box in boxes)
    return {box: centre - start for box, centre in centres.items()}


def _packed(layer: Sequence[Box], wishes: Mapping[Box, float], size: Callable[[Box], float]) -> dict[Box, float]:
    """Boxes that would overlap form a run, which is centred on what its members wish.

    Deep boxes count for more, or a long computation would drift sideways with each operand that joins it.
    """
    ends = itertools.accumulate(size(box) + GAP for box in layer)
    tight = {box: end - size(box) / 2 for box, end in zip(layer, ends, strict=True)}
    runs: list[tuple[float, int, int]] = []  # how far it moves from its tight place, its weight, and its length
    for box in layer:
        shift, weight, count = wishes[box] - tight[box], box.depth**2, 1
        while runs and runs[-1][0] > shift:
            other, heavier, more = runs.pop()
            shift = (shift * weight + other * heavier) / (weight + heavier)
            weight, count = weight + heavier, count + more
        runs.append((shift, weight, count))
    shifts = (shift for shift, _, count in runs for _ in range(count))
    return {box: tight[box] + shift for box, shift in zip(layer, shifts, strict=True)}
