"""The C++ library that generated kernels call. It uses only the AIE API, and ships with them."""

from pathlib import Path

DIRECTORY = Path(__file__).parent


def headers() -> list[Path]:
    return sorted(DIRECTORY.glob("*.h"))


def sources() -> list[Path]:
    return sorted(DIRECTORY.glob("*.cc"))
