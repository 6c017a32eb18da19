"""The designators and procedure references of a statement, found without parsing it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import COUNTED_DO, Kind, Statement
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.text import NAME, bracketed, without_literals

_START = re.compile(rf"(?<![\w$%]){NAME}")
_COMPONENT = re.compile(rf"%({NAME})")
_BRACKET = re.compile(r"[()]")
_KEYWORD_BEFORE_OPERAND = re.compile(r"call|print|read|errorstop|stop|return|flush|rewind|backspace|endfile")
_WITHOUT_OPERANDS = (Kind.FORMAT, Kind.DATA, Kind.USE, Kind.IMPORT, Kind.IMPLICIT, Kind.HEADER, Kind.ENTRY)


@dataclass(frozen=True)
class ReferencePart:
    name: str
    arguments: str | None  # or subscripts; None without parentheses


@dataclass(frozen=True)
class Reference:
    """A designator such as `a(i)%b`, or a call such as `f(x)`."""

    parts: tuple[ReferencePart, ...]
    is_called: bool = False  # by a CALL statement
    within: str | None = None  # the name whose parentheses hold it

    def symbols(self, scope: Scope) -> list[Symbol]:
        """The symbols of its first name, and of the components after it as far as they are known."""
        found = [scope.lookup(self.parts[0].name)]
        for part in self.parts[1:]:
            if not found[-1].type or part.name not in found[-1].type.components:
                break
            found.append(found[-1].type.components[part.name])
        return found

    def type(self, scope: Scope) -> DataType | None:
        """The type of its value. A binding, or a part that is not known, may give any class."""
        *_, last = symbols = self.symbols(scope)
        type = DataType("type", None, last.definition) if last.category is Category.TYPE else last.type
        return DataType("class") if type and type.is_derived and len(symbols) < len(self.parts) else type

    def is_procedure(self, scope: Scope) -> bool:
        """Whether its first name is one, and not a variable or a type."""
        first, symbol = self.parts[0], scope.lookup(self.parts[0].name)
        if symbol.category in (Category.PROCEDURE, Category.GENERIC, Category.INTRINSIC, Category.STATEMENT_FUNCTION):
            return True
        if len(self.parts) > 1 or symbol.category not in (Category.VARIABLE, Category.UNDECLARED, Category.UNKNOWN):
            return False
        is_substring = bool(symbol.type and symbol.type.base == "character" and ":" in (first.arguments or ""))
        return self.is_called or (first.arguments is not None and not symbol.rank and not is_substring)


def references_in(statement: Statement) -> Iterator[Reference]:
    if statement.kind is Kind.DIRECTIVE:
        return references_in_code(statement.code.partition("(")[2], only_variables=True)
    return _in_statement(statement)


def _in_statement(statement: Statement) -> Iterator[Reference]:
    kind, code = statement.kind, statement.code
    if kind in (Kind.IF, Kind.WHERE, Kind.FORALL):
        yield from references_in_code(bracketed(code)[0])
        yield from _in_statement(statement.action)
    elif kind is Kind.DO and (counted := COUNTED_DO.match(code)):
        yield from references_in_code(f"{counted[1]}={counted[2]}")
    elif kind is Kind.ASSIGNMENT or (kind is Kind.OTHER and "=>" in code and not code.startswith("allocate(")):
        yield from references_in_code(code)
    elif kind in (Kind.CALL, Kind.OTHER, Kind.RETURN) and (keyword := _KEYWORD_BEFORE_OPERAND.match(code)):
        yield from references_in_code(code[keyword.end() :], is_call=kind is Kind.CALL)
    elif kind not in _WITHOUT_OPERANDS and "(" in code:
        yield from references_in_code(
            code[code.index("(") :].removesuffix("then"), only_variables=kind is Kind.DECLARATION
        )


def references_in_code(code: str, is_call: bool = False, only_variables: bool = False) -> Iterator[Reference]:
    """With `only_variables`, the code has keywords with parentheses, so an unknown name is not taken for a function."""
    code = re.sub(r"\.[a-z]+\.|(?<![\w$])\d[\d.]*(?:[edq][-+]?\d+)?(?:_\w+)?(?![a-z]+\.)", " ", without_literals(code))
    closing, not_operand = _closing_brackets(code), re.compile("=(?!=)|::" if only_variables else "=(?!=)")
    owners: list[tuple[int, str]] = []  # where each open parenthesis ends, and the name before it
    for found in _START.finditer(code):
        while owners and owners[-1][0] < found.start():
            owners.pop()
        if found.start() and code[found.start() - 1] in "(," and not_operand.match(code, found.end()):
            continue
        within, parts, name, at = owners[-1][1] if owners else None, [], found[0], found.end()
        while True:
            arguments = code[at + 1 : closing[at]] if at in closing else None
            parts.append(ReferencePart(name, arguments))
            at = closing[at] + 1 if at in closing else at
            if not (component := _COMPONENT.match(code, at)):
                break
            name, at = component[1], component.end()
        may_be_type = found.start() <= 1 or code.endswith(("[", "(/"), 0, found.start())
        if may_be_type and code.startswith("::", at) and not only_variables:
            continue  # as in [real(8) :: 1, 2], but not in a(f(1)::2)
        if at > found.end():
            owners.append((at, parts[-1].name))
        if only_variables and len(parts) == 1:
            parts = [ReferencePart(name, None)]
        yield Reference(tuple(parts), is_call and not found.start(), within)


def _closing_brackets(code: str) -> dict[int, int]:
    closing, opened = {}, []
    for found in _BRACKET.finditer(code):
        if found[0] == "(":
            opened.append(found.start())
        elif opened:
            closing[opened.pop()] = found.start()
    return closing
