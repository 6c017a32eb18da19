"""Which scalars the rest of a procedure does not need after a target region.

Where scalars are mapped by default, so is every temporary, and a loop would have to hand back all their last values.
"""

from functools import lru_cache

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.liveness import NONE, Liveness, Names
from fortlift.frontend.directives.regions import RegionNode, read_unit
from fortlift.frontend.fortran.scopes import Scope

_DATA_CLAUSES = ("map", "to", "from", "enter", "link", "has_device_addr", "is_device_ptr")


def dead_after(region: RegionNode, names: Names) -> Names:
    scope = region.first.scope
    needed = _needed_after_regions(scope.unit).get(region.first.index)
    if needed is None or scope.unit.declarations.unread or scope.source.options.saves_locals:
        return NONE
    symbols = {name: scope.lookup(name) for name in names - needed}
    return frozenset(
        name
        for name, symbol in symbols.items()
        if symbol.scope is scope.unit and not symbol.attributes and symbol.common is None and not symbol.rank
    )


@lru_cache(maxsize=4)
def _needed_after_regions(unit: Scope) -> dict[int, Names]:
    """What is needed after each region, by its directive's index. It omits those that others may run beside."""
    try:
        root = read_unit(unit)
    except FortliftError:
        return {}
    liveness = Liveness(root)
    liveness.solve(NONE)
    # Whatever a directive or a callee may have put on the device has a second life there.
    lasting = NONE.union(
        *(node.directive.listed(*_DATA_CLAUSES) for node in root.walk() if node.directive),
        *(usage.reads for usage in liveness.usage.values() if usage.calls),
    )
    # A task that was made before the region may run after it.
    tasks = (node for node in root.walk() if node.directive and node.directive.has("task"))
    lasting = lasting.union(*(liveness.effect[task].reads for task in tasks))
    needed, waiting = {}, [(root, True)]
    while waiting:
        node, is_alone = waiting.pop()
        if node.directive and node.directive.is_compute:
            # The other threads of a team come to the same code after a loop that they share out.
            if is_alone or node.directive.offer == "team":
                needed[node.first.index] = liveness.after[node] | lasting
        else:
            is_plain = not node.directive or node.directive.name == "target data"
            waiting += [(child, is_alone and is_plain) for child in node.body]
    return needed
