"""Asks isl whether two accesses can meet. No other module knows isl, and no user's name reaches it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import islpy as isl

from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import READS, Op
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Axis, Footprint, Index, Node, walk

# A conflict that every run with this many iterations has is a fact about the loop, not about one call of it.
MANY_ITERATIONS = 10**6
# Each select, min or max can double isl's work, so a larger expression counts as not affine.
LARGEST_EXPRESSION = 80
MOST_OPERATIONS = 1_000_000  # of isl's, for one question


@dataclass(frozen=True)
class Instance:
    """One side of a conflict: the values of the DO variables, and the subscripts."""

    indices: dict[Axis, int]
    subscripts: tuple[int, ...]


@dataclass(frozen=True)
class Conflict:
    """Two accesses may meet. Without a witness, that depends on values that only a run knows."""

    witness: tuple[Instance, Instance] | None


@contextmanager
def _within_patience() -> Iterator[None]:
    """isl's time can be exponential, so each question has an allowance."""
    isl.DEFAULT_CONTEXT.set_max_operations(MOST_OPERATIONS)
    isl.DEFAULT_CONTEXT.reset_operations()
    try:
        yield
    except isl.Error:
        raise KeepOnCpu("its subscripts and conditions are too intricate to analyse; simplify them") from None


@_within_patience()
def across(build: Builder, first: Footprint, second: Footprint, same: Sequence[Axis], axis: Axis) -> Conflict | None:
    """Whether they meet in different iterations of `axis`, and one iteration of each of `same`. None proves not."""
    pair = _Pair(build, (first, second), same)
    meetings = pair.meetings & pair.iota(0, axis).ne_set(pair.iota(1, axis))
    if meetings.is_empty():
        return None
    return Conflict(pair.witness(meetings) if pair.exact and pair.is_inevitable(meetings) else None)


@_within_patience()
def may_meet(build: Builder, first: Footprint, second: Footprint, same: Sequence[Axis]) -> bool:
    return not _Pair(build, (first, second), same).meetings.is_empty()


@_within_patience()
def may_follow(
    build: Builder, first: Footprint, second: Footprint, same: Sequence[Axis], serial: Sequence[Axis]
) -> bool:
    """Whether `second` may meet `first` in a later iteration of the serial axes."""
    pair = _Pair(build, (first, second), same)
    meetings = pair.meetings
    for axis in serial:
        if not (meetings & pair.iota(0, axis).lt_set(pair.iota(1, axis))).is_empty():
            return True
        meetings &= pair.iota(0, axis).eq_set(pair.iota(1, axis))
    return False


