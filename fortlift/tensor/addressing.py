"""Which values the host may work out itself.

The host finds addresses and trip counts, which is integer work. All else is the loop's arithmetic, for the device.
"""

from collections.abc import Container, Iterator

from fortlift.ops import READS, Op
from fortlift.tensor.graph import Array, Graph, Node, walk


def is_addressable(root: Node, written: Container[Array]) -> bool:
    """Whether the value is known before the graphs that write those arrays have run."""
    return not any(
        node.type.is_real or node.op in (Op.CARRY, Op.FINAL) or (node.op in READS and node.access.array in written)
        for node in walk([root], through_subscripts=True)
    )


def all_roots(graph: Graph) -> Iterator[Node]:
    """Every value that a graph needs, on the device or on the host."""
    yield from graph.roots
    for axis in graph.axes:
        yield from axis.bounds
    for store in graph.stores:
        yield store.guard
        yield from store.access.atoms


def all_reads(graph: Graph) -> list[Node]:
    return [node for node in walk(all_roots(graph), through_subscripts=True) if node.op in READS]


def arrays_read(graph: Graph) -> set[Array]:
    return {node.access.array for node in all_reads(graph)}


def arrays_written(graph: Graph) -> set[Array]:
    return {store.access.array for store in graph.stores}


def subscript_atoms(graph: Graph) -> list[Node]:
    accesses = [node.access for node in all_reads(graph)] + [store.access for store in graph.stores]
    return list(dict.fromkeys(atom for access in accesses for atom in access.atoms))


def host_can_address(graph: Graph) -> bool:
    """Whether its bounds, subscripts and guards are known before it runs."""
    bounds, written = [node for axis in graph.axes for node in axis.bounds], arrays_written(graph)
    needed = (*bounds, *subscript_atoms(graph), *(store.guard for store in graph.stores))
    return all(is_addressable(node, written) for node in needed)
