"""Lists and numbers, as they stand in a sentence."""

from collections.abc import Iterable


def listed(words: Iterable[str]) -> str:
    *most, last = dict.fromkeys(words)
    return f"{', '.join(most)} and {last}" if most else last


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds >= 1 else (1e-3, "ms")
    return f"{about(seconds / size, 2)} {unit}" if seconds >= 1e-6 else "under 0.001 ms"


def about(value: float, digits: int = 3) -> str:
    """The number, with no more digits than an estimate deserves."""
    return f"{float(f'{value:.{digits}g}'):,.15g}"
