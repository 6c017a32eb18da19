"""The derived types in gfortran's own .mod file, for a module that has no summary."""

from __future__ import annotations

import gzip
import re
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

from fortlift.encoding import decode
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

Tree = list[Any]  # of words and trees, as the file's parentheses nest them

_ENTRY = re.compile(r"(\d+)\s+'([^']*)'\s+'([^']*)'\s+'[^']*'\s+\d+\s+(?=\(\s*\()")
_WORD = re.compile(r"(?:'[^']*')+|[()]|[^\s()]+")
_INTRINSIC = ("INTEGER", "REAL", "COMPLEX", "LOGICAL")


class ModuleTypes:
    """The file must be one that `read_module_file` accepts. An entry is parsed when it is first needed."""

    def __init__(self, path: Path) -> None:
        *_, self._text, names = decode(gzip.decompress(path.read_bytes())).strip().split("\n\n")
        self._numbers = dict(re.findall(r"'([^']+)'\s+\d+\s+(\d+)", names))
        self._entries = {found[1]: found for found in _ENTRY.finditer(self._text)}
        self._records: dict[str, TypeRecord] = {}

    def named(self, name: str) -> Element:
        """A type that the module exports. Its name has a capital there, to tell it from its constructor."""
        number = self._numbers.get(name.capitalize())
        return self._derived(number) if number else Unknown(f"{name} is not a type", may_have_links=True)

    def type_of(self, name: str) -> Element:
        """The declared type of a variable or constant that the module exports."""
        entry = self._entry(self._numbers[name]) if name in self._numbers else None
        if entry is None or entry[0][0] not in ("VARIABLE", "PARAMETER"):
            return Unknown(f"{name} is not data")
        return self._field(name, entry[2], [], []).element

    def _entry(self, number: str) -> Tree:
        """The entry of a symbol, which starts with its attributes and its components."""
        open_trees: list[Tree] = [[]]
        for found in _WORD.finditer(self._text, self._entries[number].end()):
            if found[0] == "(":
                open_trees.append([])
            elif found[0] != ")":
                open_trees[-1].append(found[0].strip("'"))
            elif len(open_trees) == 2:
                break
            else:
                open_trees[-2].append(open_trees.pop())
        return open_trees[-1]

    def _derived(self, number: str) -> Element:
        name, module = self._entries[number][2].lower(), self._entries[number][3]
        if module == "__iso_c_binding" and name in C_TYPES:
            return C_TYPES[name]
        if module in ("iso_fortran_env", "__iso_fortran_env"):
            return Unknown(f"the size of {name} depends on -fcoarray")
        if number in self._records:
            return self._records[number]
        attributes, components = self._entry(number)[:2]
        if "UNLIMITED_POLY" in attributes:
            return ANY_TYPE
        record = self._records[number] = TypeRecord(name)
        if {"PDT_TEMPLATE", "PDT_TYPE"} & set(attributes):
            record.doubt = Unknown("it has type parameters", may_have_links=True)
            return record
        for _, component, type, shape, _, _, words, *_ in components:
            if component.startswith("_caf"):
                record.doubt = Unknown("its module was compiled with -fcoarray")
            elif not component.startswith("_"):
                record.fields.append(self._field(component, type, shape, words))
        if attributes[6] != "0":  # how many types it extends
            record.fields[0] = replace(record.fields[0], is_parent=True)
        return record

    def _field(self, name: str, type: Tree, shape: Tree, words: Tree) -> Field:
        if "PROC_POINTER" in words:
            return Field(name, ADDRESS)
        if type[0] == "CLASS":
            _, _, type, shape, _, _, words, *_ = self._entry(type[1])[1][0]
            return replace(self._field(name, type, shape, words), polymorphic=True)
        element = Unknown("it is a coarray") if "CODIMENSION" in words else self._element(type)
        if "ALLOCATABLE" in words or "POINTER" in words:
            attribute: Attribute = "allocatable" if "ALLOCATABLE" in words else "pointer"
            return Field(name, element, attribute, int(shape[0]) if shape else 0, deferred_length="DEFERRED_CL" in type)
        bounds = [value for bound in shape[3:] if (value := _constant(bound)) is not None]
        if len(bounds) != len(shape[3:]):
            return Field(name, Unknown("its bounds are not constants", within=element))
        extents = (max(upper - lower + 1, 0) for lower, upper in zip(bounds[::2], bounds[1::2], strict=True))
        return Field(name, element, count=prod(extents))

    def _element(self, type: Tree) -> Element:
        if type[0] == "DERIVED":
            return self._derived(type[1])
        if type[0] in _INTRINSIC:
            return intrinsic(type[0].lower(), int(type[1]))
        if type[0] != "CHARACTER":
            return Unknown(f"it is a {type[0]}", may_have_links=True)
        length = 1 if "DEFERRED_CL" in type else _constant(type[6][0] if type[6] else [])
        return (
            Unknown("its length is not a constant") if length is None else intrinsic("character", int(type[1]), length)
        )


def _constant(expression: Tree) -> int | None:
    return int(expression[3]) if expression[:1] == ["CONSTANT"] else None
