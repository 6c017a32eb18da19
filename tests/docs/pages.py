"""The repository's Markdown pages, and their links, anchors and code blocks."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support import ROOT

FOLDERS = ("benchmarks", "docs", "examples", "fortlift", "scripts", "tests")
PAGES = sorted([*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))])


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens(text):
    return MarkdownIt("commonmark").enable("table").parse(text)


def blocks(text, language):
    return [token for token in tokens(text) if token.type == "fence" and token.info.strip() == language]


def links_in(token):
    """The targets of a block's links and pictures, whether written in Markdown or in HTML."""
    found = [token.attrs[key] for key in ("href", "src") if key in token.attrs]
    if token.type in ("html_block", "html_inline"):
        found += re.findall(r'\b(?:href|src)="([^"]*)"', token.content)
    return found + [link for child in token.children or () for link in links_in(child)]


def anchors(text):
    """The anchors that GitHub gives the headings."""
    parsed, seen, found = tokens(text), Counter(), set()
    for index, token in enumerate(parsed):
        if token.type == "heading_open":
            title = "".join(part.content for part in parsed[index + 1].children if part.type != "html_inline")
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def destination(page: Path, link):
    """The file that a link names, or None if the link leaves the repository's files for the web."""
    parts = urlsplit(link)
    if parts.scheme or parts.netloc:
        return None
    return (page.parent / unquote(parts.path)).resolve() if parts.path else page


def broken_links(page: Path):
    def resolves(link):
        file, anchor = destination(page, link), unquote(urlsplit(link).fragment)
        if file is None:
            return True
        return file.exists() and (not anchor or file.suffix != ".md" or anchor in anchors(file.read_text()))

    return [link for token in tokens(page.read_text()) for link in links_in(token) if not resolves(link)]


def excerpts(page: Path, examples: Path):
    """Each Fortran block whose paragraph before links to a source under `examples`, with the last such source."""
    found, sources = [], []
    for token in tokens(page.read_text()):
        if token.type == "inline":
            files = filter(None, (destination(page, link) for link in links_in(token)))
            sources = [file for file in files if file.is_relative_to(examples) and file.suffix.lower() == ".f90"]
        elif token.type == "fence" and token.info.strip() == "fortran" and sources:
            found.append((token.content, sources[-1]))
    return found
