"""The comments by which each line of a kernel names the statements that it computes."""

from collections.abc import Iterable
from pathlib import Path

from fortlift.diagnostics import Position
from fortlift.hostcode.names import comment

Origins = frozenset[Position]


def cite(position: Position) -> str:
    return comment(f"{Path(position.file).name}:{position.line}")


def cited(line: str, origins: Iterable[Position]) -> str:
    places = ", ".join(map(cite, sorted(origins)))
    return f"{line}  // {places}" if places else line
