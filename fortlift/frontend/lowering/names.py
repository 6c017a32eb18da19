"""The variable that each symbol stands for while a nest is built."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.derived import has_defaults, is_finalised, is_indirect, is_partly_unknown
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.storage import Storage, local, type_of
from fortlift.frontend.lowering.understood import check_usable
from fortlift.frontend.lowering.values import Span, Value
from fortlift.frontend.nest import Home, Part, Ref, Variable
from fortlift.ops import Type


class Names:
    def __init__(self, out: Emitter, root: Scope, private: frozenset[Symbol]) -> None:
        self.out = out
        self.root = root  # the scope of the nest's first statement
        self.private = private
        self.homes: dict[Symbol, Storage] = {}
        self.reached_by_callee: set[Symbol] = set()
        self.constants: dict[Symbol, Value] = {}
        self.open: dict[Scope, dict[Symbol, Value | None]] = {}  # BLOCKs and callees; None for an absent argument
        self._depths: dict[Scope, int] = {}  # how many loops were open when each was entered
        self._statuses: dict[Home, Ref] = {}

    @contextmanager
    def entering(self, scope: Scope) -> Iterator[dict[Symbol, Value | None]]:
        """The scope's variables are new each time, and local to the nest."""
        self.open[scope] = {}
        self._depths[scope] = len(self.out.fresh) - 1
        try:
            yield self.open[scope]
        finally:
            del self.open[scope]

    def is_absent(self, symbol: Symbol) -> bool:
        return symbol in self.open.get(symbol.scope, {}) and self.open[symbol.scope][symbol] is None

    def status(self, inquiry: str, name: str) -> Ref:
        """No statement of a nest can change the answer, so the host gives it as an argument."""
        home = Home((Part(name, 0),), 4, inquiry=inquiry)
        if home not in self._statuses:
            variable = Variable(self.out.name(f"{name}_{inquiry}"), Type.BOOL, home=home, spelling=f"{inquiry}({name})")
            self._statuses[home] = Ref(variable)
        return self._statuses[home]

    def variable(self, symbol: Symbol, name: str, scope: Scope) -> Value:
        """`name` is what `scope` calls it."""
        if symbol.scope not in self.open:
            if scope.unit is not self.root.unit:
                self.reached_by_callee.add(symbol)
            if symbol not in self.homes:
                self.homes[symbol] = self._home(symbol, name)
            return self.homes[symbol].value()
        if symbol not in self.open[symbol.scope]:
            self.declare(symbol, ())
        value = self.open[symbol.scope][symbol]
        if value is None:
            raise KeepOnCpu(
                f"the optional argument {name} is used, and may be absent; use it only under IF (PRESENT({name}))"
            )
        return value

    def declare(self, symbol: Symbol, spans: tuple[Span, ...]) -> None:
        check_usable(symbol)
        owner = symbol.scope.unit.name
        if symbol.common is not None:
            raise KeepOnCpu(f"{owner} reads {symbol.name} from COMMON; pass it as an argument")
        if "save" in symbol.attributes:
            remedy = "if it never changes, make it a PARAMETER"
            raise KeepOnCpu(f"{symbol.name} is saved between calls (an initial value implies SAVE); {remedy}")
        if is_indirect(symbol) or "dummy" in symbol.attributes or symbol.rank != len(spans):
            raise KeepOnCpu(
                f"the local variable {symbol.name} is allocatable, a pointer or of no known shape; "
                "if it is only scratch space, declare it with explicit bounds"
            )
        type = type_of(symbol)
        if not symbol.declared and (has_defaults(type) or is_finalised(type) or is_partly_unknown(type)):
            raise KeepOnCpu(f"the local variable {symbol.name} is {type} by an IMPLICIT statement; declare it")
        self.open[symbol.scope][symbol] = local(self.out, symbol.name, type, spans, self._depths[symbol.scope])

    def _home(self, symbol: Symbol, name: str) -> Storage:
        check_usable(symbol)
        visible = next((each for each in (name, symbol.name) if self.root.lookup(each) is symbol), None)
        owner = symbol.scope
        if visible is None and (owner.kind is not ScopeKind.MODULE or self.root.is_within(owner)):
            raise KeepOnCpu(f"a procedure uses {name}, which cannot be named from the loop; pass it as an argument")
        if visible is None and owner.exported(symbol.name) is not symbol:
            raise KeepOnCpu(f"a procedure uses {name}, which is private to module {owner.name}; make it public")
        module = None if visible else owner.name
        return Storage(self.out, visible or symbol.name, type_of(symbol), symbol, module, symbol in self.private)
