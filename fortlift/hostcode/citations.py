"""The comments by which each line of a kernel names the statements that it computes."""

from collections.abc import Iterable
from pathlib import Path

from fortlift.diagnostics import Position
from fortlift.hostcode.names import comment
from fortlift.tensor.graph import Node

Origins = frozenset[Position]


def cite(position: Position) -> str:
    return comment(f"{Path(position.file).name}:{position.line}")


def cited(line: str, origins: Iterable[Position]) -> str:
    places = ", ".join(map(cite, sorted(origins)))
    return f"{line}  // {places}" if places else line


class Citations:
    """An expression that has no name is written out where it is used, and takes its origins there."""

    def __init__(self) -> None:
        self._unnamed: dict[Node, Origins] = {}
        self._foreign: set[Node] = set()

    def disown(self, node: Node) -> None:
        """Another core computed it."""
        self._foreign.add(node)

    def of_uses(self, nodes: Iterable[Node]) -> Origins:
        return frozenset().union(*(self._unnamed.get(node, ()) for node in nodes))

    def of_definition(self, node: Node, inputs: Iterable[Node]) -> Origins:
        if node in self._foreign:
            return frozenset()
        return self.of_uses(inputs).union(filter(None, [node.position]))

    def leave_unnamed(self, node: Node, inputs: Iterable[Node]) -> None:
        """A leaf belongs to whichever statement uses it."""
        if node.args:
            self._unnamed[node] = self.of_definition(node, inputs)
