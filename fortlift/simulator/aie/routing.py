"""Checks that the switches can carry a design's streams."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence

from fortlift.devices import MEMORY_ROW, AieDevice
from fortlift.diagnostics import FortliftError
from fortlift.simulator.aie.design import Fifo

Switch = tuple[int, int]
Load = Counter[tuple[Switch, Switch]]


def check_routes(device: AieDevice, fifos: Sequence[Fifo]) -> None:
    """Gives each stream a shortest free route, those with the least choice first. A broadcast shares its wires."""
    load: Load = Counter()
    for fifo in sorted(fifos, key=lambda f: max(abs(end.tile.column - f.producer.tile.column) for end in f.consumers)):
        tree: list[Switch] = [fifo.producer.tile]
        for end in fifo.consumers:
            if not _extend(device, tree, end.tile, load):
                raise FortliftError(
                    f"{end.tile}: too many streams: no route is left for @{fifo.name} from {fifo.producer.tile}; "
                    f"a column carries {device.switches.upward} upward and {device.switches.downward} downward",
                    fifo.position,
                )


def _extend(device: AieDevice, tree: list[Switch], target: Switch, load: Load) -> bool:
    came_from: dict[Switch, Switch | None] = dict.fromkeys(tree)
    frontier = deque(tree)
    while target not in came_from:
        if not frontier:
            return False
        here = frontier.popleft()
        for there, capacity in _neighbours(device, here):
            if there not in came_from and load.get((here, there), 0) < capacity:
                came_from[there] = here
                frontier.append(there)
    while (previous := came_from[target]) is not None:
        load[previous, target] += 1
        tree.append(target)
        target = previous
    return True


def _neighbours(device: AieDevice, switch: Switch) -> Iterator[tuple[Switch, int]]:
    column, row = switch
    if row != MEMORY_ROW:
        sides = (side for side in (column - 1, column + 1) if 0 <= side < device.columns)
        yield from (((side, row), device.switches.sideways) for side in sides)
    if row + 1 < device.rows:
        yield (column, row + 1), device.switches.upward
    if row > 0:
        yield (column, row - 1), device.switches.downward