class _Pair:
    """Two accesses in one space, with a dimension for each iota of each. What is not affine is left out."""

    def __init__(self, build: Builder, sides: tuple[Footprint, Footprint], same: Sequence[Axis]) -> None:
        self._build = build
        self._sides = sides
        self._same = frozenset(same)
        self._dimensions = [(side, axis) for side in (0, 1) for axis in sides[side].axes]
        self._space = isl.Space.set_alloc(isl.DEFAULT_CONTEXT, 0, len(self._dimensions))
        self._everything = isl.Set.universe(self._space)
        self._parameters: dict[tuple[Node, ...], isl.PwAff] = {}
        self._in_range = [{build.in_range(axis) for axis in side.axes} for side in sides]
        self.exact = True
        self._domain = self._iterations(0) & self._iterations(1)
        self.meetings = self._domain
        for axis in same:
            self.meetings &= self.iota(0, axis).eq_set(self.iota(1, axis))
        for one, other in zip(sides[0].access.subscripts, sides[1].access.subscripts, strict=True):
            left, right = self._index(one, 0), self._index(other, 1)
            if left is None or right is None:
                self.exact = False
            else:
                self.meetings &= left.eq_set(right)

    def iota(self, side: int, axis: Axis) -> isl.PwAff:
        return _variable(self._space, isl.dim_type.set, self._dimensions.index((side, axis)))

    def is_inevitable(self, meetings: isl.Set) -> bool:
        """Whether they meet for all values of the parameters that give the loops many iterations."""
        large = self._domain
        for side, axis in self._dimensions:
            large = _narrowed(large, self.iota(side, axis).ge_set(self._constant(MANY_ITERATIONS)))
        return bool(large.params().is_subset(meetings.params()))

    def witness(self, meetings: isl.Set) -> tuple[Instance, Instance] | None:
        """The earliest meeting, for bounds that look ordinary."""
        one = self._constant(1)
        for parameter in self._parameters.values():
            meetings = _narrowed(meetings, parameter.ge_set(one))
        for side, axis in reversed(self._dimensions):
            meetings &= self.iota(side, axis).eq_set(self._constant(self._least(self.iota(side, axis), meetings)))
        instances = []
        for side, footprint in enumerate(self._sides):
            forms = [self._value(self._build.index_value(axis), side) for axis in footprint.axes]
            forms += [self._index(subscript, side) for subscript in footprint.access.subscripts]
            numbers = []
            for form in forms:
                if form is None:
                    return None
                numbers.append(self._least(form, meetings))
                meetings &= form.eq_set(self._constant(numbers[-1]))
            count = len(footprint.axes)
            instances.append(Instance(dict(zip(footprint.axes, numbers, strict=False)), tuple(numbers[count:])))
        return instances[0], instances[1]

    @staticmethod
    def _least(form: isl.PwAff, where: isl.Set) -> int:
        values = isl.Map.from_pw_aff(form).intersect_domain(where).range()
        values = values.project_out(isl.dim_type.param, 0, values.dim(isl.dim_type.param))
        least = values.dim_min_val(0)
        value = least if least.is_int() else values.sample_point().get_coordinate_val(isl.dim_type.set, 0)
        return int(value.to_python())

    def _constant(self, value: str | int) -> isl.PwAff:
        return isl.PwAff.val_on_domain(self._everything, isl.Val(str(value)))

    def _iterations(self, side: int) -> isl.Set:
        footprint = self._sides[side]
        points = self._condition(footprint.guard, side, holds=True)
        for axis in footprint.axes:
            points &= self.iota(side, axis).ge_set(self._constant(0))
            step = constant_of(axis.step)
            value, stop = self._value(self._build.index_value(axis), side), self._value(axis.stop, side)
            if not step or value is None or stop is None:
                self.exact &= axis in self._same  # which iteration both are in does not decide whether they meet
            else:
                points &= value.le_set(stop) if step > 0 else value.ge_set(stop)
        return points

    def _condition(self, node: Node, side: int, holds: bool) -> isl.Set:
        """A set that holds all the points where the node is `holds`, and perhaps more."""
        exact = self._truth(node, side)
        if exact is not None:
            return exact if holds else exact.complement()
        if node.op is Op.NOT:
            return self._condition(node.args[0], side, not holds)
        if node.op in (Op.AND, Op.OR) and len(walk([node])) <= LARGEST_EXPRESSION:
            first, second = (self._condition(arg, side, holds) for arg in node.args)
            return first & second if (node.op is Op.AND) == holds else first | second
        self.exact = False
        return self._everything

    def _truth(self, node: Node, side: int) -> isl.Set | None:
        """Exactly the points where a condition holds."""
        if node in self._in_range[side]:  # the loops' own bounds say the same, and without wrapping
            return self._everything
        if node.op is Op.SPLAT:
            return self._everything if node.detail else self._everything.complement()
        if len(walk([node])) <= LARGEST_EXPRESSION:
            if node.op in (Op.AND, Op.OR, Op.NOT):
                parts = [part for arg in node.args if (part := self._truth(arg, side)) is not None]
                if len(parts) == len(node.args):
                    if node.op is Op.NOT:
                        return parts[0].complement()
                    return parts[0] & parts[1] if node.op is Op.AND else parts[0] | parts[1]
            elif node.op in (Op.LT, Op.LE, Op.EQ) and node.args[0].type.is_integer:
                left, right = (self._value(arg, side) for arg in node.args)
                if left is not None and right is not None:
                    return {Op.LT: left.lt_set, Op.LE: left.le_set, Op.EQ: left.eq_set}[node.op](right)
        flag = self._unknown((node,))  # any other condition is a parameter's sign
        return None if flag is None else flag.ge_set(self._constant(1))

    def _index(self, index: Index, side: int) -> isl.PwAff | None:
        total = self._constant(index.constant)
        for factors, coefficient in index.terms:
            term = self._value(factors[0], side) if len(factors) == 1 else self._unknown(factors)
            if term is None:
                return None
            total = total.add(term.mul(self._constant(coefficient)))
        return total

    def _value(self, node: Node, side: int) -> isl.PwAff | None:
        if node.op is Op.SPLAT:
            return self._constant(str(node.detail))
        if node.op is Op.IOTA:
            return self.iota(side, node.axis)
        small = node.args and len(walk([node])) <= LARGEST_EXPRESSION
        form = self._operation(node, side) if small else None
        return self._unknown((node,)) if form is None else form

    def _operation(self, node: Node, side: int) -> isl.PwAff | None:
        forms = [form for arg in node.args if arg.type.is_integer and (form := self._value(arg, side)) is not None]
        constants = [constant_of(arg) for arg in node.args]
        match node.op, forms:
            case Op.ADD | Op.SUB | Op.MIN | Op.MAX, [x, y]:
                return {Op.ADD: x.add, Op.SUB: x.sub, Op.MIN: x.min, Op.MAX: x.max}[node.op](y)
            case Op.MUL, [x, y] if constants != [None, None]:
                return x.mul(y)
            case Op.DIV | Op.REM, [x, y] if (constants[1] or 0) > 0:
                return x.tdiv_q(y) if node.op is Op.DIV else x.tdiv_r(y)
            case Op.NEG, [x]:
                return x.neg()
            case Op.CONVERT, [x] if node.type.bytes > node.args[0].type.bytes or _is_size(node.args[0]):
                return x
            case Op.SELECT, [yes, no] if (where := self._truth(node.args[0], side)) is not None:
                return yes.intersect_domain(where).union_add(no.subtract_domain(where))
        return None

    def _unknown(self, factors: tuple[Node, ...]) -> isl.PwAff | None:
        """A parameter, for a product that has one value on both sides."""
        if not is_parameter(factors, self._same):
            return None
        if factors not in self._parameters:
            name = f"p{len(self._parameters)}"
            space = self._space.add_dims(isl.dim_type.param, 1).set_dim_name(isl.dim_type.param, 0, name)
            self._parameters[factors] = _variable(space, isl.dim_type.param, 0)
        return self._parameters[factors]


def is_parameter(factors: Sequence[Node], same: Collection[Axis]) -> bool:
    """Whether a product has one value throughout an iteration of those axes."""
    if not all(axis in same for node in factors for axis in node.axes):
        return False
    return not any(map(_may_change, walk(factors, through_subscripts=True)))


def _narrowed(points: isl.Set, wish: isl.Set) -> isl.Set:
    """The points that meet the wish, or all of them if none does."""
    wished = points & wish
    return points if wished.is_empty() else wished


def _is_size(node: Node) -> bool:
    """Whether it is an extent, as SIZE gives it. A program must ask for that in a kind that can hold it."""
    return node.op is Op.MAX and constant_of(node.args[1]) == 0


def _may_change(node: Node) -> bool:
    """Whether it is a carried value, or a read of an array that the nest writes."""
    return node.op in (Op.CARRY, Op.FINAL) or (node.op in READS and node.access.epoch != 0)


def _variable(space: isl.Space, kind: isl.dim_type, number: int) -> isl.PwAff:
    """It is built directly, since isl's parser would take most of the time of a proof."""
    return isl.PwAff.var_on_domain(isl.LocalSpace.from_space(space), kind, number)
