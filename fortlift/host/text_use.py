"""What a region's own text does with each of its variables."""

import re
from collections import defaultdict
from functools import cached_property

from fortlift.frontend.directives.environment import Environment
from fortlift.frontend.directives.liveness import NONE, RESULT_CLAUSES, Liveness, Names
from fortlift.frontend.directives.reach import Reach, written_arguments
from fortlift.frontend.directives.references import references_in
from fortlift.frontend.directives.usage import action_of, holds_descriptors
from fortlift.frontend.fortran.derived import is_indirect
from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.text import NAME, names_in
from fortlift.host.structures import Use

_MAY_ALIAS = frozenset({"pointer", "target", "equivalence", "cray"})
_OWN_INDEX = re.compile(rf"[(,:]({NAME})=(?!=)")  # of DO CONCURRENT, FORALL or an implied DO; or a keyword


class TextUse:
    def __init__(self, liveness: Liveness, environment: Environment, reach: Reach) -> None:
        region = liveness.region
        self._environment, self._reach, self._scope = environment, reach, region.first.scope
        self.used = environment.mapped & (liveness.inside(region).mentions | liveness.in_clauses[region])
        self.changed = _changed(liveness)
        self.reduced = NONE.union(*(node.directive.listed("reduction") for node in region.walk() if node.directive))
        self.components: dict[str, Use] = defaultdict(Use)
        self.read: set[str] = set()
        self.overwritten: set[str] = set()  # by some assignment that does not read it
        self._varying = set(self.changed.union(*liveness.private.values()))
        for node in region.walk():
            # A clause that only names a variable does not use it.
            references = [each for each in references_in(node.first) if not node.directive or len(each.parts) > 1]
            names = [each.parts[0].name for each in references]
            operands = names[1:] if node.first.kind is Kind.ASSIGNMENT else names
            self.read.update(operands)
            self.overwritten.update(set(names) - set(operands))
            self._varying.update(_OWN_INDEX.findall(node.first.code))
            for name, reference in zip(names, references, strict=True):
                if name in environment.mapped:
                    self.components[name].add(reference.parts, reference.symbols(self._scope))
                if node.first.scope.lookup(name) is not self._scope.lookup(name):
                    self._varying.add(name)

    def may_change(self, name: str) -> bool:
        """Whether the text may change it, also through a callee or under another name."""
        symbol, reach = self._scope.lookup(name), self._reach
        is_global = symbol.scope.unit is not self._scope.unit or symbol.common is not None
        if name in self.changed or symbol in reach.variables or (is_global and reach.calls):
            return True
        others = (*map(self._scope.lookup, self.changed), *reach.variables)
        return _may_alias(symbol) and (not reach.is_known or any(map(_may_alias, others)))

    @cached_property
    def unchanged_copies(self) -> Names:
        """The firstprivate arrays for which the original serves. gfortran 12 miscopies some, within host threads."""
        symbols = {name: self._scope.lookup(name) for name in self._environment.firstprivate}
        arrays = (name for name, symbol in symbols.items() if symbol.rank and symbol.common is None)
        unchanged = (name for name in arrays if not self.may_change(name) and not _may_alias(symbols[name]))
        return frozenset(unchanged) if self._reach.is_known else NONE

    def is_steady(self, subscript: str) -> bool:
        """Whether it has one value throughout the region, which can be worked out before."""
        symbols = {name: self._scope.lookup(name) for name in names_in(subscript)}
        return self._varying.isdisjoint(symbols) and all(
            symbol.integer_value is not None
            or (name in self._environment.by_default and "optional" not in symbol.attributes)
            for name, symbol in symbols.items()
        )

    def movable_blocks(self) -> list[str | None]:
        """The COMMON blocks of which it uses nothing but the members that it names."""
        mapped = [self._scope.lookup(name) for name in sorted(self._environment.mapped)]
        symbols = [*mapped, *map(self._scope.lookup, self._environment.firstprivate)]
        fixed = {symbol.common for symbol in (*self._reach.variables, *filter(is_indirect, symbols))}
        for owner in {symbol.scope for symbol in symbols}:
            fixed |= {each.common for each in owner.declarations.entities.values() if "equivalence" in each.attributes}
        return [common for common in dict.fromkeys(each.common for each in mapped) if common not in {None, *fixed}]


def _changed(liveness: Liveness) -> Names:
    """The names that the text changes, or gives another name to."""
    changed: set[str] = set()
    for node, usage in liveness.usage.items():
        changed.update(each.parts[0].name for each in written_arguments(node.first))
        changed |= usage.changes if action_of(node.first) is not Kind.CALL else NONE
        changed |= usage.reads if node.first.kind in (Kind.ASSOCIATE, Kind.SELECT_TYPE) else NONE
        changed |= node.directive.listed(*RESULT_CLAUSES) if node.directive else NONE
    return frozenset(changed)


def _may_alias(symbol: Symbol) -> bool:
    is_alias = bool(symbol.attributes & _MAY_ALIAS) or symbol.category is Category.ASSOCIATE
    return is_alias or holds_descriptors(symbol.type)
