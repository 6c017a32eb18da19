"""Which graphs of a program must run before which, and because of what."""

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from fortlift.tensor.addressing import arrays_read, arrays_written
from fortlift.tensor.graph import Array, Graph


class Hazard(Enum):
    FLOW = "the later graph reads what the earlier writes"
    ANTI = "the later graph writes what the earlier reads"
    OUTPUT = "both graphs write it"


class Dependence(NamedTuple):
    earlier: int
    later: int
    hazard: Hazard
    array: Array


class ProgramDependences:
    """A networkx graph, whose nodes are the places of the tensor graphs, and whose edges are keyed by `Dependence`.

    Any order that follows the edges gives the same results, as long as no written variable overlaps another.
    """

    def __init__(self, graphs: Iterable[Graph]) -> None:
        import networkx  # it takes a fifth of a second to load, which a program of one graph never pays

        self.network: networkx.MultiDiGraph[int] = networkx.MultiDiGraph()
        self.graphs: dict[int, Graph] = {}
        self._readers: dict[Array, set[int]] = defaultdict(set)
        self._writers: dict[Array, set[int]] = defaultdict(set)
        for place, graph in enumerate(graphs):
            self.put(place, graph)

    def put(self, place: int, graph: Graph) -> None:
        if place in self.graphs:
            self.remove(place)
        reads, writes = arrays_read(graph), arrays_written(graph)
        self.graphs[place] = graph
        self.network.add_node(place, reads=reads, writes=writes)
        for array in reads:
            self._connect(place, array, self._writers[array], before=Hazard.FLOW, after=Hazard.ANTI)
        for array in writes:
            self._connect(place, array, self._readers[array], before=Hazard.ANTI, after=Hazard.FLOW)
            self._connect(place, array, self._writers[array], before=Hazard.OUTPUT, after=Hazard.OUTPUT)
            self._writers[array].add(place)
        for array in reads:
            self._readers[array].add(place)

    def remove(self, place: int) -> None:
        for array in self.network.nodes[place]["reads"] | self.network.nodes[place]["writes"]:
            self._readers[array].discard(place)
            self._writers[array].discard(place)
        self.network.remove_node(place)
        del self.graphs[place]

    def before(self, place: int) -> list[Dependence]:
        return [each for _, _, each in self.network.in_edges(place, keys=True)]

    def after(self, place: int) -> list[Dependence]:
        return [each for _, _, each in self.network.out_edges(place, keys=True)]

    def readers(self, place: int, array: Array) -> list[int]:
        """The later graphs that may read what this one writes to the array, in order."""
        return sorted(each.later for each in self.after(place) if each.hazard is Hazard.FLOW and each.array is array)

    def updated_in_place(self, place: int) -> set[Array]:
        return set(self.network.nodes[place]["reads"] & self.network.nodes[place]["writes"])

    def meeting_place(self, earlier: int, later: int) -> int | None:
        """One of the two places, to which the other graph can move without crossing an edge."""
        if not any(earlier < other for other in self.network.predecessors(later)):
            return earlier
        return None if any(other < later for other in self.network.successors(earlier)) else later

    def in_order(self) -> list[Graph]:
        import networkx

        return [self.graphs[place] for place in networkx.lexicographical_topological_sort(self.network)]

    def _connect(self, place: int, array: Array, others: Iterable[int], before: Hazard, after: Hazard) -> None:
        for other in others:
            edge = Dependence(other, place, before, array) if other < place else Dependence(place, other, after, array)
            self.network.add_edge(edge.earlier, edge.later, key=edge)
