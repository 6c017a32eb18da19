"""The AIE array: all its cores, the memory tiles and shims below them, and a design's streams."""

from collections import Counter
from collections.abc import Iterator

from markupsafe import Markup

from fortlift.devices import MEMORY_ROW, SHIM_ROW, AieDevice, Coordinates
from fortlift.explain.explanation import Mesh
from fortlift.explain.pictures import svg
from fortlift.explain.pictures.svg import Point
from fortlift.explain.words import counted
from fortlift.hlaie.ir import Design, StreamOp

WIDTH, HEIGHT = 62, 36  # of a tile
GUTTER, GAP = 19, 17  # for streams: on each side of a column, and between rows
TRACK = 3.0  # between streams that run side by side
PITCH = WIDTH + 2 * GUTTER
UNUSABLE = 42  # the width of a column that has no shim


def mesh_picture(mesh: Mesh) -> Markup:
    design, chip = mesh.design, mesh.design.device
    floor = _centre(chip, Coordinates(0, SHIM_ROW))[1] + HEIGHT / 2 + GAP
    width = chip.usable_columns * PITCH + (chip.silicon_columns - chip.usable_columns) * UNUSABLE
    parts = [*_idle_tiles(design), *_Router(design).streams(), *_working_tiles(mesh)]
    for column in {external.place.column for external in design.externals if external.place}:
        x = _centre(chip, Coordinates(column, SHIM_ROW))[0]
        parts.append(svg.arrow([(x - 10, floor), (x - 10, floor - GAP)], "in", 2))
        parts.append(svg.arrow([(x + 10, floor - GAP), (x + 10, floor)], "out", 2))
    parts += [svg.box(GUTTER, floor, width - 2 * GUTTER, 22, "other"), svg.text(width / 2, floor + 11, "main memory")]
    for number, (kind, words) in enumerate({"in": "operands", "compute": "between cores", "out": "results"}.items()):
        x = GUTTER + (0, 125, 295)[number]
        parts.append(svg.arrow([(x, floor + 35), (x + 22, floor + 35)], kind, 2))
        parts.append(svg.text(x + 28, floor + 35, words, "start faint"))
    description = (
        f"The {chip.silicon_columns} by {chip.core_rows} mesh, with {counted(len(mesh.working), 'core')} at work"
    )
    return svg.picture(width, floor + 45, description, parts)


def _centre(chip: AieDevice, place: Coordinates) -> Point:
    usable = min(place.column + 0.5, chip.usable_columns)
    x = usable * PITCH + (place.column + 0.5 - usable) * UNUSABLE
    return x, 2 + HEIGHT / 2 + (chip.rows - 1 - place.row) * (HEIGHT + GAP)


def _tile(chip: AieDevice, place: Coordinates, kind: str) -> Markup:
    x, y = _centre(chip, place)
    return svg.box(x - WIDTH / 2, y - HEIGHT / 2, WIDTH, HEIGHT, kind)


def _idle_tiles(design: Design) -> Iterator[Markup]:
    chip, used = design.device, {part.place for part in design.parts.values()}
    for place in (Coordinates(column, row) for column in range(chip.silicon_columns) for row in range(chip.rows)):
        x, y = _centre(chip, place)
        is_usable = place.column < chip.usable_columns
        if place.row == SHIM_ROW and not is_usable:
            yield svg.text(x, y - 8, "no", "faint") + svg.text(x, y + 8, "shim", "faint")
        elif place not in used:
            width = WIDTH if is_usable else UNUSABLE - 2
            yield svg.box(x - width / 2, y - HEIGHT / 2, width, HEIGHT, "rule", stroke_dasharray="4 3")
            yield svg.text(x, y, "idle", "faint")


def _working_tiles(mesh: Mesh) -> Iterator[Markup]:
    design, chip = mesh.design, mesh.design.device
    for place in (kernel.place for kernel in design.kernels if kernel.place and kernel not in mesh.working):
        yield _tile(chip, place, "other") + svg.text(*_centre(chip, place), "no tile", "faint")
    for kernel in mesh.working:
        assert kernel.place
        stage, (x, y) = mesh.stages[kernel.stage], _centre(chip, kernel.place)
        count = len(stage.operations)
        work = (
            stage.operations[0]
            if count == 1 and len(stage.operations[0]) <= 6
            else counted(count, "op")
            if count
            else "copy"
        )
        title = f"stage{kernel.stage + 1:2}" if len(mesh.stages) > 1 else "core"
        labels = svg.text(x, y - 8, title, "small"), svg.text(x, y + 8, work, "strong")
        tip = f"core {tuple(kernel.place)}: {', '.join(stage.operations) or 'copy'}"
        yield svg.linked("core", stage.origins, tip, _tile(chip, kernel.place, "compute"), *labels)
    for name, parts in (("memory", design.memories), ("shim", design.externals)):
        for place in sorted({part.place for part in parts if part.place}):
            yield _tile(chip, place, "other") + svg.text(*_centre(chip, place), name)


