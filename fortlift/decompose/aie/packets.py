"""Packs windows into packets of one size, which is how any number of arrays share one stream."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fortlift.decompose.aie.plan import Packet
from fortlift.decompose.windows import Window
from fortlift.devices import AieDevice


def pack(windows: Sequence[Window], size: int, device: AieDevice) -> tuple[Packet, ...]:
    """First fit. Within a packet, whole vectors come first and then the widest elements, so each stays aligned."""
    bins: list[list[Window]] = []
    room: list[int] = []
    for window in sorted(windows, key=lambda window: -window.bytes):
        place = next((place for place, left in enumerate(room) if left >= window.bytes), len(room))
        if place == len(room):
            bins.append([])
            room.append(size)
        bins[place].append(window)
        room[place] -= window.bytes
    for held in bins:
        held.sort(key=lambda each: (each.bytes % device.alignment(each.element_bytes) != 0, -each.element_bytes))
        if len(held) == 1 and held[0].bytes < size:
            held[0] = _stretched(held[0], size, device)
    return tuple(Packet(tuple(held)) for held in bins)


def _stretched(window: Window, size: int, device: AieDevice) -> Window:
    """A window that fills its packet by reading too much needs no task for filler, and one task serves many cores."""
    if not (window.access and window.spans and size % window.element_bytes == 0 and window.is_direct):
        return window
    if window.transposed or window.spans[-1].axis not in window.access.subscripts[0].axes:
        return window
    elements = size // window.element_bytes
    *outer, inner = window.spans
    if not outer:
        return replace(window, spans=(replace(inner, size=elements),))
    # The rows may grow longer and more numerous, as long as they fill the packet exactly.
    middle = math.prod(span.size for span in outer[1:])
    longest = elements // middle // outer[0].size
    step = max(1, device.word_bytes // window.element_bytes)
    pitches = [each for each in range(inner.size, longest + 1, step) if elements % (each * middle) == 0]
    if not pitches:
        return window
    pitch = min(pitches, key=lambda each: (each % device.lanes != 0, each))
    rows = replace(outer[0], size=elements // middle // pitch)
    return replace(window, spans=(rows, *outer[1:], replace(inner, size=pitch)))
