"""What every target directive becomes first: a choice of device, and a description of each of its items."""

from collections.abc import Iterable, Iterator

from fortlift.diagnostics import FortliftError, Remark
from fortlift.frontend.openmp.directives import Clause, Directive, MapItem
from fortlift.frontend.openmp.environment import category_of, is_variable
from fortlift.frontend.openmp.liveness import NONE, Names
from fortlift.frontend.openmp.usage import holds_descriptors
from fortlift.frontend.statements import Statement
from fortlift.frontend.symbols import Category, Shape, Symbol
from fortlift.frontend.text import leading_name, names_in, split
from fortlift.host.describe import describe
from fortlift.host.splice import omp, string
from fortlift.host.structures import mapped_layout, unknown_layout


def opening(directive: Directive, statement: Statement, copied: Names = NONE, mapped: Names = NONE) -> list[str]:
    """Waits for the tasks that the directive depends on, and chooses between the device and the host."""
    depends, lines = directive.all("depend"), []
    if _may_be_deferred(directive):
        lines.append(omp(Directive(("task",), (*_deferring(directive, statement, copied, mapped), *depends))))
    elif depends:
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


def closing(directive: Directive) -> list[str]:
    return [omp("end task")] if _may_be_deferred(directive) else []


def if_separate(lines: list[str]) -> list[str]:
    """A directive that does not use the device may name data that does not exist."""
    return ["if (fortlift_is_separate()) then", *lines, "end if"] if lines else []


def describe_item(item: MapItem, statement: Statement, roles: Iterable[str] = ()) -> list[str]:
    """Hands the runtime an item of a clause. The roles are the words of `Role` in runtime/item.h."""
    symbols, parts = resolve(item.code, statement), split(item.code, "%")
    roles = [item.type, *item.modifiers, *roles]
    has_no_end = "(" not in parts[0] or parts[0].endswith(":)")
    if symbols[0].shape is Shape.ASSUMED_SIZE and has_no_end and "lookup" not in roles:
        raise FortliftError(f"the size of {item.code} is unknown; give its last upper bound", statement.position)
    last = symbols[-1]
    layout = mapped_layout(last) if "deep" in roles else []
    if unknown_layout(last):
        roles.append("lookup")  # a copy's descriptors could not be kept in step with the host's
    elif holds_descriptors(last.type) and (not layout or (last.type and last.type.base == "class")):
        roles.append("linked")
    if len(parts) == 1 or "allocatable" not in last.attributes:
        roles = [role for role in roles if role != "component"]
    roles = [role for role in roles if layout or role != "deep"]
    return [*describe(item.code, symbols, " ".join(roles), statement), *layout]


def shared_structures(items: Iterable[MapItem], statement: Statement) -> Iterator[Remark]:
    for item in items:
        if reason := unknown_layout(resolve(item.code, statement)[-1]):
            text = f"{item.code} is not copied, and the device uses the host's, because {reason}"
            yield Remark(statement.position, f"{text}; map its components by name")


def resolve(code: str, statement: Statement) -> tuple[Symbol, ...]:
    """The symbols of a clause's item."""
    if symbols := statement.scope.designator(code):
        return symbols
    symbol = statement.scope.lookup(leading_name(code)[0])
    if symbol.category is Category.UNKNOWN:
        raise FortliftError(f"{code} cannot be mapped, since {symbol.value} cannot be read", statement.position)
    raise FortliftError(f"{code} is not a variable, a component or an array section", statement.position)


def _may_be_deferred(directive: Directive) -> bool:
    return bool(directive.all("nowait") and directive.all("depend") and not directive.all("in_reduction"))


def _deferring(directive: Directive, statement: Statement, copied: Names, mapped: Names) -> list[Clause]:
    """The task keeps the values that the directive would have taken at once: of scalars, and where pointers point."""
    scope = statement.scope
    mapped |= directive.listed("map", "to", "from")
    arguments = (clause.argument or "" for clause in directive.clauses if clause.name != "depend")
    named = {name for argument in arguments for name in names_in(argument) if scope.lookup(name).declared}
    kept: list[str] = []
    shared: list[str] = []
    for name in sorted((named - directive.listed("private")) | copied | mapped):
        symbol = scope.lookup(name)
        if not is_variable(symbol) or symbol.category is Category.ASSOCIATE or "optional" in symbol.attributes:
            continue
        # gfortran 12 loses what a region stores through a scalar pointer that a task has copied.
        if category_of(symbol) == "pointer" and symbol.rank and not (symbol.type and symbol.type.base == "class"):
            kept.append(name)
        elif category_of(symbol) == "scalar":
            (shared if name in mapped else kept).append(name)
        elif name in copied and symbol.shape in (Shape.EXPLICIT, Shape.DEFERRED):
            kept.append(name)
    lists = (Clause(name, ",".join(names)) for name, names in (("firstprivate", kept), ("shared", shared)) if names)
    return [Clause("if", "fortlift_defers()"), Clause("default", "shared"), *lists]
