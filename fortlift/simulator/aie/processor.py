"""What the simulated kernels assume of the machine that runs them. A cache key needs it, so it is quick to import."""

import os
from pathlib import Path


def has_avx2() -> bool:
    processors = Path("/proc/cpuinfo")
    return processors.exists() and " avx2" in processors.read_text(encoding="utf-8", errors="replace")


def processor() -> tuple[str, bool]:
    """Machines that share a cache may differ in this."""
    return os.uname().machine, has_avx2()
