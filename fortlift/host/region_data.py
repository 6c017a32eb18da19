"""Tells the runtime, as a target region begins, what data it has and how its text would come to that on the CPU."""

from collections import defaultdict
from collections.abc import Sequence

from fortlift.frontend.layout import is_address
from fortlift.frontend.openmp.directives import Directive, MapItem
from fortlift.frontend.openmp.environment import Environment, category_of, is_variable
from fortlift.frontend.openmp.liveness import NONE, Liveness, Names
from fortlift.frontend.openmp.reach import Reach
from fortlift.frontend.openmp.references import references_in
from fortlift.frontend.openmp.usage import holds_descriptors, is_indirect
from fortlift.frontend.scopes import Scope
from fortlift.frontend.statements import Kind
from fortlift.frontend.symbols import Category, Shape, Symbol
from fortlift.frontend.text import leading_name, names_in
from fortlift.host.decisions import Decision
from fortlift.host.describe import describe, pin_in_memory
from fortlift.host.directives import describe_item, if_separate, opening
from fortlift.host.outsiders import Outsiders
from fortlift.host.reached import ANYTHING, describe_reached, keys_and_names
from fortlift.host.splice import string
from fortlift.host.structures import Use, mapped_layout, unknown_layout, used_layout

_FORKS = ("teams", "parallel", "task", "taskloop", "loop")
_MAY_ALIAS = frozenset({"pointer", "target", "equivalence", "cray"})


class RegionData:
    def __init__(
        self,
        directive: Directive,
        liveness: Liveness,
        environment: Environment,
        reach: Reach,
        launched: Sequence[Decision],
    ) -> None:
        self._directive, self._liveness, self._environment, self._reach = directive, liveness, environment, reach
        self._at, self._scope = liveness.region.first, liveness.region.first.scope
        self._passed, self._launches = _passed_to_device(launched), bool(launched)
        self._changed = _changed_by_text(liveness)
        self._blocks = _movable_blocks(environment, reach, self._scope)
        self._uses: dict[str, Use] = defaultdict(Use)
        self._read: set[str] = set()  # other than as the target of an assignment
        for node in liveness.region.walk():
            for number, reference in enumerate(references_in(node.first)):
                name = reference.parts[0].name
                if node.directive and len(reference.parts) == 1:  # a clause names it
                    continue
                if name in environment.mapped:
                    self._uses[name].add(reference.parts, reference.symbols(self._scope))
                if number or node.first.kind is not Kind.ASSIGNMENT:
                    self._read.add(name)

    def begin(self, outsiders: Outsiders) -> list[str]:
        environment, scope = self._environment, self._scope
        items = [(item, ["deep"]) for item in environment.explicit]
        items += [(item, roles) for item in environment.implicit if (roles := self._implicit_roles(item))]
        used = environment.mapped & self._liveness.inside(self._liveness.region).mentions
        used |= environment.mapped & self._liveness.in_clauses[self._liveness.region]
        waiting = set(used)
        lines = []
        for item, roles in items:
            name = leading_name(item.code)[0]
            roles += self._copying_roles(item, name)
            # One description serves for both, unless each needs a layout of its own.
            if item.code in waiting and not ("deep" in roles and holds_descriptors(scope.lookup(name).type)):
                waiting.remove(name)
                lines += [*describe_item(item, self._at, [*roles, *self._text_roles(name)]), *self._layout(name)]
            elif "lookup" not in roles or "assigned" in roles:
                lines += describe_item(item, self._at, roles)
        for name in sorted(waiting):
            lines += [*describe_item(MapItem(name, "lookup"), self._at, self._text_roles(name)), *self._layout(name)]
        for name in sorted(environment.firstprivate):  # gfortran 12 reads these in their blocks too
            if scope.lookup(name).common in self._blocks:
                lines += [*describe_item(MapItem(name, "lookup"), self._at, ["named", "local"]), *self._block(name)]
        if any(node.directive and node.directive.has(*_FORKS) for node in self._liveness.region.walk()):
            lines += [line for name in sorted(used) for line in pin_in_memory(name, scope.lookup(name), self._at)]
        keys, names = keys_and_names(self._reach, scope, outsiders.name_of)
        for name in names:
            lines += describe_reached(name, outsiders.symbol(name), self._at)
        if any(unknown_layout(scope.lookup(name)) for name in used):
            keys = ANYTHING
        addresses, copies = self._firstprivates()
        return [
            *opening(self._directive, self._at, environment.firstprivate, environment.mapped),
            *if_separate([*lines, *addresses]),
            *copies,
            f"call fortlift_begin_target({string(keys)})",
        ]

    def _implicit_roles(self, item: MapItem) -> list[str]:
        name = leading_name(item.code)[0]
        # To copy a variable in and out for the CPU alone is the same as to leave it where it is.
        is_plain = item.type == "tofrom" and not item.modifiers
        has_no_size = self._scope.lookup(name).shape is Shape.ASSUMED_SIZE
        if (
            (is_plain and item.code not in self._passed)
            or has_no_size
            or name in self._directive.listed("is_device_ptr")
        ):
            return ["lookup"]
        return ["implicit"] if is_plain else ["implicit", "deep"]

    def _copying_roles(self, item: MapItem, name: str) -> list[str]:
        roles = ["assigned"] if name in self._changed and name not in self._read else []
        comes_back = item.type in ("from", "tofrom")
        return [*roles, "spare"] if not self._launches and (comes_back or not self._may_change(name)) else roles

    def _may_change(self, name: str) -> bool:
        if name in self._changed or self._reach.may_write:
            return True
        return _may_alias(self._scope.lookup(name)) and any(map(_may_alias, map(self._scope.lookup, self._changed)))

    def _text_roles(self, name: str) -> list[str]:
        symbol = self._scope.lookup(name)
        roles = ["address"] if is_address(symbol) else []
        has_second_way = symbol.attributes & {"equivalence", "cray", "codimension"}
        if has_second_way or symbol.common not in (None, *self._blocks):
            return [*roles, "exposed"]
        is_boxed = symbol.category is Category.ASSOCIATE or (symbol.type and symbol.type.base == "class")
        return [*roles, "named", "boxed"] if is_boxed else [*roles, "named"]

    def _layout(self, name: str) -> list[str]:
        return [*used_layout(self._scope.lookup(name), self._uses.get(name), self._is_steady), *self._block(name)]

    def _block(self, name: str) -> list[str]:
        common = self._scope.lookup(name).common
        return [f"call fortlift_block({self._blocks.index(common) + 1}_8)"] if common in self._blocks else []

    def _is_steady(self, subscript: str) -> bool:
        """Whether it has one value throughout the region, which can be worked out before."""
        private = NONE.union(*self._liveness.private.values())
        steady = self._environment.by_default - self._changed - private
        symbols = {name: self._scope.lookup(name) for name in names_in(subscript)}
        return all(
            symbol.integer_value is not None or (name in steady and "optional" not in symbol.attributes)
            for name, symbol in symbols.items()
        )

    def _firstprivates(self) -> tuple[list[str], list[str]]:
        """The C pointers among them, and those of which gfortran 12 would copy only a descriptor."""
        addresses, copies = [], []
        for name in sorted(self._environment.firstprivate):
            symbol = self._scope.lookup(name)
            if not is_variable(symbol) or "pointer" in symbol.attributes:
                continue
            layout = mapped_layout(symbol)
            if is_address(symbol):
                addresses += describe(name, [symbol], "lookup address", self._at)
            elif layout or symbol.shape is Shape.ASSUMED or category_of(symbol) == "allocatable":
                copies += [*describe(name, [symbol], "firstprivate", self._at), *layout]
        return addresses, copies


