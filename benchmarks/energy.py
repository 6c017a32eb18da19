"""Energy from Linux's power counters, where they can be read."""

from pathlib import Path

NOT_MEASURED = "not measured"


def _microjoules() -> list[int]:
    """Of each processor package."""
    try:
        return [int(file.read_text()) for file in sorted(Path("/sys/class/powercap").glob("intel-rapl:?/energy_uj"))]
    except OSError:
        return []


class Meter:
    """`joules` is None without counters, or if one wrapped round meanwhile."""

    joules: float | None = None

    def __enter__(self) -> "Meter":
        self._start = _microjoules()
        return self

    def __exit__(self, *_: object) -> None:
        used = [end - start for start, end in zip(self._start, _microjoules(), strict=False)]
        self.joules = sum(used) / 1e6 if used and min(used) >= 0 else None
