"""Which names a statement reads and sets. It errs on the side of reading, and needs no parse of the statement."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from fortlift.frontend.directives.references import references_in_code
from fortlift.frontend.fortran.declarations import operator_name
from fortlift.frontend.fortran.derived import acts_unseen, is_indirect
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.statements import COUNTED_DO, Kind, Statement
from fortlift.frontend.fortran.symbols import Category, DataType, Symbol
from fortlift.frontend.fortran.text import NAME, bracketed, leading_name, names_in, split, without_literals
from fortlift.frontend.lowering.intrinsics import SUPPORTED

_KEYWORD = re.compile(
    r"call|print|errorstop|stop|pause|read|write|(?:de)?allocate|nullify|flush|rewind|backspace|endfile|return|goto"
    r"|do\d*,?[a-z]*|(?=(?:open|close|inquire|wait)\()"
)
_OPERATOR = re.compile(r"\*\*|//|[=/<>]=|[-+*/<>]|\.[a-z]+\.")
_TRANSFERS = ("read(formatted)", "read(unformatted)", "write(formatted)", "write(unformatted)")
_REFERENCE = re.compile(rf"(?<![\w$%.])({NAME}(?:%{NAME})*)(\(?)")
_DOTTED = re.compile(r"\.[a-z]+\.")
_INTRINSIC_DOTTED = re.compile(r"\.(?:and|or|not|eqv|neqv|xor|eq|ne|lt|le|gt|ge|true|false)\.")
# These cannot run on the device, but call none of the user's code. One that is missing here costs only time.
_HARMLESS = re.compile(
    r"d?gamma|associated|len|len_trim|trim|i?a?char|cshift|eoshift|integer|complex|character|dimension|omp_\w+|ieee_\w+"
)


@dataclass(frozen=True)
class Usage:
    reads: frozenset[str] = frozenset()  # with every array that it touches at all
    sets: frozenset[str] = frozenset()  # surely and wholly
    changes: frozenset[str] = frozenset()  # perhaps
    paths: frozenset[str] = frozenset()  # such as a%b%c, as far as the first subscript
    calls: bool = False  # whether it may reach data that it does not name
    is_opaque: bool = False  # whether it may read any variable at all, even a local one


def usage_of(statement: Statement) -> Usage:
    if statement.kind is Kind.END_BLOCK:
        blocks = (child for child in statement.scope.children if child.last == statement.index)
        types = (block.lookup(name).type for block in blocks for name in block.declarations.entities)
        return Usage(calls=any(map(acts_unseen, types)))
    return _usage(statement)


def mentioned_in(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset(name for usage in map(usage_of, statements) for name in usage.reads | usage.changes)


def do_variable(statement: Statement) -> str | None:
    found = COUNTED_DO.match(statement.code) if statement.kind is Kind.DO else None
    return found[1] if found else None


def has_step(statement: Statement) -> bool:
    found = COUNTED_DO.match(statement.code) if statement.kind is Kind.DO else None
    return found is not None and len(split(found[2])) > 2


def action_of(statement: Statement) -> Kind:
    """The kind of a statement, or of the action of a one-line IF."""
    return statement.action.kind if statement.kind is Kind.IF else statement.kind


def is_array_statement(statement: Statement) -> bool:
    if statement.kind is not Kind.ASSIGNMENT:
        return statement.kind in (Kind.WHERE, Kind.WHERE_CONSTRUCT, Kind.FORALL, Kind.FORALL_CONSTRUCT)
    target = split(statement.code, "=")[0]
    return any(
        symbol.rank and ("(" not in part or any(triplet(subscript) for subscript in split(bracketed(part)[0])))
        for part, symbol in zip(split(target, "%"), statement.scope.designator(target), strict=False)
    )


def triplet(subscript: str) -> tuple[str, str, str] | None:
    """The three parts of `1:n:2`, any of which may be empty; None for a single subscript."""
    parts = [part.replace(": :", "::").strip() for part in split(subscript.replace("::", ": :"), ":")]
    return (parts[0], parts[1], "".join(parts[2:])) if len(parts) > 1 else None


def holds_descriptors(data_type: DataType | None, depth: int = 0) -> bool:
    """Whether a value may have allocatable or pointer components."""
    if data_type is None or not data_type.is_derived:
        return False
    if data_type.base == "class" or data_type.definition is None or depth > 20:
        return True
    parts = data_type.definition.components.values()
    return any(is_indirect(part) or holds_descriptors(part.type, depth + 1) for part in parts)


def generics_in(code: str) -> list[str]:
    """The generic names that a statement may stand for without naming them."""
    return [*_operators_in(code), "assignment(=)", *_TRANSFERS]


def _operators_in(code: str) -> list[str]:
    return [f"operator({operator_name(each)})" for each in _OPERATOR.findall(without_literals(code))]


def _usage(statement: Statement) -> Usage:
    kind, code, scope = statement.kind, statement.code, statement.scope
    if kind is Kind.ASSIGNMENT:
        name, rest = leading_name(code)
        read = _expression(code, scope, "assignment(=)")
        # A defined assignment or a final procedure may read the value that is replaced.
        is_whole = rest.startswith("=") and not scope.lookup(name).rank
        if is_whole and not _calls_unseen(["assignment(=)"], _types_in(code, scope), scope):
            read = replace(_expression(rest, scope), sets=frozenset({name}), calls=read.calls)
        return replace(read, changes=frozenset({name}))
    if kind is Kind.DO and (found := COUNTED_DO.match(code)):
        return replace(_expression(found[2], scope), sets=frozenset({found[1]}), changes=frozenset({found[1]}))
    if kind in (Kind.IF, Kind.WHERE, Kind.FORALL):
        test, then = _expression(bracketed(code)[0], scope), _usage(statement.action)
        reads, paths = test.reads | then.reads, test.paths | then.paths
        return replace(then, reads=reads, sets=frozenset(), paths=paths, calls=test.calls or then.calls)
    if kind in (Kind.CALL, Kind.OTHER, Kind.GO_TO, Kind.RETURN, Kind.DO):
        return _action(kind, code, scope)
    if kind is Kind.DECLARATION:
        # Only a BLOCK works out its bounds and lengths after other statements have run.
        functions = re.findall(rf"({NAME})\(", code) if scope.kind is ScopeKind.BLOCK else []
        calls = any(scope.lookup(name).category in (Category.PROCEDURE, Category.GENERIC) for name in functions)
        return Usage(frozenset(names_in(code)), calls=calls)
    if kind is Kind.INCLUDE:
        return Usage(is_opaque=True)
    return Usage() if kind in (Kind.DIRECTIVE, Kind.FORMAT) else _expression(bracketed(code)[0], scope)


def _action(kind: Kind, code: str, scope: Scope) -> Usage:
    is_pointing = len(split(code, "=>")) > 1
    keyword = None if is_pointing else _KEYWORD.match(code)
    operands = code[keyword.end() if keyword else 0 :]
    read = _expression(operands if kind is not Kind.CALL or "(" in operands else f"{operands}()", scope, *_TRANSFERS)
    reads, calls, is_opaque = set(read.reads), read.calls or kind is Kind.CALL, not keyword and not is_pointing
    for group in (symbol for symbol in map(scope.lookup, read.reads) if symbol.category is Category.NAMELIST):
        for name in group.scope.declarations.namelists.get(group.name, ()):
            if (member := scope.lookup(name)) is group.scope.lookup(name):
                reads.add(name)
                calls = calls or bool(member.type and member.type.is_derived)
            else:
                is_opaque = True  # it has another name here, or none
    changes = frozenset(() if kind is Kind.DO else reads)
    return Usage(frozenset(reads), frozenset(), changes, read.paths, calls or is_opaque, is_opaque)


def _expression(code: str, scope: Scope, *generics: str) -> Usage:
    """`generics` are those that the statement may stand for, beside its operators."""
    bare = _INTRINSIC_DOTTED.sub(" ", without_literals(code))
    calls = bool(_DOTTED.search(bare)) or _calls_unseen(
        {*generics, *_operators_in(code)}, _types_in(code, scope), scope
    )
    bare = _DOTTED.sub(" ", bare)
    reads, paths = set(), set()
    for found in _REFERENCE.finditer(bare):
        path, name = found[1], leading_name(found[1])[0]
        is_call = bool(found[2]) and not _takes_subscripts(path, bare, found.start(2), scope)
        if "%" in path:
            paths.add(path)
        if "%" in path or not is_call or scope.lookup(name).category is Category.STATEMENT_FUNCTION:
            reads.add(name)
        calls = calls or _reaches_further(path, is_call, scope)
    return Usage(frozenset(reads), paths=frozenset(paths), calls=calls)


def _types_in(code: str, scope: Scope) -> set[DataType]:
    """The derived types of the operands. That of `p` is not among them for `p(i)%x`."""
    types = (reference.type(scope) for reference in references_in_code(code))
    return {type for type in types if type and type.is_derived}


def _calls_unseen(generics: Iterable[str], types: set[DataType], scope: Scope) -> bool:
    """Whether an operator, an assignment or a transfer may be the user's own, for operands of these derived types."""
    for generic in map(scope.lookup, generics):
        if types and generic.category in (Category.GENERIC, Category.UNKNOWN):
            return True
        if _takes_plain_data(generic):
            return True
    return any(map(acts_unseen, types))