def _changed_by_text(liveness: Liveness) -> Names:
    """With what it gives another name to."""
    renaming = (Kind.ASSOCIATE, Kind.SELECT_TYPE)
    selected = (usage.reads for node, usage in liveness.usage.items() if node.first.kind in renaming)
    return liveness.effect[liveness.region].changes.union(liveness.inside(liveness.region).changes, *selected)


def _movable_blocks(environment: Environment, reach: Reach, scope: Scope) -> list[str | None]:
    """The COMMON blocks of which the text uses nothing but the members that it names."""
    symbols = [scope.lookup(name) for name in sorted(environment.mapped | environment.firstprivate)]
    fixed = {symbol.common for symbol in (*reach.variables, *filter(is_indirect, symbols))}
    entities = (
        entity for owner in {symbol.scope for symbol in symbols} for entity in owner.declarations.entities.values()
    )
    fixed |= {entity.common for entity in entities if "equivalence" in entity.attributes}
    mapped = (scope.lookup(name).common for name in sorted(environment.mapped))
    return [common for common in dict.fromkeys(mapped) if common is not None and common not in fixed]


def _may_alias(symbol: Symbol) -> bool:
    return (
        bool(symbol.attributes & _MAY_ALIAS) or symbol.category is Category.ASSOCIATE or holds_descriptors(symbol.type)
    )


def _passed_to_device(launched: Sequence[Decision]) -> set[str]:
    """Each argument of a launch, and each structure that one is a part of."""
    arguments = (variable for each in launched if each.launch for variable, _ in each.launch.call.arguments)
    paths = ([part.name for part in variable.home.parts] for variable in arguments if variable.home)
    return {"%".join(path[:end]) for path in paths for end in range(1, len(path) + 1)}
