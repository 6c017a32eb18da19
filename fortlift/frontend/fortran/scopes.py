"""Scopes, and finding what a name means in one. Nothing is worked out until it is asked for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING

from fortlift.frontend.fortran.declarations import Declarations, Entity, Header, UseStatement, operator_name
from fortlift.frontend.fortran.intrinsic_modules import may_export
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.text import NAME, bracketed, leading_name, split

if TYPE_CHECKING:
    from fortlift.frontend.fortran.source import Source

_STATEMENT_FUNCTION = re.compile(rf"({NAME})\((?:{NAME}(?:,{NAME})*)?\)=")
_DO_KEYWORD = re.compile(r"^do\d*(?=.*=.*,)")
_CATEGORIES = {
    "parameter": Category.CONSTANT,
    "external": Category.PROCEDURE,
    "intrinsic": Category.INTRINSIC,
    "namelist": Category.NAMELIST,
}


class ScopeKind(Enum):
    PROGRAM = "program"
    MODULE = "module"
    SUBMODULE = "submodule"
    BLOCK_DATA = "blockdata"
    SUBROUTINE = "subroutine"
    FUNCTION = "function"
    MODULE_PROCEDURE = "procedure"  # a separate body, whose dummy arguments are declared by its interface
    TYPE = "type"
    BLOCK = "block"
    ASSOCIATE = "associate"
    SELECT_TYPE = "select type"


_INNER = (ScopeKind.TYPE, ScopeKind.BLOCK, ScopeKind.ASSOCIATE, ScopeKind.SELECT_TYPE)


@dataclass(eq=False, repr=False)
class Scope:
    """`first`, `last` and `contains` are indices in `source.statements`."""

    kind: ScopeKind
    source: Source
    parent: Scope | None
    header: Header | None  # None for a construct, a type, or a main program without a PROGRAM statement
    interface: Statement | None  # the interface block, if this is only an interface body
    first: int
    last: int
    contains: int | None = None
    statements: list[Statement] = field(default_factory=list)  # its own, without those of inner scopes
    children: list[Scope] = field(default_factory=list)
    # Each MODULE PROCEDURE statement of an interface block, after the block's INTERFACE statement.
    specifics: list[tuple[Statement, Statement]] = field(default_factory=list)
    _found: dict[str, Symbol | None] = field(default_factory=dict)
    _implied: dict[str, Symbol] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{self.kind.value} {self.name}>"

    @property
    def name(self) -> str:
        if self.kind is ScopeKind.TYPE:
            code = self.source.statements[self.first].code.removeprefix("type")
            return leading_name(code.rpartition("::")[2])[0]
        return self.header.name if self.header else ""

    @property
    def unit(self) -> Scope:
        """The program, module or procedure that this is, or is directly part of."""
        return self.parent.unit if self.parent and self.kind in _INNER else self

    @property
    def prefixes(self) -> frozenset[str]:
        """The words before a procedure's name: pure, elemental and the like."""
        return self.header.prefixes if self.header else frozenset()

    @property
    def is_pure(self) -> bool:
        if self.kind is ScopeKind.MODULE_PROCEDURE:
            return self._interface_body is not None and self._interface_body.is_pure
        return "pure" in self.prefixes or ("elemental" in self.prefixes and "impure" not in self.prefixes)

    def is_within(self, other: Scope) -> bool:
        return self is other or (self.parent is not None and self.parent.is_within(other))

    @cached_property
    def declarations(self) -> Declarations:
        return Declarations(self.header, self.statements)

    @cached_property
    def first_executable(self) -> Statement:
        """The statement after the specification part: an executable one, CONTAINS or END. Never a directive."""
        for statement in self.statements:
            if statement.kind in (Kind.CONTAINS, Kind.END):
                return statement
            if statement.kind.is_executable and statement not in self._statement_functions.values():
                return statement
        return self.source.statements[self.last]

    def lookup(self, name: str) -> Symbol:
        """What a name means here. Operators are named as in `operator(+)`."""
        name = name.lower()
        return self._visible(name) or self._implicit_owner(name)._imply(name)

    def designator(self, code: str) -> tuple[Symbol, ...]:
        """The symbols of each part of `a(i)%b%c(:)`. Empty if the code is anything else, or a part is not known."""
        symbols: list[Symbol] = []
        for part in split(code, "%"):
            name, rest = leading_name(part)
            if symbols:
                owner = symbols[-1].type
                symbol = owner.components.get(name) if owner else None
            else:
                symbol = self.lookup(name) if name else None
            if symbol is None or symbol.category not in (Category.VARIABLE, Category.ASSOCIATE):
                return ()
            if rest and not (rest[0] == "(" and not bracketed(rest)[1] and symbol.rank):
                return ()
            symbols.append(symbol)
        return tuple(symbols)

    @cached_property
    def components(self) -> dict[str, Symbol]:
        """The components of a derived type in order, with the inherited ones first."""
        own = {name: self._symbol(name, entity) for name, entity in self.declarations.entities.items()}
        if len(self.lineage) > 1:
            return self.lineage[1].components | own
        return {self._extends: Symbol(self._extends, Category.UNKNOWN, self)} | own if self._extends else own

    @cached_property
    def lineage(self) -> tuple[Scope, ...]:
        """A derived type, then those that it extends, as far as they are known."""
        base = self.lookup(self._extends).definition if self._extends else None
        if base is None or base.kind is not ScopeKind.TYPE or (base.source is self.source and base.first >= self.first):
            return (self,)
        return (self, *base.lineage)

    @cached_property
    def _extends(self) -> str | None:
        found = re.search(rf"extends\(({NAME})\)", self.source.statements[self.first].code)
        return found[1] if found else None

    def integer_constant(self, code: str) -> int | None:
        """The value of an expression, or None if it is not constant, or uses more than kinds and extents usually do."""
        from fortlift.frontend.fortran.kinds import integer_constant  # with fparser, which most files never need

        return integer_constant(code, self)

    def data_type(self, code: str) -> DataType:
        """What a type specifier such as `real(wp)` means here."""
        from fortlift.frontend.fortran.kinds import data_type

        return data_type(code, self)

    def implicit_type(self, name: str) -> str | None:
        rules = self.declarations.implicit
        if name[:1] in rules:
            return rules[name[:1]]
        if self.parent and not self.interface:
            return self.parent.implicit_type(name)
        return "integer" if "i" <= name[:1] <= "n" else "real"

    def exported(self, name: str) -> Symbol | None:
        """What a USE of this module gives for a name."""
        access = self.declarations.access
        if not access.get(name, access.get("", True)):
            return None
        return self._own(name) or (self._imply(name) if name in access else None)

    @cached_property
    def _host(self) -> Scope | None:
        if self.header and self.header.ancestor:
            ancestor = self.source.modules.find(self.header.ancestor.replace(":", "@"), "non_intrinsic")
            return ancestor if isinstance(ancestor, Scope) and ancestor is not self else None
        return self.parent

    def _visible(self, name: str) -> Symbol | None:
        own = None if self.kind is ScopeKind.TYPE else self._own(name)
        if own and own.category is not Category.GENERIC:
            return own
        if self._host is None and self.header and self.header.ancestor:
            return own or Symbol(name, Category.UNKNOWN, self, value=self.header.ancestor)
        outer = self._host._visible(name) if self._host else None
        if not own or not outer or "intrinsic" in own.attributes:
            return own or outer
        if outer.category in (Category.GENERIC, Category.UNKNOWN):
            own = replace(own, outer=outer)
        return replace(own, definition=outer.definition) if _names_a_type(outer) and not own.definition else own

    def _own(self, name: str) -> Symbol | None:
        """A name that is declared here or comes by USE."""
        if name not in self._found:
            self._found[name] = None  # ends the search if modules use each other
            self._found[name] = self._search(name)
        return self._found[name]

    def _search(self, name: str) -> Symbol | None:
        entity = self.declarations.entities.get(name)
        # These may be given to a variable that is declared elsewhere. ASYNCHRONOUS changes nothing in a loop.
        added = entity.attributes if entity and not entity.type_code else set()
        if added and added <= {"volatile", "asynchronous"}:
            outer = self._from_outside(name) or (
                self.parent.lookup(name) if self.parent and self.unit is not self else None
            )
            if outer:
                return replace(outer, attributes=outer.attributes | added) if "volatile" in added else outer
        local = self._local(name)
        if local and local.category not in (Category.GENERIC, Category.TYPE, Category.INTRINSIC):
            return local
        found = _merge([local, *self._used(name)] if local else list(self._used(name)))
        is_listed = self.kind is ScopeKind.MODULE and any(name in each for each in self.declarations.namelists.values())
        return found or (self._imply(name) if is_listed else None)

    def _from_outside(self, name: str) -> Symbol | None:
        """The symbol that a name has by USE, or else from the host."""
        return _merge(list(self._used(name))) or (self._host._visible(name) if self._host else None)

    def _local(self, name: str) -> Symbol | None:
        entity = self.declarations.entities.get(name)
        child = self._children_by_name.get(name)
        attributes = frozenset(entity.attributes if entity else ())
        if name in self._generics:
            specifics = tuple(self._generics[name])
            return Symbol(name, Category.GENERIC, self, attributes=attributes, definition=child, specifics=specifics)
        if child:
            category = Category.TYPE if child.kind is ScopeKind.TYPE else Category.PROCEDURE
            return Symbol(name, category, self, attributes=attributes, definition=child)
        if name in self._entries:
            return Symbol(name, Category.PROCEDURE, self, attributes=frozenset({"entry"}))
        if name in self._statement_functions:
            type_code = (entity and entity.type_code) or self.implicit_type(name)
            return Symbol(
                name, Category.STATEMENT_FUNCTION, self, type_code, value=self._statement_functions[name].code
            )
        if entity:
            return self._symbol(name, entity)
        if self.kind in (ScopeKind.ASSOCIATE, ScopeKind.SELECT_TYPE):
            for pair in split(bracketed(self.source.statements[self.first].code)[0]):
                if pair == name or pair.startswith(f"{name}=>"):
                    return Symbol(name, Category.ASSOCIATE, self, value=split(pair, "=>")[-1])
        if self.kind is ScopeKind.MODULE_PROCEDURE:
            return self._from_interface(name)
        return None

    def _from_interface(self, name: str) -> Symbol | None:
        """A dummy argument or result of MODULE PROCEDURE."""
        if (body := self._interface_body) and body.header:
            return body.lookup(name) if name in (*body.header.dummies, body.header.result) else None
        return Symbol(name, Category.UNKNOWN, self, value=f"the interface of {self.name}")

    @property
    def _interface_body(self) -> Scope | None:
        host = self.parent
        while host:
            for body in host.children:
                if body.interface and body.name == self.name and body.header:
                    return body
            host = host._host
        return None

    def _symbol(self, name: str, entity: Entity) -> Symbol:
        attributes = frozenset(entity.attributes)
        if self.declarations.saves_all and not attributes & {"dummy", "result", "parameter"}:
            attributes |= {"save"}
        category = next((_CATEGORIES[word] for word in _CATEGORIES if word in attributes), Category.VARIABLE)
        type_code = entity.type_code or self.implicit_type(name)
        symbol = Symbol(name, category, self, type_code, entity.dimensions, attributes, entity.intent, entity.common)
        return replace(symbol, value=entity.value, length=entity.length)

    def _used(self, name: str) -> Iterator[Symbol]:
        uses = self.declarations.uses
        for use in uses:
            for remote in _remote_names(name, use, uses):
                module = self.source.modules.find(use.module, use.nature)
                if found := module.exported(remote) if module else None:
                    yield found
                elif (name, remote) in use.names or (not module and may_export(use.module, remote)):
                    yield Symbol(name, Category.UNKNOWN, self, value=f"module {use.module}")
        for file in self.declarations.missing_files:
            if may_export(file, name):
                yield Symbol(name, Category.UNKNOWN, self, value=f"the file {file}")

    def _implicit_owner(self, name: str) -> Scope:
        """An undeclared variable belongs to the host if the host mentions it too."""
        unit = self.unit
        host = unit.parent
        if host and host.kind is not ScopeKind.MODULE and not unit.interface and name in host._words:
            return host
        return unit

    @cached_property
    def _words(self) -> frozenset[str]:
        statements = self.source.statements[self.first : self.contains or self.last]
        # Fixed form may have blanks within a name, or none before one.
        texts = (f"{each.text.lower()} {_DO_KEYWORD.sub('', each.code)}" for each in statements)
        return frozenset(word for text in texts for word in re.findall(NAME, text))

    def _imply(self, name: str) -> Symbol:
        if name not in self._implied:
            type_code = self.implicit_type(name) if re.fullmatch(NAME, name) else None
            category = Category.VARIABLE if type_code else Category.UNDECLARED
            attributes = frozenset({"save"} if self.declarations.saves_all else ())
            self._implied[name] = Symbol(name, category, self, type_code, attributes=attributes, declared=False)
        return self._implied[name]

    @cached_property
    def _children_by_name(self) -> dict[str, Scope]:
        return {child.name: child for child in self.children if child.name}

    @cached_property
    def _entries(self) -> frozenset[str]:
        """The other names of a module's procedures."""
        statements = (each for child in self.children for each in child.statements if each.kind is Kind.ENTRY)
        return frozenset(leading_name(each.code.removeprefix("entry"))[0] for each in statements)

    @cached_property
    def _generics(self) -> dict[str, list[tuple[Scope, str]]]:
        members = [(body.interface, body.name) for body in self.children if body.interface]
        for interface, statement in self.specifics:
            names = re.sub(r"^(module)?procedure(::)?", "", statement.code)
            members += [(interface, name) for name in names.split(",")]
        generics: dict[str, list[tuple[Scope, str]]] = {}
        for interface, member in members:
            if name := interface.code.partition("interface")[2]:
                generics.setdefault(operator_name(name), []).append((self, member))
        for name, member in self.declarations.generics:
            generics.setdefault(name, []).append((self, member))
        return generics

    @cached_property
    def _statement_functions(self) -> dict[str, Statement]:
        """They look like assignments to array elements, but come first and name no array."""
        functions: dict[str, Statement] = {}
        for statement in self.statements if self.unit is self else ():
            if not statement.kind.is_executable:
                continue
            found = _STATEMENT_FUNCTION.match(statement.code)
            if statement.kind is not Kind.ASSIGNMENT or not found or self._may_be_array(found[1]):
                break
            functions[found[1]] = statement
        return functions

    def _may_be_array(self, name: str) -> bool:
        if entity := self.declarations.entities.get(name):
            return bool(entity.dimensions)
        symbol = self._from_interface(name) if self.kind is ScopeKind.MODULE_PROCEDURE else None
        symbol = symbol or self._from_outside(name)
        return symbol is not None and (symbol.rank > 0 or symbol.category is not Category.VARIABLE)


