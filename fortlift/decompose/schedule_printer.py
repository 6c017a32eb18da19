"""Prints a schedule."""

from fortlift.decompose.schedule import Forall, Fork, Join, Schedule, Step, TileLoop, TileNumber


def show(schedule: Schedule, forked: bool = False) -> list[str]:
    lines = []
    for op in schedule:
        match op:
            case Step():
                lines.append(_step(op))
            case TileLoop(body):
                lines += ["for t in tiles:", *_indented(body), *["  yield token(t)"] * forked]
            case Forall(workers, cyclic, body) | Fork(Forall(workers, cyclic, body)):
                head = "tokens = fork" if isinstance(op, Fork) else "forall"
                lines.append(f"{head} {workers} workers, {'block-cyclic' if cyclic else 'block'} over tiles:")
                lines += _indented(body, isinstance(op, Fork))
            case Join():
                lines.append("join tokens")
    return lines


def _indented(body: Schedule, forked: bool = False) -> list[str]:
    return [f"  {line}" for line in show(body, forked)]


def _step(step: Step) -> str:
    tile = _tile(step.tile)
    which = f"[{f'({tile})' if step.tile.offset else tile} mod {step.buffers}]" * (step.buffers > 1)
    if step.action == "compute":
        return f"compute in{which} -> out{which}"
    buffer = f"{step.direction}{which}"
    move = f"tile {tile} -> {buffer}" if step.direction == "in" else f"{buffer} -> tile {tile}"
    text = {"copy": f"copy {move}", "start": f"dma_start {move}, tag {buffer}", "wait": f"dma_wait tag {buffer}"}
    return text[step.action] + f"  (if there is a tile {tile})" * bool(step.tile.offset)


def _tile(number: TileNumber) -> str:
    base = "0" if number.base == "first" else number.base
    return f"{base} {'+' if number.offset > 0 else '-'} {abs(number.offset)}" if number.offset else base
