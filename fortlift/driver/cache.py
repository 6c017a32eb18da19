"""Build products, each in a folder named for everything that went into it. keys.py says how that is known.

A folder appears by one rename when it is complete, so a reader needs no lock and an interrupted build does no harm.
Beside the entry NAME-KEY lie NAME-KEY.lock, which whoever builds or removes it holds, and its drafts NAME-KEY.draft-*.
"""

import errno
import hashlib
import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fortlift.diagnostics import FortliftError
from fortlift.driver.tools import interrupted
from fortlift.places import cache_folder
from fortlift.progress import step

PACKAGE = Path(__file__).parent.parent
_KEPT_UNUSED_S = 30 * 24 * 3600
_CHECKSUMS = ".checksums"
_DRAFT = ".draft-"


def digest(*parts: object) -> str:
    """The parts must be plain data, whose `repr` says all there is to say."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def contents(files: Iterable[Path]) -> list[tuple[str, str]]:
    return [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]


def stamps(files: Iterable[str | Path]) -> list[tuple[str, int, int]]:
    """Cheaper than `contents`, for files that are many or large. One that is not there is left out."""
    found = []
    for file in files:
        with suppress(OSError):
            status = os.stat(file)
            found.append((os.path.abspath(file), status.st_size, status.st_ctime_ns))
    return found


def files_under(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        found += [os.path.join(parent, name) for name in names]
    return [Path(file) for file in sorted(found, key=lambda file: file.split(os.sep))]


def cached(name: str, key: str | Callable[[], str], build: Callable[[Path], None], doing: str = "building") -> Path:
    """The folder for this key. If there is none, or it is damaged, `build` fills one, while others who want it wait.

    A key that reads files which `build` reads again should be a function. If it then gives another answer after the
    build, someone was editing, and the result serves this caller only. `doing` is what a terminal shows meanwhile.
    """
    find_key = key if callable(key) else lambda: key
    entries, first_key = cache_folder() / "entries", find_key()
    entry = entries / f"{name}-{first_key}"
    if found(name, first_key):
        return entry
    with _writing():
        entries.mkdir(parents=True, exist_ok=True)
    with _locked(entry, doing):
        if _is_whole(entry):
            return _touched(entry)
        _sweep(entries, entry)
        with step(doing), _draft_of(entry) as draft:
            build(draft)
            if find_key() != first_key:
                entry = entries / f"{name}-{os.urandom(12).hex()}"
            with _writing():
                _publish(draft, entry)
    return entry


def found(name: str, key: str) -> Path | None:
    """The folder for this key, if it is there and far from being forgotten, so that none can remove it under us."""
    entry = cache_folder() / "entries" / f"{name}-{key}"
    is_safe = _unused_for(entry) < _KEPT_UNUSED_S / 2 or not os.access(entry.parent, os.W_OK)
    return _touched(entry) if is_safe and _is_whole(entry) else None


def _checksum(file: Path) -> list[int]:
    return [zlib.crc32(file.read_bytes()), file.stat().st_mode & 0o100]


def _is_whole(entry: Path) -> bool:
    """A crash of the machine, a cleaner of old files or a half-done `rm` may have been at it."""
    try:
        listed = json.loads((entry / _CHECKSUMS).read_bytes())
        return all(_checksum(entry / name) == checksum for name, checksum in listed.items())
    except (OSError, ValueError, AttributeError):
        return False


def _publish(draft: Path, entry: Path) -> None:
    checksums = {str(file.relative_to(draft)): _checksum(file) for file in files_under(draft)}
    (draft / _CHECKSUMS).write_text(json.dumps(checksums))
    if _is_whole(entry):  # someone removed our lock file, and so another build ran beside ours
        return
    with suppress(FileNotFoundError):
        entry.rename(draft.with_name("damaged"))
    draft.rename(entry)


def _touched(entry: Path) -> Path:
    with suppress(OSError):  # a read-only cache still serves
        os.utime(entry)
    return entry


def _unused_for(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return 0.0


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as fault:
        remedy = "make room, or set FORTLIFT_CACHE" if fault.errno == errno.ENOSPC else "set FORTLIFT_CACHE"
        raise FortliftError(f"cannot write the cache {cache_folder()}: {fault.strerror}; {remedy}") from None


@contextmanager
def _draft_of(entry: Path) -> Iterator[Path]:
    """Each build has its own, since the compilers of one that was killed may still be writing."""
    with _writing():
        holder = tempfile.TemporaryDirectory(dir=entry.parent, prefix=entry.name + _DRAFT, ignore_cleanup_errors=True)
    with holder:
        draft = Path(holder.name, "entry")
        with _writing():
            draft.mkdir()
        yield draft


@contextmanager
def _locked(entry: Path, doing: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(f"{entry}.lock")
    with step(f"waiting for another build that is {doing}"), _writing():
        while not lock.is_locked:
            if interrupted.is_set():
                raise KeyboardInterrupt
            with suppress(Timeout):
                lock.acquire(timeout=0.2)
    try:
        yield
    finally:
        lock.release()


def _sweep(entries: Path, ours: Path) -> None:
    """Remove the drafts of builds that were killed, and whatever is long unused. We hold the lock of `ours`."""
    from filelock import FileLock

    for path in entries.glob(f"{ours.name}{_DRAFT}*"):
        _remove(path, ours)
    for path in entries.glob("*"):
        is_draft = _DRAFT in path.name
        if not is_draft and _unused_for(path) < _KEPT_UNUSED_S:
            continue
        entry = path.with_name(path.name.partition(_DRAFT)[0].removesuffix(".lock"))
        with suppress(OSError), FileLock(f"{entry}.lock", timeout=0):  # a lock that is held raises an OSError too
            if is_draft:
                _remove(path, entry)
            elif not entry.exists() or _unused_for(entry) >= _KEPT_UNUSED_S:
                _remove(entry, entry)
                os.unlink(f"{entry}.lock")


def _remove(folder: Path, entry: Path) -> None:
    """Renamed first: where locks do not hold, its build may be alive, and must fail rather than publish a remnant."""
    with suppress(OSError):
        shutil.rmtree(folder.rename(f"{entry}{_DRAFT}{os.urandom(4).hex()}"))
