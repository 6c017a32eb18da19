"""Arrays of a BLOCK that stand in for the user's, and that the runtime lays over the device copies.

They save exchanging the two copies before and after text on the CPU, which costs several times what a simple loop does.
They are used only where the text cannot tell them from the arrays.
"""

import re
from collections.abc import Mapping

from fortlift.frontend.openmp.liveness import NONE, Liveness, Names
from fortlift.frontend.openmp.regions import Node
from fortlift.frontend.openmp.usage import action_of
from fortlift.frontend.statements import Kind
from fortlift.frontend.symbols import Category, Shape, Symbol

MOST_DIMENSIONS = 7

_ASKS_ABOUT_STORAGE = re.compile(r"(?<![\w%])(?:allocated|associated|present|is_contiguous|c_loc)\(")
_ASSIGNED_WHOLE = re.compile(r"(?:^|\))(\w+)=(?!=)")


def viewable_arrays(text: Node, liveness: Liveness) -> Names | None:
    """None if the text cannot stand in a BLOCK with views at all."""
    scope, nodes = text.first.scope, list(text.walk())
    names = NONE.union(*(liveness.usage[node].reads | liveness.usage[node].changes for node in nodes))
    symbols = {name: scope.lookup(name) for name in names}
    if (
        liveness.effect[text].calls
        or scope.source.options.kinds_remapped
        or any(action_of(node.first) is Kind.OTHER or _ASKS_ABOUT_STORAGE.search(node.first.code) for node in nodes)
        # The BLOCK would become the home of an implicitly typed variable.
        or any(symbol.category is Category.VARIABLE and not symbol.declared for symbol in symbols.values())
    ):
        return None
    in_clauses = NONE.union(*liveness.private.values(), *(liveness.in_clauses.get(node, NONE) for node in nodes))
    return frozenset(name for name in names - in_clauses if _is_plain_array(symbols[name]))


def is_contiguous(symbol: Symbol) -> bool:
    return symbol.shape is Shape.EXPLICIT or bool(symbol.attributes & {"allocatable", "contiguous"})


def declare_views(numbers: Mapping[str, int], text: Node) -> list[str]:
    """Declarations, and then the calls that set each array to the runtime's view of that number.

    gfortran vectorises loops over allocatable arrays and not over pointers. But it may reallocate one that is assigned
    as a whole, and a task would copy it.
    """
    nodes = list(text.walk())
    assigned = {name for node in nodes for name in _ASSIGNED_WHOLE.findall(node.first.code)}
    has_tasks = any(node.directive and node.directive.has("task", "taskloop") for node in nodes)
    declarations, calls = [], []
    for name, number in numbers.items():
        symbol = text.first.scope.lookup(name)
        assert symbol.type
        if not is_contiguous(symbol):
            attributes = ["pointer"]
        else:
            attributes = ["pointer", "contiguous"] if has_tasks or name in assigned else ["allocatable", "target"]
        declarations.append(f"{symbol.type}, {', '.join(attributes)} :: {name}({', '.join(':' * symbol.rank)})")
        routine = f"fortlift_{attributes[0]}_{symbol.type.base}{symbol.type.kind}_{symbol.rank}"
        calls.append(f"call {routine}({name}, {number}_8)")
    return [*declarations, *calls]


def _is_plain_array(symbol: Symbol) -> bool:
    data_type = symbol.type
    return (
        symbol.category is Category.VARIABLE
        and 0 < symbol.rank <= MOST_DIMENSIONS
        and (is_contiguous(symbol) or symbol.shape is Shape.ASSUMED)
        and data_type is not None
        and data_type.base in ("integer", "logical", "real", "complex")
        and data_type.kind in (4, 8)
        and not symbol.attributes & {"pointer", "volatile", "asynchronous", "codimension", "cray"}
    )
