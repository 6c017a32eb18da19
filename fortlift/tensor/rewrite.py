"""Replaces nodes throughout a graph."""

from collections.abc import Mapping
from dataclasses import replace

from fortlift.tensor.addressing import all_roots
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Graph, Node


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
