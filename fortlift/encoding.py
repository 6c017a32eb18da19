"""The one way between the bytes of users' files and text."""

from pathlib import Path

from fortlift.diagnostics import FortliftError, Position

MAX_BYTES = 64 << 20  # of a file with all that it includes


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8, as in a Latin-1 comment or string, come back from `encode` as they were."""
    return data.decode("utf-8-sig", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_text(path: Path) -> str:
    """No more than shows a file to be too large, since it may be a device that never ends."""
    with path.open("rb") as stream:
        return decode(stream.read(MAX_BYTES + 1))


def require_text(text: str, file: str) -> None:
    """gfortran reads past NULs and carriage returns, and would compile such a file without our seeing its lines."""
    if (at := text.find("\0")) >= 0:
        cause = "the file holds a NUL byte, as UTF-16 and UTF-32 do; save it as UTF-8 text, without NULs"
        raise FortliftError(cause, Position(file, text.count("\n", 0, at) + 1))
    if "\n" not in text.rstrip() and "\r" in text.strip():
        raise FortliftError("its lines end with CR alone; save it with LF or CRLF", Position(file, 1))
