"""Statements outside any loop that may yet do a loop's work."""

import re
from dataclasses import replace

from fortlift.frontend.directives.reach import reach_of
from fortlift.frontend.directives.references import Reference, references_in
from fortlift.frontend.directives.regions import directive_of
from fortlift.frontend.directives.usage import action_of, triplet
from fortlift.frontend.fortran.derived import parts_of
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category
from fortlift.frontend.fortran.text import NAME, bracketed, split

_INQUIRIES = """
    size shape lbound ubound rank kind len allocated associated present is_contiguous storage_size sizeof c_sizeof loc
    c_loc huge tiny epsilon digits precision range radix bit_size
"""
_NEEDS_NO_VALUES = frozenset(_INQUIRIES.split())
_IMPLIED_DO = re.compile(rf",{NAME}=[^=,()]*(?:\([^()]*\))?[^=,()]*,[^=]*\)")
_ONLY_NAMES = (Kind.DIRECTIVE, Kind.DECLARATION, Kind.SELECT_TYPE)


def reduces_an_array(statement: Statement) -> bool:
    """Whether it is like `total = sum(a)`. No launch can stand between ATOMIC and its statement."""
    before = statement.scope.source.statements[statement.index - 1]
    is_atomic = before.kind is Kind.DIRECTIVE and before.code.startswith("atomic")
    is_plain = statement.kind is Kind.ASSIGNMENT and not is_atomic
    return is_plain and _array_in(statement) is not None and not reach_of([statement]).calls


def shares_a_loop(statement: Statement) -> bool:
    directive = directive_of(statement)
    return bool(directive and directive.is_loop and not directive.is_end and directive.words != ("simd",))


def calls_shared_loop(statement: Statement) -> bool:
    """Whether it is a CALL that leads to a loop which a directive shares out."""
    callees = reach_of([statement]).bodies if statement.kind is Kind.CALL else ()
    return any(any(map(shares_a_loop, each.source.statements[each.first : each.last])) for each in callees)


def why_work(statement: Statement) -> str | None:
    """Why it is work that stays on the CPU; None if it handles only a few scalars."""
    if statement.kind in _ONLY_NAMES:
        return None
    if statement.kind is Kind.ASSOCIATE:
        statement = _without_variables(statement)
    if reach_of([statement]).calls:
        return "it calls a procedure outside any loop, and only loops and array statements are offloaded"
    if name := _array_in(statement):
        return f"it works on the array {name} in a statement that is neither a loop nor a plain assignment"
    if _IMPLIED_DO.search(statement.code) and action_of(statement) is not Kind.DO:
        return "it has an implied DO, and only loops and array statements are offloaded"
    if action_of(statement) is Kind.GO_TO and _jumps_back(statement):
        return "it repeats statements with GO TO, and only DO loops and array statements are offloaded"
    return "it copies a structure that holds arrays" if _copies_arrays(statement) else None


def _without_variables(associate: Statement) -> Statement:
    """To give a variable another name is no work."""
    pairs = split(bracketed(associate.code)[0])
    computed = (pair for pair in pairs if not associate.scope.designator(pair.partition("=>")[2]))
    return replace(associate, code=f"associate({','.join(computed)})")


def _jumps_back(statement: Statement) -> bool:
    labels = set(map(int, re.findall(r"\d+", statement.code.rpartition("goto")[2])))
    earlier = statement.scope.source.statements[statement.scope.unit.first : statement.index + 1]
    return any(each.label in labels for each in earlier)


def _copies_arrays(statement: Statement) -> bool:
    target = statement.scope.designator(split(statement.code, "=")[0]) if statement.kind is Kind.ASSIGNMENT else ()
    return bool(target) and any(part.rank for part in parts_of(target[-1].type))


def _array_in(statement: Statement) -> str | None:
    if statement.kind is Kind.OTHER and "=>" in statement.code:
        return None
    used = (each for each in references_in(statement) if each.within not in _NEEDS_NO_VALUES)
    return next((each.parts[0].name for each in used if _is_array(each, statement.scope)), None)


def _is_array(reference: Reference, scope: Scope) -> bool:
    symbols = reference.symbols(scope)
    return symbols[0].category in (Category.VARIABLE, Category.ASSOCIATE) and any(
        symbol.rank and (part.arguments is None or any(map(triplet, split(part.arguments))))
        for part, symbol in zip(reference.parts, symbols, strict=False)
    )
