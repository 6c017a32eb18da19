"""Memories, each as a bar to scale with its contents listed below."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from fortlift.explain.explanation import MemoryUse
from fortlift.explain.facts import memory_text
from fortlift.explain.listing import shortened
from fortlift.explain.pictures import svg

WIDTH, BAR, LINE, MARGIN = 420, 18, 21, 4


def memory_picture(memories: Sequence[MemoryUse]) -> Markup:
    parts: list[Markup] = []
    y = 0.0
    for memory in memories:
        parts += _memory(memory, y)
        y += LINE + BAR + LINE * len(memory.blocks) + 14
    return svg.picture(WIDTH + 2 * MARGIN, y - 6, "; ".join(map(memory_text, memories)), parts)


def _memory(memory: MemoryUse, top: float) -> Iterator[Markup]:
    address = f" at {memory.address:#x}" if memory.address is not None else ""
    share = f"{memory.used / memory.capacity:.0%} of {memory.capacity / 1024:,g} KiB"
    yield svg.text(MARGIN, top + 10, memory.name + address, "start strong")
    yield svg.text(MARGIN + WIDTH, top + 10, share, "end faint")
    yield svg.box(MARGIN, top + LINE, WIDTH, BAR, "rule", 0)
    x = float(MARGIN)
    for number, block in enumerate(memory.blocks):
        width = WIDTH * block.bytes / max(memory.capacity, memory.used)
        y = top + LINE + BAR + 4 + LINE * (number + 0.5)
        kind = "program" if block.kind == "code" else block.kind
        yield svg.linked(
            "block",
            block.origins,
            f"{block.name}: {block.bytes:,} bytes",
            svg.box(x, top + LINE, max(width, 1.0), BAR, kind, 0),
            svg.box(MARGIN + 2, y - 7, 14, 14, kind, 2),
            svg.text(MARGIN + 26, y, shortened(block.name, 30), "start"),
            svg.text(MARGIN + WIDTH, y, f"{block.bytes:,} bytes", "end"),
        )
        x += width
