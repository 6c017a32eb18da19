"""Data that is on the device for as long as its variable exists, as OpenACC's `declare` asks, and no longer."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Clause, Directive, listing
from fortlift.frontend.directives.usage import action_of
from fortlift.frontend.fortran.derived import is_indirect
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.splice import Splicer, labelled, omp, start_of
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.text import NAME, bracketed, leading_name, split
from fortlift.frontend.respelling.acc_data import maps_of
from fortlift.frontend.respelling.acc_syntax import acc_directive_of

_CREATING = ("create", "device_resident")
# In this file a module's directive is still OpenACC's, and in another it has been respelled.
_CREATED = re.compile(r"(?:accdeclare|declaretarget)(.*)")
_CREATED_LIST = re.compile(r"(?:create|device_resident)\(([^()]*)\)")
_ALLOCATION = re.compile(r"(de)?allocate\(")
_ENTERING_CALL = re.compile(rf"callacc_(?:p|present_or_)?(?:copyin|create)(?:_async)?\(({NAME})")
_ON_ENTRY = {"copyout": "create"}
_ON_EXIT = {"copy": "copyout", "copyout": "copyout"}


def respell_declares(unit: Scope, declares: dict[Statement, Directive], splicer: Splicer) -> None:
    """What lasts for the whole program becomes `declare target`, and the rest a data region around the unit's body."""
    entering: list[Clause] = []
    leaving: list[Clause] = []
    for statement, directive in declares.items():
        lasting, passing = [], []
        for clause in directive.clauses:
            for item in clause.items if clause.name != "deviceptr" else ():
                symbol = None if item.startswith("/") else unit.lookup(leading_name(item)[0])
                if symbol and clause.name in _CREATING and is_indirect(symbol):
                    lasting.append(Clause("ompx_create", item))
                    leaving += [] if _lasts(symbol) else [Clause("map", f"ompx_shallow,ompx_hold,release:{item}")]
                elif clause.name == "link" or (clause.name in (*_CREATING, "copyin") and _lasts(symbol)):
                    lasting.append(Clause("link" if clause.name == "link" else "to", leading_name(item)[0] or item))
                else:
                    passing.append(Clause(clause.name, item))
        if passing and unit.kind in (ScopeKind.MODULE, ScopeKind.SUBMODULE):
            raise FortliftError(f"a module cannot declare {passing[0]}", statement.position)
        splicer.replace(statement, [omp(Directive(("declare", "target"), tuple(lasting)))] if lasting else [])
        on_entry = tuple(replace(each, name=_ON_ENTRY.get(each.name, each.name)) for each in passing)
        held = (each for each in passing if maps_of(replace(directive, clauses=(each,)), statement))
        on_exit = tuple(replace(each, name=_ON_EXIT.get(each.name, "delete")) for each in held)
        entering += maps_of(replace(directive, clauses=on_entry), statement, is_held=True)
        leaving += maps_of(replace(directive, clauses=on_exit), statement, is_held=True)
    if declares and (unit.is_pure or _is_a_routine(unit)):  # it runs where its data is
        return
    if entering:
        splicer.first_before(start_of(unit), [omp(Directive(("target", "enter", "data"), tuple(entering)))])
    forgotten = listing("map", _entered_locals(unit), "ompx_shallow,delete")
    exits = [omp(Directive(("target", "exit", "data"), tuple(each))) for each in (leaving, forgotten) if each]
    for way_out in _ways_out(unit) if exits else ():
        _surround(way_out, exits, [], splicer)


def follow_allocations(source: Source, splicer: Splicer) -> None:
    """ALLOCATE and DEALLOCATE act on the device too, for a variable that a `declare create` names."""
    for statement in source.statements:
        action = statement.action if statement.kind is Kind.IF else statement
        if action.kind is not Kind.OTHER or not (found := _ALLOCATION.match(action.code)):
            continue
        objects = (leading_name(each) for each in split(split(bracketed(action.code)[0], "::")[-1]))
        whole = (name for name, rest in objects if not (bracketed(rest)[1] if rest.startswith("(") else rest))
        if not (names := ",".join(name for name in whole if _is_created(statement.scope.lookup(name)))):
            continue
        if found[1]:
            _surround(statement, [omp(f"target exit data map(ompx_shallow,ompx_hold,delete:{names})")], [], splicer)
        else:
            _surround(statement, [], [omp(f"target enter data map(ompx_shallow,ompx_hold,alloc:{names})")], splicer)


def _entered_locals(unit: Scope) -> list[str]:
    """If a procedure left one of its own variables on the device, the next to get that address would seem present."""
    if unit.kind not in (ScopeKind.SUBROUTINE, ScopeKind.FUNCTION) or unit.source.options.saves_locals:
        return []
    names: set[str] = set()
    for statement in unit.statements:
        if (directive := acc_directive_of(statement)) and directive.name == "enter data":
            names |= directive.listed("copyin", "create")
        elif found := _ENTERING_CALL.search(statement.code):
            names.add(found[1])
    symbols = (unit.lookup(name) for name in sorted(names) if not name.startswith("/"))
    own = (each for each in symbols if each.scope is unit and each.category is Category.VARIABLE and not _lasts(each))
    return [each.name for each in own if each.attributes <= {"allocatable", "target"}]


def _is_a_routine(unit: Scope) -> bool:
    directives = filter(None, map(acc_directive_of, unit.statements))
    return any(each.name == "routine" and each.listed("routine") <= {unit.name} for each in directives)


def _lasts(symbol: Symbol | None) -> bool:
    """None stands for a COMMON block."""
    if symbol is None or symbol.module or symbol.common is not None:
        return True
    return "save" in symbol.attributes or symbol.value is not None


def _is_created(symbol: Symbol) -> bool:
    directives = (_CREATED.match(each.code) for each in symbol.scope.statements if each.kind is Kind.DIRECTIVE)
    return any(
        symbol.name in split(items) for found in directives if found for items in _CREATED_LIST.findall(found[1])
    )


def _ways_out(unit: Scope) -> Iterator[Statement]:
    end = unit.contains or unit.last
    yield from (each for each in unit.source.statements[unit.first : end] if action_of(each) is Kind.RETURN)
    yield unit.source.statements[end]


def _surround(statement: Statement, before: list[str], after: list[str], splicer: Splicer) -> None:
    """The lines run whenever the statement's action does, also if a jump or a one-line IF leads there."""
    if statement.index in statement.scope.source.ends.values():
        raise FortliftError("this statement moves declared data, and ends a DO loop; use END DO", statement.position)
    if statement.kind is Kind.IF:
        condition, action = bracketed(statement.text)
        lines = [labelled(statement, f"if ({condition}) then"), *before, action.strip(), *after, "end if"]
    else:
        lines = [labelled(statement, "continue"), *before, statement.text, *after]
    splicer.replace(statement, lines)
