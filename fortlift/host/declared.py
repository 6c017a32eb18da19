"""What `declare target` asks for, and what a file makes known of its variables and procedures for other regions."""

import hashlib

from fortlift.frontend.directives.environment import declare_target_names, is_variable
from fortlift.frontend.directives.reach import reach_of_procedure
from fortlift.frontend.fortran.derived import is_indirect, own_bindings
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.splice import start_of
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.host.bindings import interfaces
from fortlift.host.describe import describe
from fortlift.host.literals import string
from fortlift.host.output import Output
from fortlift.host.reached import DECLARED, describe_reached, is_keyed, key_of, keys_and_names
from fortlift.host.structures import used_layout

_PROCEDURES = (ScopeKind.SUBROUTINE, ScopeKind.FUNCTION, ScopeKind.MODULE_PROCEDURE)


def declare_unit(unit: Scope, output: Output) -> None:
    """Puts `declare target` data on the device before the program can change it. It covers the units inside too."""
    at = next((each for each in unit.statements if _declares(each)), output.source.statements[unit.first])
    static = _static_variables(unit)
    lines = [line for symbol in static for line in _describe_static(symbol, at)]
    if static:
        lines.append("call fortlift_declare()")
        output.account += [f"{at.position}: declare target", *(f"  allocate and copy in {s.name}" for s in static)]
    if unit.kind in (ScopeKind.MODULE, ScopeKind.SUBMODULE):
        _declare_module(unit, at, lines, output)
    elif lines:
        output.splicer.first_before(start_of(unit), output.calling(at, lines))
    if unit.parent is None and (known := _make_known([unit])):
        output.splicer.after(output.source.statements[unit.last], _at_startup(unit, known, output))
    for child in unit.children:
        if child.kind in _PROCEDURES and not child.interface:
            declare_unit(child, output)


def _declares(statement: Statement) -> bool:
    return statement.kind is Kind.DIRECTIVE and statement.code.startswith("declaretarget")


def _static_variables(unit: Scope) -> list[Symbol]:
    if unit.prefixes & {"pure", "elemental"} or unit.kind is ScopeKind.BLOCK_DATA:
        return []
    symbols = (unit.lookup(name) for name in sorted(declare_target_names(unit, "to", "enter") - {unit.name}))
    # Under IMPLICIT typing, an undeclared name here is a procedure's.
    return [each for each in symbols if is_variable(each) and not is_indirect(each) and each.declared]


def _describe_static(symbol: Symbol, at: Statement) -> list[str]:
    """Its name is its key, unless its module will describe it afresh."""
    if is_keyed(symbol):
        return describe(symbol.name, [symbol], "to", at, "")
    return [*describe(symbol.name, [symbol], "to", at, key_of(symbol)), *used_layout(symbol)]


def _declare_module(module: Scope, at: Statement, lines: list[str], output: Output) -> None:
    """Only a procedure of the module can see its private variables."""
    own = (module.lookup(name) for name in module.declarations.entities)
    keyed = [symbol for symbol in own if symbol.scope is module and is_keyed(symbol)]
    procedures = []
    if keyed:
        name = _unique("describe", module)
        cases = ["select case (fortlift_number)"]
        for number, symbol in enumerate(keyed):
            cases += [f"case ({number})", *describe_reached(symbol.name, symbol, at)]
            lines.append(f"call fortlift_variable({string(key_of(symbol))}, {name}, {number}_8)")
        declarations = ["use, intrinsic :: iso_c_binding, only: fortlift_index => c_int64_t", *interfaces(cases)]
        procedures += [f"subroutine {name}(fortlift_number) bind(c)", *declarations]
        procedures += ["integer(fortlift_index), value :: fortlift_number", *cases, "end select", "end subroutine"]
    lines += _make_known([child for child in module.children if "module" in child.prefixes])
    lines += _make_bindings_known(module)
    if lines:
        procedures += _at_startup(module, lines, output)
        end = output.source.statements[module.last]
        output.splicer.before(end, procedures if module.contains else ["contains", *procedures])


def _make_known(procedures: list[Scope]) -> list[str]:
    """Says what each reaches, if it is `declare target` and its callers cannot read it."""
    lines = []
    for procedure in procedures:
        is_declared = any(map(_declares, procedure.statements)) or "module" in procedure.prefixes
        if procedure.kind in _PROCEDURES and is_declared and not procedure.interface:
            keys, _ = keys_and_names(reach_of_procedure(procedure), None, lambda symbol: None)
            kind = "c" if "bind(" in procedure.source.statements[procedure.first].code else "procedure"
            lines.append(f"call fortlift_procedure({string(f'{kind}:{procedure.name}')}, {string(keys)})")
    return lines


def _make_bindings_known(module: Scope) -> list[str]:
    """A call through a polymorphic object may lead to any procedure that is bound by its name."""
    lines = []
    for type in (child for child in module.children if child.kind is ScopeKind.TYPE and len(child.lineage) > 1):
        for binding in (each for each in own_bindings(type) if each.keyword == "procedure"):
            body, keys = binding.procedure.definition, DECLARED
            if body and not body.interface and any(map(_declares, body.statements)):
                keys, _ = keys_and_names(reach_of_procedure(body), None, lambda symbol: None)
            lines.append(f"call fortlift_procedure({string(f'binding:{binding.name}')}, {string(keys)})")
    return lines


def _at_startup(unit: Scope, lines: list[str], output: Output) -> list[str]:
    name = _unique("declare", unit)
    output.startup.append(name)
    return [f"subroutine {name}() bind(c)", *interfaces(lines), *lines, "end subroutine"]


def _unique(purpose: str, unit: Scope) -> str:
    key = f"{unit.header.ancestor if unit.header else ''}:{unit.name}"
    return f"fortlift_{purpose}_{hashlib.sha256(key.encode()).hexdigest()[:12]}"