def _remote_names(name: str, use: UseStatement, uses: list[UseStatement]) -> list[str]:
    """The module's names that one USE statement makes visible as `name`. A renamed entity loses its old name."""
    listed = [remote for local, remote in use.names if local == name]
    if listed or use.only:
        return listed
    pairs = (pair for other in uses if other.module == use.module for pair in other.names)
    renamed = any(remote == name and local != name for local, remote in pairs)
    return [] if renamed else [name]


def _merge(symbols: list[Symbol]) -> Symbol | None:
    """Generic names add up, also with a type or an intrinsic.

    Any other name can have only one meaning, so a known one beats an unknown one.
    """
    known = [symbol for symbol in dict.fromkeys(symbols) if symbol.category is not Category.UNKNOWN]
    generics = [symbol for symbol in known if symbol.category is Category.GENERIC]
    if not generics or len(set(symbols)) == 1:
        return next(iter(known + symbols), None)
    attributes = frozenset(word for each in known for word in each.attributes)
    if any(each.category is Category.UNKNOWN for each in symbols):
        attributes |= {"incomplete"}
    specifics = tuple(dict.fromkeys(specific for generic in generics for specific in generic.specifics))
    definition = next(filter(_names_a_type, known), generics[0]).definition
    return replace(generics[0], specifics=specifics, attributes=attributes, definition=definition)


def _names_a_type(symbol: Symbol) -> bool:
    return symbol.definition is not None and symbol.definition.kind is ScopeKind.TYPE
