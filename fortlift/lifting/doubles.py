"""Says what makes a nest compute in real(8), and how the user can mend that."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.frontend.nest import Apply, Assign, Const, Expr, If, Loop, Nest, Ref
from fortlift.frontend.nest_walk import expressions_of, statements_in
from fortlift.ops import Op, Type

MOST_NAMED = 4
_OPTIONS = "pass --real8 demote to compute in real(4), or --real8 emulate for double precision in software"


class NeedsDoubles(KeepOnCpu):
    """A value is real(8), and no option says what to do with those."""


def refusal(nest: Nest) -> KeepOnCpu:
    """Variables are blamed before constants, and those before the conversions that either of them brings about."""
    variables: dict[str, Position] = {}
    constants: list[tuple[str, Position]] = []
    conversions: list[Position] = []
    for statement in statements_in(nest.body):
        if not isinstance(statement, Assign | If | Loop):
            continue
        for part in _in_reading_order(expressions_of(statement)):
            match part:
                case Ref(variable) if variable.type is Type.F64 and variable.spelling:
                    variables.setdefault(variable.spelling, statement.position)
                case Const(_, Type.F64, spelling) if spelling:
                    constants.append((spelling, statement.position))
                case Apply(Op.CONVERT | Op.BITCAST, _, Type.F64):
                    conversions.append(statement.position)
    if variables:
        names, places = list(variables), list(variables.values())[:MOST_NAMED]
        cause, fix = f"{_subject(names)} real(8)", f"declare {'them' if names[1:] else names[0]} real(4)"
    elif constants:
        names, places = list(dict.fromkeys(name for name, _ in constants)), [place for _, place in constants]
        cause = f"the constant{'s' if names[1:] else ''} {_subject(names)} real(8)"
        fix = f"write {_joined([_as_single(name) for name in names[:MOST_NAMED]])}"
    else:
        places = conversions
        cause, fix = "it converts a value to real(8)", "convert to real(4) in its place"
    where = f"at {places[0].seen_from(nest.position)}, " if places and places[0] != nest.position else ""
    return KeepOnCpu(f"{where}{cause}, which the cores lack; {fix}, or {_OPTIONS}", *places)


def _in_reading_order(exprs: Iterable[Expr]) -> Iterator[Expr]:
    waiting = list(exprs)[::-1]
    while waiting:
        yield (expr := waiting.pop())
        waiting += reversed(expr.args if isinstance(expr, Apply) else expr.subscripts if isinstance(expr, Ref) else ())


def _subject(names: Sequence[str]) -> str:
    more = [f"{len(names) - MOST_NAMED} more"] if len(names) > MOST_NAMED else []
    return f"{_joined([*names[:MOST_NAMED], *more])} {'are' if names[1:] else 'is'}"


def _joined(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else words[0]


def _as_single(spelling: str) -> str:
    """`0.5` for `0.5d0` or `0.5_dp`, `1e-3` for `1d-3`, and `real(pi, 4)` for a name."""
    if spelling[0].isalpha():
        return f"real({spelling}, 4)"
    digits = spelling.partition("_")[0].replace("d", "e")
    if digits == spelling:  # a flag such as -fdefault-real-8 has widened it
        return f"{digits}_4"
    plain = re.sub(r"e[+-]?0+$", "", digits)
    return plain if "." in plain or "e" in plain else f"{plain}.0"
