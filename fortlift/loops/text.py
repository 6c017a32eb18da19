"""What the printer and the C writer share."""

from collections.abc import Callable, Iterable, Sequence

from fortlift.loops.ir import Expr, Sum

WIDTH = 120


def sum_text(polynomial: Sum, text: Callable[[Expr], str]) -> str:
    """`text` spells each factor."""
    terms = sorted(polynomial.terms, key=lambda term: (term.coefficient < 0, len(term.factors), abs(term.coefficient)))
    constant = [((), polynomial.constant)] if polynomial.constant or not terms else []
    written = ""
    for factors, coefficient in (*terms, *constant):
        scale = [] if factors and abs(coefficient) == 1 else [str(abs(coefficient))]
        signs = (" + ", " - ") if written else ("", "-")
        written += signs[coefficient < 0] + " * ".join([*scale, *map(text, factors)])
    return written


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def wrapped(opening: str, items: Sequence[str], closing: str) -> list[str]:
    """A list in brackets, on as many lines as it needs."""
    lines = [opening]
    for number, item in enumerate(items, 1):
        item += ", " if number < len(items) else ""
        if len(lines[-1]) + len(item) > WIDTH - 8:
            lines[-1:] = [lines[-1].rstrip(), "    "]
        lines[-1] += item
    return [*lines[:-1], lines[-1] + closing]
