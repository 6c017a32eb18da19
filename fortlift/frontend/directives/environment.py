"""A target region's data environment: how each variable gets there, by a clause or by OpenMP's defaults."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile

from fortlift.diagnostics import FortliftError, Remark
from fortlift.frontend.directives.afterwards import dead_after
from fortlift.frontend.directives.directives import Directive, MapItem, map_items
from fortlift.frontend.directives.liveness import (
    NONE,
    RESULT_CLAUSES,
    Liveness,
    Names,
    common_members,
    own_indices,
    with_common,
)
from fortlift.frontend.directives.mappers import through_mappers
from fortlift.frontend.directives.regions import RegionNode, directive_of
from fortlift.frontend.directives.results import last_indices, unmapped_results
from fortlift.frontend.directives.usage import action_of
from fortlift.frontend.fortran.derived import is_indirect
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.text import NAME, bracketed, leading_name, split

_BEHAVIOURS = ("alloc", "to", "from", "tofrom", "firstprivate", "present", "none", "default")
_WITH_KEYWORDS = (Kind.DECLARATION, Kind.OTHER, Kind.CASE)  # statements whose names need not be operands
_CATEGORIES = ("scalar", "aggregate", "allocatable", "pointer", "all")


@dataclass(frozen=True)
class Environment:
    explicit: tuple[MapItem, ...]
    implicit: tuple[MapItem, ...]  # whole variables, then their allocatable and pointer components that are named
    firstprivate: Names
    private: Names
    by_default: Names  # those that are firstprivate although no clause names them
    maps_scalars: bool  # by default
    remarks: tuple[Remark, ...]  # on the results that come back although nothing maps them

    @property
    def mapped(self) -> Names:
        return frozenset(leading_name(item.code)[0] for item in (*self.explicit, *self.implicit))


def explicit_items(directive: Directive, statement: Statement) -> list[MapItem]:
    """A directive's items, with COMMON blocks as their members and mappers applied, and without named constants."""
    items = []
    for item in map_items(directive, statement.position):
        if not item.code.startswith("/"):
            items += through_mappers(item, statement)
        elif members := common_members(item.code, statement.scope):
            items += [replace(item, code=member) for member in members]
        else:
            raise FortliftError(f"there is no COMMON block {item.code} here", statement.position)
    items = [item for item in items if directive.name != "target update" or item.type != "alloc"]
    return [i for i in items if statement.scope.lookup(leading_name(i.code)[0]).category is not Category.CONSTANT]


def environment_of(region: RegionNode, directive: Directive, liveness: Liveness, openmp40_scalars: bool) -> Environment:
    scope = region.first.scope
    explicit = explicit_items(directive, region.first)
    defaults = _defaults(directive, region.first, openmp40_scalars)
    listed = {leading_name(item.code)[0] for item in explicit if "%" not in item.code}
    in_part = {leading_name(item.code)[0] for item in explicit} - listed
    # On a combined form, what the loop hands back is mapped too.
    results = with_common(directive.listed(*RESULT_CLAUSES), scope) | last_indices(region, directive)
    addresses = directive.listed("is_device_ptr", "has_device_addr")
    private = with_common(directive.listed("private"), scope) - listed - results
    firstprivate = with_common(directive.listed("firstprivate"), scope) - listed - results
    inside = liveness.inside(region).mentions
    unused = liveness.private[region] - liveness.effect[region].mentions
    unused |= own_indices(region) - liveness.effect[region].reads
    operands = _operands(liveness)
    implicit, by_default = [], set()
    for name in sorted(((inside - unused) | results) - listed - private - firstprivate):
        symbol = scope.lookup(name)
        if not is_variable(symbol) or not (symbol.declared or name in results or name in operands):
            continue
        behaviour = defaults[category_of(symbol)]
        if name in results | addresses or is_declare_target(symbol):
            behaviour = "tofrom"
        if behaviour == "firstprivate":
            by_default.add(name)
        elif behaviour == "present" and name in in_part:  # the clause that names its part has the say
            implicit.append(MapItem(name, "tofrom"))
        elif behaviour == "present":
            implicit.append(MapItem(name, "alloc", ("present",)))
        else:
            implicit.append(MapItem(name, behaviour))
    implicit, by_mappers = _with_mappers(implicit, explicit, region.first)
    explicit += by_mappers
    listed |= {item.code for item in by_mappers if "%" not in item.code}
    # They start with the host's value, as they would have, even if the device has a copy.
    remarks = unmapped_results(
        liveness, NONE if _asks_for_copies(directive) or directive.offer else frozenset(by_default)
    )
    returned = frozenset(remarks)
    if directive.offer:  # it was written for the host's scalars
        changed = liveness.inside(region).changes & by_default
        returned = (changed - dead_after(region, changed)) | {
            name for name in results if category_of(scope.lookup(name)) == "scalar"
        }
        implicit = [item for item in implicit if item.code not in returned]
    implicit += [MapItem(name, "tofrom", ("always",)) for name in sorted(returned)]
    by_default -= returned
    mapped = listed | {item.code for item in implicit}
    named = {item.code.partition("(")[0] for item in explicit}
    paths = {path for usage in liveness.usage.values() for path in usage.paths if leading_name(path)[0] in mapped}
    components = {component for path in paths for component in indirect_components(path, scope)} - named
    implicit += [MapItem(component, "tofrom") for component in sorted(components)]
    maps_scalars = defaults["scalar"] != "firstprivate"
    return Environment(
        tuple(explicit),
        tuple(implicit),
        firstprivate | by_default,
        private,
        frozenset(by_default),
        maps_scalars,
        tuple(remarks.values()),
    )


