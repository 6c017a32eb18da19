"""METADIRECTIVE becomes the directive that it chooses. Where only the run can tell, each choice gets its own code."""

import re
from collections.abc import Iterator, Sequence

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import parse_directive
from fortlift.frontend.directives.regions import read_unit
from fortlift.frontend.fortran.scopes import ScopeKind
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.splice import Splicer, omp, start_of
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.text import outer_marks, split, squeeze
from fortlift.frontend.fortran.variants import IS_HOST, IS_HOST_INTERFACE
from fortlift.frontend.respelling.selectors import Context, match

_OPENING = re.compile(r"(begin)?metadirective")

Choice = tuple[str, str]  # a condition, which is empty if it always holds, and the directive, which is empty for none


def is_metadirective(statement: Statement) -> bool:
    return statement.kind is Kind.DIRECTIVE and _OPENING.match(statement.code) is not None


def respell_metadirectives(source: Source, splicer: Splicer) -> None:
    """Only the outermost, since what they choose is the context of those inside."""
    done, asking = -1, set()
    for statement in filter(is_metadirective, source.statements):
        if statement.index <= done:
            continue
        choices, unit = _choices(statement), statement.scope.unit
        last = _last(statement, is_copied=len(choices) > 1)
        _rewrite(statement, last, choices, splicer)
        done = last.index
        if any(IS_HOST in condition for condition, _ in choices) and not unit.lookup(IS_HOST).definition:
            asking.add(unit)
    for unit in asking:
        splicer.first_before(start_of(unit), IS_HOST_INTERFACE)


def _choices(statement: Statement) -> list[Choice]:
    """In the order in which they are tried. A procedure may be called both on the device and on the host."""
    around = _constructs_around(statement)
    if "target" in around:
        return _ranked(Context(statement, around, on_device=True))
    on_host = _ranked(Context(statement, around, on_device=False))
    on_device = _ranked(Context(statement, ("target", *around), on_device=True))
    if on_host == on_device or statement.scope.unit.kind is ScopeKind.PROGRAM:
        return on_host
    asked = f"{IS_HOST}() == 0"
    return [*((f"{asked} .and. {test}" if test else asked, each) for test, each in on_device), *on_host]


def _constructs_around(statement: Statement) -> tuple[str, ...]:
    words: list[str] = []
    for node in read_unit(statement.scope.unit).walk():
        directive = node.directive
        if directive and node.first.index < statement.index <= node.last.index and directive.name != "target data":
            words = [*([] if directive.is_compute else words), *directive.words]
    return tuple(words)


def _ranked(context: Context) -> list[Choice]:
    otherwise, matches = "", []
    for name, argument in _clauses(context.directive):
        if name in ("default", "otherwise"):
            otherwise = argument
        elif name != "when" or len(parts := split(argument, ":")) < 2:
            raise FortliftError(f"metadirective cannot have the clause {name}({argument})", context.directive.position)
        elif found := match(squeeze(parts[0]), context):
            matches.append((found, ":".join(parts[1:])))
    # A selector that is only a part of another comes last.
    scores = {each: 0 if any(each.traits < other.traits for other, _ in matches) else each.score for each, _ in matches}
    choices = []
    for found, text in sorted(matches, key=lambda pair: -scores[pair[0]]):
        choices.append((" .and. ".join(f"({each})" for each in found.conditions), text))
    choices.append(("", otherwise))
    count = next(number for number, (test, _) in enumerate(choices, 1) if not test)
    return [(test, "" if squeeze(text) == "nothing" else text.strip()) for test, text in choices[:count]]


def _clauses(statement: Statement) -> Iterator[tuple[str, str]]:
    """From the text, since the directives in them need their blanks."""
    text, start, opened = statement.text, 0, 0
    for mark, at in outer_marks(text):
        if mark == "(":
            opened = at
        elif mark == ")":
            yield _OPENING.sub("", squeeze(text[start:opened])).lstrip(","), text[opened + 1 : at]
            start = at + 1


def _last(statement: Statement, is_copied: bool) -> Statement:
    """Its end directive, or else the last statement of the construct that follows it."""
    source, depth = statement.scope.source, 0
    if not statement.code.startswith("begin"):
        following = source.statements[min(statement.index + 1, len(source.statements) - 1)]
        is_action = is_copied and following.kind is Kind.ASSIGNMENT  # which an ATOMIC would need
        return source.end_of(following) if following.kind in (Kind.DO, Kind.BLOCK) or is_action else statement
    for each in source.statements[statement.index : statement.scope.unit.last]:
        if each.kind is Kind.DIRECTIVE:
            depth += each.code.startswith("beginmetadirective") - (each.code == "endmetadirective")
        if not depth:
            return each
    raise FortliftError("the metadirective has no end metadirective", statement.position)


def _rewrite(first: Statement, last: Statement, choices: Sequence[Choice], splicer: Splicer) -> None:
    has_end = first.code.startswith("begin")
    body = first.scope.source.statements[first.index + 1 : last.index + (not has_end)]
    *earlier, (_, final) = choices
    if earlier and any(each.label is not None or each.name for each in body):
        raise FortliftError(
            "a metadirective that chooses at run time cannot hold a label or a named construct", first.position
        )

    def ending(text: str) -> list[str]:
        directive = parse_directive(squeeze(text), first.position) if text and has_end else None
        return [omp(f"end {directive.name}")] if directive and directive.is_block else []

    for number, (test, text) in enumerate(earlier):
        splicer.before(first, [f"{'else ' if number else ''}if ({test}) then", *([omp(text)] if text else [])])
        splicer.copy_before(first, body)
        splicer.before(first, ending(text))
    splicer.replace(first, [*(["else"] if earlier else []), *([omp(final)] if final else [])])
    if has_end:
        splicer.replace(last, ending(final))
    splicer.after(last, ["end if"] if earlier else [])
