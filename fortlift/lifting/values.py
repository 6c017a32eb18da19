"""Expressions and assignments during a symbolic run: which variables are nodes, and which are memory."""

import itertools
import math
from collections import ChainMap
from collections.abc import Hashable
from dataclasses import dataclass, replace

from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.frontend.nest import Apply, Bound, Const, Expr, Loop, Nest, Ref, Variable
from fortlift.frontend.nest_walk import statements_in
from fortlift.lifting import survey
from fortlift.lifting.assumptions import Assumptions
from fortlift.lifting.blocks import divided
from fortlift.lifting.conditions import implies
from fortlift.lifting.memory import RunPlace, SymbolicMemory
from fortlift.lifting.reductions import Reductions
from fortlift.lifting.variables import Variables
from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Access, Array, ArrayBound, Assumption, Axis, Index, Node

# A private array up to this size is so many scalars. A larger one lives in memory, a copy for each iteration.
LARGEST_ARRAY_OF_SCALARS = 128
# A subscript that an IF chose is read once for each choice, up to this many.
MOST_CHOICES = 8


@dataclass(frozen=True)
class HeldScalar:
    """A value that needs no memory: a scalar, an element of a small private array, or "this block was left"."""

    name: str
    type: Type
    variable: Variable | None = None
    subscripts: tuple[int, ...] = ()

    @property
    def label(self) -> str:
        return "_".join(map(str, (self.name, *self.subscripts)))


@dataclass(frozen=True)
class _Temporary:
    """Memory for a private array. Its subscripts are the array's own, from 0, and then those of the copy."""

    array: Array
    lower_bounds: tuple[Index, ...]
    copy: tuple[Index, ...]  # this iteration's


# None marks a value that is undefined. A scalar of the program that is not listed still has its value in memory.
# Each arm of an IF has a layer of its own.
Scalars = ChainMap[HeldScalar, Node | None]


