"""Each of the verifier's checks can fail: one fault at a time is put into a well-formed program."""

from dataclasses import replace

import pytest

from fortlift.diagnostics import InvalidIR
from fortlift.ops import Op, Type
from fortlift.tensor.graph import Array, Graph
from tests.tensor.graphs import Sketch


class RowSums(Sketch):
    def __init__(self):
        super().__init__()
        self.a, self.sums = self.array("a", 2), self.array("sums")
        (self.rows, self.i), (self.columns, self.k) = self.loop("i", 1, 4), self.loop("k", 1, 4)
        self.x, self.zero = self.element(self.a, self.i, self.k), self.splat(0, Type.F32)
        self.total = self.carry(self.zero, lambda x: self.apply(Op.ADD, x, self.x), (self.rows,), (self.columns,))
        self.result = self.store(self.access(self.sums, self.i), self.total.final, self.rows)
        self.graph = Graph((self.rows,), (self.columns,), (self.total,), (self.result,))

    def with_carry(self, **changes):
        return replace(self.graph, carries=(replace(self.total, **changes),))

    def with_store(self, **changes):
        return replace(self.graph, stores=(replace(self.result, **changes),))

    def without_serial_axes(self):
        total = self.carry(self.zero, lambda x: x, (self.rows,), ())
        return Graph((self.rows,), (), (total,), (replace(self.result, value=total.final),))


FAULTS = {
    "an axis that its graph lacks": lambda s: replace(s.graph, serial=()),
    "neither an argument nor a temporary": lambda s: s.with_carry(next=s.element(Array("stray", Type.F32, 0))),
    "wrong rank": lambda s: s.with_carry(next=s.element(s.a, s.i)),
    "not yet placed": lambda s: s.with_carry(next=s.read(replace(s.x.access, epoch=1))),
    "needs 2 operands": lambda s: s.with_carry(next=replace(s.total.next, args=(s.x,))),
    "does not take that type": lambda s: s.with_carry(next=s.apply(Op.SHL, s.x, s.x)),
    "cannot give i1": lambda s: s.with_store(guard=s.convert(s.i, Type.BOOL)),
    "operands of the wrong types": lambda s: s.with_carry(next=s.apply(Op.ADD, s.x, s.i)),
    "has no carry": lambda s: replace(s.graph, carries=()),
    "needs a serial axis": RowSums.without_serial_axes,
    "changes its type": lambda s: s.with_carry(next=s.k),
    "starts inside its own loop": lambda s: s.with_carry(initial=s.x),
    "uses its end": lambda s: s.with_carry(next=s.total.final),
    "the host cannot work out": lambda s: s.with_store(guard=s.apply(Op.LT, s.zero, s.total.final)),
    "wrong axes": lambda s: s.with_store(axes=(s.columns,)),
    "lacks an axis": lambda s: s.with_store(value=s.x),
    "has the wrong type": lambda s: s.with_store(value=s.i),
    "not a condition": lambda s: s.with_store(guard=s.i),
}


@pytest.mark.parametrize("complaint", FAULTS)
def test_a_fault_is_found(complaint):
    s = RowSums()
    s.program(s.graph)
    with pytest.raises(InvalidIR, match=complaint):
        s.program(FAULTS[complaint](s))
