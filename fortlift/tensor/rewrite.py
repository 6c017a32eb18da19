"""Replaces nodes throughout a graph."""

from collections.abc import Mapping
from dataclasses import replace

from fortlift.tensor.addressing import all_roots
from fortlift.tensor.builder import Builder, Move
from fortlift.tensor.graph import Array, Graph, Node


def rewrite(build: Builder, graph: Graph, replacements: Mapping[Node, Node], move: Move | None = None) -> Graph:
    if not (replacements or move):
        return graph
    new = build.substitute(all_roots(graph), replacements, move)
    carries = (replace(carry, initial=new[carry.initial], next=new[carry.next]) for carry in graph.carries)
    stores = (build.rewrite_store(store, new, move) for store in graph.stores)
    return replace(graph, carries=tuple(carries), stores=tuple(stores))


def redirect(build: Builder, graph: Graph, arrays: Mapping[Array, Array]) -> Graph:
    """The graph with some arrays in place of others."""
    return rewrite(build, graph, {}, lambda at: replace(at, array=arrays.get(at.array, at.array))) if arrays else graph
