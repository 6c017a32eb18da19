"""Memories, each as a bar to scale with its contents listed below."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from fortlift.explain.explanation import MemoryUse
from fortlift.explain.facts import memory_text
from fortlift.explain.listing import shortened
from fortlift.explain.pictures import svg

WIDTH, BAR, LINE, MARGIN = 520, 26, 24, 4


def memory_picture(memories: Sequence[MemoryUse]) -> Markup:
    parts: list[Markup] = []
    y = 0.0
    for memory in memories:
        parts += _memory(memory, y)
        y += LINE + BAR + LINE * len(memory.blocks) + 16
    return svg.picture(WIDTH + 2 * MARGIN, y - 6, "; ".join(map(memory_text, memories)), parts)


def _memory(memory: MemoryUse, top: float) -> Iterator[Markup]:
    address = f" at {memory.address:#x}" if memory.address is not None else ""
    yield svg.text(MARGIN, top + 11, memory.name + address, "start", font_weight="bold")
    yield svg.text(MARGIN + WIDTH, top + 11, f"{memory.used:,} of {memory.capacity:,} bytes", "end", fill=svg.FAINT)
    yield svg.element("rect", x=MARGIN, y=top + LINE, width=WIDTH, height=BAR, fill="none", stroke=svg.RULE)
    x = float(MARGIN)
    for number, block in enumerate(memory.blocks):
        width = WIDTH * block.bytes / max(memory.capacity, memory.used)
        y = top + LINE + BAR + 4 + LINE * (number + 0.5)
        yield svg.linked(
            "block",
            block.origins,
            f"{block.name}: {block.bytes:,} bytes",
            svg.box(x, top + LINE, max(width, 1.0), BAR, block.kind, 0),
            svg.box(MARGIN + 2, y - 7, 14, 14, block.kind, 2),
            svg.text(MARGIN + 26, y, shortened(block.name, 44), "start"),
            svg.text(MARGIN + WIDTH, y, f"{block.bytes:,}", "end"),
        )
        x += width
