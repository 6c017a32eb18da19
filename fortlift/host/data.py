"""The directives that only move or declare data, and the start that every target directive shares."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from fortlift.diagnostics import FortliftError
from fortlift.frontend.openmp.directives import Clause, Directive, MapItem
from fortlift.frontend.openmp.environment import declare_target_names, explicit_items, is_variable
from fortlift.frontend.openmp.usage import holds_descriptors, is_indirect
from fortlift.frontend.scopes import Scope, ScopeKind
from fortlift.frontend.statements import Kind, Statement
from fortlift.frontend.symbols import Shape
from fortlift.frontend.text import leading_name, split
from fortlift.host.bindings import interfaces
from fortlift.host.describe import describe, resolve
from fortlift.host.output import Output
from fortlift.host.splice import omp, string

_COMMON_CLAUSES = ("if", "device", "depend", "nowait")
# The runtime's routine, and the clauses of which the directive needs one.
_DATA_DIRECTIVES = {
    "target data": ("begin_data", ("map", "use_device_ptr", "use_device_addr")),
    "target enter data": ("enter_data", ("map",)),
    "target exit data": ("exit_data", ("map",)),
    "target update": ("update", ("to", "from")),
}
_ON_ENTRY = {"to": "allocate and copy in", "tofrom": "allocate and copy in", "from": "allocate", "alloc": "allocate"}
_ON_EXIT = {"from": "copy out and release", "tofrom": "copy out and release", "delete": "delete"}


def opening(directive: Directive, statement: Statement) -> list[str]:
    """Waits for the tasks that the directive depends on, and chooses between the device and the host."""
    lines = []
    if depends := directive.all("depend"):
        lines += [omp(Directive(("task",), (Clause("if", ".false."), *depends))), omp("end task")]
    devices = [f"0_8+({clause.value})" for clause in directive.all("device")]
    if any(clause.modifier == "ancestor" for clause in directive.all("device")):
        raise FortliftError("device(ancestor: ...) is not supported", statement.position)
    call = f"call fortlift_open({string(statement.position)}, {devices[0] if devices else 'fortlift_default_device()'}"
    conditions = [c.value for c in directive.all("if") if not c.modifier or c.modifier.startswith("target")]
    if not conditions:
        return [*lines, f"{call}, 1_8)"]
    return [*lines, f"if ({conditions[0]}) then", f"{call}, 1_8)", "else", f"{call}, 0_8)", "end if"]


def describe_item(item: MapItem, statement: Statement, roles: Iterable[str] = ()) -> list[str]:
    symbols, parts = resolve(item.code, statement), split(item.code, "%")
    roles = [item.type, *item.modifiers, *roles]
    has_no_end = "(" not in parts[0] or parts[0].endswith(":)")
    if symbols[0].shape is Shape.ASSUMED_SIZE and has_no_end and "lookup" not in roles:
        raise FortliftError(f"the size of {item.code} is unknown; give its last upper bound", statement.position)
    if holds_descriptors(symbols[-1].type):
        roles.append("linked")
    lines = []
    if len(parts) > 1 and is_indirect(symbols[-1]) and "lookup" not in roles:
        holder = "%".join(parts[:-1])
        lines += describe(holder, symbols[:-1], "holder", statement)
        lines += describe(f"{holder}%{leading_name(parts[-1])[0]}", symbols, "component", statement)
    return [*lines, *describe(item.code, symbols, " ".join(roles), statement)]


def entry_account(items: Iterable[MapItem]) -> list[str]:
    return [f"  {_ON_ENTRY[item.type]} {item.code}{_unless(item, 'it is present')}" for item in items]


def exit_account(items: Iterable[MapItem]) -> list[str]:
    return [
        f"  {_ON_EXIT.get(item.type, 'release')} {item.code}"
        + (_unless(item, "it is still mapped") if "from" in item.type else "")
        for item in items
    ]


def _unless(item: MapItem, condition: str) -> str:
    return ", always" if "always" in item.modifiers else f", unless {condition}"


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
    output.account.append(f"{statement.position}: {directive.name}")
    if routine == "update":
        output.account += [f"  copy {'in' if item.type == 'to' else 'out'} {item.code}" for item in items]
    else:
        output.account += exit_account(items) if routine == "exit_data" else entry_account(items)
    return items


def end_data_region(last: Statement, items: list[MapItem], output: Output) -> None:
    if last.kind is Kind.DIRECTIVE:
        output.splicer.replace(last, [])
    output.splicer.after(last, output.calling(last, ["call fortlift_end_data()"]))
    output.account += [f"{last.position}: end target data", *exit_account(items)]


def rewrite_requires(directive: Directive, statement: Statement, output: Output) -> None:
    if directive.all("reverse_offload"):
        raise FortliftError("reverse_offload is not supported", statement.position)
    if directive.all("unified_shared_memory", "self_maps"):
        output.startup.insert(0, "fortlift_require_unified_memory")
        output.account.append(f"{statement.position}: unified shared memory: nothing is allocated or copied")
    kept = tuple(clause for clause in directive.clauses if clause.argument is not None)
    output.splicer.replace(statement, [omp(replace(directive, clauses=kept))] if kept else [])


def rewrite_declare_target(directive: Directive, statement: Statement, output: Output) -> None:
    """gfortran keeps the lists, from which it knows not to privatise these scalars. All else is host code to it."""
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
    output.splicer.before(
        output.source.statements[unit.last], [*([] if unit.contains else ["contains"]), *procedure_lines]
    )
    output.startup.append(name)
