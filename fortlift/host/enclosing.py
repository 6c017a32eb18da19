"""The host's own OpenMP constructs around a region. Their `default` clauses must not capture generated code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Directive
from fortlift.frontend.directives.liveness import RESULT_CLAUSES, Liveness, with_common
from fortlift.frontend.directives.regions import RegionNode, read_unit
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.splice import Splicer, omp
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Symbol

_DEFAULT_NONE = re.compile(r"default\s*\(\s*none\s*\)", re.IGNORECASE)
_WITH_A_DEFAULT = ("parallel", "teams", "task", "taskloop")


@dataclass(eq=False)
class Construct:
    node: RegionNode
    directive: Directive
    is_in_parallel: bool

    @cached_property
    def _liveness(self) -> Liveness:
        return Liveness(self.node)

    @cached_property
    def mentioned(self) -> set[Symbol]:
        scope, clauses = self.node.first.scope, (clause.name for clause in self.directive.clauses)
        names = self._liveness.inside(self.node).mentions | with_common(self.directive.listed(*clauses), scope)
        maps = (each.directive.listed("map", "to", "from") for each in self.node.walk() if each.directive)
        return set(map(scope.lookup, names.union(*maps)))

    @cached_property
    def copied(self) -> set[Symbol]:
        scope, directive = self.node.first.scope, self.directive
        names = self._liveness.private[self.node] | with_common(directive.listed(*RESULT_CLAUSES), scope)
        copied = set(map(scope.lookup, names))
        if directive.has("task", "taskloop") and not directive.all("default") and not self.is_in_parallel:
            shared = set(map(scope.lookup, directive.listed("shared")))
            copied |= {symbol for symbol in self.mentioned - shared if not symbol.module}
        return copied

    def would_capture(self, symbol: Symbol) -> bool:
        """Whether its default would apply to a variable that only generated code names."""
        return self.directive.has(*_WITH_A_DEFAULT) and symbol not in self.mentioned

    def rewrite(self, shared: Sequence[str], splicer: Splicer) -> None:
        """In a valid program, default(none) decides nothing."""
        first = self.node.first
        text = _DEFAULT_NONE.sub("default(shared)", first.text)
        text += f" shared({', '.join(dict.fromkeys(shared))})" if shared else ""
        if text != first.text:
            splicer.replace(first, [omp(text.strip())])


class Enclosing:
    """The enclosing constructs of one source file."""

    def __init__(self) -> None:
        self._by_unit: dict[Scope, list[Construct]] = {}

    def around(self, statement: Statement) -> list[Construct]:
        unit = statement.scope.unit
        if unit not in self._by_unit:
            self._by_unit[unit] = _constructs_of(unit)
        return [each for each in self._by_unit[unit] if each.node.first.index < statement.index <= each.node.last.index]


def _constructs_of(unit: Scope) -> list[Construct]:
    directives = (each for each in unit.source.statements[unit.first : unit.last] if each.kind is Kind.DIRECTIVE)
    if all(each.code.startswith(("target", "endtarget", "declare")) for each in directives):
        return []
    try:
        waiting = [(read_unit(unit), False)]
    except FortliftError:  # the Fortran compiler has the better message
        return []
    constructs = []
    while waiting:
        node, is_in_parallel = waiting.pop()
        directive = node.directive
        if directive and directive.is_compute:
            continue
        if directive and node.body and directive.words[0] != "target":
            constructs.append(Construct(node, directive, is_in_parallel))
        waiting += [(child, is_in_parallel or bool(directive and directive.has("parallel"))) for child in node.body]
    return constructs
