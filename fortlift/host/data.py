"""The directives that only move or declare data."""

import hashlib
from dataclasses import replace

from fortlift.diagnostics import FortliftError
from fortlift.frontend.openmp.directives import Clause, Directive, MapItem
from fortlift.frontend.openmp.environment import declare_target_names, explicit_items, is_variable
from fortlift.frontend.openmp.usage import is_indirect
from fortlift.frontend.scopes import Scope, ScopeKind
from fortlift.frontend.statements import Kind, Statement
from fortlift.host import account
from fortlift.host.bindings import interfaces
from fortlift.host.directives import describe_item, opening
from fortlift.host.output import Output
from fortlift.host.splice import omp

_COMMON_CLAUSES = ("if", "device", "depend", "nowait")
# The runtime's routine, and the clauses of which the directive needs one.
_DATA_DIRECTIVES = {
    "target data": ("begin_data", ("map", "use_device_ptr", "use_device_addr")),
    "target enter data": ("enter_data", ("map",)),
    "target exit data": ("exit_data", ("map",)),
    "target update": ("update", ("to", "from")),
}


def rewrite_data_directive(directive: Directive, statement: Statement, output: Output) -> list[MapItem]:
    """For `target data`, this is only its start."""
    routine, needed = _DATA_DIRECTIVES[directive.name]
    for clause in directive.clauses:
        if clause.name not in (*_COMMON_CLAUSES, *needed):
            raise FortliftError(f"{directive.name} cannot have a {clause.name} clause", statement.position)
    if not directive.all(*needed):
        raise FortliftError(f"{directive.name} needs a {' or '.join(needed[:2])} clause", statement.position)
    items = explicit_items(directive, statement)
    lines = opening(directive, statement)
    for item in items:
        lines += describe_item(item, statement)
    for clause in directive.all("use_device_ptr", "use_device_addr"):
        for code in clause.items:
            lines += describe_item(MapItem(code, "alloc"), statement, ["lookup", "exposed"])
    output.splicer.replace(statement, output.calling(statement, [*lines, f"call fortlift_{routine}()"]))
    output.account += account.of_data_directive(statement.position, directive.name, items)
    return items


def end_data_region(last: Statement, items: list[MapItem], output: Output) -> None:
    if last.kind is Kind.DIRECTIVE:
        output.splicer.replace(last, [])
    output.splicer.after(last, output.calling(last, ["call fortlift_end_data()"]))
    output.account += account.of_data_directive(last.position, "end target data", items)


def rewrite_requires(directive: Directive, statement: Statement, output: Output) -> None:
    if directive.all("reverse_offload"):
        raise FortliftError("reverse_offload is not supported", statement.position)
    if directive.all("unified_shared_memory", "self_maps"):
        output.startup.insert(0, "fortlift_require_unified_memory")
        output.account.append(f"{statement.position}: unified shared memory: nothing is allocated or copied")
    kept = tuple(clause for clause in directive.clauses if clause.argument is not None)
    output.splicer.replace(statement, [omp(replace(directive, clauses=kept))] if kept else [])


def rewrite_declare_target(directive: Directive, statement: Statement, output: Output) -> None:
    """Only the lists are kept, which tell gfortran not to privatise these scalars in a region."""
    lists = tuple(Clause("to", clause.argument) for clause in directive.all("to", "enter", "link"))
    output.splicer.replace(statement, [omp(replace(directive, clauses=lists))])


def declare_variables(unit: Scope, statement: Statement, output: Output) -> None:
    """Puts a unit's `declare target` data on the device before the program can change it."""
    symbols = {name: unit.lookup(name) for name in sorted(declare_target_names(unit, "to", "enter"))}
    procedure = unit.header.name if unit.header else ""
    static = [name for name, s in symbols.items() if is_variable(s) and not is_indirect(s) and name != procedure]
    is_pure = unit.header is not None and bool(unit.header.prefixes & {"pure", "elemental"})
    if not static or is_pure or unit.interface or unit.kind is ScopeKind.BLOCK_DATA:
        return
    lines = [line for name in static for line in describe_item(MapItem(name, "to"), statement)]
    lines.append("call fortlift_declare()")
    output.account += [f"{statement.position}: declare target", *(f"  allocate and copy in {name}" for name in static)]
    if unit.kind not in (ScopeKind.MODULE, ScopeKind.SUBMODULE):
        output.splicer.first_before(output.start_of(unit), output.calling(statement, lines))
        return
    # Only a procedure of the module can see its private variables.
    key = f"{unit.header.ancestor if unit.header else ''}:{unit.name}"
    name = f"fortlift_declare_{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    procedure_lines = [f"subroutine {name}() bind(c)", *interfaces(lines, {}), *lines, "end subroutine"]
    end = output.source.statements[unit.last]
    output.splicer.before(end, procedure_lines if unit.contains else ["contains", *procedure_lines])
    output.startup.append(name)
