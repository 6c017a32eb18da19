"""Tells the runtime what a region's callees use without being given it. On the CPU they must find the device's data.

A variable that the region can name is described there. Any other has a key, under which the file that owns it makes
it known before the program starts. runtime/cpu/reach.cpp resolves the keys.
"""

from collections.abc import Callable, Iterator

from fortlift.frontend.directives.environment import is_declare_target, is_variable
from fortlift.frontend.directives.liveness import common_members
from fortlift.frontend.directives.reach import Reach
from fortlift.frontend.fortran.derived import is_indirect
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.host.describe import describe, describe_descriptor
from fortlift.host.structures import unknown_layout, used_layout

ANYTHING = "anything"  # any mapped data
DECLARED = "declared"  # any variable that has a key


def key_of(symbol: Symbol) -> str:
    if symbol.common is not None:
        return f"common:{symbol.common}"
    return f"variable:{symbol.scope.unit.name}:{symbol.name}"


def is_keyed(symbol: Symbol) -> bool:
    """Whether its module describes it on request. Another unit could not name a private one."""
    module = symbol.scope
    if not symbol.module or symbol.common is not None or not is_variable(symbol):
        return False
    is_private = module.kind is ScopeKind.SUBMODULE or module.exported(symbol.name) is not symbol
    return is_declare_target(symbol) or (is_private and (_is_bulky(symbol) or _is_in_a_directive(symbol)))


def describe_reached(name: str, symbol: Symbol, at: Statement) -> list[str]:
    return [*describe_descriptor(name, symbol), *describe(name, [symbol], "lookup exposed", at), *used_layout(symbol)]


def keys_and_names(reach: Reach, scope: Scope | None, name_of: Callable[[Symbol], str | None]) -> tuple[str, list[str]]:
    """The keys as one text, and the names in `scope` of the variables to describe."""
    keys = {f"procedure:{name}" for name in reach.procedures} | {f"c:{name}" for name in reach.c_procedures}
    keys |= {f"binding:{name}" for name in reach.bindings}
    keys |= {DECLARED} if reach.is_open else set()
    names = []
    for symbol in reach.variables:
        keys |= {ANYTHING} if unknown_layout(symbol) else set()
        if is_keyed(symbol):
            keys.add(key_of(symbol))
            continue
        found = [name for each in _with_common_members(symbol, scope) if (name := name_of(each))]
        names += found
        if is_declare_target(symbol) and not is_indirect(symbol) and (symbol.common is not None or not found):
            keys.add(key_of(symbol))
        elif not found and _may_be_mapped(symbol, scope):
            keys.add(ANYTHING)
    # Even with no key, the runtime is told that there are calls.
    return " ".join(sorted(keys)) or ("none" if reach.calls else ""), list(dict.fromkeys(names))


def _with_common_members(symbol: Symbol, scope: Scope | None) -> Iterator[Symbol]:
    yield symbol
    if scope and symbol.common is not None:
        yield from map(scope.lookup, common_members(f"/{symbol.common}/", scope))


def _may_be_mapped(symbol: Symbol, scope: Scope | None) -> bool:
    """Whether a variable that has neither a name here nor a key may be mapped."""
    unit = symbol.scope.unit
    if symbol.module or symbol.common is not None or (scope and scope.is_within(unit)):
        return _is_bulky(symbol)
    # It is a callee's own.
    return "save" in symbol.attributes and _is_in_a_directive(symbol)


def _is_bulky(symbol: Symbol) -> bool:
    return bool(symbol.rank or is_indirect(symbol) or (symbol.type and symbol.type.is_derived))


def _is_in_a_directive(symbol: Symbol) -> bool:
    unit = symbol.scope.unit
    statements = unit.source.statements[unit.first : unit.last]
    return any(each.kind is Kind.DIRECTIVE and symbol.name in each.code for each in statements)