class _Router:
    """Streams from a memory tile go up its left gutter, and those to it come down the right one, each on a track."""

    def __init__(self, design: Design) -> None:
        self._design, self._chip = design, design.device
        self._places = {name: part.place for name, part in design.parts.items() if part.place}
        self._taken: Counter[tuple[str, int]] = Counter()

    def streams(self) -> Iterator[Markup]:
        # The nearest core gets the innermost track, so that streams do not cross.
        for stream in sorted(self._design.streams, key=self._height):
            source, targets = self._places[stream.producer], [self._places[each] for each in stream.consumers]
            if min(source.row, targets[0].row) == SHIM_ROW:
                kind, routes = "in" if source.row == SHIM_ROW else "out", [self._by_shim(source, targets[0])]
            elif source.row == MEMORY_ROW:
                kind, routes = "in", self._by_gutter(source, targets, -1)
            elif targets[0].row == MEMORY_ROW:
                kind, routes = "out", [route[::-1] for route in self._by_gutter(targets[0], [source], 1)]
            else:
                kind, routes = "compute", [_between_neighbours(self._chip, source, targets[0])]
            arrows = (svg.arrow(route, kind, 2.2 if kind == "compute" else 1.5) for route in routes)
            yield svg.linked("stream", (), f"{stream.name}: {stream.bytes:,} bytes at a time", *arrows)

    def _height(self, stream: StreamOp) -> int:
        return max(self._places[end].row for end in (stream.producer, stream.consumers[0]))

    def _next(self, purpose: str, where: int) -> int:
        self._taken[purpose, where] += 1
        return self._taken[purpose, where] - 1

    def _by_shim(self, source: Coordinates, target: Coordinates) -> list[Point]:
        shim, memory = sorted((source, target), key=lambda place: place.row)
        side = -1 if source is shim else 1
        offset = side * (8 + 13 * self._next(f"shim {side}", shim.column))
        (x, y), (to_x, to_y) = _centre(self._chip, shim), _centre(self._chip, memory)
        bend = (y + to_y) / 2 + side * 2 + 1
        route = [(x + offset, y - HEIGHT / 2), (x + offset, bend), (to_x + offset, bend)][: 1 if x == to_x else 3]
        route.append((to_x + offset, to_y + HEIGHT / 2))
        return route if source is shim else route[::-1]

    def _by_gutter(self, memory: Coordinates, cores: list[Coordinates], side: int) -> list[list[Point]]:
        """Each route leads from the memory tile to one of the cores."""
        track = self._next(f"gutter {side}", memory.column)
        x, y = _centre(self._chip, memory)
        gutter, level = x + side * (WIDTH / 2 + 8 + TRACK * track), y - HEIGHT / 2 + 6 + 5 * track
        start = [(x + side * WIDTH / 2, level), (gutter, level)]
        is_a_column = all(core.column == memory.column for core in cores)
        routes = []
        for core_x, core_y in (_centre(self._chip, core) for core in cores):
            if is_a_column:
                routes.append([*start, (gutter, core_y + 10), (core_x + side * WIDTH / 2, core_y + 10)])
            else:
                below, port = core_y + HEIGHT / 2 + 10 + side * 2, core_x + side * 18
                routes.append([*start, (gutter, below), (port, below), (port, core_y + HEIGHT / 2)])
        return routes


def _between_neighbours(chip: AieDevice, source: Coordinates, target: Coordinates) -> list[Point]:
    (x, y), (to_x, to_y) = _centre(chip, source), _centre(chip, target)
    across, up = (target.column - source.column) * WIDTH / 2, (target.row - source.row) * HEIGHT / 2
    lift = 8 if across else 0
    return [(x + across, y - up - lift), (to_x - across, to_y + up - lift)]