class Values:
    def __init__(self, build: Builder, nest: Nest, variables: Variables) -> None:
        self._build = build
        self._variables = variables
        self._written = {
            variables.array(each) for each in survey.assigned(nest.body) if each.rank or each in nest.live_out
        }
        loops = [each for each in statements_in(nest.body) if isinstance(each, Loop)]
        private = {variable for loop in loops for variable in loop.private}
        self._private: dict[Variable, tuple[Axis, ...] | None] = {}  # arrays, and the loops that have a copy each
        self._temporaries: dict[Variable, _Temporary] = {}
        self._sizes: dict[Hashable, Axis] = {}  # private arrays share them, since a nest may have only so many axes
        self.scalars: Scalars = ChainMap()
        self.memory = SymbolicMemory(build, self._written)
        reduced = {variables.array(each.variable): each for each in nest.reductions if each.variable not in private}
        self.assumptions = Assumptions(build, self.memory)
        self.expected: dict[Variable, Assumption] = {}  # flags that are assumed only where they are used
        self._written.update(reduced)
        self.reductions = Reductions(build, self.memory, reduced, nest.position)

    def scalars_of(self, variable: Variable) -> list[HeldScalar]:
        """The scalars that a variable is; none if it is memory or a reduction."""
        type = self._variables.device_type(variable.type)
        if self.is_reduction(variable) or (variable.rank and variable.home and variable not in self._private):
            return []
        ranges = [
            range(int(lower.value), int(upper.value) + 1)
            for lower, upper in variable.bounds
            if isinstance(lower, Const) and isinstance(upper, Const)
        ]
        if len(ranges) < variable.rank or math.prod(map(len, ranges)) > LARGEST_ARRAY_OF_SCALARS:
            return []
        return [HeldScalar(variable.name, type, variable, subscripts) for subscripts in itertools.product(*ranges)]

    def is_reduction(self, variable: Variable) -> bool:
        return self._variables.array(variable) in self.reductions.combiners

    def _reduces(self, variable: Variable, place: RunPlace) -> bool:
        """Before and after its loops, a reduction's variable is plain memory."""
        return bool(place.loops) and self.is_reduction(variable)

    def make_private(self, variable: Variable, loops: tuple[Axis, ...]) -> None:
        if variable.rank:
            self._private[variable] = loops
            self._temporaries.pop(variable, None)
        self.scalars.update(dict.fromkeys(self.scalars_of(variable)))

    def end_private(self, variable: Variable) -> None:
        self._private.pop(variable, None)
        self._temporaries.pop(variable, None)

    def current(self, scalar: HeldScalar, place: RunPlace) -> Node | None:
        if scalar not in self.scalars:
            if not (scalar.variable and scalar.variable.home and not scalar.variable.rank):
                return None
            return self.memory.read(Access(self._variables.array(scalar.variable)), place)
        value = self.scalars[scalar]
        # `if (c) t = x` and later `if (c) y = t` need no earlier value of t.
        while value and value.op is Op.SELECT and place.mask is not self._build.true:
            condition, yes, no = value.args
            if implies(place.mask, condition):
                value = yes
            elif implies(place.mask, self._build.negation(condition)):
                value = no
            else:
                break
        return value

    def evaluate(self, expr: Expr, place: RunPlace) -> Node:
        build = self._build
        match expr:
            case Const(value, type):
                return build.splat(value, self._variables.device_type(type))
            case Bound(variable, dimension, upper, type):
                return build.convert(build.bound(ArrayBound(self._variables.array(variable), dimension, upper)), type)
            case Ref(variable) if variable in self.expected:
                return build.true if self.assumptions.assume(self.expected[variable], place.mask) else build.false
            case Apply(Op.SELECT, (Ref(variable) as flag, yes, no)) if variable in self.expected:
                return self.evaluate(yes if self.evaluate(flag, place) is build.true else no, place)
            case Ref(variable, subscripts):
                return self._load(variable, [self.evaluate(each, place) for each in subscripts], place)
            case Apply(op, args, type):
                type = self._variables.device_type(type)
                if op is Op.SELECT or (type is Type.BOOL and op in (Op.AND, Op.OR)):
                    place = replace(place, lazy=True)
                operands = [self.evaluate(arg, place) for arg in args]
                is_division = op in (Op.DIV, Op.REM) and type.is_integer
                if is_division and (block := divided(build, op, operands[0], operands[1], place.loops)):
                    return block
                result = build.convert(operands[0], type) if op is Op.CONVERT else build.apply(op, *operands)
                if result.type is not type:
                    raise KeepOnCpu("it uses the bits of a real(8), which demotion changes; pass --real8 emulate")
                return result

    def assign(self, target: Ref, value: Node, place: RunPlace, position: Position) -> None:
        build, variable = self._build, target.variable
        subscripts = [self.evaluate(each, place) for each in target.subscripts]
        if self._reduces(variable, place):
            self.reductions.assign(self.access(variable, subscripts, place), value, place, position)
        elif elements := self.scalars_of(variable):
            for element, hit in self._candidates(elements, subscripts):
                build.names.setdefault(value, element.label)
                old = self.scalars.get(element)
                self.scalars[element] = build.select(hit, value, old) if old else value
        else:
            self.memory.write(self.access(variable, subscripts, place), value, place, position)

    def access(self, variable: Variable, subscripts: list[Node], place: RunPlace) -> Access:
        indices = tuple(map(index.of, subscripts))
        if (variable.home and variable not in self._private) or self.is_reduction(variable):
            return Access(self._variables.array(variable), indices)
        if variable not in self._temporaries:
            self._temporaries[variable] = self._temporary(variable, place)
        temporary = self._temporaries[variable]
        return Access(temporary.array, (*map(index.subtract, indices, temporary.lower_bounds), *temporary.copy))

    def _temporary(self, variable: Variable, place: RunPlace) -> _Temporary:
        build = self._build
        bounds = [[build.convert(self.evaluate(each, place), Type.I64) for each in pair] for pair in variable.bounds]
        fixed = all(not node.axes and self.memory.is_addressable(node) for pair in bounds for node in pair)
        if len(bounds) < variable.rank or not fixed:
            raise KeepOnCpu(
                f"the size of the private array {variable.spelling} is not known before the loop; "
                "declare it with the largest size that it needs, and use a section of that"
                if variable.spelling
                else "it needs a copy of an array whose size is not known before the loop"
            )
        loops = self._private.get(variable) or ()
        one = build.splat(1, Type.I64)
        own = (
            self._sizes.setdefault((d, *pair), Axis(variable.name, pair[0], pair[1], one))
            for d, pair in enumerate(bounds)
        )
        shape = (*own, *loops)
        type = self._variables.device_type(variable.type)
        array = Array(variable.name, type, len(shape), shape=shape, spelling=variable.spelling)
        self._written.add(array)
        lower_bounds = tuple(index.of(lower) for lower, _ in bounds)
        return _Temporary(array, lower_bounds, tuple(index.of(build.iota(axis)) for axis in loops))

    def _load(self, variable: Variable, subscripts: list[Node], place: RunPlace) -> Node:
        if self._reduces(variable, place):
            return self.reductions.running_value(self.access(variable, subscripts, place))
        if not (elements := self.scalars_of(variable)):
            return self._load_each_choice(self.access(variable, subscripts, place), place, MOST_CHOICES)
        value = None
        for element, hit in self._candidates(elements, subscripts):
            if held := self.current(element, place):
                value = self._build.select(hit, held, value) if value else held
        if value is None:
            name = self._variables.array(variable).shown
            raise KeepOnCpu(
                f"{name} is private, and is used before it has a value; "
                "set it first, or make it firstprivate if its value from before the loop is meant"
                if variable.home
                else f"{name} is used before it has a value; set it first"
            )
        return value

    def _load_each_choice(self, access: Access, place: RunPlace, choices: int) -> Node:
        """`q(merge(i - 1, i, c))` is `merge(q(i - 1), q(i), c)`: two plain slices in place of a gather."""
        build = self._build
        chosen = [atom for atom in access.atoms if atom.op is Op.SELECT and atom.axes]
        if not chosen or choices < 2:
            return self.memory.read(access, place)
        condition = chosen[0].args[0]
        arms = []
        for arm, holds in ((1, condition), (2, build.negation(condition))):
            picks = {atom: atom.args[arm] for atom in chosen if atom.args[0] is condition}
            where = replace(place, mask=build.both(place.mask, holds))
            arms.append(self._load_each_choice(build.rewrite_access(access, picks), where, choices // 2))
        return build.select(condition, *arms)

    def _candidates(self, elements: list[HeldScalar], subscripts: list[Node]) -> list[tuple[HeldScalar, Node]]:
        """The elements that the subscripts may name, each with the condition that they do."""
        build = self._build
        known = [constant_of(subscript) for subscript in subscripts]
        found = []
        for element in elements:
            if all(value in (None, own) for value, own in zip(known, element.subscripts, strict=True)):
                hit = build.true
                for subscript, own in zip(subscripts, element.subscripts, strict=True):
                    hit = build.both(hit, build.apply(Op.EQ, build.low_word(subscript), build.splat(own, Type.I32)))
                found.append((element, hit))
        return found
