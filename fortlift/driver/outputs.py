"""Writes a file that the user named, so that an earlier one stays whole if anything fails."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fortlift.diagnostics import FortliftError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft, which takes the place of `path` in one step unless the block raises. A bad path fails on entry."""
    if path.is_dir():
        raise FortliftError(f"cannot write {path}: Is a directory")
    is_special = path.exists() and not path.is_file()  # a pipe or a device
    destination = path if is_special else path.resolve()
    try:
        folder = tempfile.TemporaryDirectory(prefix=".fortlift-", dir=None if is_special else destination.parent)
    except OSError as fault:
        raise FortliftError(f"cannot write {path}: {fault.strerror}") from None
    with folder as name:
        yield (draft := Path(name, "draft"))
        if is_special:
            destination.write_bytes(draft.read_bytes())
        else:
            draft.replace(destination)
