"""Replaces nodes throughout a graph."""

from collections.abc import Mapping
from dataclasses import replace

from fortlift.tensor.addressing import all_reads, all_roots
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Graph, Node


def rewrite(build: Builder, graph: Graph, replacements: Mapping[Node, Node]) -> Graph:
    if not replacements:
        return graph
    new = build.substitute(all_roots(graph), replacements)
    carries = (replace(carry, initial=new[carry.initial], next=new[carry.next]) for carry in graph.carries)
    stores = (
        replace(store, access=build.rewrite_access(store.access, new), value=new[store.value], guard=new[store.guard])
        for store in graph.stores
    )
    return replace(graph, carries=tuple(carries), stores=tuple(stores))


def redirect(build: Builder, graph: Graph, arrays: Mapping[Array, Array]) -> Graph:
    """The graph with some arrays in place of others."""

    def moved(access: Access) -> Access:
        return replace(access, array=arrays.get(access.array, access.array))

    # Reads are replaced one at a time, since the subscripts of one may hold another.
    while read := next((node for node in all_reads(graph) if node.access.array in arrays), None):
        graph = rewrite(build, graph, {read: build.read(moved(read.access))})
    return replace(graph, stores=tuple(replace(store, access=moved(store.access)) for store in graph.stores))
