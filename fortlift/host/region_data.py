"""Tells the runtime, as a target region begins, what data it has and how its text would come to that on the CPU."""

from collections.abc import Iterator, Sequence

from fortlift.frontend.directives.directives import MapItem
from fortlift.frontend.directives.environment import Environment, is_variable
from fortlift.frontend.directives.reach import Reach
from fortlift.frontend.directives.regions import RegionNode
from fortlift.frontend.directives.usage import holds_descriptors
from fortlift.frontend.fortran.layout import is_address
from fortlift.frontend.fortran.symbols import Category, Shape
from fortlift.frontend.fortran.text import leading_name, split
from fortlift.host.decisions import Decision
from fortlift.host.describe import describe, has_second_way, pin_in_memory
from fortlift.host.directives import describe_item, if_separate, opening
from fortlift.host.literals import string
from fortlift.host.outsiders import Outsiders
from fortlift.host.reached import ANYTHING, describe_reached, keys_and_names
from fortlift.host.structures import mapped_layout, unknown_layout, used_layout
from fortlift.host.text_use import TextUse

_FORKS = ("teams", "parallel", "task", "taskloop", "loop")


class RegionData:
    def __init__(
        self, region: RegionNode, environment: Environment, reach: Reach, text: TextUse, launched: Sequence[Decision]
    ) -> None:
        assert region.directive
        self._directive, self._region, self._environment, self._reach = region.directive, region, environment, reach
        self._at, self._scope = region.first, region.first.scope
        self._passed, self._launches = _passed_to_device(launched, environment.explicit), bool(launched)
        self._text, self._blocks = text, text.movable_blocks()

    def begin(self, outsiders: Outsiders) -> list[str]:
        scope, used = self._scope, sorted(self._text.used)
        lines = list(self._mapped())
        if any(node.directive and node.directive.has(*_FORKS) for node in self._region.walk()):
            lines += [line for name in used for line in pin_in_memory(name, scope.lookup(name), self._at)]
        keys, names = keys_and_names(self._reach, scope, outsiders.name_of)
        lines += [line for name in names for line in describe_reached(name, outsiders.symbol(name), self._at)]
        if any(unknown_layout(scope.lookup(name)) for name in used):
            keys = ANYTHING
        return [
            *opening(self._directive, self._at),
            *if_separate(lines),
            *self._firstprivates_in_view(),
            *self._firstprivates_to_copy(),
            f"call fortlift_begin_target({string(keys)})",
        ]

    def _mapped(self) -> Iterator[str]:
        items = [(item, ["deep"]) for item in self._environment.explicit]
        items += [(item, self._implicit_roles(item)) for item in self._environment.implicit]
        waiting = set(self._text.used)
        for item, roles in items:
            name = leading_name(item.code)[0]
            roles += self._copying_roles(item, name)
            # One description serves the mapping and the text, unless each needs a layout of its own.
            if item.code in waiting and not ("deep" in roles and holds_descriptors(self._scope.lookup(name).type)):
                waiting.remove(name)
                yield from self._for_text(item, roles)
            elif "lookup" not in roles or "assigned" in roles:
                yield from describe_item(item, self._at, roles)
        for name in sorted(waiting):
            yield from self._for_text(MapItem(name, "lookup"), [])

    def _implicit_roles(self, item: MapItem) -> list[str]:
        name = leading_name(item.code)[0]
        is_plain = item.type == "tofrom" and not item.modifiers
        if is_plain and self._directive.offer:  # the launch copies what is missing, if that pays
            return ["lookup"]
        # To copy a variable in and out for the CPU alone is the same as to leave it where it is.
        needs_no_copy = is_plain and item.code not in self._passed
        has_no_size = self._scope.lookup(name).shape is Shape.ASSUMED_SIZE
        if needs_no_copy or has_no_size or name in self._directive.listed("is_device_ptr"):
            return ["lookup"]
        # What is present has its components already, if it is to have them.
        return ["implicit"] if is_plain or "present" in item.modifiers else ["implicit", "deep"]

    def _copying_roles(self, item: MapItem, name: str) -> list[str]:
        roles = ["assigned"] if name in self._text.overwritten else []
        is_spare = not self._launches and (item.type in ("from", "tofrom") or not self._text.may_change(name))
        return [*roles, "spare"] if is_spare else roles

    def _for_text(self, item: MapItem, roles: list[str]) -> list[str]:
        symbol = self._scope.lookup(item.code)
        roles = [*roles, "exposed" if has_second_way(symbol) or symbol.common not in (None, *self._blocks) else "named"]
        if symbol.category is Category.ASSOCIATE or (symbol.type and symbol.type.base == "class"):
            roles.append("boxed")
        if is_address(symbol) and item.code in self._text.read:
            roles.append("address")
        if item.code in self._text.reduced:  # gfortran reduces only whole arrays
            roles.append("whole")
        layout = used_layout(symbol, self._text.components.get(item.code), self._text.is_steady)
        return [*describe_item(item, self._at, roles), *layout, *self._block(symbol.common)]

    def _block(self, common: str | None) -> list[str]:
        return [f"call fortlift_block({self._blocks.index(common) + 1}_8)"] if common in self._blocks else []

    def _firstprivates_in_view(self) -> Iterator[str]:
        """C pointers may lead to mapped data. Of a member of COMMON, gfortran 12 uses the original."""
        for name in sorted(self._environment.firstprivate):
            symbol = self._scope.lookup(name)
            roles = ["address"] if is_variable(symbol) and is_address(symbol) else []
            if symbol.common is not None and symbol.shape is not Shape.DEFERRED:
                roles += ["named", "local"] if symbol.common in self._blocks else []
                roles += ["local", "written"] if name in self._text.changed else []
            if roles:
                yield from [*describe_item(MapItem(name, "lookup"), self._at, roles), *self._block(symbol.common)]

    def _firstprivates_to_copy(self) -> Iterator[str]:
        """The firstprivate variables that gfortran 12 may not copy in full."""
        for name in sorted(self._environment.firstprivate - self._text.unchanged_copies):
            symbol = self._scope.lookup(name)
            if not is_variable(symbol) or "pointer" in symbol.attributes:
                continue
            layout = mapped_layout(symbol)
            if layout or symbol.rank or "allocatable" in symbol.attributes:
                yield from [*describe(name, [symbol], "firstprivate", self._at), *layout]


def _passed_to_device(launched: Sequence[Decision], explicit: Sequence[MapItem]) -> set[str]:
    """Each argument of a launch, and each structure that one is a part of.

    A component that is mapped by name needs no copy of its structure, whose other parts another thread may be using.
    What the text may reallocate stays the host's, since mapped data must keep its shape.
    """
    named = {"%".join(leading_name(part)[0] for part in split(item.code, "%")) for item in explicit}
    launches = [each.launch for each in launched if each.launch]
    arguments = (v for each in launches for v, written in each.call.arguments if not (written and each.may_reallocate))
    paths = ([part.name for part in variable.home.parts] for variable in arguments if variable.home)
    passed: set[str] = set()
    for path in paths:
        routes = ["%".join(path[:end]) for end in range(len(path), 0, -1)]
        passed.update(routes[: next((at + 1 for at, route in enumerate(routes) if route in named), None)])
    return passed
