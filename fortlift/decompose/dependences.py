"""The dependences between a graph's operations, from which their order and their stages are derived."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import networkx as nx

from fortlift.tensor.graph import Graph, Node, walk


class Dependences:
    """In `needs`, an edge leads from each value to its operands, and from the graph itself to its results."""

    def __init__(self, graph: Graph) -> None:
        self.needs: nx.DiGraph[Node | str] = nx.DiGraph()
        self.needs.add_node("results")
        self.needs.add_edges_from(("results", root) for root in graph.roots)
        self.needs.add_edges_from((node, arg) for node in walk(graph.roots) for arg in node.args)
        # Finishing one operand before starting on the next keeps few values alive at once.
        self.order = _nodes(nx.dfs_postorder_nodes(self.needs, "results"))
        self._place = {node: place for place, node in enumerate(self.order)}

    def in_order(self, nodes: Iterable[Node]) -> list[Node]:
        return sorted(set(nodes), key=self._place.__getitem__)

    def made_from(self, sources: Iterable[Node]) -> set[Node]:
        """The sources, and all that needs one of them."""
        return set(_nodes(itertools.chain(*nx.bfs_layers(self.needs.reverse(copy=False), list(sources)))))

    def operands_of(self, group: Iterable[Node]) -> set[Node]:
        """Gives only the operands that lie outside the group."""
        return set(_nodes(nx.node_boundary(self.needs, group)))


def _nodes(found: Iterable[Node | str]) -> list[Node]:
    return [each for each in found if isinstance(each, Node)]
