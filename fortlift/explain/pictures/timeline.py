"""The first steps of one pipeline: when each tile is copied in, computed and copied out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from fortlift.explain.explanation import Pace
from fortlift.explain.pictures import svg
from fortlift.explain.words import about

MOST_STEPS = 6
BUFFERS = 2  # between phases that overlap
LEFT, RIGHT, ROW, BAR = 76, 412, 34, 26


class Interval(NamedTuple):
    start: float
    end: float


def intervals(pace: Pace) -> list[list[Interval]]:
    """Each phase has a list of its steps. A step waits for its tile, for the step before, and for a free buffer."""
    times: list[list[Interval]] = [[] for _ in pace.phases]
    for step in range(min(pace.steps, MOST_STEPS)):
        for number, (phase, own) in enumerate(zip(pace.phases, times, strict=True)):
            awaited = own[-1:] + times[number - 1][-1:] if number > 0 or not pace.overlaps else own[-1:]
            if step >= BUFFERS and number + 1 < len(times):
                awaited.append(times[number + 1][step - BUFFERS])
            start = max((each.end for each in awaited), default=0.0)
            own.append(Interval(start, start + phase.cycles))
    return times


def timeline_picture(pace: Pace) -> Markup:
    times = intervals(pace)
    total, floor = max(times[-1][-1].end, 1), ROW * len(times) + 4
    scale = (RIGHT - LEFT) / total
    parts = list(_axis(total, scale, floor))
    for row, (phase, own) in enumerate(zip(pace.phases, times, strict=True)):
        y = ROW * (row + 0.5)
        parts.append(svg.text(LEFT - 8, y, phase.name, "end"))
        bars = []
        for step, (start, end) in enumerate(own, 1):
            x, width = LEFT + start * scale, max((end - start) * scale, 1.0)
            bars.append(svg.box(x, y - BAR / 2, width, BAR, phase.kind, 2))
            if width > 12:
                bars.append(svg.text(x + width / 2, y, str(step)))
        parts.append(svg.linked("phase", phase.origins, f"{phase.name}: {about(phase.cycles)} cycles a step", *bars))
    description = "; ".join(f"{phase.name} takes {about(phase.cycles)} cycles a step" for phase in pace.phases)
    return svg.picture(RIGHT + 16, floor + 44, f"Timeline: {description}", parts)


def _axis(total: float, scale: float, floor: float) -> Iterator[Markup]:
    power = 10 ** max(math.floor(math.log10(total / 4)), 0)
    spacing = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= total / 4)
    for tick in range(0, int(total) + 1, spacing):
        x = LEFT + tick * scale
        yield svg.path([(x, 2), (x, floor)], "rule", 0.7)
        yield svg.text(x, floor + 11, f"{tick:,}", "end faint" if x > RIGHT - 30 else "faint")
    yield svg.text((LEFT + RIGHT) / 2, floor + 32, "estimated cycles")
