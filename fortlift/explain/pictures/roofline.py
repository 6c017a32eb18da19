"""Speed against the work done for each byte, under the roof that memory and the cores set."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from fortlift.explain.explanation import Pace
from fortlift.explain.pictures import svg
from fortlift.explain.pictures.svg import Point
from fortlift.explain.words import about

LEFT, RIGHT, TOP, BOTTOM = 58, 404, 26, 250
RADIUS, LINE = 5.0, 19
DASHES = "5 4"


@dataclass(frozen=True)
class _Scale:
    """A logarithmic axis, from one whole power of ten to another."""

    low: int
    high: int
    start: float
    end: float

    @staticmethod
    def around(values: Sequence[float], start: float, end: float) -> "_Scale":
        low, high = math.floor(math.log10(min(values) / 1.5)), math.ceil(math.log10(max(values) * 1.5))
        return _Scale(low, high, start, end)

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * (math.log10(value) - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> list[float]:
        return [10.0**power for power in range(self.low, self.high + 1, 1 + (self.high - self.low) // 6)]


def _point(pace: Pace) -> tuple[float, float]:
    return pace.operations / max(pace.bytes, 1), pace.operations / pace.cycles


def roofline_picture(pace: Pace, name: str = "this plan", others: Sequence[tuple[str, Pace]] = ()) -> Markup:
    """`others` are other plans for the same graph."""
    points = [_point(each) for each in (pace, *(each for _, each in others))]
    ridge, ceiling = pace.peak_operations / pace.peak_bytes, pace.operations / max(pace.compute_cycles, 1)
    across = _Scale.around([ridge * 4, ridge / 30, *(x for x, _ in points)], LEFT, RIGHT)
    least = 10.0**across.low
    up = _Scale.around([pace.peak_operations, least * pace.peak_bytes * 1.5, *(y for _, y in points)], BOTTOM, TOP)
    knee = across(ridge), up(pace.peak_operations)
    parts = [
        *_axes(across, up),
        svg.path([(LEFT, up(least * pace.peak_bytes)), knee], "in", 2.5),
        svg.path([knee, (RIGHT, knee[1])], "compute", 2.5),
        *_key(0, f"memory: {pace.peak_bytes:.3g} bytes a cycle", "in"),
        *_key(1, f"the device's peak: {pace.peak_operations:,g}", "compute"),
    ]
    if 10.0**up.low < ceiling < pace.peak_operations:
        start = max(across(ceiling / pace.peak_bytes), LEFT)
        parts.append(svg.path([(start, up(ceiling)), (RIGHT, up(ceiling))], "compute", stroke_dasharray=DASHES))
        parts += _key(2, f"this kernel, if it never waited: {about(ceiling)}", "compute", DASHES)
    names = (name, *(each for each, _ in others))
    labels = [f"{each}: {about(y)}" for each, (_, y) in zip(names, points, strict=True)]
    parts += _marks([(across(x), up(y)) for x, y in points], labels)
    x, y = points[0]
    description = f"Roofline: an estimated {about(y)} operations a cycle, at {x:.3g} for each byte"
    return svg.picture(RIGHT + 24, BOTTOM + 108, description, parts)


def _marks(centres: Sequence[Point], labels: Sequence[str]) -> Iterator[Markup]:
    """A dot for the first plan, and a ring for each other, wide enough to go round those that it would hide."""
    radii: list[float] = []
    for centre in centres:
        gaps = ((math.dist(centre, other), radius) for other, radius in zip(centres, radii, strict=False))
        radii.append(max((radius + 3 for gap, radius in gaps if gap < RADIUS), default=RADIUS))
    left, heights = _label_places(centres, labels, max(radii))
    for number, ((x, y), radius, label, height) in enumerate(zip(centres, radii, labels, heights, strict=True)):
        end = min(max(x, left - 3), left + svg.CHARACTER_WIDTH * len(label) + 3), height
        reach = radius / max(math.dist((x, y), end), radius)
        leader = svg.path([(x + (end[0] - x) * reach, y + (height - y) * reach), end], "other", 0.8)
        mark = svg.element("circle", cx=x, cy=y, r=radius, class_="other ring" if number else None, stroke_width=1.5)
        words = svg.text(left, height, label, "start haloed" if number else "start haloed strong")
        yield svg.linked("point", (), f"{label} operations a cycle", leader, mark, words)


def _label_places(centres: Sequence[Point], labels: Sequence[str], radius: float) -> tuple[float, list[float]]:
    """The labels stand in a column: beside the marks if there is room, and else below or above them."""
    width, height = svg.CHARACTER_WIDTH * max(map(len, labels)), LINE * len(labels)
    (xs, ys), gap = zip(*centres, strict=True), radius + 14
    left, top = max(xs) + gap, (min(ys) + max(ys) - height) / 2
    if left + width > RIGHT + 24:
        left = min(xs) - gap - width
    if left < LEFT:
        left = RIGHT - width
        top = max(ys) + gap if max(ys) + gap + height <= BOTTOM else min(ys) - gap - height
    top, downward = min(max(top, TOP), BOTTOM - height), sorted(range(len(ys)), key=ys.__getitem__)
    return left, [top + LINE * (downward.index(number) + 0.5) for number in range(len(ys))]


def _axes(across: _Scale, up: _Scale) -> Iterator[Markup]:
    for tick in across.ticks:
        yield svg.path([(across(tick), TOP), (across(tick), BOTTOM)], "rule", 0.7)
        yield svg.text(across(tick), BOTTOM + 13, f"{tick:g}", "faint")
    for tick in up.ticks:
        yield svg.path([(LEFT, up(tick)), (RIGHT, up(tick))], "rule", 0.7)
        yield svg.text(LEFT - 6, up(tick), f"{tick:g}", "end faint")
    yield svg.text((LEFT + RIGHT) / 2, BOTTOM + 34, "operations for each byte")
    yield svg.text(4, 9, "operations a cycle", "start")


def _key(number: int, words: str, kind: str, dashes: str | None = None) -> Iterator[Markup]:
    y = BOTTOM + 58 + LINE * number
    yield svg.path([(LEFT - 40, y), (LEFT - 8, y)], kind, 2, stroke_dasharray=dashes)
    yield svg.text(LEFT, y, words, "start faint")
