"""Source text as HTML, line by line."""

import html
import re
from collections.abc import Iterable
from functools import cache

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Number, String, is_token_subtype

from fortlift.explain.explanation import SourceLine
from fortlift.explain.listing import printable
from fortlift.explain.pictures.svg import tokens
from fortlift.hostcode.citations import cite

LONGEST_COLOURED = 400  # characters; the lexers are slow on longer lines
_TAGS = ((Comment, "i"), (Keyword, "b"), (Number, "u"), (String, "u"))  # short, since a page holds many
_BREAKS = frozenset("=+-*/")  # a line without blanks wraps after these
_CITATION = re.compile(r";?  // (.*:\d+)$")
# Pygments would take longer over a large program's generated code than the compiler does. The groups are the tags.
_KEYWORDS = (
    "auto|bool|break|char|const|constexpr|double|else|extern|float|for|if|int|namespace|return|static|void|while"
)
_WORDS = re.compile(rf'(?P<i>//.*|^\s*#.*)|(?P<u>"[^"]*"|\b\d[\w.]*)|(?P<b>\b(?:{_KEYWORDS})\b)')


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


def generated(code: str, source: Iterable[SourceLine]) -> Markup:
    """Generated code, with each line tied to the statements that its comment cites."""
    known = {cite(line.position): line.position for line in source}
    lines = []
    for line in code.rstrip("\n").split("\n"):
        found = _CITATION.search(line)
        cited = found and tokens(position for text, position in known.items() if f", {text}, " in f", {found[1]}, ")
        lines.append(f'<div data-at="{cited}">' if cited else "<div>")
        lines.append(f"{_WORDS.sub(_tagged, html.escape(printable(line), quote=False))}</div>")
    return Markup("".join(lines))


def _tagged(word: re.Match[str]) -> str:
    return f"<{word.lastgroup}>{word[0]}</{word.lastgroup}>"
