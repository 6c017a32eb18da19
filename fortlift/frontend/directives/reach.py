"""What the procedures that some statements call may use without being given it. It errs on the side of using."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fortlift.frontend.directives.references import Reference, references_in
from fortlift.frontend.directives.usage import generics_in, holds_descriptors, usage_of
from fortlift.frontend.fortran.derived import acts_unseen, bindings_of, types_within
from fortlift.frontend.fortran.intrinsic_names import OF_DEC, SINCE
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.text import leading_name, split
from fortlift.frontend.fortran.variants import variants_of

_LIBRARIES = ("omp_", "ieee_", "acc_")


@dataclass
class Reach:
    variables: dict[Symbol, None] = field(default_factory=dict)  # of modules, hosts and COMMON, or saved; in order
    procedures: set[str] = field(default_factory=set)  # in other files, and so known only at the link
    c_procedures: set[str] = field(default_factory=set)  # the same, with BIND(C)
    bindings: set[str] = field(default_factory=set)  # that an extension of a type may override
    bodies: list[Scope] = field(default_factory=list)  # of the callees that can be read
    is_open: bool = False  # some callee is chosen at run time, or cannot be read
    calls: bool = False

    @property
    def is_known(self) -> bool:
        return not (self.is_open or self.procedures or self.c_procedures or self.bindings)


def reach_of(statements: Iterable[Statement]) -> Reach:
    follower = _Follower()
    for statement in statements:
        follower.follow_calls(statement)
    return follower.finish()


def reach_of_procedure(procedure: Scope) -> Reach:
    follower = _Follower()
    follower.waiting.append(procedure)
    return follower.finish()


class _Follower:
    def __init__(self) -> None:
        self.reach = Reach()
        self.waiting: list[Scope] = []
        self._seen: set[Scope | Symbol] = set()
        self._types: dict[DataType, Scope] = {}  # those that a polymorphic dummy may be given, and where each is named

    def finish(self) -> Reach:
        self._follow_overriders()
        while self.waiting:
            if (procedure := self.waiting.pop()) not in self._seen:
                self._seen.add(procedure)
                self._read(procedure)
            self._follow_overriders()
        self.reach.calls |= not self.reach.is_known
        return self.reach

    def _follow_overriders(self) -> None:
        for type, caller in list(self._types.items()) if self.reach.bindings else ():
            for each in bindings_of(type):
                if each.keyword == "procedure" and each.name in self.reach.bindings:
                    self._follow(each.procedure, caller)

    def follow_calls(self, statement: Statement) -> None:
        scope = statement.scope
        if statement.kind is Kind.DIRECTIVE:
            self.reach.is_open |= bool(re.search(r"reduction\((?!m(?:in|ax):|i(?:and|e?or):)[a-z]", statement.code))
        for reference in references_in(statement):
            if not reference.is_procedure(scope):
                self._follow_types(reference, statement)
            elif statement.kind is not Kind.DIRECTIVE:
                self._follow(scope.lookup(reference.parts[0].name), scope)
        if statement.kind.is_executable and usage_of(statement).calls:
            for generic in map(scope.lookup, generics_in(statement.code)):
                if generic.category is Category.GENERIC:
                    self._follow(generic, scope)

    def _read(self, procedure: Scope) -> None:
        self.reach.calls = True
        self.reach.bodies.append(procedure)
        end = procedure.contains or procedure.last
        for statement in procedure.source.statements[procedure.first + 1 : end]:
            if statement.scope.unit is procedure and statement.scope.kind is not ScopeKind.TYPE:
                self.follow_calls(statement)
                self._note_variables(statement, procedure)

    def _note_variables(self, statement: Statement, procedure: Scope | None) -> None:
        usage = usage_of(statement)
        names = {each.parts[0].name for each in references_in(statement) if not each.is_procedure(statement.scope)}
        for name in sorted(usage.reads | usage.changes):
            symbol = statement.scope.lookup(name)
            if symbol.category is not Category.VARIABLE or not (symbol.declared or name in names):
                continue
            is_own = symbol.scope.unit is procedure
            if is_own and (statement.kind is Kind.DECLARATION or not _outlives_a_call(symbol)):
                continue
            self.reach.variables[symbol] = None

    def _follow(self, symbol: Symbol, caller: Scope) -> None:
        if symbol in self._seen:
            return
        self._seen.add(symbol)
        name, known = symbol.name, symbol.definition
        if symbol.category is Category.GENERIC:
            self.reach.is_open |= "incomplete" in symbol.attributes
            for owner, specific in symbol.specifics:
                self._follow(_specific(owner, specific), caller)
            if symbol.outer:
                self._follow(symbol.outer, caller)
        elif symbol.category is Category.STATEMENT_FUNCTION:
            definition = next(each for each in symbol.scope.statements if each.code == symbol.value)
            self.follow_calls(definition)
            self._note_variables(definition, None if symbol.scope not in self._seen else symbol.scope)
        elif symbol.category is Category.INTRINSIC or name.startswith(_LIBRARIES) or _is_intrinsic(symbol):
            pass
        elif symbol.attributes & {"dummy", "pointer", "entry"} or symbol.category is Category.UNKNOWN:
            self.reach.is_open = True
        elif "result" in symbol.attributes:
            self.waiting.append(symbol.scope)
        else:
            for variant in variants_of(known) if known else ():
                self._follow(variant.directive.scope.lookup(variant.name), caller)
            self._follow_body(symbol, caller)

    def _follow_body(self, symbol: Symbol, caller: Scope) -> None:
        known = symbol.definition
        units = (unit for source in (caller.source, symbol.scope.source) for unit in source.units)
        namesakes = (unit for unit in units if unit.name == symbol.name)
        procedures = (unit for unit in namesakes if unit.kind in (ScopeKind.FUNCTION, ScopeKind.SUBROUTINE))
        if known and not known.interface:
            self.waiting.append(known)
        elif known and "bind(" in known.source.statements[known.first].code:
            self.reach.c_procedures.add(symbol.name)
        elif not (known and "module" in known.prefixes) and (body := next(procedures, None)):
            self.waiting.append(body)
        else:
            self.reach.procedures.add(symbol.name)

    def _follow_types(self, reference: Reference, statement: Statement) -> None:
        symbols = reference.symbols(statement.scope)
        last, rest = symbols[-1], reference.parts[len(symbols) :]
        type = DataType("type", None, last.definition) if last.category is Category.TYPE else last.type
        self._types |= dict.fromkeys(types_within(type), statement.scope)
        if len(symbols) > 1 and "external" in last.attributes:
            self.reach.is_open = True
        elif type and type.is_derived and rest:
            self._follow_bindings(type, rest[-1].name, statement.scope)
        elif acts_unseen(type):
            for each in types_within(type):
                self._follow_bindings(each, None, statement.scope)

    def _follow_bindings(self, type: DataType, name: str | None, caller: Scope) -> None:
        """Follows the binding of this name, or else those that need no name. An extension may have its own."""
        self.reach.is_open |= type.definition is None or (type.base == "class" and name is None)
        bindings = bindings_of(type)
        called = [each for each in bindings if (each.name == name if name else each.is_unnamed)]
        wanted = {each.target for each in called if each.keyword == "generic"} | ({name} if name else set())
        self.reach.bindings |= wanted if type.base == "class" else set()
        for each in bindings:
            if (each.keyword == "procedure" and each.name in wanted) or (each.keyword == "final" and name is None):
                self._follow(each.procedure, caller)


def written_arguments(statement: Statement) -> Iterator[Reference]:
    """The variables that a statement gives to a procedure which may change them."""
    scope, references = statement.scope, list(references_in(statement))
    for call in references if statement.kind is not Kind.DIRECTIVE else ():
        symbols = call.symbols(scope)
        is_bound = len(symbols) < len(call.parts) or (len(symbols) > 1 and "external" in symbols[-1].attributes)
        if is_bound and (call.is_called or call.parts[-1].arguments is not None):
            yield call
        elif not call.is_procedure(scope) or (not call.is_called and _only_reads(symbols[0])):
            continue
        known = None if is_bound or symbols[0].category is not Category.PROCEDURE else symbols[0].definition
        dummies = known.header.dummies if known and known.header else ()
        for place, argument in enumerate(split(call.parts[-1].arguments or "")):
            *keyword, actual = split(argument, "=")
            dummy = keyword[0] if keyword else dummies[place] if place < len(dummies) else None
            if not (known and dummy) or _may_be_written(known.lookup(dummy)):
                yield from (each for each in references if each.parts[0].name == leading_name(actual)[0])


def _only_reads(function: Symbol) -> bool:
    is_builtin = function.category in (Category.INTRINSIC, Category.STATEMENT_FUNCTION) or _is_intrinsic(function)
    return is_builtin or bool(function.definition and "pure" in function.definition.prefixes)


def _specific(owner: Scope, name: str) -> Symbol:
    """A generic may have the name of one of its procedures."""
    symbol = owner.lookup(name)
    return Symbol(name, Category.PROCEDURE, owner, definition=symbol.definition) if symbol.specifics else symbol


def _is_intrinsic(symbol: Symbol) -> bool:
    is_free = symbol.category is not Category.PROCEDURE and "dummy" not in symbol.attributes
    exists = symbol.name in SINCE or symbol.name in OF_DEC
    return is_free and exists and not symbol.scope.source.options.lacks_intrinsic(symbol.name)


def _outlives_a_call(symbol: Symbol) -> bool:
    return symbol.common is not None or "save" in symbol.attributes


def _may_be_written(dummy: Symbol) -> bool:
    is_indirect = "pointer" in dummy.attributes or holds_descriptors(dummy.type)
    return is_indirect or not (dummy.intent == "in" or "value" in dummy.attributes)
