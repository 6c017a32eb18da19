"""The directives that only move data, or say how it is held."""

from dataclasses import replace

from fortlift.diagnostics import FortliftError
from fortlift.frontend.openmp.directives import Directive, MapItem
from fortlift.frontend.openmp.environment import explicit_items
from fortlift.frontend.statements import Kind, Statement
from fortlift.host import account
from fortlift.host.directives import closing, describe_item, if_separate, opening, shared_structures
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
    roles = ["deep", "component"] if routine in ("enter_data", "exit_data") else ["deep"]
    lines = [line for item in items for line in describe_item(item, statement, roles)]
    for clause in directive.all("use_device_ptr", "use_device_addr"):
        for code in clause.items:
            lines += describe_item(MapItem(code, "alloc"), statement, ["lookup", "exposed"])
    lines = [*opening(directive, statement), *if_separate(lines), f"call fortlift_{routine}()", *closing(directive)]
    output.splicer.replace(statement, output.calling(statement, lines))
    output.remarks += shared_structures(items, statement)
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
