"""Scalars that come back from a region although no clause maps them."""

from collections.abc import Iterator

from fortlift.diagnostics import Remark
from fortlift.frontend.directives.afterwards import dead_after
from fortlift.frontend.directives.directives import Directive
from fortlift.frontend.directives.liveness import NONE, Liveness, Names, own_indices
from fortlift.frontend.directives.regions import RegionNode
from fortlift.frontend.fortran.statements import Kind


def unmapped_results(liveness: Liveness, scalars: Names) -> dict[str, Remark]:
    """The reductions into scalars that are firstprivate by default, which OpenMP would drop. Each has a remark."""
    region, temporaries = liveness.region, NONE
    found: dict[str, Remark] = {}
    updates: dict[str, list[tuple[RegionNode, bool]]] = {name: [] for name in scalars}
    for node, around in _with_constructs_around(region, ()):
        own = scalars - NONE.union(*(liveness.private.get(each, NONE) for each in around))
        usage = liveness.usage[node]
        for name in sorted(own & node.directive.listed("reduction")) if node.directive else ():
            text = f"nothing maps {name}, but the result of its reduction comes back; "
            found.setdefault(name, Remark(node.first.position, f"{text}other compilers need map(tofrom: {name})"))
        if any(each.directive and each.directive.is_loop for each in around):
            temporaries |= usage.sets - usage.reads  # each iteration has a result of its own
        for name in scalars & (usage.reads | usage.changes):
            is_update = name in own and usage.changes == {name} and name in usage.reads and not usage.calls
            is_repeated = any(each.first.kind is Kind.DO for each in around)
            updates[name].append((node, is_update and is_repeated and node.first.kind is not Kind.OTHER))
    for name, uses in sorted(updates.items()):
        if uses and all(is_update for _, is_update in uses):
            text = f"warning: {name} is accumulated with no reduction clause, and other compilers lose the result; "
            found.setdefault(name, Remark(uses[0][0].first.position, f"{text}name it in one"))
    wanted = frozenset(found.keys() - temporaries)
    return {name: found[name] for name in sorted(wanted - dead_after(region, wanted) if wanted else ())}


def last_indices(region: RegionNode, directive: Directive) -> Names:
    """The index of a `loop` or `simd` construct is lastprivate, so a combined form hands it back if that is needed."""
    indices = own_indices(region) - directive.listed("private") if directive.has("loop", "simd") else NONE
    return indices - dead_after(region, indices) if indices else NONE


def _with_constructs_around(
    node: RegionNode, around: tuple[RegionNode, ...]
) -> Iterator[tuple[RegionNode, tuple[RegionNode, ...]]]:
    yield node, around
    for child in node.body:
        yield from _with_constructs_around(child, (*around, node))
