"""Chunking: one loop takes a vector of its iterations in each pass, and whatever varies with it becomes a vector.

The iterations must be independent, except for reductions. Each lane keeps a share of those until the loop is over.
"""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import reduce

from fortlift.loops import ir
from fortlift.loops.ir import Address, Expr, Local, Name, Statement, Statements, Sum
from fortlift.loops.walks import changed_by, everything, names_in, with_blocks, with_operands
from fortlift.ops import Op, Type, identity


def chunk(body: Statements, counter: Local, lanes: int, unshared: Container[Type] = ()) -> Statements:
    """A reduction of an `unshared` type is folded in every pass, for a device that cannot keep its idle lanes."""
    return tuple(_Chunker(counter, lanes, unshared).outside(body))


class _Chunker:
    def __init__(self, counter: Local, lanes: int, unshared: Container[Type]) -> None:
        self._counter, self._lanes, self._unshared = counter, lanes, unshared
        self._vectors: dict[Name, Local] = {}
        self._shares: dict[Name, Local] = {}
        self._block: list[Statement] = []

    def outside(self, body: Statements) -> list[Statement]:
        """A total's shares start and end in the block that declares it, so they last through all the loops between."""
        done: list[Statement] = []
        declared: dict[Name, ir.Let | None] = {}  # with the declaration, until something has changed the value
        for statement in body:
            totals = {name: op for name, op in self._reductions(statement) if name in declared}
            endings: list[Statement] = []
            for total, op in totals.items():
                self._shares[total] = share = Local(f"{total.name}_lanes", total.type, vector=True, mutable=True)
                done.append(ir.Let(share, nothing := ir.Constant(identity(op, total.type), total.type)))
                if (start := declared[total]) and repr(start.value) == repr(nothing):
                    done.remove(start)
                    endings.append(replace(start, value=ir.Fold(op, share)))
                else:
                    endings.append(ir.Put(total, ir.Fold(op, share), op))
            if isinstance(statement, ir.For) and statement.counter is self._counter:
                done.append(replace(statement, body=self._inside(statement.body), step=self._lanes, length=Local("vl")))
            else:
                done.append(with_blocks(statement, self.outside))
            done += endings
            declared |= dict.fromkeys(changed_by([statement]) & declared.keys())
            if isinstance(statement, ir.Let) and statement.name.mutable:
                declared[statement.name] = done[-1] if isinstance(done[-1], ir.Let) else None
        return done

    def _reductions(self, statement: Statement) -> Iterator[tuple[Name, Op]]:
        for loop in everything([statement]):
            if isinstance(loop, ir.For) and loop.counter is self._counter:
                for put in everything(loop.body):
                    if isinstance(put, ir.Put) and put.combiner and put.name.type not in self._unshared:
                        yield put.name, put.combiner

    def _inside(self, body: Statements) -> Statements:
        outer, self._block = self._block, []
        for statement in body:
            self._block.append(self._statement(with_operands(statement, self._value)))
        block, self._block = self._block, outer
        return tuple(block)

    def _statement(self, statement: Statement) -> Statement:
        """Its operands are already vectors where they vary."""
        match statement:
            case ir.Let(Local() as local, value) if local.mutable or (value and value.vector):
                self._vectors[local] = replace(local, vector=True)
                return replace(statement, name=self._vectors[local])
            case ir.Put(total) if total in self._shares:
                return replace(statement, name=self._shares[total], keeps_tail=True)
            case ir.Put(place, value, Op() as op) | ir.Save(place, value, Op() as op) if not place.vector:
                return replace(statement, value=ir.Fold(op, value))
            case ir.Save(address) if not address.vector:  # its guard picks at most one lane
                return replace(statement, address=replace(address, stride=Sum()))
        return with_blocks(statement, self._inside)

    def _value(self, value: Expr) -> Expr:
        if isinstance(value, Name):
            return self._vectors.get(value, value)
        if isinstance(value, ir.Count):
            return replace(value, vector=self._varies(value))
        return self._address(value) if isinstance(value, Address) else with_operands(value, self._value)

    def _varies(self, value: Expr) -> bool:
        return any(name is self._counter or name in self._vectors for name in names_in(value))

    def _address(self, address: Address) -> Address:
        moving = [term for term in address.index.terms if any(map(self._varies, term.factors))]
        if address.stride or not moving:
            return address
        if all(list(filter(self._varies, term.factors)) == [self._counter] for term in moving):
            steps = (ir.Term(tuple(f for f in factors if f is not self._counter), c) for factors, c in moving)
            return replace(address, stride=Sum.collected(steps))
        terms = [self._product(factors, step * address.pointer.element_bytes) for factors, step in moving]
        offsets = reduce(lambda total, term: self._named(ir.Compute(Op.ADD, Type.I32, (total, term))), terms)
        return replace(address, index=address.index - Sum.collected(moving), offsets=offsets)

    def _product(self, factors: tuple[Expr, ...], coefficient: int) -> Expr:
        """Multiplies lanes' values and plain integers. Each step gets a name, so that it can be hoisted or shared."""
        lanes = [
            self._named(ir.Count(Sum.of(factor), vector=True)) if factor is self._counter else self._value(factor)
            for factor in filter(self._varies, factors)
        ]
        scale = Sum.collected([ir.Term(tuple(factor for factor in factors if not self._varies(factor)), coefficient)])
        steps = lanes if scale == Sum(1) else [*lanes, scale]
        return reduce(lambda total, factor: self._named(ir.Compute(Op.MUL, Type.I32, (total, factor))), steps)

    def _named(self, value: Expr) -> Expr:
        self._block.append(ir.Let(local := Local("offsets", vector=True), value))
        return local
