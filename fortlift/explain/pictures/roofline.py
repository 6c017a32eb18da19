"""Speed against the work done for each byte, under the roof that memory and the cores set."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from fortlift.explain.explanation import Pace
from fortlift.explain.pictures import svg
from fortlift.explain.words import about

LEFT, RIGHT, TOP, BOTTOM = 62, 516, 26, 240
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
        return [10.0**power for power in range(self.low, self.high + 1, 1 + (self.high - self.low) // 7)]


def _point(pace: Pace) -> tuple[float, float]:
    return pace.operations / max(pace.bytes, 1), pace.operations / pace.cycles


def roofline_picture(pace: Pace, others: Sequence[tuple[str, Pace]] = ()) -> Markup:
    """`others` are other plans for the same graph."""
    points = [_point(each) for each in (pace, *(each for _, each in others))]
    ridge, ceiling = pace.peak_operations / pace.peak_bytes, pace.operations / max(pace.compute_cycles, 1)
    across = _Scale.around([ridge * 4, ridge / 30, *(x for x, _ in points)], LEFT, RIGHT)
    least = 10.0**across.low
    up = _Scale.around([pace.peak_operations, least * pace.peak_bytes * 1.5, *(y for _, y in points)], BOTTOM, TOP)
    memory, cores = svg.COLOURS["in"][0], svg.COLOURS["compute"][0]
    knee = across(ridge), up(pace.peak_operations)
    parts = [
        *_axes(across, up),
        svg.path([(LEFT, up(least * pace.peak_bytes)), knee], memory, 2.5),
        svg.path([knee, (RIGHT, knee[1])], cores, 2.5),
        *_key(0, f"memory: {pace.peak_bytes:.3g} bytes a cycle", memory),
        *_key(1, f"the device's peak: {pace.peak_operations:,g}", cores),
    ]
    if 10.0**up.low < ceiling < pace.peak_operations:
        start = max(across(ceiling / pace.peak_bytes), LEFT)
        parts.append(svg.path([(start, up(ceiling)), (RIGHT, up(ceiling))], cores, stroke_dasharray=DASHES))
        parts += _key(2, f"this kernel, if it never waited for a copy: {about(ceiling)}", cores, DASHES)
    for (name, _), (x, y) in zip(others, points[1:], strict=True):
        ring = svg.element("circle", cx=across(x), cy=up(y), r=5, fill=svg.PAPER, stroke=svg.FAINT, stroke_width=1.5)
        parts.append(svg.linked("point", (), f"{name}: {about(y)} operations a cycle", ring))
    x, y = points[0]
    parts.append(svg.element("circle", cx=across(x), cy=up(y), r=6.5, fill=svg.INK))
    parts.append(svg.text(across(x) + 12, up(y) + 13, about(y), "start", font_weight="bold"))
    description = f"Roofline: an estimated {about(y)} operations a cycle, at {x:.3g} for each byte"
    return svg.picture(RIGHT + 24, BOTTOM + 108, description, parts)


def _axes(across: _Scale, up: _Scale) -> Iterator[Markup]:
    for tick in across.ticks:
        yield svg.path([(across(tick), TOP), (across(tick), BOTTOM)], svg.RULE, 0.7)
        yield svg.text(across(tick), BOTTOM + 13, f"{tick:g}", fill=svg.FAINT)
    for tick in up.ticks:
        yield svg.path([(LEFT, up(tick)), (RIGHT, up(tick))], svg.RULE, 0.7)
        yield svg.text(LEFT - 6, up(tick), f"{tick:g}", "end", fill=svg.FAINT)
    yield svg.text((LEFT + RIGHT) / 2, BOTTOM + 34, "operations for each byte")
    yield svg.text(4, 9, "operations a cycle", "start")


def _key(number: int, words: str, colour: str, dashes: str | None = None) -> Iterator[Markup]:
    y = BOTTOM + 58 + 19 * number
    yield svg.path([(LEFT - 40, y), (LEFT - 8, y)], colour, 2, stroke_dasharray=dashes)
    yield svg.text(LEFT, y, words, "start", fill=svg.FAINT)
