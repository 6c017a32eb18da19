"""Variables that only a region's callees name. Generated code has to name them too, and must get the originals."""

from fortlift.frontend.directives.environment import Environment
from fortlift.frontend.directives.liveness import NONE, Liveness, with_common
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.frontend.fortran.text import bracketed, split
from fortlift.host.output import Output


class Outsiders:
    def __init__(self, liveness: Liveness, environment: Environment, output: Output) -> None:
        self._region, self._scope, self._output = liveness.region, liveness.region.first.scope, output
        mentions = liveness.inside(self._region).mentions | environment.mapped | environment.firstprivate
        self._mentioned = {self._scope.lookup(name): name for name in sorted(mentions)}
        changed = environment.firstprivate & liveness.inside(self._region).changes
        copies = NONE.union(environment.private, changed, *liveness.private.values())
        self._copied = set(map(self._scope.lookup, copies))
        self.names: list[str] = []  # those that the region's own text does not have

    def is_copied(self, symbol: Symbol) -> bool:
        """Whether its name here may mean a private copy, which a callee would not see."""
        around = self._output.enclosing.around(self._region.first)
        return symbol in self._copied or any(symbol in each.copied for each in around)

    def name_of(self, symbol: Symbol) -> str | None:
        """None if the region has no way to name the original."""
        if self.is_copied(symbol) or _is_threadprivate(symbol):
            return None
        if symbol in self._mentioned:
            return self._mentioned[symbol]
        name = symbol.name if self._scope.lookup(symbol.name) is symbol else self._alias(symbol)
        if name:
            self._mentioned[symbol] = name
            self.names.append(name)
            self._output.enclosing.share(self._region.first, symbol, name)
        return name

    def symbol(self, name: str) -> Symbol:
        """Of a name that `name_of` gave."""
        return next(symbol for symbol, each in self._mentioned.items() if each == name)

    def _alias(self, symbol: Symbol) -> str | None:
        module, unit = symbol.scope, self._scope.unit
        is_public = module.kind is ScopeKind.MODULE and module.exported(symbol.name) is symbol
        if not is_public or self._scope.is_within(module) or _extends(unit, module):
            return None
        return self._output.alias(unit, symbol)


def _extends(unit: Scope, module: Scope) -> bool:
    """A submodule cannot use its own ancestor."""
    outermost = _extends(unit.parent, module) if unit.parent else False
    return outermost or bool(unit.header and (unit.header.ancestor or "").partition(":")[0] == module.name)


def _is_threadprivate(symbol: Symbol) -> bool:
    codes = (each.code for each in symbol.scope.statements if each.code.startswith("threadprivate("))
    return any(symbol.name in with_common(split(bracketed(code)[0]), symbol.scope) for code in codes)
