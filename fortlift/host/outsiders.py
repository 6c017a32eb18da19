"""Variables that only a region's callees name. Generated code has to name them too, and must get the originals."""

from collections.abc import Sequence

from fortlift.frontend.directives.environment import Environment, is_threadprivate
from fortlift.frontend.directives.liveness import NONE, Liveness
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.host.enclosing import Construct
from fortlift.host.output import Output


class Originals:
    """The variables that generated code can name at a region, and get no private copy."""

    def __init__(self, liveness: Liveness, environment: Environment, around: Sequence[Construct]) -> None:
        self.at, self.around = liveness.region.first, around
        inside, lookup = liveness.inside(liveness.region), self.at.scope.lookup
        mentions = inside.mentions | environment.mapped | environment.firstprivate
        self.mentioned = {lookup(name): name for name in sorted(mentions)}
        changed = environment.firstprivate & inside.changes
        self._copied = set(map(lookup, NONE.union(environment.private, changed, *liveness.private.values())))

    def is_copied(self, symbol: Symbol) -> bool:
        """Whether its name here may mean a private copy, which a callee would not see."""
        return symbol in self._copied or any(symbol in each.copied for each in self.around)

    def can_name(self, symbol: Symbol) -> bool:
        scope, module = self.at.scope, symbol.scope
        if self.is_copied(symbol) or is_threadprivate(symbol):
            return False
        if symbol in self.mentioned or scope.lookup(symbol.name) is symbol:
            return True
        is_public = module.kind is ScopeKind.MODULE and module.exported(symbol.name) is symbol
        return is_public and not scope.is_within(module) and not _extends(scope.unit, module)


class Outsiders:
    """Gives those variables their names, and has the output declare and share them."""

    def __init__(self, originals: Originals, output: Output) -> None:
        self._originals, self._output, self._named = originals, output, dict(originals.mentioned)
        self.names: list[str] = []  # those that the region's own text does not have

    def name_of(self, symbol: Symbol) -> str | None:
        """The original's name at the region, or None if it has none there."""
        if not self._originals.can_name(symbol):
            return None
        if symbol not in self._named:
            at = self._originals.at
            name = symbol.name if at.scope.lookup(symbol.name) is symbol else self._output.alias(at.scope.unit, symbol)
            self._named[symbol] = name
            self.names.append(name)
            for construct in self._originals.around:
                if construct.would_capture(symbol):
                    self._output.shared[construct].append(name)
        return self._named[symbol]

    def symbol(self, name: str) -> Symbol:
        """The symbol behind a name that `name_of` gave."""
        return next(symbol for symbol, each in self._named.items() if each == name)


def _extends(unit: Scope, module: Scope) -> bool:
    """A submodule cannot use its own ancestor."""
    outermost = _extends(unit.parent, module) if unit.parent else False
    return outermost or bool(unit.header and (unit.header.ancestor or "").partition(":")[0] == module.name)
