"""The loop over tiles, and the four passes that spread it over cores and hide its transfers.

Threading is `forall` and then `fork`; double buffering is `ping-pong` and then `dma`. Each pass keeps the results, and
the two pairs compose. Coral's core runs the last schedule's steps. On the AIE the host makes its copies, and the design
has its workers and buffers.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal


@dataclass(frozen=True)
class Step:
    """A `copy` blocks until it is done. A `start` does not, and the `wait` with its buffer's tag ends it."""

    action: Literal["copy", "start", "wait", "compute"]
    direction: Literal["in", "out"] | None = None
    offset: int = 0  # of its tile: from the first before the loop, from the present one in it, from the last after it


@dataclass(frozen=True)
class Schedule:
    """Each worker does these steps before its tiles, for each of them, and after them."""

    before: tuple[Step, ...] = ()
    each: tuple[Step, ...] = (Step("copy", "in"), Step("compute"), Step("copy", "out"))
    after: tuple[Step, ...] = ()
    buffers: int = 1  # tile t uses buffer t mod this
    workers: int = 1
    cyclic: bool = False  # workers take small blocks of tiles in turn, rather than one large block each
    forked: bool = False  # they all start at once, and one join awaits them

    @property
    def copies(self) -> tuple[Step, ...]:
        return tuple(step for step in self.each if step.action in ("copy", "start"))

    @property
    def overlaps(self) -> bool:
        """Whether tiles travel while others are computed."""
        return all(step.action == "start" for step in self.copies)


@dataclass(frozen=True)
class Switches:
    """Says which passes run."""

    forall: bool = True
    fork: bool = True
    ping_pong: bool = True
    dma: bool = True


@cache
def scheduled(switches: Switches, workers: int = 1, uneven: bool = False, ahead: bool = True) -> Mapping[str, Schedule]:
    """The schedule after tiling, and after each pass that is switched on.

    Without `ahead`, a copy that blocks must not fetch the next tile before this one's results have left.
    """
    schedule = Schedule()
    history = {"tiling": schedule}
    if switches.forall:
        history["forall"] = schedule = _forall(schedule, workers, uneven)
    if switches.fork:
        history["fork"] = schedule = replace(schedule, forked=schedule.workers > 1)
    if switches.ping_pong:
        history["ping-pong"] = schedule = _ping_pong(schedule, ahead or switches.dma)
    if switches.ping_pong and switches.dma:
        history["dma"] = _dma(schedule)
    return history


def last(history: Mapping[str, Schedule]) -> Schedule:
    return list(history.values())[-1]


def _forall(schedule: Schedule, workers: int, uneven: bool) -> Schedule:
    """Blocks keep transfers regular; but where work is uneven, as in a triangle, some blocks would hold it all."""
    return replace(schedule, workers=workers, cyclic=uneven and workers > 1)


def _ping_pong(schedule: Schedule, ahead: bool) -> Schedule:
    fetch, *rest = schedule.each
    if ahead:
        schedule = replace(schedule, before=(fetch,), each=(replace(fetch, offset=1), *rest))
    return replace(schedule, buffers=2)


def _dma(schedule: Schedule) -> Schedule:
    """A load is awaited just before its tile is computed, and a store just before its buffer is written again."""

    def started(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        waits = Step("wait", "in"), Step("wait", "out", -schedule.buffers)
        changed = ((*waits, step) if step.action == "compute" else (replace(step, action="start"),) for step in steps)
        return tuple(step for group in changed for step in group)

    drain = tuple(Step("wait", "out", offset) for offset in range(1 - schedule.buffers, 1))
    return replace(schedule, before=started(schedule.before), each=started(schedule.each), after=drain)


def show(schedule: Schedule) -> list[str]:
    def lines(steps: tuple[Step, ...], tile: str) -> list[str]:
        return [_step_text(step, tile, schedule.buffers) for step in steps]

    loop = ["for t in tiles:", *(f"  {line}" for line in lines(schedule.each, "t"))]
    worker = [*lines(schedule.before, "0"), *loop, *lines(schedule.after, "last")]
    if schedule.workers == 1:
        return worker
    dealing = f"{schedule.workers} workers, {'block-cyclic' if schedule.cyclic else 'block'} over tiles:"
    body = (f"  {line}" for line in worker)
    return [f"fork {dealing}", *body, "join"] if schedule.forked else [f"forall {dealing}", *body]


def _step_text(step: Step, base: str, buffers: int) -> str:
    tile = f"{base} {'+' if step.offset > 0 else '-'} {abs(step.offset)}" if step.offset else base
    which = f"[{f'({tile})' if step.offset else tile} mod {buffers}]" if buffers > 1 else ""
    if step.action == "compute":
        return f"compute in{which} -> out{which}"
    buffer = f"{step.direction}{which}"
    move = f"tile {tile} -> {buffer}" if step.direction == "in" else f"{buffer} -> tile {tile}"
    text = {"copy": f"copy {move}", "start": f"dma_start {move}, tag {buffer}", "wait": f"dma_wait tag {buffer}"}
    return f"{text[step.action]}  (if there is a tile {tile})" if step.offset else text[step.action]
