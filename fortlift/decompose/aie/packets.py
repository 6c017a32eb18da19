"""Packs windows into packets of one size, which is how any number of arrays share one stream."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fortlift.decompose.aie.plan import VECTOR_WORDS, Packet, Window
from fortlift.tensor import index
from fortlift.tensor.graph import Access


def is_direct(window: Window) -> bool:
    """Whether DMA is likely to reach the window where it lies. The host decides for each launch."""
    access = window.in_memory
    return access is not None and _needs_no_conversion(access) and index.is_linear(access)


def _needs_no_conversion(access: Access) -> bool:
    return access.array.element_bytes == 4 * access.array.type.words


def pack(windows: Sequence[Window], words: int) -> tuple[Packet, ...]:
    """First fit. Within a packet, whole vectors come first and then 64-bit values, so each stays aligned."""
    bins: list[list[Window]] = []
    room: list[int] = []
    for window in sorted(windows, key=lambda window: -window.words):
        size = window.words
        place = next((place for place, left in enumerate(room) if left >= size), len(room))
        if place == len(room):
            bins.append([])
            room.append(words)
        bins[place].append(window)
        room[place] -= size
    for held in bins:
        held.sort(key=lambda window: (window.words % VECTOR_WORDS != 0, -window.type.words))
        if len(held) == 1 and held[0].words < words:
            held[0] = _stretched(held[0], words)
    return tuple(Packet(tuple(held)) for held in bins)


def _stretched(window: Window, words: int) -> Window:
    """A window that fills its packet by reading too much needs no task for filler, and one task serves many cores."""
    if not (window.access and window.spans and words % window.type.words == 0 and is_direct(window)):
        return window
    if window.transposed or window.spans[-1].axis not in window.access.subscripts[0].axes:
        return window
    elements = words // window.type.words
    *outer, inner = window.spans
    if not outer:
        return replace(window, spans=(replace(inner, size=elements),))
    # The rows may grow longer and more numerous, as long as they fill the packet exactly.
    middle = math.prod(span.size for span in outer[1:])
    longest = elements // middle // outer[0].size
    pitches = [size for size in range(inner.size, longest + 1) if elements % (size * middle) == 0]
    if not pitches:
        return window
    pitch = min(pitches, key=lambda size: (size % VECTOR_WORDS != 0, size))
    rows = replace(outer[0], size=elements // middle // pitch)
    return replace(window, spans=(rows, *outer[1:], replace(inner, size=pitch)))
