"""Statements, and which kind each is.

Every statement of a file must be placed for its scopes to be known, also one that fparser lacks. So kinds are told by
pattern, and say which of fparser's classes parses a statement that a loop reaches.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TYPE_CHECKING

from fortlift.diagnostics import Position
from fortlift.frontend.fortran.lines import OPENACC_WORD
from fortlift.frontend.fortran.text import NAME, bracketed, outer_marks

if TYPE_CHECKING:
    from fortlift.frontend.fortran.scopes import Scope


class Kind(Enum):
    DIRECTIVE = auto()

    HEADER = auto()  # of a program, module, submodule, block data or procedure
    CONTAINS = auto()
    END = auto()  # of any of those

    USE = auto()
    IMPORT = auto()
    IMPLICIT = auto()
    DECLARATION = auto()  # of a type or an attribute; also COMMON, EQUIVALENCE, NAMELIST, ENUM and the like
    INTERFACE = auto()
    END_INTERFACE = auto()
    TYPE = auto()
    END_TYPE = auto()
    DATA = auto()
    FORMAT = auto()
    ENTRY = auto()
    INCLUDE = auto()  # of a file that was not found

    ASSIGNMENT = auto()  # or a statement function: see `Scope.first_executable`
    CALL = auto()
    CONTINUE = auto()
    CYCLE = auto()
    EXIT = auto()
    GO_TO = auto()
    RETURN = auto()
    DO = auto()  # counted, WHILE, CONCURRENT or endless
    END_DO = auto()
    IF = auto()  # with its action on the same line
    IF_THEN = auto()
    ELSE_IF = auto()
    ELSE = auto()
    END_IF = auto()
    SELECT_CASE = auto()
    SELECT_TYPE = auto()  # or SELECT RANK
    CASE = auto()  # or TYPE IS, CLASS IS, RANK
    END_SELECT = auto()
    BLOCK = auto()
    END_BLOCK = auto()
    ASSOCIATE = auto()
    END_ASSOCIATE = auto()
    WHERE = auto()
    WHERE_CONSTRUCT = auto()
    ELSE_WHERE = auto()
    END_WHERE = auto()
    FORALL = auto()
    FORALL_CONSTRUCT = auto()
    END_FORALL = auto()
    OTHER = auto()  # any other executable statement

    @property
    def is_executable(self) -> bool:
        return self.value >= Kind.ASSIGNMENT.value


@dataclass(frozen=True, eq=False)
class Statement:
    """No two statements share a line of `Source.lines`, so text can be spliced in before or after any of them."""

    kind: Kind
    text: str  # as written, without label, comments, continuation marks and a directive's sentinel
    code: str  # the same in lower case, without blanks and the construct's name
    label: int | None
    name: str | None  # of the construct that it opens
    index: int  # in `Source.statements`
    first: int  # its lines are `Source.lines[first : last + 1]`
    last: int
    position: Position
    scope: Scope = field(repr=False)  # a unit holds its own header and END; BLOCK and ASSOCIATE stand outside theirs
    opens: Scope | None = field(default=None, repr=False)  # the scope of a BLOCK, ASSOCIATE, SELECT TYPE or TYPE

    @property
    def opening(self) -> Statement:
        """A one-line IF, WHERE or FORALL means a construct that holds its `action`. This would open that construct."""
        ending, kind = _CONSTRUCTS[self.kind]
        return replace(self, kind=kind, code=self.code.removesuffix(bracketed(self.code)[1]) + ending)

    @property
    def action(self) -> Statement:
        code = bracketed(self.code)[1]
        kind = classify(code)
        return replace(self, kind=Kind.OTHER if kind is self.kind else kind, code=code)


TYPE_KEYWORD = r"integer|real|doubleprecision|doublecomplex|complex|logical|character|byte|(?:type|class)(?=\()"
COUNTED_DO = re.compile(rf"do\d*,?({NAME})=(.*)")  # its index, and its limits

_PATTERNS = {
    Kind.END_DO: "enddo",
    Kind.END_IF: "endif",
    Kind.END_SELECT: "endselect",
    Kind.END_WHERE: "endwhere",
    Kind.END_FORALL: "endforall",
    Kind.END_ASSOCIATE: "endassociate",
    Kind.END_BLOCK: "endblock",
    Kind.END_INTERFACE: "endinterface",
    Kind.END_TYPE: "endtype",
    Kind.END: "end(?:$|program|module|submodule|subroutine|function|procedure)",
    Kind.CONTAINS: "contains$",
    Kind.CONTINUE: "continue$",
    Kind.USE: "use",
    Kind.IMPORT: "import",
    Kind.IMPLICIT: "implicit",
    Kind.INTERFACE: "(?:abstract)?interface",
    Kind.CASE: r"case(?:\(|default)|(?:type|class)is\(|classdefault|rank(?:\(|default)",
    Kind.TYPE: r"type(?!\()",
    Kind.DECLARATION: TYPE_KEYWORD
    + "|dimension|allocatable|pointer|target|save|parameter|common|equivalence|external|intrinsic|optional|intent"
    "|value|volatile|asynchronous|protected|public|private|namelist|bind|contiguous|codimension|procedure|enum"
    "|endenum|sequence|generic|final|moduleprocedure|automatic|static",
    Kind.DATA: "data",
    Kind.FORMAT: r"format\(",
    Kind.ENTRY: "entry",
    Kind.INCLUDE: "include['\"]",
    Kind.CALL: "call",
    Kind.CYCLE: "cycle",
    Kind.EXIT: "exit",
    Kind.GO_TO: "goto",
    Kind.RETURN: "return",
    Kind.DO: "do",
    Kind.IF: r"if\(",
    Kind.ELSE_IF: r"elseif\(",
    Kind.ELSE_WHERE: "elsewhere",
    Kind.ELSE: "else",
    Kind.SELECT_CASE: r"selectcase\(",
    Kind.SELECT_TYPE: r"select(?:type|rank)\(",
    Kind.BLOCK: "block$",
    Kind.ASSOCIATE: r"associate\(",
    Kind.WHERE: r"where\(",
    Kind.FORALL: r"forall\(",
}
_KEYWORD = re.compile("|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in _PATTERNS.items()))
_DESIGNATOR = re.compile(rf"{NAME}(?:\(\)|\[\]|%{NAME})*")
_CONSTRUCTS = {
    Kind.IF: ("then", Kind.IF_THEN),
    Kind.WHERE: ("", Kind.WHERE_CONSTRUCT),
    Kind.FORALL: ("", Kind.FORALL_CONSTRUCT),
}


def classify(code: str) -> Kind:
    """The kind of a statement that is not a header. Fortran reserves no word, so assignments are looked for first."""
    if "=" in code and (operator := _assignment_operator(code)):
        return Kind.ASSIGNMENT if operator == "=" else Kind.OTHER
    found = _KEYWORD.match(code)
    kind = Kind[found.lastgroup] if found and found.lastgroup else Kind.OTHER
    if kind in _CONSTRUCTS and bracketed(code)[1] == _CONSTRUCTS[kind][0]:
        return _CONSTRUCTS[kind][1]
    return kind


def _assignment_operator(code: str) -> str | None:
    outline, start, operator = "", 0, None
    for mark, at in outer_marks(code):
        if mark in (",", "::"):
            return None
        if operator:
            continue
        if mark in ("(", "["):
            outline += code[start : at + 1]
        elif mark in (")", "]"):
            start = at
        elif mark in ("=", "=>"):
            if not _DESIGNATOR.fullmatch(outline + code[start:at]):
                return None
            operator = mark
    return operator


def do_label(statement: Statement) -> int | None:
    """The label that ends `do 10 i = 1, n`."""
    found = re.match(r"do(\d{1,5})", statement.code)
    return int(found[1]) if found else None


def is_openacc(statement: Statement) -> bool:
    return statement.kind is Kind.DIRECTIVE and statement.code.startswith(OPENACC_WORD)


def is_concurrent(statement: Statement) -> bool:
    return statement.kind is Kind.DO and bool(re.match(r"do\d*,?concurrent\(", statement.code))
