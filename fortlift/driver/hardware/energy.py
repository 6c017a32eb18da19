"""Reads the machine's power counters: RAPL through powercap, and hwmon. Each covers a whole chip or part of one."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from fortlift.driver.hardware.chip import read_attribute

_SAMPLE_S = 0.05


@dataclass(frozen=True)
class Counter:
    name: str
    file: Path
    accumulates: bool  # microjoules so far, rather than microwatts now
    wraps_at: int | None = None

    def read(self) -> int | None:
        return _number(self.file)

    def joules(self, samples: Sequence[tuple[float, int]]) -> float | None:
        """Takes readings with their times, and gives None if they do not tell."""
        total = 0.0
        for (began, before), (ended, after) in pairwise(samples):
            if not self.accumulates:
                total += (before + after) / 2 * (ended - began)
            elif after >= before:
                total += after - before
            elif self.wraps_at:
                total += after - before + self.wraps_at
            else:
                return None
        return total / 1e6 if len(samples) > 1 else None


def find_counters(root: Path = Path("/")) -> list[Counter]:
    """Some may be unreadable: Linux shows RAPL only to root."""
    counters = []
    for file in sorted(root.glob("sys/class/powercap/*/energy_uj")):
        name = f"{file.parent.name} {read_attribute(file.with_name('name')) or ''}".strip()
        counters.append(Counter(name, file, True, _number(file.with_name("max_energy_range_uj"))))
    for pattern in ("energy*_input", "power*_input", "power*_average"):
        for file in sorted(root.glob(f"sys/class/hwmon/*/{pattern}")):
            chip = read_attribute(file.with_name("name")) or ""
            counters.append(Counter(f"{file.parent.name} {chip} {file.name}", file, pattern.startswith("energy")))
    return counters


@contextmanager
def metering(counters: Sequence[Counter]) -> Iterator[dict[str, float]]:
    """When the block ends, the result holds the joules that each readable counter saw meanwhile."""
    samples: dict[Counter, list[tuple[float, int]]] = {counter: [] for counter in counters}
    ended = threading.Event()

    def sample() -> None:
        for counter, readings in samples.items():
            if (value := counter.read()) is not None:
                readings.append((time.monotonic(), value))

    def keep_sampling() -> None:
        while not ended.wait(_SAMPLE_S):
            sample()

    joules: dict[str, float] = {}
    sampler = threading.Thread(target=keep_sampling)
    sample()
    sampler.start()
    try:
        yield joules
    finally:
        ended.set()
        sampler.join()
    sample()
    joules |= {each.name: used for each, readings in samples.items() if (used := each.joules(readings)) is not None}


def _number(file: Path) -> int | None:
    text = read_attribute(file) or ""
    return int(text) if text.isdecimal() else None
