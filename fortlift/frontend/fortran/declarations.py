"""The table of the names that one scope declares. Types, bounds and values stay text until fparser is asked for them.

fparser's classes for whole declarations cannot fill the table. The host must map every variable, also one whose
declaration they refuse, as they do `a(..)`, `type(*)` and `a /1.0/`. And their time grows as the square of the size of
a table of constants, which every user of its module would pay.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fortlift.frontend.fortran.statements import TYPE_KEYWORD, Kind, Statement
from fortlift.frontend.fortran.text import COMPARISON_SYMBOLS, NAME, bracketed, leading_name, outer_marks, split

_TYPE = re.compile(rf"(?:{TYPE_KEYWORD})(?:\*\d+|\*(?=\())?")
_PREFIX = re.compile(r"pure|impure|elemental|recursive|non_recursive|module")
_UNIT = re.compile(rf"(program|module|blockdata|submodule)(?:\(({NAME}(?::{NAME})?)\))?({NAME})?")
_PROCEDURE = re.compile(rf"(subroutine|function)({NAME})(?:\(([^()]*)\))?((?:result|bind)\(.*\))?")
_USE = re.compile(rf"use(?:,(intrinsic|non_intrinsic))?(?:::)?({NAME})(?:,(only:)?(.*))?")
_ATTRIBUTE = re.compile(
    r"(dimension|allocatable|pointer|target|save|external|intrinsic|optional|value|volatile|asynchronous|protected"
    r"|public|private|contiguous|codimension|automatic|static|intent\(\w+\))(?:::)?(.*)"
)
_KNOWN_ATTRIBUTES = re.compile(
    "allocatable|asynchronous|automatic|bind|codimension|contiguous|cray|external|intrinsic|nopass|optional|parameter"
    "|pass|pointer|protected|save|static|target|value|volatile"
)
_SAYS_NOTHING_OF_VALUES = re.compile(r"sequence$|bind\(")


@dataclass(frozen=True)
class Header:
    keyword: str  # program, module, submodule, blockdata, subroutine, function, or procedure for MODULE PROCEDURE
    name: str
    dummies: tuple[str, ...] = ()
    prefixes: frozenset[str] = frozenset()  # pure, elemental, recursive, module ...
    type_code: str | None = None
    result: str | None = None
    ancestor: str | None = None  # of a submodule: "module" or "module:submodule"


@dataclass(frozen=True)
class UseStatement:
    module: str
    nature: str | None  # intrinsic or non_intrinsic
    only: bool
    names: tuple[tuple[str, str], ...]  # each local name, and the module's name for it


@dataclass
class Entity:
    type_code: str | None = None
    dimensions: tuple[str, ...] = ()
    attributes: set[str] = field(default_factory=set)
    intent: str | None = None
    common: str | None = None
    value: str | None = None
    length: str | None = None


def read_type(code: str) -> tuple[str | None, str]:
    """The type that the code starts with, and the rest."""
    found = _TYPE.match(code)
    if not found:
        return None, code
    rest = code[found.end() :]
    if rest.startswith("(") and not found[0][-1].isdigit():
        rest = bracketed(rest)[1]
    return code[: len(code) - len(rest)], rest


def read_header(code: str, outermost: bool) -> Header | None:
    if outermost and (found := _UNIT.fullmatch(code)):
        return Header(found[1], found[3] or "", ancestor=found[2])
    if found := re.fullmatch(rf"moduleprocedure({NAME})", code):
        return Header("procedure", found[1], prefixes=frozenset({"module"}))
    prefixes, type_code = set(), None
    while True:
        if found := _PREFIX.match(code):
            prefixes.add(found[0])
            code = code[found.end() :]
        elif type_code is None and _TYPE.match(code):
            type_code, code = read_type(code)
        else:
            break
    found = _PROCEDURE.fullmatch(code)
    if not found:
        return None
    keyword, name, dummies, suffixes = found.groups()
    if (keyword == "function" and dummies is None) or (keyword == "subroutine" and type_code):
        return None  # such as `real functional`, a declaration
    result = name if keyword == "function" else None
    if named := re.search(rf"result\(({NAME})\)", suffixes or ""):
        result = named[1]
    return Header(keyword, name, tuple(split(dummies or "")), frozenset(prefixes), type_code, result)


def operator_name(name: str) -> str:
    """One spelling for `operator(.eq.)` and `operator(==)`."""
    return re.sub(r"\.\w+\.", lambda found: COMPARISON_SYMBOLS.get(found[0], found[0]), name)


class Declarations:
    """A table of the names that a scope declares, filled once."""

    def __init__(self, header: Header | None, statements: Iterable[Statement]) -> None:
        self.entities: dict[str, Entity] = {}
        self.uses: list[UseStatement] = []
        self.implicit: dict[str, str | None] = {}  # by first letter
        self.access: dict[str, bool] = {}  # whether a name is public; "" holds the default
        self.missing_files: list[str] = []
        self.namelists: dict[str, list[str]] = {}  # the members of each group
        self.generics: list[tuple[str, str]] = []  # each name of a GENERIC statement, with one of its procedures
        self.entries: list[str] = []  # the names of its ENTRY statements
        self.unread: Statement | None = None  # a specification that is not understood, and so may say anything
        self.saves_all = False
        self._next_enumerator = "0"
        for name in header.dummies if header else ():
            self._entity(name).attributes.add("dummy")
        if header and header.result:
            self.entities[header.result] = Entity(header.type_code, attributes={"result"})
        unplaced = None  # passes for an executable statement, unless a declaration follows
        for statement in statements:
            if statement.kind is Kind.CONTAINS:
                break
            if statement.kind is Kind.OTHER:
                unplaced = unplaced or statement
            elif statement.kind is Kind.DECLARATION:
                self.unread = self.unread or unplaced
            self._statement = statement
            self._add(statement.kind, statement.code)

    def _not_understood(self) -> None:
        self.unread = self.unread or self._statement

    def _entity(self, name: str) -> Entity:
        return self.entities.setdefault(name, Entity())

    def _add(self, kind: Kind, code: str) -> None:
        if kind is Kind.DECLARATION:
            self._declaration(code)
        elif kind is Kind.USE and (found := _USE.fullmatch(code)):
            renames = [split(operator_name(item), "=>") for item in split(found[4] or "") if item]
            self.uses.append(UseStatement(found[2], found[1], bool(found[3]), tuple((r[0], r[-1]) for r in renames)))
        elif kind is Kind.IMPLICIT:
            self._implicit(code.removeprefix("implicit"))
        elif kind is Kind.TYPE and (found := re.search(rf",(public|private)\b.*::({NAME})", code)):
            self.access[found[2]] = found[1] == "public"
        elif kind is Kind.DATA:
            for objects in split(code.removeprefix("data"), "/")[::2]:
                for name in _data_objects(objects):
                    self._entity(name).attributes.add("save")
        elif kind is Kind.ENTRY:
            self._entry(code.removeprefix("entry"))
        elif kind is Kind.INCLUDE:
            self.missing_files.append(code.removeprefix("include")[1:-1])

    def _entry(self, code: str) -> None:
        name, rest = leading_name(code)
        self.entries.append(name)
        for dummy in split(bracketed(rest)[0]) if rest.startswith("(") else ():
            self._entity(dummy).attributes.add("dummy")
        if any("result" in entity.attributes for entity in self.entities.values()):
            named = re.search(rf"\)result\(({NAME})\)", rest)
            self._entity(named[1] if named else name).attributes.add("result")

    def _declaration(self, code: str) -> None:
        type_code, rest = read_type(code)
        if type_code:
            self._typed(type_code, rest)
        elif code.startswith("procedure"):
            self._typed(None, bracketed(code)[1], "external")
        elif code.startswith("parameter("):
            self._entities(bracketed(code)[0], None, ["parameter"])
        elif code.startswith("enumerator"):
            for item in split(code.removeprefix("enumerator").removeprefix("::")):
                name, value = leading_name(item)
                self._entities(f"{name}={value[1:] or self._next_enumerator}", "integer(4)", ["parameter"])
                self._next_enumerator = f"{name}+1"
        elif code.startswith(("enum", "endenum")):
            self._next_enumerator = "0"
        elif code.startswith("common"):
            self._common(code.removeprefix("common"))
        elif code.startswith("equivalence"):
            for group in split(code.removeprefix("equivalence")):
                for item in split(group[1:-1]):
                    self._entity(leading_name(item)[0]).attributes.add("equivalence")
        elif code.startswith("namelist"):
            pieces = split(code, "/")
            for name, members in zip(pieces[1::2], pieces[2::2], strict=False):
                self._entity(name).attributes.add("namelist")
                self.namelists.setdefault(name, []).extend(filter(None, split(members)))
        elif found := re.fullmatch(r"generic(?:,(public|private))?::(.*)=>(.*)", operator_name(code)):
            self.generics += [(found[2], member) for member in split(found[3])]
            self.access |= {found[2]: found[1] == "public"} if found[1] else {}
        elif code.startswith("pointer("):
            for pair in split(code.removeprefix("pointer")):
                pointer, _, pointee = pair[1:-1].partition(",")
                self._entities(pointer, "integer(8)", ["cray"])
                self._entities(pointee, None, ["cray"])
        elif found := _ATTRIBUTE.fullmatch(code):
            self._attribute(found[1], found[2])
        elif not _SAYS_NOTHING_OF_VALUES.match(code):
            self._not_understood()

    def _attribute(self, attribute: str, names: str) -> None:
        if attribute in ("public", "private"):
            self.access.update(dict.fromkeys(split(operator_name(names)) or [""], attribute == "public"))
        elif attribute == "save" and not names:
            self.saves_all = True
        else:
            self._entities(names, None, [] if attribute == "dimension" else [attribute])

    def _typed(self, type_code: str | None, rest: str, *implied: str) -> None:
        *attributes, entities = split(rest, "::") or [""]
        self._entities(entities, type_code, [*implied, *filter(None, split("".join(attributes)))])

    def _entities(self, code: str, type_code: str | None, attributes: list[str]) -> None:
        for item in _entity_list(code):
            name, rest = leading_name(item)
            if not name:
                continue
            entity = self._entity(name)
            entity.type_code = type_code or entity.type_code
            for attribute in attributes:
                self._apply(name, attribute)
            if rest.startswith("("):
                dimensions, rest = bracketed(rest)
                entity.dimensions = tuple(split(dimensions))
            if rest.startswith("["):
                entity.attributes.add("codimension")
                rest = bracketed(rest)[1]
            value_starts = [at + len(mark) for mark, at in outer_marks(rest) if mark in ("=", "=>", "/")]
            if rest.startswith("*"):
                entity.length = rest[1 : value_starts[0] if value_starts else None].rstrip("=>/")
            if value_starts:
                entity.value = rest[value_starts[0] :]
                if "parameter" not in entity.attributes:
                    entity.attributes.add("save")

    def _apply(self, name: str, attribute: str) -> None:
        entity, keyword = self.entities[name], leading_name(attribute)[0]
        if keyword == "dimension":
            entity.dimensions = tuple(split(bracketed(attribute)[0]))
        elif keyword == "intent":
            entity.intent = bracketed(attribute)[0]
        elif keyword in ("public", "private"):
            self.access[name] = keyword == "public"
        elif _KNOWN_ATTRIBUTES.fullmatch(keyword):
            entity.attributes.add("save" if keyword == "static" else keyword)
        else:
            self._not_understood()

    def _common(self, code: str) -> None:
        pieces = ["", *split(code, "/")]
        for block, members in zip(pieces[::2], pieces[1::2], strict=False):
            self._entities(members, None, [])
            for member in filter(None, split(members)):
                self._entity(leading_name(member)[0]).common = block

    def _implicit(self, code: str) -> None:
        if code.startswith("none"):
            if code != "none(external)":
                self.implicit = dict.fromkeys("abcdefghijklmnopqrstuvwxyz_$")
            return
        for item in split(code):
            type_code, _, letters = item[:-1].rpartition("(")
            for span in filter(None, letters.split(",")):
                self.implicit.update({chr(letter): type_code for letter in range(ord(span[0]), ord(span[-1]) + 1)})


def _data_objects(code: str) -> Iterator[str]:
    """The variables of a DATA statement's list, also within implied DOs, whose indices and limits are left out."""
    for item in filter(None, split(code)):
        if len(split(item, "=")) > 1:
            return
        yield from _data_objects(item[1:-1]) if item.startswith("(") else [leading_name(item)[0]]


def _entity_list(code: str) -> list[str]:
    """Splits at commas, but not at those of an old-style initial value, as in `a(2)/1.0,2.0/`."""
    items, start, in_slashes, in_value = [], 0, False, False
    for mark, at in outer_marks(code):
        if mark == "=":
            in_value = True
        elif mark == "/" and not in_value:
            in_slashes = not in_slashes
        elif mark == "," and not in_slashes:
            items.append(code[start:at])
            start, in_value = at + 1, False
    return [*items, code[start:]]
