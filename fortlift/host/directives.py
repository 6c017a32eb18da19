"""What every target directive becomes first: a choice of device, and a description of each of its items."""

from collections.abc import Iterable

from fortlift.diagnostics import FortliftError
from fortlift.frontend.openmp.directives import Clause, Directive, MapItem
from fortlift.frontend.openmp.usage import holds_descriptors, is_indirect
from fortlift.frontend.statements import Statement
from fortlift.frontend.symbols import Category, Shape, Symbol
from fortlift.frontend.text import leading_name, split
from fortlift.host.describe import describe
from fortlift.host.splice import omp, string


def opening(directive: Directive, statement: Statement) -> list[str]:
    """Waits for the tasks that the directive depends on, and chooses between the device and the host."""
    lines = []
    if depends := directive.all("depend"):
        lines += [omp(Directive(("task",), (Clause("if", ".false."), *depends))), omp("end task")]
    chosen = directive.all("device")
    if any(clause.modifier == "ancestor" for clause in chosen):
        raise FortliftError("device(ancestor: ...) is not supported", statement.position)
    device = f"0_8+({chosen[0].value})" if chosen else "fortlift_default_device()"
    call = f"call fortlift_open({string(statement.position)}, {device}"
    conditions = [c.value for c in directive.all("if") if not c.modifier or c.modifier.startswith("target")]
    if not conditions:
        return [*lines, f"{call}, 1_8)"]
    return [*lines, f"if ({conditions[0]}) then", f"{call}, 1_8)", "else", f"{call}, 0_8)", "end if"]


def describe_item(item: MapItem, statement: Statement, roles: Iterable[str] = ()) -> list[str]:
    """Hands the runtime an item of a clause. The roles are the words of `Role` in runtime/item.h."""
    symbols, parts = _resolve(item.code, statement), split(item.code, "%")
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


def _resolve(code: str, statement: Statement) -> tuple[Symbol, ...]:
    """The symbols of a clause's item."""
    if symbols := statement.scope.designator(code):
        if symbols[0].shape is Shape.ASSUMED_RANK:
            raise FortliftError(f"{code} is assumed-rank, and cannot be mapped", statement.position)
        return symbols
    symbol = statement.scope.lookup(leading_name(code)[0])
    if symbol.category is Category.UNKNOWN:
        raise FortliftError(f"{code} cannot be mapped, since {symbol.value} cannot be read", statement.position)
    raise FortliftError(f"{code} is not a variable, a component or an array section", statement.position)
