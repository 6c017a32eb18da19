"""Source text as HTML, line by line."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Number, String, is_token_subtype

from fortlift.diagnostics import Position
from fortlift.explain.listing import printable
from fortlift.explain.pictures.svg import tokens
from fortlift.hostcode.citations import cite

LONGEST_COLOURED = 400  # characters; the lexers are slow on longer lines
_TAGS = ((Comment, "i"), (Keyword, "b"), (Number, "u"), (String, "u"))  # short, since a page holds many
_BREAKS = frozenset("=+-*/")  # a line without blanks wraps after these
_CITATION = re.compile(r";?  // (.*:\d+)$")


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language)


@cache
def coloured(line: str, language: str) -> Markup:
    line = printable(line)
    if len(line) > LONGEST_COLOURED:
        return escape(line)
    pieces = []
    for _, kind, text in _lexer(language).get_tokens_unprocessed(f"{line}\n"):
        tag, text = next((tag for group, tag in _TAGS if is_token_subtype(kind, group)), None), text.removesuffix("\n")
        pieces.append(Markup("<{0}>{1}</{0}>").format(tag, text) if tag and text else escape(text))
        if language == "fortran" and text in _BREAKS:
            pieces.append(Markup("<wbr>"))
    return Markup().join(pieces)


def code_lines(code: str, statements: Iterable[Position]) -> Iterator[tuple[Markup, str | None]]:
    """Each line of generated code, with the statements that its comment cites."""
    known = {cite(position): position for position in statements}
    for line in code.rstrip("\n").split("\n"):
        found = _CITATION.search(line)
        cited = (position for text, position in known.items() if found and f", {text}, " in f", {found[1]}, ")
        yield coloured(line, "cpp"), tokens(cited)
