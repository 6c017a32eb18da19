"""Keeps a loop on the CPU if a flag changes its meaning. Each procedure is judged by the flags of its own file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.directives.usage import action_of, usage_of
from fortlift.frontend.fortran.flags import Impact, row_of
from fortlift.frontend.fortran.intrinsic_names import OF_DEC
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.text import NAME, names_in, without_literals
from fortlift.frontend.nest import Apply, Assign, Expr, If, Nest, Ref
from fortlift.frontend.nest_walk import expressions_of, statements_in, walk
from fortlift.ops import Op

_EXACT = frozenset({Op.SELECT, Op.NEG, Op.ABS, Op.COPYSIGN, Op.BITCAST, Op.LT, Op.LE, Op.EQ})
_LINEAR = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.NEG})
_OVERFLOWING = _LINEAR | {Op.ABS, Op.POWI}
_OPERAND = rf"(?:\d++(?![._a-z])|{NAME}+(?![(%]))"
_CONSTANTS = re.compile(rf"(?=((?:-|(?<![\w$.%-])){_OPERAND}(?:(?:\*\*?|\+){_OPERAND})?))")  # one, or two combined
_DEC_STATEMENT = re.compile(r"structure|record/|type[*'\"\d]|automatic|static|.*,(automatic|static)(,|::)")


def check_text(scope: Scope, statements: Sequence[Statement]) -> None:
    """Checks the statements of a loop or of a callee, before they are lowered."""
    source, options = scope.source, scope.source.options
    if flag := options.flag_with(Impact.ALL):
        raise _refusal(flag, source)
    if (flag := options.flag_with(Impact.DEC)) and (extension := _dec_extension(source)):
        raise _refusal(flag, source, f"{extension.position} has one")
    seen: set[Symbol] = set()
    waiting = [(statement.code, statement.scope) for statement in statements]
    while waiting:
        code, where = waiting.pop()
        if (flag := where.source.options.flag_with(Impact.RANGE)) and (constant := _out_of_range(code, where)):
            raise _refusal(flag, where.source, f"{constant} does")
        for symbol in (each for each in map(where.lookup, names_in(code)) if each not in seen):
            seen.add(symbol)
            if flag := symbol.scope.source.options.flag_with(Impact.ALL):
                raise _refusal(flag, symbol.scope.source, f"{symbol.name} is declared there")
            if symbol.category is Category.CONSTANT and symbol.value:
                waiting.append((symbol.value, symbol.scope))
    check_locals(each.opens for each in statements if each.opens and each.kind is Kind.BLOCK)


def check_locals(scopes: Iterable[Scope]) -> None:
    for scope in scopes:
        if (flag := scope.source.options.flag_with(Impact.UNSET)) and (name := _read_unset(scope)):
            raise _refusal(flag, scope.source, f"{name} may be read before it is set")


def check_arithmetic(nest: Nest, sources: Iterable[Source]) -> None:
    for source in sources:
        if (flag := source.options.flag_with(Impact.REALS)) and any(map(_rounds, _operations(nest))):
            raise _refusal(flag, source, "the loop computes with reals")
        if (flag := source.options.flag_with(Impact.INTEGERS)) and _may_overflow(nest):
            raise _refusal(flag, source, "the loop computes with integers")
        if (flag := source.options.flag_with(Impact.SIGN)) and any(e.op is Op.COPYSIGN for e in _operations(nest)):
            raise _refusal(flag, source, "the loop takes the sign of a real")


def _refusal(flag: str, source: Source, fact: str = "") -> KeepOnCpu:
    reason = f"{source.file} is compiled with {flag}, which {row_of(flag).says}" + (f", and {fact}" if fact else "")
    return KeepOnCpu(f"{reason}; if the program does not rely on that flag, build without it")


@lru_cache(maxsize=16)
def _dec_extension(source: Source) -> Statement | None:
    for statement in source.statements:
        if statement.kind is not Kind.ASSIGNMENT and _DEC_STATEMENT.match(statement.code):
            return statement
        if statement.kind is Kind.INCLUDE and statement.first != statement.last:
            return statement
        if not OF_DEC.isdisjoint(re.findall(rf"({NAME})\(", statement.code.removeprefix("call"))):
            return statement
    return None


def _out_of_range(code: str, scope: Scope) -> str | None:
    """gfortran works on with the exact value of such a constant, where the device would wrap it first."""
    limit = 1 << 8 * scope.source.options.default_kind("integer") - 1
    for found in _CONSTANTS.finditer(without_literals(code)):
        symbols = [scope.lookup(name) for name in names_in(found[1])]
        if any(each.integer_value is None or not each.type or each.type.kind == 8 for each in symbols):
            continue
        value = scope.integer_constant(found[1])  # None, if it is beyond 64 bits
        if value is None or not -limit <= value < limit:
            return found[1]
    return None


def _operations(nest: Nest) -> Iterator[Apply]:
    roots = (expr for statement in statements_in(nest.body) for expr in expressions_of(statement))
    return (part for root in roots for part in walk(root) if isinstance(part, Apply))


def _rounds(operation: Apply) -> bool:
    return operation.op not in _EXACT and any(each.type.is_real for each in (operation, *operation.args))


def _may_overflow(nest: Nest) -> bool:
    """A subscript's own sum does not count, since its range is checked, nor does a loop's limit."""
    waiting: list[tuple[Expr, bool]] = [
        (expr, not isinstance(statement, Assign | If))
        for statement in statements_in(nest.body)
        for expr in expressions_of(statement)
    ]
    while waiting:
        expr, is_index = waiting.pop()
        if isinstance(expr, Ref):
            waiting += ((subscript, True) for subscript in expr.subscripts)
        elif isinstance(expr, Apply):
            is_index = is_index and (expr.op in _LINEAR or expr.op is Op.CONVERT)
            if not is_index and expr.op in _OVERFLOWING and not expr.type.is_real:
                return True
            waiting += ((argument, is_index) for argument in expr.args)
    return False


def _read_unset(scope: Scope) -> str | None:
    """A local variable of a procedure or BLOCK that some path may read before it assigns to the whole of it."""
    source = scope.source
    results = {scope.header.result} if scope.header and scope.header.result else set()
    statements = [each for each in source.statements[scope.first + 1 : scope.last + 1] if each.kind.is_executable]
    is_structured = scope.contains is None and Kind.GO_TO not in map(action_of, statements)
    assigned: set[str] = set()
    constructs: list[tuple[Statement, set[str], list[set[str]]]] = []  # with what was set before, and by each branch
    for statement in statements:
        if statement.kind in (Kind.ELSE_IF, Kind.ELSE, Kind.CASE) and constructs:
            constructs[-1][2].append(assigned)
            assigned = set(constructs[-1][1])
        usage = usage_of(statement)
        reads = usage.reads | results if action_of(statement) is Kind.RETURN else usage.reads
        if unset := [name for name in reads - assigned if _is_local(statement.scope.lookup(name), scope)]:
            return min(unset)
        if is_structured:
            assigned |= {name for name in usage.sets if statement.scope.lookup(name).scope is scope}
        if source.end_of(statement) is not statement:
            constructs.append((statement, set(assigned), []))
        while constructs and source.end_of(constructs[-1][0]) is statement:
            opening, before, branches = constructs.pop()
            is_complete = opening.kind is Kind.IF_THEN and not opening.name and _has_else(opening)
            assigned = assigned.intersection(*branches) if is_complete else before
    return min(results - assigned, default=None)


def _has_else(opening: Statement) -> bool:
    source = opening.scope.source
    at = opening.index + 1
    while at < source.end_of(opening).index and source.statements[at].kind is not Kind.ELSE:
        at = source.end_of(source.statements[at]).index + 1
    return at < source.end_of(opening).index


def _is_local(symbol: Symbol, scope: Scope) -> bool:
    return symbol.scope is scope and symbol.category is Category.VARIABLE and "dummy" not in symbol.attributes
