"""The loop over tiles, and the four passes that spread it over cores and hide its transfers.

Threading is `forall` and then `fork`; double buffering is `ping-pong` and then `dma`. Each pass keeps the results, and
the two pairs compose. The design and the host code are made from what the last schedule holds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

Direction = Literal["in", "out"]


@dataclass(frozen=True)
class TileNumber:
    """`t + offset` in the tile loop; outside it, the first tile + offset, or the last."""

    base: Literal["t", "first", "last"] = "t"
    offset: int = 0


@dataclass(frozen=True)
class Step:
    """A `copy` blocks until it is done. A `start` does not, and the `wait` with its buffer's tag ends it."""

    action: Literal["copy", "start", "wait", "compute"]
    direction: Direction | None = None
    tile: TileNumber = TileNumber()
    buffers: int = 1  # tile t uses buffer t mod this


@dataclass(frozen=True)
class TileLoop:
    body: Schedule


@dataclass(frozen=True)
class Forall:
    """Tiles are dealt to workers, which may run in any order: as one block each, or as small blocks in turn."""

    workers: int
    cyclic: bool
    body: Schedule


@dataclass(frozen=True)
class Fork:
    """All workers start at once. Each tile yields a token."""

    forall: Forall


@dataclass(frozen=True)
class Join:
    """Awaits every token."""


Operation = Step | TileLoop | Forall | Fork | Join
Schedule = tuple[Operation, ...]

PLAIN: Schedule = (TileLoop((Step("copy", "in"), Step("compute"), Step("copy", "out"))),)


def form_forall(schedule: Schedule, workers: int, uneven: bool) -> Schedule:
    """Blocks keep transfers regular; but where work is uneven, as in a triangle, some blocks would hold it all."""
    return (Forall(workers, uneven, schedule),) if workers > 1 else schedule


def fork(schedule: Schedule) -> Schedule:
    match schedule:
        case (Forall() as forall,):
            return Fork(forall), Join()
    return schedule


def ping_pong(schedule: Schedule) -> Schedule:
    def pipeline(ops: Schedule) -> Schedule:
        (loop,) = ops
        assert isinstance(loop, TileLoop)
        fetch, *rest = (replace(step, buffers=2) for step in loop.body if isinstance(step, Step))
        return replace(fetch, tile=TileNumber("first")), TileLoop((replace(fetch, tile=TileNumber("t", 1)), *rest))

    return _in_each_worker(schedule, pipeline)


def dma(schedule: Schedule) -> Schedule:
    """A load is awaited just before its tile is computed, and a store just before its buffer is written again."""

    def asynchronous(ops: Schedule) -> Schedule:
        return tuple(new for op in ops for new in rewrite(op))

    def rewrite(op: Operation) -> Schedule:
        match op:
            case Step("copy"):
                return (replace(op, action="start"),)
            case Step("compute", _, _, buffers):
                return Step("wait", "in", buffers=buffers), Step("wait", "out", TileNumber("t", -buffers), buffers), op
            case TileLoop(body):
                buffers = traits(body).buffers
                drain = (Step("wait", "out", TileNumber("last", -back), buffers) for back in reversed(range(buffers)))
                return TileLoop(asynchronous(body)), *drain
        return (op,)

    return _in_each_worker(schedule, asynchronous)


def _in_each_worker(schedule: Schedule, transform: Callable[[Schedule], Schedule]) -> Schedule:
    match schedule:
        case (Fork(forall), *rest):
            return Fork(replace(forall, body=transform(forall.body))), *rest
        case (Forall() as forall,):
            return (replace(forall, body=transform(forall.body)),)
    return transform(schedule)


@dataclass(frozen=True)
class Switches:
    """Which passes run."""

    forall: bool = True
    fork: bool = True
    ping_pong: bool = True
    dma: bool = True


def passes(switches: Switches, workers: int, uneven: bool) -> Iterator[tuple[str, Schedule]]:
    """The schedule after each pass that is switched on."""
    table: list[tuple[str, bool, Callable[[Schedule], Schedule]]] = [
        ("forall", switches.forall, lambda schedule: form_forall(schedule, workers, uneven)),
        ("fork", switches.fork, fork),
        ("ping-pong", switches.ping_pong, ping_pong),
        ("dma", switches.dma and switches.ping_pong, dma),
    ]
    schedule = PLAIN
    for name, on, transform in table:
        if on:
            yield name, (schedule := transform(schedule))


@dataclass(frozen=True)
class Traits:
    """What a schedule asks of the design and the host."""

    workers: int
    cyclic: bool
    forked: bool
    buffers: int
    asynchronous: bool


def traits(schedule: Schedule) -> Traits:
    ops = list(_everything(schedule))
    forall = next((op for op in ops if isinstance(op, Forall)), Forall(1, False, ()))
    steps = [op for op in ops if isinstance(op, Step)]
    forked, asynchronous = any(isinstance(op, Fork) for op in ops), any(step.action == "start" for step in steps)
    return Traits(forall.workers, forall.cyclic, forked, max(step.buffers for step in steps), asynchronous)


def _everything(schedule: Schedule) -> Iterator[Operation]:
    for op in schedule:
        yield op
        if isinstance(op, Fork | TileLoop | Forall):
            yield from _everything((op.forall,) if isinstance(op, Fork) else op.body)
