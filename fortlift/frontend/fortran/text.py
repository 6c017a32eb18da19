"""Cutting up the code of a statement: lower case, with no blanks outside character literals."""

import re
import string
from collections.abc import Iterator

NAME = r"[a-z_$][a-z0-9_$]*"
COMPARISON_SYMBOLS = {".eq.": "==", ".ne.": "/=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="}

LITERAL = re.compile(r"""('[^']*'|"[^"]*")""")
_PUNCTUATION = re.compile(r"""'[^']*'|"[^"]*"|::|=>|[=/<>]=|[()\[\],:=/%]""")
# Only ASCII counts, as in gfortran. To Python, a no-break space is a blank too.
_SQUEEZED = str.maketrans(string.ascii_uppercase, string.ascii_lowercase, string.whitespace)


def squeeze(text: str) -> str:
    """Blanks mean nothing in fixed form, and tell almost nothing in free form, so one set of patterns serves both."""
    pieces = LITERAL.split(text)
    pieces[::2] = [piece.translate(_SQUEEZED) for piece in pieces[::2]]
    return "".join(pieces)


def outer_marks(code: str, start: int = 0) -> Iterator[tuple[str, int]]:
    """The punctuation outside all brackets, with the outermost brackets themselves, and where each is."""
    depth = 0
    for found in _PUNCTUATION.finditer(code, start):
        mark = found[0]
        if mark in (")", "]"):
            depth -= 1
        if depth == 0:
            yield mark, found.start()
        if mark in ("(", "["):
            depth += 1


def split(code: str, separator: str = ",") -> list[str]:
    """The pieces between the separators that no bracket encloses."""
    pieces, start = [], 0
    for mark, at in outer_marks(code):
        if mark == separator:
            pieces.append(code[start:at])
            start = at + len(mark)
    return [*pieces, code[start:]] if code else []


def bracketed(code: str) -> tuple[str, str]:
    """What the first pair of brackets holds, and what follows it: `if(a(1))b=0` gives `a(1)` and `b=0`."""
    start = 0
    for mark, at in outer_marks(code):
        if mark in ("(", "["):
            start = at + 1
        elif mark in (")", "]"):
            return code[start:at], code[at + 1 :]
    return "", ""


def leading_name(code: str) -> tuple[str, str]:
    """The name that the code starts with, or "", and the rest."""
    found = re.match(NAME, code)
    return (found[0], code[found.end() :]) if found else ("", code)


def without_literals(code: str) -> str:
    """The code with a blank in place of each character literal."""
    return LITERAL.sub(" ", code)


def names_in(code: str) -> list[str]:
    """The names in an expression, without components, operators and the letters of literals."""
    bare = re.sub(r"\.[a-z]+\.", " ", without_literals(code))
    return re.findall(rf"(?<![\w$%.]){NAME}", bare)
