"""Makes the nodes of a graph, so that equal nodes are one object and already simplified."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from fortlift.constants import exact_reciprocal, fold, representable
from fortlift.diagnostics import Position
from fortlift.ops import COMPARISONS, READS, Number, Op, Type
from fortlift.tensor import index as polynomial
from fortlift.tensor.graph import Access, ArrayBound, Axis, Cell, Detail, Index, Node, Store, walk

# Beyond this, a constant power is left to a loop on the device.
LONGEST_EXPANDED_POWER = 64

# On finite constants these give the evaluator's bits. The rest are left to the constant-folding pass.
_FOLDED = COMPARISONS | {Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.REM, Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.CONVERT}
_FOLDED |= {Op.AND, Op.OR, Op.XOR, Op.NOT}

Move = Callable[[Access], Access]  # gives each access another array or epoch


def constant_of(node: Node) -> Number | None:
    return node.detail if isinstance(node.detail, Number) else None


def _key(op: Op, type: Type, args: tuple[Node, ...], detail: Detail) -> Hashable:
    # 0.0 == -0.0, so floats are keyed by their spelling.
    return op, type, args, detail.hex() if isinstance(detail, float) else detail


class Builder:
    def __init__(self, first_number: int = 0) -> None:
        """To build on another builder's nodes, start past their numbers."""
        self._first_number = first_number
        self._nodes: dict[Hashable, Node] = {}
        self.position: Position | None = None
        self.names: dict[Node, str] = {}
        self.true = self.splat(True, Type.BOOL)
        self.false = self.splat(False, Type.BOOL)

    @staticmethod
    def continuing(nodes: Sequence[Node]) -> "Builder":
        """A builder that takes the nodes of a finished program as its own."""
        build = Builder(max((node.number for node in nodes), default=-1) + 1)
        build._nodes |= {_key(node.op, node.type, node.args, node.detail): node for node in nodes}
        build.true, build.false = build.splat(True, Type.BOOL), build.splat(False, Type.BOOL)
        return build

    def __len__(self) -> int:
        return len(self._nodes)

    @contextmanager
    def at(self, position: Position | None) -> Iterator[None]:
        """The nodes made meanwhile come from this line of the source."""
        outer, self.position = self.position, position or self.position
        try:
            yield
        finally:
            self.position = outer

    def _intern(self, op: Op, type: Type, args: tuple[Node, ...], detail: Detail, axes: frozenset[Axis]) -> Node:
        key = _key(op, type, args, detail)
        if key not in self._nodes:
            self._nodes[key] = Node(op, type, args, detail, axes, self._first_number + len(self._nodes), self.position)
        return self._nodes[key]

    def splat(self, value: Number, type: Type) -> Node:
        return self._intern(Op.SPLAT, type, (), representable(value, type), frozenset())

    def iota(self, axis: Axis) -> Node:
        return self._intern(Op.IOTA, Type.I32, (), axis, frozenset({axis}))

    def read(self, access: Access) -> Node:
        op = Op.EXTRACT_SLICE if polynomial.is_slice(access) else Op.GATHER
        return self._intern(op, access.array.type, (), access, access.axes)

    def bound(self, bound: ArrayBound) -> Node:
        return self._intern(Op.BOUND, Type.I64, (), bound, frozenset())

    def carried(self, op: Op, cell: Cell, type: Type, axes: Iterable[Axis]) -> Node:
        """The CARRY or FINAL node of a cell."""
        return self._intern(op, type, (), cell, frozenset(axes))

    def convert(self, value: Node, type: Type) -> Node:
        return value if value.type is type else self._operation(Op.CONVERT, type, (value,))

    def low_word(self, value: Node) -> Node:
        """An integer modulo 2**32, with as little 64-bit arithmetic as can be. It is not for a subscript."""
        if value.type is not Type.I64:
            return value
        if value.op in (Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.SELECT):
            return self.apply(value.op, *map(self.low_word, value.args))
        if value.op is Op.CONVERT and value.args[0].type is Type.I32:
            return value.args[0]
        return self.convert(value, Type.I32)

    def apply(self, op: Op, *args: Node) -> Node:
        """Makes any element-wise operation but CONVERT."""
        return self._operation(op, op.result(*(arg.type for arg in args)), args)

    def with_operands(self, node: Node, args: Sequence[Node]) -> Node:
        """The node's operation on other values. A leaf stays as it is."""
        return self._operation(node.op, node.type, tuple(args)) if args else node

    def select(self, condition: Node, yes: Node, no: Node) -> Node:
        return self.apply(Op.SELECT, condition, yes, no)

    def both(self, first: Node, second: Node) -> Node:
        return self.apply(Op.AND, first, second)

    def negation(self, condition: Node) -> Node:
        return self.apply(Op.NOT, condition)

    def _operation(self, op: Op, type: Type, args: tuple[Node, ...]) -> Node:
        known = [value for arg in args if (value := constant_of(arg)) is not None]
        is_foldable = op in _FOLDED and len(known) == len(args) and all(map(math.isfinite, known))
        if is_foldable and (value := fold(op, type, known)) is not None:
            return self.splat(value, type)
        simpler = self._simplify_logic(op, args) or self._simplify_arithmetic(op, type, args)
        return simpler or self._intern(op, type, args, None, frozenset().union(*(arg.axes for arg in args)))

    def _simplify_logic(self, op: Op, args: tuple[Node, ...]) -> Node | None:
        match op, args:
            case Op.NOT, (Node(Op.NOT, _, (inner,)),):
                return inner
            case Op.AND | Op.OR, (first, second) if first.type is Type.BOOL:
                neutral, decisive = (self.true, self.false) if op is Op.AND else (self.false, self.true)
                if decisive in args:
                    return decisive
                if neutral in args or first is second:
                    return second if first is neutral else first
            case Op.SELECT, (condition, yes, no):
                if condition is self.true or yes is no:
                    return yes
                if condition is self.false:
                    return no
                if condition.op is Op.NOT:
                    return self.select(condition.args[0], no, yes)
                if yes is self.true:
                    return self.apply(Op.OR, condition, no)
                if no is self.false:
                    return self.both(condition, yes)
                if yes is self.false:
                    return self.both(self.negation(condition), no)
                if no is self.true:
                    return self.apply(Op.OR, self.negation(condition), yes)
        return None

    def _simplify_arithmetic(self, op: Op, type: Type, args: tuple[Node, ...]) -> Node | None:
        """Every rewrite here keeps every bit of the result."""
        match op, args:
            case (Op.ADD | Op.SUB, (x, Node(Op.SPLAT, detail=0))) | (Op.ADD, (Node(Op.SPLAT, detail=0), x)):
                return x if type.is_integer else None
            case (Op.MUL | Op.DIV, (x, Node(Op.SPLAT, detail=1))) | (Op.MUL, (Node(Op.SPLAT, detail=1), x)):
                return x
            case Op.DIV, (x, Node(Op.SPLAT, detail=float(divisor))) if inverse := exact_reciprocal(divisor):
                return self.apply(Op.MUL, x, self.splat(inverse, type))
            case Op.POWI, (x, Node(Op.SPLAT, detail=int(power))) if abs(power) <= LONGEST_EXPANDED_POWER:
                if power >= 0:
                    return self._power(x, power)
                if type.is_real:
                    return self.apply(Op.DIV, self.splat(1, type), self._power(x, -power))
        return None

    def _power(self, base: Node, power: int) -> Node:
        if power == 0:
            return self.splat(1, base.type)
        root = self._power(base, power // 2)
        square = self.apply(Op.MUL, root, root)
        return self.apply(Op.MUL, square, base) if power % 2 else square

    def index_value(self, axis: Axis) -> Node:
        """The value of the DO variable."""
        steps = self.apply(Op.MUL, self.convert(self.iota(axis), axis.start.type), axis.step)
        return self.apply(Op.ADD, steps, axis.start)

    def trip_count(self, axis: Axis) -> Node:
        match [constant_of(node) for node in axis.bounds]:
            case [int(first), int(last), int(stride)] if stride:
                return self.splat(min(max((last - first + stride) // stride, 0), 2**63 - 1), Type.I64)
        start, stop, step = (self.convert(node, Type.I64) for node in axis.bounds)
        span = self.apply(Op.ADD, self.apply(Op.SUB, stop, start), step)
        return self.apply(Op.MAX, self.apply(Op.DIV, span, step), self.splat(0, Type.I64))

    def in_range(self, axis: Axis) -> Node:
        """Whether the loop has this iteration, which only an axis with varying bounds may lack.

        A guard checks that nothing here overflows.
        """
        if not axis.varies_along:
            return self.true
        type = axis.counts_in
        count, start, stop, step = (
            self.low_word(each) if type is Type.I32 else self.convert(each, type)
            for each in (self.iota(axis), *axis.bounds)
        )
        value = self.apply(Op.ADD, self.apply(Op.MUL, count, step), start)
        rising = self.apply(Op.LT, self.splat(0, type), step)
        return self.select(rising, self.apply(Op.LE, value, stop), self.apply(Op.LE, stop, value))

    def from_index(self, index: Index) -> Node:
        narrow = all(atom.type is Type.I32 for atom in index.atoms) and abs(index.constant) < 2**31
        type = Type.I32 if narrow else Type.I64
        total = self.splat(0, type)
        for factors, coefficient in index.terms:
            product = self.splat(abs(coefficient), type)
            for factor in factors:
                product = self.apply(Op.MUL, product, self.convert(factor, type))
            total = self.apply(Op.ADD if coefficient > 0 else Op.SUB, total, product)
        return self.apply(Op.ADD, total, self.splat(index.constant, type))

    def same_element(self, first: Access, second: Access) -> Node:
        """Whether two accesses to one array name the same element."""
        pairs = list(zip(first.subscripts, second.subscripts, strict=True))
        if any(one.constant != other.constant and one.terms == other.terms for one, other in pairs):
            return self.false
        same = self.true
        for gap in (self.from_index(polynomial.subtract(*pair)) for pair in pairs):
            same = self.both(same, self.apply(Op.EQ, gap, self.splat(0, gap.type)))
        return same

    def substitute(
        self, roots: Iterable[Node], replacements: Mapping[Node, Node], move: Move | None = None
    ) -> dict[Node, Node]:
        """What each node under the roots becomes, in subscripts too. Replacements are taken as they are."""
        new: dict[Node, Node] = {}
        for node in walk(roots, through_subscripts=True):
            if node in replacements:
                new[node] = replacements[node]
            elif node.op in READS:
                with self.at(node.position):
                    new[node] = self.read(self.rewrite_access(node.access, new, move))
            elif node.args:
                with self.at(node.position):
                    new[node] = self.with_operands(node, [new[arg] for arg in node.args])
            else:
                new[node] = node
            if node in self.names:
                self.names.setdefault(new[node], self.names[node])
        return new

    def rewrite_access(self, access: Access, new: Mapping[Node, Node], move: Move | None = None) -> Access:
        access = replace(access, subscripts=tuple(polynomial.substitute(each, new) for each in access.subscripts))
        return move(access) if move else access

    def rewrite_store(self, store: Store, new: Mapping[Node, Node], move: Move | None = None) -> Store:
        access = self.rewrite_access(store.access, new, move)
        return replace(store, access=access, value=new[store.value], guard=new[store.guard])
