"""fparser's grammar of Fortran 2008, amended to take what gfortran takes, in time that grows as the text does.

A rule is a class with a `match`. Where that fails, fparser tries the rule's alternatives, which it keeps in a table.
Our own copy of that table is in force only while we parse, since the process may have another use for fparser.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeAlias

from fparser.common.splitline import string_replace_map
from fparser.two import Fortran2003 as rules
from fparser.two import pattern_tools
from fparser.two.parser import ParserFactory
from fparser.two.utils import Base, FparserException, NoMatchError

from fortlift.frontend.fortran.text import bracketed, split

Tree: TypeAlias = Any  # a node of fparser's, which has no annotations
Rule = Callable[[str], Tree]

_LONG = 24  # operators, beyond which a chain is cut up at once
_SIGN_AFTER_OPERATOR = re.compile(r"(?<=[*/])[-+][^-+*/]+(?:\*\*[-+]?[^-+*/]+)*|(?<=[-+])[-+](?:[*/][-+]|[^-+])+")
# Only the group is a defined binary operator. The other words are matched so that no name between two is taken for one.
_DOTTED = re.compile(
    r"\.(?:n?eqv|or|and|not|eq|ne|[lg][te]|true|false)\."
    r"|(?:(?<=[\w$)\]'\"])|(?<=\d\.)|(?<=true\.)|(?<=false\.))(\.[a-z]+\.)|\.[a-z]+\."
)
# The operators that group to the left, loosest first.
_LOGICAL = {
    rules.Level_5_Expr: re.compile(r"(\.n?eqv\.)"),
    rules.Equiv_Operand: re.compile(r"(\.or\.)"),
    rules.Or_Operand: re.compile(r"(\.and\.)"),
}
_ARITHMETIC = {
    rules.Level_2_Expr: re.compile(r"(?<=.)([-+])"),
    rules.Add_Operand: re.compile(f"({pattern_tools.mult_op.pattern})"),
}
_LOCK = threading.Lock()


def matched(rule: Rule, code: str) -> Tree | None:
    with _LOCK:
        ours = _alternatives()
        theirs, Base.subclasses = Base.subclasses, ours
        try:
            return rule(code)
        except (FparserException, AssertionError, IndexError):  # it meets some invalid text with the last two
            return None
        finally:
            Base.subclasses = theirs


class Remembered_Operand(Base):  # type: ignore[misc]
    """Each is parsed once. fparser parses every reference twice, which doubles its time with each nested call."""

    @staticmethod
    @lru_cache(maxsize=1 << 14)
    def match(code: str) -> Tree | None:
        try:
            return rules.Primary(code)
        except NoMatchError:
            return None


class Concurrent_Header(Base):  # type: ignore[misc]
    """The header of a FORALL that gives the type of its indices: that type, and a `Forall_Header`."""

    @staticmethod
    def match(code: str) -> tuple[Tree, Tree] | None:
        header, rest = bracketed(code)
        *type, controls = split(header, "::") or [""]
        return (rules.Intrinsic_Type_Spec(type[0]), rules.Forall_Header(f"({controls})")) if type and not rest else None


class _Logical(Base):  # type: ignore[misc]
    @staticmethod
    def match(code: str) -> Tree:
        """fparser finds a defined operator only if no other dotted word follows it."""
        outline, restore = string_replace_map(code)
        if defined := [found for found in _DOTTED.finditer(outline) if found[1]]:
            left, right = restore(outline[: defined[-1].start()]), restore(outline[defined[-1].end() :])
            return _node(rules.Expr, rules.Expr(left), defined[-1][1].upper(), rules.Expr(right))
        return _long_chain(code, _LOGICAL, rules.Expr) or rules.Level_5_Expr(code)


class _Arithmetic(Base):  # type: ignore[misc]
    @staticmethod
    def match(code: str) -> Tree:
        """gfortran lets a sign follow an operator: `a**-b*c` is `a**(-b)*c`."""
        if rules.Logical_Literal_Constant.match(code):
            return Remembered_Operand(code)  # before `.true._k` is taken for an operator and an underscored name
        outline, restore = string_replace_map(code)
        code = restore(_SIGN_AFTER_OPERATOR.sub(r"(\g<0>)", outline))
        return _long_chain(code, _ARITHMETIC, rules.Level_3_Expr) or rules.Level_2_Expr(code)


class _Underscored(Base):  # type: ignore[misc]
    """A name as -fallow-leading-underscore has it."""

    @staticmethod
    def match(code: str) -> Tree | None:
        return _node(rules.Name, code) if re.fullmatch(r"_[\w$]*", code) else None


def _long_chain(code: str, levels: dict[type, re.Pattern[str]], operand: Rule) -> Tree | None:
    """fparser takes off one operand at a time, which costs quadratic time, and a stack as deep as the chain is long."""
    outline, restore = string_replace_map(code)
    chains = {rule: pieces for rule, operator in levels.items() if len(pieces := operator.split(outline)) > 1}
    if sum(len(pieces) // 2 for pieces in chains.values()) <= _LONG:
        return None
    rule, (first, *rest) = next(iter(chains.items()))
    tree = operand(restore(first))
    for operator, piece in zip(rest[::2], rest[1::2], strict=True):
        tree = _node(rule, tree, operator.upper(), operand(restore(piece)))
    return tree


def _node(rule: type, *items: Tree) -> Tree:
    node: Tree = object.__new__(rule)
    node.init(*items)
    return node


@cache
def _alternatives() -> dict[str, list[type]]:
    theirs = Base.subclasses
    ParserFactory().create(std="f2008")
    standard, Base.subclasses = Base.subclasses, theirs
    # fparser tells these from array elements by their looks alone, and so refuses `atan(y, x)` or an array `scale(i)`.
    # Without them, each `name(...)` is a Part_Ref, and the scope says what the name is.
    guesses = ("Intrinsic_Function_Reference", "Structure_Constructor", "Substring", "Type_Param_Inquiry")
    amended: dict[str, list[type]] = standard | {
        "Primary": [rule for rule in standard["Primary"] if rule.__name__ not in guesses],
        "Section_Subscript": [rules.Subscript_Triplet, rules.Actual_Arg_Spec],
        "Actual_Arg_Spec": [rules.Expr],
        "Actual_Arg": [rules.Expr],
        "Expr": [_Logical],
        "Level_3_Expr": [_Arithmetic],
        "Level_1_Expr": [Remembered_Operand],
        "Name": [_Underscored],
        "Forall_Header": [Concurrent_Header],
        "Scalar_Int_Expr": [rules.Expr],  # a DO loop may have real limits
        "Ac_Value": [rules.Expr, rules.Ac_Implied_Do],  # in the other order, `[(a >= b)]` trips an assertion
        "Real_Part": [rules.Expr],  # so that a sign is an operator here too
        "Imag_Part": [rules.Expr],
    }
    return amended
