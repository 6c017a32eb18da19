"""What a comparison needs of the user's own code, whichever the device."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fortlift.commands.compare.compiled import CapturedVariable
from fortlift.commands.compare.figures import Figures
from fortlift.diagnostics import FortliftError, Position


@dataclass(frozen=True)
class Buffer:
    """Memory that the host fills before the run, and reads after it."""

    name: str  # as the user's code spells it
    dtype: np.dtype[Any]
    size: int
    is_read: bool
    is_written: bool


class Rival(Protocol):
    @property
    def position(self) -> Position:
        """Where its buffers are declared."""

    @property
    def files(self) -> tuple[Path, ...]:
        """All of its code, host code included."""

    def buffers(self, variables: Mapping[str, CapturedVariable]) -> Sequence[Buffer]: ...

    def run(self, contents: Mapping[Buffer, NDArray[Any]], scratch: Path) -> tuple[list[NDArray[Any]], Figures]:
        """Gives what each buffer holds afterwards."""


def code_in(folder: Path, suffixes: Sequence[str]) -> tuple[Path, ...]:
    if not folder.is_dir():
        raise FortliftError(f"{folder}: no such folder")
    return tuple(sorted(file for file in folder.iterdir() if file.suffix in suffixes and file.is_file()))


def named_after(buffer: str, variables: Mapping[str, CapturedVariable]) -> CapturedVariable | None:
    name = buffer.removeprefix("%").lower()
    return variables.get(name) or variables.get(re.sub(r"_(in|out)$", "", name))
