"""What every target directive becomes first: a choice of device, and a description of each of its items."""

from collections.abc import Iterable, Iterator

from fortlift.diagnostics import FortliftError, Remark
from fortlift.frontend.directives.directives import Clause, Directive, MapItem
from fortlift.frontend.directives.environment import category_of, is_variable
from fortlift.frontend.directives.liveness import NONE, Names
from fortlift.frontend.directives.usage import holds_descriptors
from fortlift.frontend.fortran.splice import omp
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fortran.symbols import Category, Shape, Symbol
from fortlift.frontend.fortran.text import leading_name, names_in, split
from fortlift.host.describe import describe, for_each
from fortlift.host.literals import string
from fortlift.host.structures import mapped_layout, unknown_layout


def as_task(
    directive: Directive, statement: Statement, copied: Names = NONE, mapped: Names = NONE
) -> tuple[list[str], list[str]]:
    """What goes before and after a directive's code, so that it follows the tasks that it depends on."""
    if not (depends := directive.all("depend")):
        return [], []
    if directive.all("nowait") and (clauses := _deferring(directive, statement, copied, mapped)):
        return [omp(Directive(("task",), (*clauses, *depends)))], [omp("end task")]
    return [omp(Directive(("task",), (Clause("if", ".false."), *depends))), omp("end task")], []


def opening(directive: Directive, statement: Statement) -> list[str]:
    """Chooses between the device and the host."""
    chosen = directive.all("device")
    if any(clause.modifier == "ancestor" for clause in chosen):
        raise FortliftError("device(ancestor: ...) is not supported", statement.position)
    device = f"0_8+({chosen[0].value})" if chosen else "fortlift_default_device()"
    call = f"call fortlift_open({string(statement.position)}, {device}"
    conditions = [c.value for c in directive.all("if") if not c.modifier or c.modifier.startswith("target")]
    if not conditions:
        return [f"{call}, 1_8)"]
    return [f"if ({conditions[0]}) then", f"{call}, 1_8)", "else", f"{call}, 0_8)", "end if"]


def if_separate(lines: list[str]) -> list[str]:
    """A directive that does not use the device may name data that does not exist."""
    return ["if (fortlift_is_separate()) then", *lines, "end if"] if lines else []


def describe_item(item: MapItem, statement: Statement, roles: Iterable[str] = ()) -> list[str]:
    """Hands the runtime an item of a clause. The roles are the words of `Role` in runtime/data/item.h."""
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
    if not layout or "shallow" in item.modifiers:  # the layout still keeps the host's descriptors from harm
        roles = [role for role in roles if role not in ("deep", "shallow")]
    lines = [*describe(item.code, symbols, " ".join(roles), statement), *layout]
    for values in reversed(item.ranges):
        lines = for_each(values, lines, statement)
    return lines


def remarks_on_layouts(items: Iterable[MapItem], statement: Statement) -> Iterator[Remark]:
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


def _deferring(directive: Directive, statement: Statement, copied: Names, mapped: Names) -> list[Clause] | None:
    """The task keeps the values that the directive would have taken at once. None if gfortran 12 cannot do that."""
    scope = statement.scope
    mapped |= directive.listed("map", "to", "from")
    items = (item for clause in directive.all("map", "to", "from") for item in clause.items)
    texts = [leading_name(item)[1] for item in items]
    texts += [clause.value for clause in directive.all("if", "device", "num_teams", "num_threads", "thread_limit")]
    operands = {name for text in texts for name in names_in(text) if scope.lookup(name).declared}
    # The bounds of a mapped array may be asked for later.
    values = {name for name in operands if name not in mapped or not scope.lookup(name).rank} | copied
    variables = {name: symbol for name in sorted(values | mapped) if is_variable(symbol := scope.lookup(name))}
    if directive.all("in_reduction") or any(scope.lookup(name).category is Category.ASSOCIATE for name in values):
        return None
    kept = [name for name in variables if name in values - mapped]
    if not all(_can_be_kept(scope.lookup(name)) for name in (*kept, *directive.listed("private"))):
        return None
    others = {name: each for name, each in variables.items() if name in mapped and "optional" not in each.attributes}
    # gfortran 12 loses what a region stores through a scalar pointer that a task has copied.
    kept += [name for name, each in others.items() if each.rank and "pointer" in each.attributes and _is_plain(each)]
    shared = [name for name, each in others.items() if category_of(each) == "scalar" and not each.selected]
    lists = (Clause(name, ",".join(names)) for name, names in (("firstprivate", kept), ("shared", shared)) if names)
    wanted = "".join(f".and.({clause.argument})" for clause in directive.all("nowait") if clause.argument)
    return [Clause("if", f"fortlift_defers(){wanted}"), Clause("default", "shared"), *lists]


def _can_be_kept(symbol: Symbol) -> bool:
    bounds = [bound for dimension in symbol.dimensions for bound in split(dimension, ":")]
    is_fixed = all(bound and symbol.scope.integer_constant(bound) is not None for bound in bounds)
    return (is_fixed or symbol.shape is Shape.DEFERRED) and _is_plain(symbol) and "optional" not in symbol.attributes


def _is_plain(symbol: Symbol) -> bool:
    return not (symbol.type and symbol.type.base in ("character", "class"))