def _takes_plain_data(generic: Symbol) -> bool:
    """Whether a generic may apply to intrinsic types alone, as one that defines `+` for logicals does."""
    for owner, name in generic.specifics:
        known = owner.lookup(name).definition
        types = [known.lookup(dummy).type for dummy in known.header.dummies] if known and known.header else []
        if not any(type and type.is_derived and type.definition for type in types):
            return True
    return generic.outer is not None and _takes_plain_data(generic.outer)


def _takes_subscripts(path: str, code: str, bracket: int, scope: Scope) -> bool:
    """Whether the parenthesis after a reference holds subscripts or a substring's range, and not arguments."""
    parts = scope.designator(path)
    if not parts or parts[-1].rank or parts[-1].category is Category.ASSOCIATE:
        return bool(parts)
    is_string = parts[-1].type is not None and parts[-1].type.base == "character"
    return is_string and triplet(bracketed(code[bracket:])[0]) is not None


def _reaches_further(path: str, is_call: bool, scope: Scope) -> bool:
    """Whether a reference calls the user's code, or leads to data through pointers that it does not spell out."""
    symbol = scope.lookup(leading_name(path)[0])
    if symbol.category in (Category.CONSTANT, Category.TYPE, Category.INTRINSIC, Category.NAMELIST):
        return False
    if symbol.category is Category.UNKNOWN:
        return not path.startswith(("omp_", "ieee_"))
    if symbol.category in (Category.UNDECLARED, Category.VARIABLE) and is_call:
        return "dummy" in symbol.attributes or not (path in SUPPORTED or _HARMLESS.fullmatch(path))
    parts = scope.designator(path)
    if not parts or (symbol.category is Category.ASSOCIATE and not symbol.selected):
        return symbol.category is not Category.UNDECLARED
    return is_call or holds_descriptors(parts[-1].type)
