"""Prints a schedule."""

from fortlift.decompose.aie.schedule import Forall, Fork, Join, Schedule, Step, TileLoop, TileNumber


def show(schedule: Schedule, forked: bool = False) -> list[str]:
    lines = []
    for op in schedule:
        match op:
            case Step():
                lines.append(_step(op))
            case TileLoop(body):
                lines += ["for t in tiles:", *_indented(body)]
                if forked:
                    lines.append("  yield token(t)")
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
    operand = f"({tile})" if step.tile.offset else tile
    which = f"[{operand} mod {step.buffers}]" if step.buffers > 1 else ""
    if step.action == "compute":
        return f"compute in{which} -> out{which}"
    buffer = f"{step.direction}{which}"
    move = f"tile {tile} -> {buffer}" if step.direction == "in" else f"{buffer} -> tile {tile}"
    text = {"copy": f"copy {move}", "start": f"dma_start {move}, tag {buffer}", "wait": f"dma_wait tag {buffer}"}
    return f"{text[step.action]}  (if there is a tile {tile})" if step.tile.offset else text[step.action]


def _tile(number: TileNumber) -> str:
    base = "0" if number.base == "first" else number.base
    return f"{base} {'+' if number.offset > 0 else '-'} {abs(number.offset)}" if number.offset else base
