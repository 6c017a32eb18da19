"""Conditions that a nest expects to hold, which the host checks once so that the graphs need not."""

from fortlift.lifting.conditions import Weakening
from fortlift.lifting.memory import SymbolicMemory
from fortlift.ops import Op
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Assumption, Node


class Assumptions:
    def __init__(self, build: Builder, memory: SymbolicMemory) -> None:
        self._build, self._memory = build, memory
        self._known = Weakening(build, self._is_known)
        self._needed: dict[Assumption, Node] = {}  # and in which runs

    def assume(self, assumption: Assumption, mask: Node) -> bool:
        """Whether it is now sure to hold wherever the mask does. Otherwise the host cannot check it."""
        build = self._build
        if (known := constant_of(assumption.condition)) is not None:
            return bool(known)
        if not self._is_known(assumption.condition):
            return False
        self._needed[assumption] = build.apply(Op.OR, self._needed.get(assumption, build.false), self._known.of(mask))
        return True

    @property
    def made(self) -> tuple[Assumption, ...]:
        build = self._build
        return tuple(
            Assumption(build.apply(Op.OR, build.negation(needed), each.condition), each.objection)
            for each, needed in self._needed.items()
        )

    def _is_known(self, node: Node) -> bool:
        return not node.axes and self._memory.is_addressable(node)
