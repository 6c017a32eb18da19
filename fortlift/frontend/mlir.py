"""MLIR text as a tree of operations.

Each dialect prints its operations in a syntax of its own, so this reader knows none. It finds where each operation
starts, its results, its attribute dictionaries and its regions, and leaves the rest as tokens nested by their brackets.
A type or attribute with angle brackets, such as `memref<4xi32>` or `dense<0>`, is one token.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fortlift.diagnostics import FortliftError, Position
from fortlift.encoding import decode

MAX_NESTING = 100
CLOSING = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Group:
    """What stands between a pair of brackets."""

    bracket: str  # the opening one
    items: tuple["Item", ...]

    @property
    def parts(self) -> list[tuple["Item", ...]]:
        return split_at_commas(self.items)


Item = str | Group


@dataclass(frozen=True)
class Operation:
    name: str
    results: tuple[str, ...]
    items: tuple[Item, ...]  # all that follows the name, less the attributes and the regions
    attributes: Mapping[str, tuple[Item, ...]]
    regions: tuple[tuple["Operation", ...], ...]  # a block's label is an operation whose name starts with ^
    position: Position

    def groups(self, bracket: str) -> list[Group]:
        return [item for item in self.items if isinstance(item, Group) and item.bracket == bracket]

    def error(self, text: str) -> FortliftError:
        return FortliftError(f"{self.name}: {text}", self.position)


def read_mlir(path: Path) -> tuple[Operation, ...]:
    try:
        return parse_mlir(decode(path.read_bytes()), str(path))
    except OSError as error:
        raise FortliftError(f"cannot read {path}: {error.strerror}") from None


def parse_mlir(text: str, file: str) -> tuple[Operation, ...]:
    return _Parser(text, file).operations(until=_END, depth=0)


def split_at_commas(items: Sequence[Item]) -> list[tuple[Item, ...]]:
    parts, start = [], 0
    for index, item in enumerate(items):
        if item == ",":
            parts.append(tuple(items[start:index]))
            start = index + 1
    return [*parts, tuple(items[start:])] if items else []


def tokens(items: Sequence[Item], prefix: str | tuple[str, ...] = "") -> list[str]:
    """The tokens at any depth that start with the prefix: "%" gives the values, and "@" the symbols."""
    found = []
    for item in items:
        if isinstance(item, Group):
            found += tokens(item.items, prefix)
        elif item.startswith(prefix):
            found.append(item)
    return found


def _angle_brackets(depth: int) -> str:
    """The pattern of `<...>`, with others nested that deep in it."""
    nested = "|" + _angle_brackets(depth - 1) if depth else ""
    return rf'<(?:->|[^<>"]|"[^"\n]*"{nested})*+>'


_TOKEN = re.compile(
    r"\n|//[^\n]*|[(){}\[\],:=]|%[\w$.-]+(?:#\d+)?"
    r'|@?"(?:[^"\\\n]|\\.)*+"'
    r"|-?0x[0-9a-fA-F]+|-?\d+(?:\.\d*(?:[eE][-+]?\d+)?)?|->|<(?=\{)"
    rf"|[!#@^]?[\w$.]+(?:{_angle_brackets(3)})?|{_angle_brackets(3)}|\S"
)
_OPERATION_NAME = re.compile(r'"?[a-z_]\w*\.[\w.]+"?$|(module|return|call)$')
_END = "the end of the file"
_STOPS = frozenset((")", "]", "}", _END))


class _Parser:
    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.tokens: list[str] = []
        self.lines: list[int] = []
        self.at = 0
        line = 1
        for token in _TOKEN.findall(text):
            if token == "\n":
                line += 1
            elif not token.startswith("//"):
                self.tokens.append(token)
                self.lines.append(line)
                if token[-1] == ">":
                    line += token.count("\n")
        self.tokens += [_END] * 4  # room to look ahead
        self.lines += [line] * 4

    def error(self, text: str) -> FortliftError:
        return FortliftError(text, Position(self.file, self.lines[self.at]))

    def name_index(self, at: int) -> int | None:
        """Where the name is, if an operation starts here."""
        words = self.tokens
        if words[at][0] == "%":
            if words[at - 1] == ",":
                return None
            while True:  # over the results, as in `%a, %b:2 =`
                at += 3 if words[at + 1] == ":" and words[at + 2].isdigit() else 1
                if words[at] != "," or words[at + 1][0] != "%":
                    break
                at += 1
            return at + 1 if words[at] == "=" and _OPERATION_NAME.match(words[at + 1]) else None
        if words[at][0] in "#!^":  # an alias's definition, or a block's label
            starts_line = words[at - 1] in ("{", _END) or self.lines[at - 1] != self.lines[at]
            return at if starts_line and (words[at][0] == "^" or words[at + 1] == "=") else None
        if not _OPERATION_NAME.match(words[at]) or words[at - 1] in ("=", "applies") or words[at + 1] in ("=", ","):
            return None
        return at if words[at][0] != '"' or words[at + 1] == "(" else None

    def operations(self, until: str, depth: int) -> tuple[Operation, ...]:
        found = []
        while self.tokens[self.at] not in _STOPS:
            name_at = self.name_index(self.at)
            if name_at is None:
                raise self.error(f"expected an operation, found {self.tokens[self.at][:40]!r}")
            found.append(self.operation(name_at, depth))
        self.close(until)
        return tuple(found)

    def operation(self, name_at: int, depth: int) -> Operation:
        position = Position(self.file, self.lines[self.at])
        results = self.results(self.tokens[self.at : name_at])
        self.at = name_at + 1
        items: list[Item] = []
        attributes: dict[str, tuple[Item, ...]] = {}
        regions: list[tuple[Operation, ...]] = []
        while (token := self.tokens[self.at]) not in _STOPS:
            if token in CLOSING:
                group = self.bracketed(regions, depth + 1)
                if group is None:
                    continue
                if token == "{" and not tokens(group.items[:1], "%"):
                    attributes.update((str(part[0]).strip('"'), part[2:]) for part in group.parts if part)
                elif items[-1:] == ["loc"]:
                    items.pop()
                else:
                    items.append(group)
            elif token not in ",:=" and self.name_index(self.at) is not None:
                break
            else:
                items.append(token)
                self.at += 1
        name = self.tokens[name_at].strip('"')
        return Operation(name, results, tuple(items), attributes, tuple(regions), position)

    def results(self, words: list[str]) -> tuple[str, ...]:
        names: list[str] = []
        for word in words:
            if word[0] == "%":
                names.append(word)
            elif word.isdigit():  # %r:2 defines %r#0 and %r#1
                if len(word) > 4:
                    raise self.error(f"an operation cannot have {word[:20]} results")
                stem = names.pop()
                names += [f"{stem}#{index}" for index in range(int(word))]
        return tuple(names)

    def bracketed(self, regions: list[tuple[Operation, ...]], depth: int) -> Group | None:
        """Reads from an opening bracket to its partner. A region goes to `regions`, and gives None."""
        if depth > MAX_NESTING:
            raise self.error(f"brackets are nested more than {MAX_NESTING} deep")
        bracket = self.tokens[self.at]
        self.at += 1
        may_be_region = bracket == "{" and self.tokens[self.at - 2] != "attributes"
        if may_be_region and self.name_index(self.at) is not None:
            regions.append(self.operations("}", depth))
            return None
        items: list[Item] = []
        while (token := self.tokens[self.at]) not in _STOPS:
            if token not in CLOSING:
                items.append(token)
                self.at += 1
            elif (group := self.bracketed(regions, depth + 1)) is not None:
                items.append(group)
        self.close(CLOSING[bracket])
        return Group(bracket, tuple(items))

    def close(self, expected: str) -> None:
        if self.tokens[self.at] != expected:
            raise self.error(f"expected {expected}, found {self.tokens[self.at]}")
        self.at += 1
