"""The C++ library that generated kernels call. It uses only the AIE API, and ships with them."""

from pathlib import Path

DIRECTORY = Path(__file__).parent


def sources() -> list[Path]:
    return sorted(DIRECTORY.glob("*.cc"))
