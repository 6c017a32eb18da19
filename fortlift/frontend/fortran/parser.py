"""fparser's trees of statements and of the parts of declarations, each parsed when it is first asked for.

Whole files are never given to fparser, so syntax that it lacks costs only the loops that reach it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from fparser.two import Fortran2003 as rules
from fparser.two import Fortran2008 as rules_2008

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.dialect import Remembered_Operand, Rule, matched
from fortlift.frontend.fortran.dialect import Tree as Tree
from fortlift.frontend.fortran.statements import Kind, Statement, do_label
from fortlift.frontend.fortran.text import COMPARISON_SYMBOLS, LITERAL, NAME

MAX_DEPTH = 60  # of brackets
MAX_LENGTH = 50_000  # characters

_RULES = {
    Kind.ASSIGNMENT: rules.Assignment_Stmt,
    Kind.CALL: rules.Call_Stmt,
    Kind.CYCLE: rules.Cycle_Stmt,
    Kind.EXIT: rules.Exit_Stmt,
    Kind.GO_TO: rules.Goto_Stmt,
    Kind.RETURN: rules.Return_Stmt,
    Kind.DO: rules_2008.Nonlabel_Do_Stmt,
    Kind.IF_THEN: rules.If_Then_Stmt,
    Kind.ELSE_IF: rules.Else_If_Stmt,
    Kind.ELSE: rules.Else_Stmt,
    Kind.SELECT_CASE: rules.Select_Case_Stmt,
    Kind.CASE: rules.Case_Stmt,
    Kind.BLOCK: rules_2008.Block_Stmt,
    Kind.ASSOCIATE: rules.Associate_Stmt,
    Kind.WHERE_CONSTRUCT: rules.Where_Construct_Stmt,
    Kind.ELSE_WHERE: rules.Elsewhere_Stmt,
    Kind.FORALL_CONSTRUCT: rules.Forall_Construct_Stmt,
}
_KEYWORD_BEFORE_NAME = re.compile("^(do|cycle|exit)")
_RESPELLINGS = {
    r"\.xor\.": ".neqv.",
    r"(?<![\w$])([\d.]+)q([-+]?\d+)": r"\1e\2_16",
    # Without the blank, fparser takes a later `(x)` for a copy of `((x))`, and so reads `f(x)` as `f((x))`.
    r"(?<=[(\[])(\((?!/)|\[)": r"\1 ",
    # Without the blank, it takes the end of `x1d-3` for a copy of the number `1d-3`.
    r"([a-z_$]\d+[ed])(?=[-+]\d)": r"\1 ",
}
_BRACKET = re.compile(rf"{LITERAL.pattern}|(?P<opening>(?<![\w$])(?:{NAME})?[(\[])|(?P<closing>[)\]])")
_LEVELS_AT_ONCE = 4  # of brackets, each of which may take fparser a hundred frames of the stack


@dataclass(frozen=True)
class Subscripted:
    """One part of `a(i)%b`, or all of `f(x)`."""

    name: str
    arguments: tuple[Tree, ...] | None  # None without parentheses


def tree_of(statement: Statement) -> Tree:
    """A one-line IF, WHERE or FORALL is parsed in two: as its `opening`, and as its `action`."""
    kind, code = statement.kind, statement.code
    if kind is Kind.DO and do_label(statement) is not None:
        return parse(code, rules_2008.Label_Do_Stmt)
    if kind is Kind.GO_TO and code.startswith("goto("):
        return parse(code, rules.Computed_Goto_Stmt)
    if kind is Kind.ELSE_WHERE and code.startswith("elsewhere("):
        return parse(code, rules.Masked_Elsewhere_Stmt)
    return parse(code if kind is Kind.ASSIGNMENT else _KEYWORD_BEFORE_NAME.sub(r"\1 ", code).strip(), _RULES[kind])


def parse(code: str, rule: Rule = rules.Expr) -> Tree:
    if (tree := _parse(code, rule)) is None:
        shown = code if len(code) < 60 else code[:57] + "..."
        raise KeepOnCpu(f"the syntax of '{shown}' is not understood; write it in simpler, standard Fortran")
    return tree


@lru_cache(maxsize=4096)
def _parse(code: str, rule: Rule) -> Tree | None:
    if len(code) > MAX_LENGTH:
        raise KeepOnCpu(f"a statement is longer than {MAX_LENGTH} characters; split it into several")
    pieces = LITERAL.split(code)
    for pattern, standard in _RESPELLINGS.items():
        pieces[::2] = [re.sub(pattern, standard, piece) for piece in pieces[::2]]
    code = "".join(pieces)
    try:
        _parse_inside_out(code)
        return matched(rule, code)
    except RecursionError:
        raise KeepOnCpu("an expression is nested too deeply; split it into several statements") from None


def _parse_inside_out(code: str) -> None:
    """Operands are remembered, so fparser then never has to descend through many brackets at once."""
    starts: list[int] = []
    for found in _BRACKET.finditer(code):
        if found["opening"]:
            starts.append(found.start())
        elif found["closing"] and starts:
            start = starts.pop()
            if starts and len(starts) % _LEVELS_AT_ONCE == 0:
                matched(Remembered_Operand, code[start] + code[start + 1 : found.end()].lstrip())
        if len(starts) > MAX_DEPTH:
            raise KeepOnCpu(
                f"an expression has brackets nested more than {MAX_DEPTH} deep; split it into several statements"
            )


def listed(tree: Tree | None) -> tuple[Tree, ...]:
    """The items of a list, for which fparser gives None if it is empty."""
    return tuple(tree.items) if tree else ()


def plain_name(tree: Tree) -> str | None:
    return str(tree) if isinstance(tree, rules.Name) else None


def operator_of(tree: Tree) -> str:
    """The operator of a unary or binary operation. Comparisons are spelled as in `==`."""
    spelling = tree.items[-2].lower()
    return COMPARISON_SYMBOLS.get(spelling, spelling)


def keyed(argument: Tree) -> tuple[str | None, Tree]:
    """The keyword of an argument, if it has one, and its value."""
    if isinstance(argument, rules.Actual_Arg_Spec):
        return str(argument.items[0]), argument.items[1]
    return None, argument


def path_of(tree: Tree) -> tuple[Subscripted, ...]:
    """The parts of a variable or of a function reference. Empty for any other expression."""
    match tree:
        case rules.Name():
            return (Subscripted(str(tree), None),)
        case rules.Part_Ref(items=(owner, arguments)) | rules.Function_Reference(items=(owner, arguments)):
            *owners, last = path_of(owner)
            return (*owners, Subscripted(last.name, listed(arguments)))
        case rules.Data_Ref(items=parts):
            return tuple(each for part in parts for each in path_of(part))
        case rules.Procedure_Designator(items=(owner, _, name)):
            return (*path_of(owner), *path_of(name))
    return ()


def constructor_parts(constructor: Tree) -> tuple[Tree | None, tuple[Tree, ...]]:
    """The type of an array constructor, if it gives one, and its items."""
    inside = constructor.items[1]
    type, items = inside.items if isinstance(inside, rules.Ac_Spec) else (None, inside)
    return type, listed(items)


def dimension_limits(dimension: str) -> tuple[Tree | None, Tree | None]:
    """The lower and upper bound that one of `Symbol.dimensions` gives, if it does."""
    match parse(dimension, rules.Array_Spec):
        case rules.Assumed_Size_Spec(items=(_, lower)):
            return lower, None
        case specifications:
            lower, upper = specifications.items[0].items
            return lower, upper
