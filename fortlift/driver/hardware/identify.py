"""Asks an installation of AMD's tools what it is, and whether its programs start."""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import cached, digest, stamps
from fortlift.driver.hardware.releases import release_number

Environment = Mapping[str, str]

_NEEDED_TO_START = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH")
_PATIENCE_S = 60


def version_text(program: Path, environment: Environment) -> str:
    """Raises if the program does not start. Only success is kept, so a repair is seen at once."""
    if not os.access(program, os.X_OK):
        raise FortliftError(f"{program} is not executable; run `chmod +x` on it, and see that its disk is not noexec")

    def fill(entry: Path) -> None:
        command = [str(program), "--version"]
        try:
            done = subprocess.run(
                command, env=environment, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, timeout=_PATIENCE_S
            )
        except OSError as fault:
            raise FortliftError(f"{program} does not start: {fault.strerror}") from None
        except subprocess.TimeoutExpired:
            raise FortliftError(f"{program} does not answer to --version") from None
        if done.returncode:
            last = done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
            raise FortliftError(f"{program} does not start: {last or f'it ends with status {done.returncode}'}")
        (entry / "version").write_bytes(done.stdout)

    key = digest(stamps([program]), [environment.get(name) for name in _NEEDED_TO_START])
    return (cached("version", key, fill, f"trying {program.name}") / "version").read_bytes().decode(errors="replace")


def wheel_version(root: Path, package: str) -> str | None:
    """The version of an installed wheel. None if there are several records, since one of them is stale."""
    records = list(root.parent.glob(f"{package.replace('-', '_')}*.dist-info")) if root.name == package else []
    return records[0].stem.partition("-")[2] if len(records) == 1 else None


def release_text(root: Path, aiecc: Path, environment: Environment) -> str:
    """The user's word counts only where MLIR-AIE names no release, so that it cannot hide an old one."""
    claimed = environment.get("FORTLIFT_MLIR_AIE")
    recorded = wheel_version(root, "mlir_aie") or _packaged_version(root)
    if not (own := recorded or _tag(root, aiecc, environment)):
        if claimed:
            return claimed
        raise FortliftError(f"cannot tell which release of MLIR-AIE {root} is; set FORTLIFT_MLIR_AIE to its number")
    if claimed and release_number(claimed) != release_number(own):
        raise FortliftError(f"{root} is MLIR-AIE {own}, but FORTLIFT_MLIR_AIE says {claimed}; unset it")
    return own


def _packaged_version(root: Path) -> str | None:
    """A wheel holds its number, which outlasts a copy of the folder."""
    with suppress(OSError):
        if match := re.search(rb'^__version__ = "([\w.+]+)"', (root / "python/aie/_version.py").read_bytes(), re.M):
            return match[1].decode()
    return None


def _tag(root: Path, aiecc: Path, environment: Environment) -> str | None:
    """aiecc knows only its commit. A build from source usually lies in the checkout, whose tags name the releases."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None
    said = version_text(aiecc, environment)
    if not (commit := re.search(r"git SHA: +([0-9a-f]{7,40})\b", said)):
        return None
    command = ["git", "-C", str(root), "tag", "--points-at", commit[1]]
    with suppress(OSError):
        tags = subprocess.run(command, env=environment, stdin=DEVNULL, capture_output=True).stdout
        if match := re.search(rb"^v(\d+\.\d+\.\d+)$", tags, re.M):
            return match[1].decode()
    return None
