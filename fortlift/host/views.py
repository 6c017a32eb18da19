"""Pointers to device copies, which stand in for arrays in a region that stays wholly on the CPU.

They save exchanging the two copies before and after the region, which costs several times what a simple loop does.
They are used only where the text cannot tell a pointer from the array.
"""

import re
from collections.abc import Sequence

from fortlift.frontend.openmp.environment import Environment
from fortlift.frontend.openmp.liveness import NONE, Liveness
from fortlift.frontend.openmp.usage import action_of
from fortlift.frontend.scopes import Scope
from fortlift.frontend.statements import Kind
from fortlift.frontend.symbols import Category, Shape, Symbol

_ASKS_ABOUT_STORAGE = re.compile(r"(?<![\w%])(?:allocated|associated|present|is_contiguous|c_loc)\(")


def viewable_arrays(environment: Environment, liveness: Liveness) -> list[str]:
    region, usages = liveness.region, liveness.usage
    scope = region.first.scope
    names = NONE.union(*(usage.reads | usage.changes for usage in usages.values()))
    symbols = {name: scope.lookup(name) for name in names}
    if (
        liveness.effect[region].calls
        or scope.source.options.kinds_remapped
        or any(action_of(node.first) is Kind.OTHER or _ASKS_ABOUT_STORAGE.search(node.first.code) for node in usages)
        # The BLOCK would become the home of an implicitly typed variable.
        or any(symbol.category is Category.VARIABLE and not symbol.declared for symbol in symbols.values())
    ):
        return []
    in_clauses = NONE.union(*liveness.in_clauses.values(), *liveness.private.values())
    return sorted(name for name in (environment.mapped & names) - in_clauses if _is_plain_array(symbols[name]))


def view_block(names: Sequence[str], scope: Scope) -> list[str]:
    """Opens a BLOCK. The runtime has the arrays as its items with the role `viewed`, in this order."""
    declarations, assignments = [], []
    for number, name in enumerate(names):
        symbol = scope.lookup(name)
        axes = [f"{number}_8, {axis}_8" for axis in range(symbol.rank)]
        extents = ", ".join(f"fortlift_view_extent({axis})" for axis in axes)
        lower_bounds = ", ".join(f"fortlift_view_lower({axis}):" for axis in axes)
        declarations.append(f"{symbol.type}, pointer, contiguous :: {name}({', '.join(':' * symbol.rank)})")
        assignments.append(f"call fortlift_point(fortlift_view({number}_8), {name}, [{extents}])")
        assignments.append(f"{name}({lower_bounds}) => {name}")
    use = "use, intrinsic :: iso_c_binding, only: fortlift_point => c_f_pointer"
    return ["block", use, *declarations, *assignments]


def _is_plain_array(symbol: Symbol) -> bool:
    data_type, attributes = symbol.type, symbol.attributes
    is_contiguous = symbol.shape is Shape.EXPLICIT or bool(attributes & {"allocatable", "contiguous"})
    is_number = data_type is not None and data_type.base in ("integer", "real", "complex") and data_type.kind in (4, 8)
    is_special = bool(attributes & {"pointer", "volatile", "asynchronous", "codimension", "cray"})
    return symbol.category is Category.VARIABLE and symbol.rank > 0 and is_contiguous and is_number and not is_special
