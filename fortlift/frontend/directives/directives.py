"""OpenMP directives and their clauses, read from code without blanks, so that fixed form needs nothing special."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fortlift.diagnostics import FortliftError, Position
from fortlift.frontend.fortran.text import NAME, bracketed, leading_name, outer_marks, split

# A directive's name is a run of these. Where one starts another, the longer comes first.
_WORD = re.compile(
    "target|teams|distribute|parallel|do(?!across)|simd(?!len)|loop|workshare|workdistribute|sections|section|single"
    "|masked|master|taskloop|taskwait|taskgroup|taskyield|task(?!_)|scope"
)
_FIXED_NAMES = (
    ("target", "enter", "data"),
    ("target", "exit", "data"),
    ("target", "data"),
    ("target", "update"),
    ("declare", "target"),
    ("requires",),
)
_OTHER_NAME = re.compile("atomic|critical|ordered|barrier|flush|declare|threadprivate|cancel|scan|[a-z]*")
_BARE_CLAUSE = re.compile(
    r"nowait(?!\()|untied|mergeable|nogroup|ordered(?!\()|indirect(?!\()|unified_shared_memory|unified_address"
    r"|reverse_offload|dynamic_allocators|self_maps"
)
# An ATOMIC READ may be waiting for another thread, which a device would never hear from.
_ATOMIC_STORE = re.compile(
    r"endatomic|atomic(?:,?(?:update|write|capture|seq_cst|acq_rel|release|relaxed|hint\(\w+\)))*"
)
_CLAUSE_START = re.compile(rf"({NAME})\(")
_LOOP_WORDS = frozenset({"distribute", "do", "simd", "loop", "taskloop"})
_BLOCK_WORDS = frozenset(
    {"target", "teams", "parallel", "workshare", "workdistribute", "sections", "single", "masked", "master", "task"}
    | {"taskgroup", "scope", "critical", "ordered", "data"}
)
_STANDALONE = (("target", "enter"), ("target", "exit"), ("declare", "target"))
DEFAULT_MAPPER = "default"
_ITERATOR = re.compile(rf"(?:integer[^:]*::)?({NAME})=(.*)")
_MAP_TYPES = ("to", "from", "tofrom", "alloc", "release", "delete")
# Those of ompx_ give OpenACC's data clauses their meaning: see `Role` in the runtime's data/item.h.
_MAP_MODIFIERS = {
    "always": "always",
    "close": None,
    "present": "present",
    "ompx_hold": "hold",
    "ompx_no_alloc": "lookup",
    "ompx_shallow": "shallow",
}
_MAP_PREFIX = re.compile(rf"(?:(?:{'|'.join(_MAP_MODIFIERS)}),?)*({'|'.join(_MAP_TYPES)})?")


@dataclass(frozen=True)
class Clause:
    name: str
    argument: str | None = None

    def __str__(self) -> str:
        return self.name if self.argument is None else f"{self.name}({self.argument})"

    @property
    def modifier(self) -> str:
        """What precedes the colon, as in `reduction(+: s)`."""
        pieces = split(self.argument or "", ":")
        return pieces[0] if len(pieces) > 1 else ""

    @property
    def value(self) -> str:
        """The argument without its modifier."""
        return (self.argument or "")[len(self.modifier) + 1 if self.modifier else 0 :]

    @property
    def items(self) -> list[str]:
        if self.name == "linear":  # here the step follows the colon
            return split(self.modifier or self.value)
        return split(self.value)


ONE_THREAD = Clause("num_threads", "1")


@dataclass(frozen=True)
class Directive:
    words: tuple[str, ...]  # of its name, without "end"
    clauses: tuple[Clause, ...] = ()
    is_end: bool = False
    understood: bool = True  # false for one whose clauses are left to the Fortran compiler

    def __str__(self) -> str:
        return " ".join([*(["end"] if self.is_end else []), *self.words, *map(str, self.clauses)])

    @property
    def name(self) -> str:
        return " ".join(self.words)

    @property
    def is_loop(self) -> bool:
        return self.words[-1] in _LOOP_WORDS

    @property
    def is_block(self) -> bool:
        if self.name == "ordered":
            return self.understood  # `ordered depend` stands alone
        return self.words[-1] in _BLOCK_WORDS and self.words[:2] not in _STANDALONE

    @property
    def is_compute(self) -> bool:
        """Whether it is `target` or a combined form of it."""
        return self.words[0] == "target" and self.words[1:2] not in (("data",), ("enter",), ("exit",), ("update",))

    @property
    def offer(self) -> str | None:
        """For a `target` that `--offload` has put around a loop, the kind of loop: concurrent, threads or team."""
        return next((clause.argument for clause in self.all("ompx_offer")), None)

    def reductions_of(self, names: Collection[str]) -> list[Clause]:
        """Its `reduction` clauses, cut down to these variables."""
        kept = ((c, [item for item in c.items if leading_name(item)[0] in names]) for c in self.all("reduction"))
        return [each for clause, items in kept for each in listing("reduction", items, clause.modifier)]

    def has(self, *words: str) -> bool:
        return any(word in self.words for word in words)

    def all(self, *names: str) -> list[Clause]:
        return [clause for clause in self.clauses if clause.name in names]

    def listed(self, *names: str) -> frozenset[str]:
        """The variables that these clauses name, without subscripts and components. COMMON blocks keep their /."""
        return frozenset(leading_name(item)[0] or item for clause in self.all(*names) for item in clause.items)


@dataclass(frozen=True)
class MapRange:
    """An iterator. Its item stands for one item for each of its values."""

    name: str
    limits: tuple[str, ...]  # as in a DO statement
    needs: str = ""  # a designator, without which it has no values


@dataclass(frozen=True)
class MapItem:
    code: str  # a designator, or /name/ for a COMMON block
    type: str  # to, from, tofrom, alloc, release or delete
    modifiers: tuple[str, ...] = ()  # always, present, hold, lookup, shallow
    ranges: tuple[MapRange, ...] = ()
    mapper: str = DEFAULT_MAPPER


def listing(name: str, items: Sequence[str], modifier: str | None = None) -> list[Clause]:
    """A clause with these items, or none if there are none."""
    prefix = f"{modifier}:" if modifier else ""
    return [Clause(name, prefix + ",".join(items))] if items else []


def parse_directive(code: str, position: Position) -> Directive:
    """Only a directive that fortlift has to rewrite can be an error here; the Fortran compiler judges the others."""
    is_end = code.startswith("end")
    words, rest = _name(code.removeprefix("end"))
    if not words:
        found = _OTHER_NAME.match(rest)
        name = (found and found[0]) or "unknown"
        return Directive((name,), (), is_end, understood=name == "ordered" and not re.search("depend|doacross", rest))
    if words == ("declare", "target") and rest.startswith("("):
        rest = "to" + rest
    try:
        return Directive(words, read_clauses(rest), is_end)
    except ValueError as error:
        if words[0] in ("target", "declare", "requires"):
            raise FortliftError(f"invalid {' '.join(words)} directive: {error}", position) from None
        return Directive(words, (), is_end, understood=False)


def is_atomic_store(code: str) -> bool:
    return _ATOMIC_STORE.fullmatch(code) is not None


def map_items(directive: Directive, position: Position) -> list[MapItem]:
    """The items of the `map` clauses, or of `to` and `from` on `target update`."""
    default, allowed = {
        "target enter data": ("to", ("to", "tofrom", "alloc")),
        "target exit data": ("from", ("from", "tofrom", "release", "delete")),
    }.get(directive.name, ("tofrom", ("to", "from", "tofrom", "alloc")))
    items = []
    for clause in directive.all("to", "from") if directive.name == "target update" else directive.all("map"):
        words = split(clause.modifier)
        given = {
            leading_name(word)[0]: bracketed(word)[0] for word in words if word.startswith(("mapper(", "iterator("))
        }
        ranges = tuple(_range(each, position) for each in split(given.get("iterator", "")))
        plain = ",".join(word for word in words if leading_name(word)[0] not in given)
        prefix = _MAP_PREFIX.fullmatch(plain)
        if not prefix or (prefix[1] and clause.name != "map"):
            raise FortliftError(f"the modifier in {clause} is unknown or not supported", position)
        kind = (prefix[1] or default) if clause.name == "map" else clause.name
        if kind not in allowed:
            raise FortliftError(f"{directive.name} cannot have the map type {kind}", position)
        if not clause.items or not all(clause.items):
            raise FortliftError(f"a variable is missing in {clause}", position)
        modifiers = tuple(role for word, role in _MAP_MODIFIERS.items() if role and word in plain)
        items += [MapItem(item, kind, modifiers, ranges, given.get("mapper", DEFAULT_MAPPER)) for item in clause.items]
    return items


def _range(code: str, position: Position) -> MapRange:
    found = _ITERATOR.fullmatch(code)
    limits = split(found[2], ":") if found else []
    if not found or len(limits) not in (2, 3) or not all(limits):
        raise FortliftError(f"the iterator {code} is not of the form name = first:last or first:last:step", position)
    return MapRange(found[1], tuple(limits))


def _name(code: str) -> tuple[tuple[str, ...], str]:
    for words in _FIXED_NAMES:
        if code.startswith(joined := "".join(words)):
            return words, code[len(joined) :]
    found_words, at = [], 0
    while found := _WORD.match(code, at):
        found_words.append(found[0])
        at = found.end()
    return tuple(found_words), code[at:]


def read_clauses(code: str) -> tuple[Clause, ...]:
    clauses, at = [], 0
    while at < len(code):
        if code[at] == ",":
            at += 1
        if bare := _BARE_CLAUSE.match(code, at):
            clauses.append(Clause(bare[0]))
            at = bare.end()
            continue
        start = _CLAUSE_START.match(code, at)
        if not start:
            rest = code[at : at + 40]
            if not (rest.isascii() and rest.isprintable()):  # quoting its bytes would show only rubbish
                raise ValueError("it holds a character that is not printable ASCII, such as a no-break space")
            raise ValueError(f"expected a clause at '{rest}'")
        end = next((where for mark, where in outer_marks(code, start.end() - 1) if mark in ")]"), None)
        if end is None or code[end] != ")":
            raise ValueError(f"the parenthesis after {start[1]} is not closed")
        clauses.append(Clause(start[1], code[start.end() : end]))
        at = end + 1
    return tuple(clauses)
