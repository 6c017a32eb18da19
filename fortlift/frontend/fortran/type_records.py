"""The declared type of a symbol, as a record of the fields that gfortran stores."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import reduce
from math import prod
from pathlib import Path
from weakref import WeakKeyDictionary

from fparser.two import Fortran2003 as rules
from fparser.two.utils import BinaryOpBase, UnaryOpBase

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.kinds import bounds, character_parameters, folded, is_literal
from fortlift.frontend.fortran.module_types import ModuleTypes
from fortlift.frontend.fortran.modules import Modules
from fortlift.frontend.fortran.parser import Tree, constructor_parts, listed, operator_of, parse, path_of
from fortlift.frontend.fortran.records import (
    ADDRESS,
    ANY_TYPE,
    C_TYPES,
    Attribute,
    Element,
    Field,
    TypeRecord,
    Unknown,
    intrinsic,
)
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.text import NAME, bracketed, leading_name

# A record refers to no scope, so these go when their sources do.
_RECORDS: WeakKeyDictionary[Scope, TypeRecord] = WeakKeyDictionary()
_MODULE_TYPES: WeakKeyDictionary[Modules, dict[str, ModuleTypes]] = WeakKeyDictionary()

_NOT_DERIVED = Unknown("it is not of a derived type")
_KEEP_THE_TYPE = ("cshift", "eoshift", "merge", "pack", "reshape", "spread", "transfer", "transpose", "unpack")
_LOGICAL_OPERATORS = (".and.", ".or.", ".not.", ".eqv.", ".neqv.")
_UNDERSTOOD = (Kind.DECLARATION, Kind.DIRECTIVE, Kind.TYPE, Kind.END_TYPE)


def possible_types(symbol: Symbol) -> list[Element]:
    """A symbol has one type, except that the name of a SELECT TYPE has one for each block."""
    scope = symbol.scope
    if symbol.category is not Category.ASSOCIATE or scope.parent is None:
        return [_declared(symbol)]
    try:
        selected = _expression_types(parse(symbol.value or ""), scope.parent)
    except KeepOnCpu:
        selected = [Unknown(f"the selector of {symbol.name} is not understood", may_have_links=True)]
    if not scope.source.statements[scope.first].code.startswith("selecttype"):
        return selected
    guards = [each.code for each in scope.statements if re.match(r"(type|class)is\(|classdefault", each.code)]
    types = [_specified(f"type({bracketed(code)[0]})", scope) for code in guards if not code.startswith("classd")]
    return types if types and len(types) == len(guards) else types + selected


def _expression_types(tree: Tree, scope: Scope) -> list[Element]:
    unsure: list[Element] = [Unknown("the type of its selector is not known", may_have_links=True)]
    if path := path_of(tree):
        first, symbol = path[0], scope.lookup(path[0].name)
        if symbol.category is Category.INTRINSIC or (first.arguments is not None and not symbol.declared):
            return unsure if first.name in _KEEP_THE_TYPE else [_NOT_DERIVED]
        if symbol.category is Category.GENERIC:
            return unsure
        return [reduce(_component, (each.name for each in path[1:]), type) for type in possible_types(symbol)]
    match tree:
        case rules.Parenthesis(items=(_, operand, _)):
            return _expression_types(operand, scope)
        case UnaryOpBase() | BinaryOpBase() if operator_of(tree)[0] != "." or operator_of(tree) in _LOGICAL_OPERATORS:
            operands = [each for each in tree.items if not isinstance(each, str)]
        case rules.Array_Constructor():
            operands = list(constructor_parts(tree)[1])
        case rules.Ac_Implied_Do(items=(items, _)):
            operands = list(listed(items))
        case _:
            return [_NOT_DERIVED] if is_literal(tree) or isinstance(tree, rules.Complex_Literal_Constant) else unsure
    types = [type for operand in operands for type in _expression_types(operand, scope)]
    return unsure if any(map(_may_be_derived, types)) else [_NOT_DERIVED]


def _may_be_derived(element: Element) -> bool:
    return isinstance(element, TypeRecord) or (isinstance(element, Unknown) and element.may_have_links)


def _component(owner: Element, name: str) -> Element:
    if not isinstance(owner, TypeRecord):
        return owner  # a part such as %re, or one of a type that is not known
    for field in owner.fields:
        if field.name == name:
            return field.element
    if owner.fields and owner.fields[0].is_parent:
        return _component(owner.fields[0].element, name)
    return Unknown(f"{name} is not a component of {owner.name}", may_have_links=True)


def _declared(symbol: Symbol) -> Element:
    if symbol.category is Category.UNKNOWN:
        types = _module_types(symbol)
        return types.type_of(symbol.name) if types else Unknown(f"it comes from {symbol.value}", may_have_links=True)
    if (definition := symbol.definition) and definition.kind is ScopeKind.TYPE:
        return _defined(definition)
    if definition and definition.header and definition.header.result:
        return _declared(definition.lookup(definition.header.result))
    return _specified(symbol.type_code, symbol.scope) if symbol.type_code else _NOT_DERIVED


def _specified(code: str, scope: Scope) -> Element:
    """What a type specifier means. The size of a string is left to `_string`."""
    type = scope.data_type(code)
    if type.is_derived:
        name = leading_name(bracketed(code)[0])[0]
        return _named(name, scope) if name else ANY_TYPE
    if type.kind is None or type.kind < 1:
        return Unknown(f"the kind of {code} is not known")
    return intrinsic(type.base, type.kind)


def _named(name: str, scope: Scope) -> Element:
    symbol = scope.lookup(name)
    if symbol.definition and symbol.definition.kind is ScopeKind.TYPE:
        return _defined(symbol.definition)
    if types := _module_types(symbol):
        return types.named(symbol.name)
    return Unknown(f"the definition of the type {name} is not known", may_have_links=not name.startswith("ieee_"))


def _module_types(symbol: Symbol) -> ModuleTypes | None:
    """The types in the .mod file that a name comes from, if its module has no summary."""
    source = symbol.scope.source
    if symbol.category is not Category.UNKNOWN or not source.file.endswith(".mod"):
        return None
    files = _MODULE_TYPES.setdefault(source.modules.of_user, {})
    if source.file not in files:
        files[source.file] = ModuleTypes(Path(source.file))
    return files[source.file]


def _defined(definition: Scope) -> Element:
    if definition.source.file == "iso_c_binding":
        return C_TYPES[definition.name]
    if definition.source.file == "iso_fortran_env":
        return Unknown(f"the size of {definition.name} depends on -fcoarray")
    if definition not in _RECORDS:
        record = _RECORDS[definition] = TypeRecord(definition.name, doubt=_doubt(definition))
        try:
            record.fields = _fields(definition)
            record.doubt = record.doubt or _tokens(record, definition.source.options.coarrays)
        except RecursionError:
            record.doubt = Unknown("too many types refer to each other in a chain", may_have_links=True)
    return _RECORDS[definition]


def _doubt(definition: Scope) -> Unknown | None:
    for statement in definition.statements:
        if statement.kind is Kind.CONTAINS:
            break
        if statement.kind not in _UNDERSTOOD:
            return Unknown(f"the statement at {statement.position} is not understood", may_have_links=True)
        if re.match(r"integer.*,len(,.*)?::", statement.code):
            return Unknown("it has a length parameter", may_have_links=True)
    if definition.source.statements[definition.first].code.endswith(")"):
        return Unknown("it has type parameters")
    if definition.source.options.kinds_remapped:
        return Unknown("a flag may change its kinds or its layout")
    return None


def _tokens(record: TypeRecord, coarrays: str) -> Unknown | None:
    """With -fcoarray=single, gfortran 12 gives each scalar a hidden token. Other versions need not agree."""
    for field in record.fields:
        has_token = coarrays == "lib" or (coarrays == "single" and not field.rank and not field.polymorphic)
        if field.attribute != "inline" and has_token:
            return Unknown(f"-fcoarray={coarrays} may add a hidden field for its component {field.name}")
    return None


def _fields(definition: Scope) -> list[Field]:
    fields = [_field(symbol) for symbol in definition.components.values() if _is_own(symbol, definition)]
    if parent := re.search(rf"extends\(({NAME})\)", definition.source.statements[definition.first].code):
        fields.insert(0, Field(parent[1], _named(parent[1], definition), is_parent=True))
    return fields


def _is_own(component: Symbol, definition: Scope) -> bool:
    return component.scope is definition and component.category is not Category.UNKNOWN


def _field(symbol: Symbol) -> Field:
    if symbol.category is Category.PROCEDURE:
        return Field(symbol.name, ADDRESS)
    is_string = symbol.type is not None and symbol.type.base == "character"
    field = _string(symbol) if is_string else Field(symbol.name, _declared(symbol))
    if "codimension" in symbol.attributes:
        field = replace(field, element=Unknown("it is a coarray"))
    if symbol.attributes & {"allocatable", "pointer"}:
        attribute: Attribute = "allocatable" if "allocatable" in symbol.attributes else "pointer"
        polymorphic = (symbol.type_code or "").startswith("class")
        return replace(field, attribute=attribute, rank=symbol.rank, polymorphic=polymorphic)
    limits = bounds(symbol)
    if limits is None:
        why = f"its bounds ({','.join(symbol.dimensions)}) cannot be worked out"
        return replace(field, element=Unknown(why, within=field.element))
    return replace(field, count=prod(max(upper - lower + 1, 0) for lower, upper in limits))


def _string(symbol: Symbol) -> Field:
    try:
        given_length, given_kind = character_parameters(symbol)
    except KeepOnCpu:
        return Field(symbol.name, Unknown(f"the syntax of {symbol.type_code} is not understood"))
    is_deferred = str(given_length) == ":"
    if not is_deferred and re.search(r"[(=]:[,)]", symbol.type_code or ""):
        return Field(symbol.name, Unknown("it has two lengths, which gfortran mixes up"))
    length, kind = 1 if is_deferred else folded(given_length, symbol.scope), folded(given_kind, symbol.scope)
    if length is None or kind is None:
        return Field(symbol.name, Unknown(f"its length {given_length} or its kind {given_kind} cannot be worked out"))
    return Field(symbol.name, intrinsic("character", kind, length), deferred_length=is_deferred)
