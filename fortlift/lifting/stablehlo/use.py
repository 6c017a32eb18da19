"""An instruction with its operands: what each operation's lifter is given."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from fortlift.frontend.stablehlo import literals
from fortlift.frontend.stablehlo.module import Element, HloBlock, Instruction, TensorType
from fortlift.lifting.stablehlo.tensors import IterationSpace, Subscripts, Tensor, Tensors
from fortlift.tensor.graph import Array, Node

T = TypeVar("T")
RunBlock = Callable[[HloBlock, Sequence[Tensor], Mapping[str, Tensor]], Sequence[Tensor]]


class OpUse:
    """Notes which attributes have been looked at, since any other might have changed the meaning."""

    def __init__(
        self,
        tensors: Tensors,
        instruction: Instruction,
        operands: Sequence[Tensor],
        visible: Mapping[str, Tensor],
        run: RunBlock,
    ) -> None:
        self.tensors, self.build = tensors, tensors.build
        self.instruction, self.operands = instruction, operands
        self._visible, self._run = visible, run
        self.expect = instruction.expect
        self.unread = set(instruction.attributes)

    def take(self, count: int) -> Sequence[Tensor]:
        self.expect(len(self.operands) == count, f"expected {count} operands, found {len(self.operands)}")
        return self.operands

    @property
    def type(self) -> TensorType:
        """The type of the result, as the text states it."""
        self.expect(len(self.instruction.result_types) == 1, "expected one result")
        return self.instruction.result_types[0]

    def gives(self, shape: Sequence[int], element: Element) -> None:
        inferred = TensorType(tuple(shape), element)
        self.expect(self.type == inferred, f"its operands give {inferred}, but its type is {self.type}")

    def attribute(self, name: str, read: Callable[[str], T], default: T | None = None) -> T:
        self.unread.discard(name)
        if name not in self.instruction.attributes:
            if default is None:
                raise self.instruction.error(f"{name} is missing")
            return default
        try:
            return read(self.instruction.attributes[name])
        except ValueError as fault:
            raise self.instruction.error(f"{name}: {fault}") from None

    def integers(self, name: str, count: int, default: int | None = None, least: int | None = None) -> tuple[int, ...]:
        values = self.attribute(name, literals.integers, None if default is None else (default,) * count)
        self.expect(len(values) == count, f"{name} has {len(values)} values, and needs {count}")
        self.expect(least is None or all(value >= least for value in values), f"{name} must be at least {least}")
        return values

    def dimension(self, name: str, rank: int) -> int:
        (value,) = self.integers(name, 1)
        self.expect(0 <= value < rank, f"{name} is {value}, but there are {rank} dimensions")
        return value

    def dimensions(self, name: str, rank: int, optional: bool = False) -> tuple[int, ...]:
        none: tuple[int, ...] = ()
        values = self.attribute(name, literals.integers, none if optional else None)
        valid = len(set(values)) == len(values) and all(0 <= value < rank for value in values)
        self.expect(valid, f"{name} must be distinct dimensions below {rank}, not {list(values)}")
        return values

    def space(self) -> IterationSpace:
        return IterationSpace(self.tensors, self.instruction.position)

    def temporary(self, type: TensorType | None = None) -> Array:
        return self.tensors.temporary(self.instruction.name, type or self.type)

    def inline(
        self, block: HloBlock, arguments: Sequence[Tensor], shadows: Mapping[str, Tensor] | None = None
    ) -> Sequence[Tensor]:
        """Lifts one of the instruction's regions, which sees the values around it."""
        wanted = [each.type for each in arguments]
        fits = [type for _, type in block.parameters] == wanted
        self.expect(fits, f"its body must take {', '.join(map(str, wanted)) or 'nothing'}")
        return self._run(block, arguments, {**self._visible, **(shadows or {})})

    def apply_body(self, takes: Sequence[Element], values: Sequence[Node], gives: Sequence[Element]) -> list[Node]:
        """The one region, on scalars. It becomes part of the instruction's graph, so it can have none of its own."""
        self.expect(len(self.instruction.regions) == 1, "expected a body")
        (block,), graphs = self.instruction.regions, len(self.tensors.graphs)
        outer = {name: self._visible[name] for step in block.body for name in step.operands if name in self._visible}
        scalars = {name: Tensor(x.type, self.tensors.read(x, ())) for name, x in outer.items() if not x.type.rank}
        arguments = [Tensor(TensorType((), element), value) for element, value in zip(takes, values, strict=True)]
        results = self.inline(block, arguments, scalars)
        wanted = [TensorType((), element) for element in gives]
        self.expect([each.type for each in results] == wanted, f"its body must give {', '.join(map(str, wanted))}")
        self.expect(graphs == len(self.tensors.graphs), "its body may only do arithmetic on scalars")
        return [self.tensors.read(each, ()) for each in results]

    def results(
        self, space: IterationSpace, at: Subscripts, types: Sequence[TensorType], values: Sequence[Node]
    ) -> list[Tensor]:
        arrays = list(map(self.temporary, types))
        space.store(*((array, at, value) for array, value in zip(arrays, values, strict=True)))
        return list(map(Tensor, types, arrays))

    def result(self, space: IterationSpace, at: Subscripts, value: Node) -> list[Tensor]:
        return self.results(space, at, [self.type], [value])

    def tabulate(self, element: Callable[[Subscripts], Node]) -> list[Tensor]:
        """The result whose element at each place is given."""
        space = self.space()
        at = space.over(self.type.shape)
        return self.result(space, at, element(at))


Lifter = Callable[[OpUse], Sequence[Tensor]]
