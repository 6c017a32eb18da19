"""Lays out a graph without cycles in layers, so that every edge joins neighbouring layers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from fortlift.diagnostics import Position

GAP = 8  # between the boxes of a layer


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


def in_layers(boxes: Sequence[Box]) -> list[Box]:
    """The boxes come after their inputs. Each goes just before the first of its users."""
    for box in reversed(boxes):
        box.layer = max((user.layer + 1 for user in box.users), default=0)
    return [each for box in boxes for each in (_passed_on(box) if box.inputs else _repeated(box))]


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


def spread(boxes: Sequence[Box], size: Callable[[Box], float]) -> dict[Box, float]:
    """The centre of each box along its layer: as near to the middle of its users as its neighbours allow."""
    layers: dict[int, list[Box]] = defaultdict(list)
    for box in boxes:
        layers[box.layer].append(box)
    centres: dict[Box, float] = {}
    for _, layer in sorted(layers.items()):
        # The nudge keeps operands in their order.
        wishes = {box: fmean([centres[u] + u.inputs.index(box) / 100 for u in box.users] or [0]) for box in layer}
        centres |= _packed(sorted(layer, key=wishes.__getitem__), wishes, size)
    start = min(centres[box] - size(box) / 2 for box in boxes)
    return {box: centre - start for box, centre in centres.items()}


def _packed(layer: Sequence[Box], wishes: Mapping[Box, float], size: Callable[[Box], float]) -> dict[Box, float]:
    """Boxes that would overlap form a run, which is centred on what its members wish."""
    centres: dict[Box, float] = {}

    def settle(run: Sequence[Box]) -> None:
        edge = 0.0
        for box in run:
            centres[box], edge = edge + size(box) / 2, edge + size(box) + GAP
        shift = fmean(wishes[box] - centres[box] for box in run)
        centres.update({box: centres[box] + shift for box in run})

    def overlap(first: Box, second: Box) -> bool:
        return centres[second] - centres[first] < (size(first) + size(second)) / 2 + GAP

    runs: list[list[Box]] = []
    for box in layer:
        runs.append([box])
        settle(runs[-1])
        while len(runs) > 1 and overlap(runs[-2][-1], runs[-1][0]):
            runs[-2:] = [runs[-2] + runs[-1]]
            settle(runs[-1])
    return centres
