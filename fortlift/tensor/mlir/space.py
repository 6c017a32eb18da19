"""Tensors whose dimensions are axes: how they are made, reshaped, reduced and walked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fortlift.ops import Number, Type
from fortlift.tensor.graph import Axis
from fortlift.tensor.mlir.text import MlirBlock, Typed, commas, listed, literal, tensor_type

Axes = tuple[Axis, ...]
Step = Callable[["Space", list[str]], list[str]]


@dataclass(frozen=True)
class Value:
    """A tensor with a dimension for each axis, or a plain scalar if there is none."""

    name: str
    element: Type
    axes: Axes = ()
    constant: Number | None = None

    @property
    def type(self) -> str:
        return tensor_type(len(self.axes), self.element) if self.axes else self.element.value

    @property
    def typed(self) -> Typed:
        return Typed(self.name, self.type)


@dataclass(frozen=True)
class Space:
    """A place in a function, and what is known there about the axes."""

    block: MlirBlock
    extents: dict[Axis, str]  # outermost first, which is the usual order of a tensor's dimensions
    held: Mapping[Axis, str] = field(default_factory=dict)  # the iteration, inside a loop over the axis
    in_linalg: bool = False  # inside the body of a linalg operation

    def nested(self, in_linalg: bool = False) -> Space:
        return replace(self, block=MlirBlock(self.block), in_linalg=self.in_linalg or in_linalg)

    def axes_of(self, values: Sequence[Value]) -> Axes:
        return tuple(axis for axis in self.extents if any(axis in value.axes for value in values))

    def constant(self, value: Number, type: Type) -> Value:
        text = literal(value, type)
        hint = text if type is Type.BOOL else "c" + text.replace(" : ", "_").replace("-", "m").replace("+", "")
        return Value(self.block.constant(f"arith.constant {text}", hint), type, (), value)

    def empty(self, axes: Axes, type: Type) -> Typed:
        tensor, sizes = tensor_type(len(axes), type), commas(self.extents[axis] for axis in axes)
        return Typed(self.block.emit(f"tensor.empty({sizes}) : {tensor}", "empty"), tensor)

    def boxed(self, value: Value, hint: str = "") -> Typed:
        """The value as a tensor, of rank 0 if need be."""
        if value.axes:
            return value.typed
        tensor = tensor_type(0, value.element)
        # IREE cannot put a single logical into a tensor, except by filling it.
        operation = (
            self._fill(value, ()) if value.element is Type.BOOL else f"tensor.from_elements {value.name} : {tensor}"
        )
        return Typed(self.block.emit(operation, hint), tensor)

    def _fill(self, scalar: Value, axes: Axes) -> str:
        """This is tensor.splat, which IREE cannot compile."""
        output = self.empty(axes, scalar.element)
        return f"linalg.fill ins({listed([scalar.typed])}) outs({listed([output])}) -> {output.type}"

    def unboxed(self, name: str, type: Type, axes: Axes) -> Value:
        return Value(name if axes else self.block.emit(f"tensor.extract {name}[] : {tensor_type(0, type)}"), type, axes)

    def spread(self, value: Value, axes: Axes) -> Value:
        """The value with exactly these axes, in this order."""
        if value.axes == axes:
            return value
        result = replace(value, axes=axes)
        if not value.axes:
            operation = self._fill(value, axes)
        elif len(value.axes) == len(axes):
            operands = f"ins({listed([value.typed])}) outs({listed([self.empty(axes, value.element)])})"
            operation = f"linalg.transpose {operands} permutation = {[value.axes.index(axis) for axis in axes]}"
        else:
            ordered = self.spread(value, tuple(axis for axis in axes if axis in value.axes))
            operands = f"ins({listed([ordered.typed])}) outs({listed([self.empty(axes, value.element)])})"
            added = [number for number, axis in enumerate(axes) if axis not in value.axes]
            operation = f"linalg.broadcast {operands} dimensions = {added}"
        return replace(result, name=self.block.emit(operation))

    def _window(self, axes: Axes) -> str:
        offsets = commas(self.held.get(axis, 0) for axis in axes)
        sizes = commas(1 if axis in self.held else self.extents[axis] for axis in axes)
        return f"[{offsets}] [{sizes}] {[1] * len(axes)}"

    def pick(self, whole: Value) -> Value:
        """The part of a tensor that belongs to the held iterations."""
        part = replace(whole, axes=tuple(axis for axis in whole.axes if axis not in self.held))
        if part.axes == whole.axes:
            return whole
        if part.axes:
            operation = f"tensor.extract_slice {whole.name}{self._window(whole.axes)} : {whole.type} to {part.type}"
        else:
            operation = f"tensor.extract {whole.name}[{commas(self.held[axis] for axis in whole.axes)}] : {whole.type}"
        return replace(part, name=self.block.emit(operation))

    def put(self, part: Value, whole: Value) -> Value:
        """The reverse of `pick`."""
        part = self.spread(part, tuple(axis for axis in whole.axes if axis not in self.held))
        source = self.boxed(part)
        operands = f"{source.name} into {whole.name}{self._window(whole.axes)}"
        return replace(whole, name=self.block.emit(f"tensor.insert_slice {operands} : {source.type} into {whole.type}"))

    def reduce(self, value: Value, initial: Value, combine: Callable[[Space, Value, Value], Value]) -> Value:
        """Combine into `initial`, along the axes that it lacks."""
        inner = self.nested(in_linalg=True)
        element, total = (Value(inner.block.name(hint), value.element) for hint in ("in", "out"))
        body = inner.block.region("linalg.yield", [combine(inner, total, element).typed])
        dimensions = [number for number, axis in enumerate(value.axes) if axis not in initial.axes]
        name = self.block.emit(
            f"linalg.reduce ins({listed([value.typed])}) outs({listed([self.boxed(initial)])}) "
            f"dimensions = {dimensions} ({element.name}: {element.type}, {total.name}: {total.type}) {body}"
        )
        return self.unboxed(name, value.element, initial.axes)

    def generic(
        self, output: Typed, rank: int, type: Type, element: Callable[[Space, list[str], Value], Value], hint: str
    ) -> str:
        """A tensor shaped like `output`, with each element made from its position and its value there."""
        inner = self.nested(in_linalg=True)
        old = Value(inner.block.name("out"), type)
        position = [inner.block.emit_several(f"linalg.index {number} : index", ["at"])[0] for number in range(rank)]
        new = element(inner, position, old)
        dimensions = commas(f"d{number}" for number in range(rank))
        kinds = commas(['"parallel"'] * rank)
        body = inner.block.region("linalg.yield", [new.typed], f"^bb0({old.name}: {old.type}):")
        return self.block.emit(
            f"linalg.generic {{indexing_maps = [affine_map<({dimensions}) -> ({dimensions})>], "
            f"iterator_types = [{kinds}]}} outs({listed([output])}) {body} -> {output.type}",
            hint,
        )

    def tabulate(self, axes: Axes, type: Type, element: Callable[[Space], Value], hint: str = "") -> Value:
        """A value made one element at a time, with the axes held."""
        if not axes:
            return element(self)

        def at(inner: Space, position: list[str], _: Value) -> Value:
            return element(replace(inner, held={**self.held, **dict(zip(axes, position, strict=True))}))

        return Value(self.generic(self.empty(axes, type), len(axes), type, at, hint), type, axes)

    def _loop(self, counter: str, stop: str, initial: Sequence[Typed], hints: Sequence[str], step: Step) -> list[str]:
        inner = self.nested()
        current = [inner.block.name(hint) for hint in hints]
        body = inner.block.region("scf.yield", _renamed(initial, step(inner, current)))
        bindings = commas(f"{inside} = {outside.name}" for inside, outside in zip(current, initial, strict=True))
        return self.block.emit_several(
            f"scf.for {counter} = {self.block.index(0)} to {stop} step {self.block.index(1)} "
            f"iter_args({bindings}) -> ({commas(each.type for each in initial)}) {body}",
            hints,
        )

    def repeat(self, times: int, initial: Sequence[Typed], hints: Sequence[str], step: Step) -> list[str]:
        """An scf.for loop, which passes the values from each iteration to the next."""
        return self._loop(self.block.name("turn"), self.block.index(times), initial, hints, step)

    def repeat_while(
        self, test: Callable[[Space, list[str]], str], initial: Sequence[Typed], hints: Sequence[str], step: Step
    ) -> list[str]:
        """An scf.while loop, which passes the values from each iteration to the next."""
        before, after = self.nested(), self.nested()
        asked, given = ([each.block.name(hint) for hint in hints] for each in (before, after))
        first = before.block.region(f"scf.condition({test(before, asked)})", _renamed(initial, asked))
        label = f"^bb0({commas(f'{each.name}: {each.type}' for each in _renamed(initial, given))}):"
        second = after.block.region("scf.yield", _renamed(initial, step(after, given)), label)
        bindings = commas(f"{inside} = {outside.name}" for inside, outside in zip(asked, initial, strict=True))
        types = commas(each.type for each in initial)
        return self.block.emit_several(f"scf.while ({bindings}) : ({types}) -> ({types}) {first} do {second}", hints)

    def walk(self, axes: Axes, initial: Sequence[Typed], hints: Sequence[str], step: Step) -> list[str]:
        """Repeats over the points of the axes. It is one loop, as IREE loses sizes in nested ones."""
        if not axes:
            return step(self, [each.name for each in initial])
        counter, points = self.block.name(".".join(axis.name for axis in axes)), self.extents[axes[0]]
        for axis in axes[1:]:
            points = self.on_indices("muli", points, self.extents[axis], "points")

        def at_point(inner: Space, current: list[str]) -> list[str]:
            held, rest = dict(self.held), counter
            for axis in reversed(axes[1:]):
                held[axis] = inner.on_indices("remui", rest, self.extents[axis], axis.name)
                rest = inner.on_indices("divui", rest, self.extents[axis], axes[0].name if axis is axes[1] else "")
            return step(replace(inner, held=held | {axes[0]: rest}), current)

        return self._loop(counter, points, initial, hints, at_point)

    def when(
        self,
        condition: str | None,
        otherwise: Sequence[Typed],
        hints: Sequence[str],
        then: Callable[[Space], list[str]],
    ) -> list[str]:
        """An scf.if that replaces the values, unless there is no condition."""
        if condition is None:
            return then(self)
        inner = self.nested()
        first = inner.block.region("scf.yield", _renamed(otherwise, then(inner)))
        second = MlirBlock(self.block).region("scf.yield", otherwise)
        types = commas(each.type for each in otherwise)
        return self.block.emit_several(f"scf.if {condition} -> ({types}) {first} else {second}", hints)

    def compare(self, predicate: str, first: str, second: str, hint: str = "") -> str:
        return self.block.emit(f"arith.cmpi {predicate}, {first}, {second} : index", hint)

    def on_indices(self, operation: str, first: str, second: str, hint: str = "") -> str:
        return self.block.emit(f"arith.{operation} {first}, {second} : index", hint)

    def choose(self, condition: str, yes: str, no: str) -> str:
        return self.block.emit(f"arith.select {condition}, {yes}, {no} : index")

    def all_of(self, conditions: Sequence[str]) -> str | None:
        total = None
        for condition in conditions:
            total = self.block.emit(f"arith.andi {total}, {condition} : i1") if total else condition
        return total


def _renamed(values: Sequence[Typed], names: Sequence[str]) -> list[Typed]:
    return [Typed(name, value.type) for name, value in zip(names, values, strict=True)]