def _with_mappers(
    implicit: list[MapItem], explicit: list[MapItem], at: Statement
) -> tuple[list[MapItem], list[MapItem]]:
    """The items that stay implicit, and those that default mappers name. None acts if a clause names a part."""
    in_part = {leading_name(item.code)[0] for item in explicit}
    kept, named = [], []
    for item in implicit:
        parts = [item] if item.code in in_part else through_mappers(item, at)
        if parts == [item] or all(part.code != item.code for part in parts):
            kept.append(item)
        named += parts if parts != [item] else []
    return kept, named


def is_variable(symbol: Symbol) -> bool:
    """Whether it has storage that can be described."""
    if symbol.category is Category.ASSOCIATE:
        return bool(symbol.selected)
    return symbol.category is Category.VARIABLE


def category_of(symbol: Symbol) -> str:
    """A variable's category, as `defaultmap` names it. A string or a structure is not a scalar to OpenMP."""
    if is_indirect(symbol):
        return "pointer" if "pointer" in symbol.attributes else "allocatable"
    is_number = symbol.type is not None and symbol.type.base in ("integer", "real", "complex", "logical")
    return "scalar" if is_number and not symbol.rank else "aggregate"


def indirect_components(path: str, scope: Scope) -> list[str]:
    """The beginnings of `a%b%c` that end at an allocatable or pointer component."""
    names, symbols = path.split("%"), scope.designator(path)
    return ["%".join(names[: k + 1]) for k in range(1, len(symbols)) if is_indirect(symbols[k])]


@lru_cache(maxsize=64)
def declare_target_names(scope: Scope, *clauses: str) -> Names:
    """What the scope's own `declare target` directives name in these clauses."""
    specification = takewhile(lambda statement: statement is not scope.first_executable, scope.statements)
    directives = (directive_of(statement) for statement in specification if statement.code.startswith("declaretarget"))
    return with_common((name for d in directives if d for name in d.listed(*clauses)), scope)


def is_declare_target(symbol: Symbol) -> bool:
    return symbol.name in declare_target_names(symbol.scope, "to", "enter", "link")


def is_device_procedure(unit: Scope) -> bool:
    """Whether a `declare target` of its own names it, or names nothing."""
    is_bare = any(each.kind is Kind.DIRECTIVE and each.code == "declaretarget" for each in unit.statements)
    return is_bare or unit.name in declare_target_names(unit, "to", "enter")


def is_threadprivate(symbol: Symbol) -> bool:
    codes = (each.code for each in symbol.scope.statements if each.code.startswith("threadprivate("))
    return any(symbol.name in with_common(split(bracketed(code)[0]), symbol.scope) for code in codes)


def _operands(liveness: Liveness) -> Names:
    """The names that are variables even if undeclared: not the keywords of arguments, nor types."""
    code = " ".join(node.first.code for node in liveness.usage)
    others = {name for pair in re.findall(rf"[(,]({NAME})=(?!=)|({NAME})::", code) for name in pair}
    usages = [usage for node, usage in liveness.usage.items() if action_of(node.first) not in _WITH_KEYWORDS]
    assigned = frozenset(name for usage in usages if not usage.calls for name in usage.changes)
    return assigned.union(*(usage.sets | (usage.reads - others) for usage in usages))


def _asks_for_copies(directive: Directive) -> bool:
    return any((clause.argument or "").startswith("firstprivate") for clause in directive.all("defaultmap"))


def _defaults(directive: Directive, statement: Statement, openmp40_scalars: bool) -> dict[str, str]:
    standard = dict.fromkeys(_CATEGORIES, "tofrom") | ({} if openmp40_scalars else {"scalar": "firstprivate"})
    defaults = dict(standard)
    for clause in directive.all("defaultmap"):
        behaviour, _, category = (clause.argument or "").partition(":")
        if behaviour not in _BEHAVIOURS or (category and category not in _CATEGORIES):
            raise FortliftError(f"{clause} is not a valid clause", statement.position)
        for name in _CATEGORIES if category in ("", "all") else (category,):
            defaults[name] = standard[name] if behaviour in ("none", "default") else behaviour
    return defaults
