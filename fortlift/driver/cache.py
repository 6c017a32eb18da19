"""Build products, each in a folder named for everything that went into it.

A folder appears by one rename when it is complete, so a reader needs no lock and an interrupted build does no harm.
"""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from fortlift.diagnostics import FortliftError

PACKAGE = Path(__file__).parent.parent
_KEPT_UNUSED_S = 30 * 24 * 3600


def cache_folder() -> Path:
    if chosen := os.environ.get("FORTLIFT_CACHE"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("fortlift")


def digest(*parts: object) -> str:
    """The parts must be plain data, whose `repr` says all there is to say."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def contents(files: Iterable[Path]) -> list[tuple[str, str]]:
    return [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]


def stamps(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Cheaper than `contents`, for files that are many or large. One that has just vanished is left out."""
    found = []
    for file in files:
        with suppress(FileNotFoundError):
            status = file.stat()
            found.append((str(file.absolute()), status.st_size, status.st_ctime_ns))
    return found


def files_under(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        found += [Path(parent, name) for name in names]
    return sorted(found)


def cached(name: str, key: str, build: Callable[[Path], None]) -> Path:
    """The folder for this key. If there is none, `build` fills one, while others who want it wait."""
    entries = cache_folder() / "entries"
    entry = entries / f"{name}-{key}"
    if entry.is_dir():
        with suppress(OSError):  # a read-only cache still serves
            os.utime(entry)
        return entry
    from filelock import FileLock

    try:
        entries.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{entry}.lock").acquire()
    except OSError as fault:
        raise FortliftError(f"cannot write the cache {cache_folder()}: {fault.strerror}; set FORTLIFT_CACHE") from None
    with lock:
        if not entry.is_dir():
            _forget_unused(entries)
            with tempfile.TemporaryDirectory(dir=entries, prefix="unfinished-") as scratch:
                draft = Path(scratch, "entry")
                draft.mkdir()
                build(draft)
                draft.rename(entry)
    return entry


def _forget_unused(entries: Path) -> None:
    for path in entries.iterdir():
        with suppress(OSError):  # another build may be doing the same
            if path.stat().st_mtime > time.time() - _KEPT_UNUSED_S:
                continue
            if path.is_dir():
                shutil.rmtree(path.rename(path.with_name(f"forgotten-{path.name}")))
            else:
                path.unlink()
