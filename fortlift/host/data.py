"""The directives that only move data, or say how it is held."""

from dataclasses import replace

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Clause, Directive, MapItem
from fortlift.frontend.directives.environment import explicit_items
from fortlift.frontend.directives.liveness import used_by_internal_procedures
from fortlift.frontend.directives.regions import directive_of
from fortlift.frontend.fortran.splice import omp
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category, Shape, Symbol
from fortlift.frontend.fortran.text import leading_name
from fortlift.host import account
from fortlift.host.describe import has_second_way
from fortlift.host.directives import as_task, describe_item, if_separate, opening, remarks_on_layouts, resolve
from fortlift.host.output import Output

_COMMON_CLAUSES = ("if", "device", "depend", "nowait")
_ADDRESS_CLAUSES = ("use_device_ptr", "use_device_addr")
# The runtime's routine, and the clauses of which the directive needs one.
_DATA_DIRECTIVES = {
    "target data": ("begin_data", ("map", *_ADDRESS_CLAUSES)),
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
    for code in (code for clause in directive.all(*_ADDRESS_CLAUSES) for code in clause.items):
        lines += _describe_for_address(code, statement)
    before, after = as_task(directive, statement)
    lines = [*before, *opening(directive, statement), *if_separate(lines), f"call fortlift_{routine}()", *after]
    if clauses := _address_clauses(directive, statement):
        lines += [omp(Directive(directive.words, (Clause("if", ".false."), *clauses))), "continue"]
    output.splicer.replace(statement, output.calling(statement, lines))
    output.remarks += remarks_on_layouts(items, statement)
    output.account += account.of_data_directive(statement.position, directive.name, items)
    return items


def end_data_region(first: Statement, last: Statement, items: list[MapItem], output: Output) -> None:
    if last.kind is Kind.DIRECTIVE:
        output.splicer.replace(last, [])
    directive = directive_of(first)
    ending = [omp("end target data")] if directive and _address_clauses(directive, first) else []
    output.splicer.after(last, output.calling(last, [*ending, "call fortlift_end_data()"]))
    output.account += account.of_data_directive(last.position, "end target data", items)


def _address_clauses(directive: Directive, statement: Statement) -> list[Clause]:
    """gfortran takes these variables' addresses from the runtime, for the text of the construct."""
    lists = (
        (clause.name, [code for code in clause.items if _takes_an_address(code, statement)])
        for clause in directive.all(*_ADDRESS_CLAUSES)
    )
    return [Clause(name, ",".join(codes)) for name, codes in lists if codes]


def _takes_an_address(code: str, statement: Statement) -> bool:
    symbol, *components = resolve(code, statement)
    is_plain = symbol.category is Category.VARIABLE and symbol.shape is not Shape.ASSUMED_RANK
    is_fixed = symbol.common is not None or has_second_way(symbol) or _is_in_a_frame(symbol)
    is_class = symbol.type is not None and symbol.type.base == "class"
    return is_plain and not (components or is_fixed or is_class)


def _is_in_a_frame(symbol: Symbol) -> bool:
    """gfortran keeps what internal procedures use of their host in a frame, which no clause can redirect."""
    used = frozenset() if symbol.module else used_by_internal_procedures(symbol.scope.unit)
    return used is None or symbol in used


def _describe_for_address(code: str, statement: Statement) -> list[str]:
    """gfortran asks for the address of the whole variable, also where the clause names a section."""
    if not _takes_an_address(code, statement):
        return describe_item(MapItem(code, "alloc"), statement, ["lookup", "exposed"])
    name, section = leading_name(code)
    lines = describe_item(MapItem(code, "alloc"), statement, ["lookup"]) if section else []
    return [*lines, *describe_item(MapItem(name, "alloc"), statement, ["lookup", "named"])]


def rewrite_requires(directive: Directive, statement: Statement, output: Output) -> None:
    if directive.all("reverse_offload"):
        raise FortliftError("reverse_offload is not supported", statement.position)
    if directive.all("unified_shared_memory", "self_maps"):
        output.startup.insert(0, "fortlift_require_unified_memory")
        output.account.append(f"{statement.position}: unified shared memory: nothing is allocated or copied")
    kept = tuple(clause for clause in directive.clauses if clause.argument is not None)
    output.splicer.replace(statement, [omp(replace(directive, clauses=kept))] if kept else [])
