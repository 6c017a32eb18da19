"""Each pass on a few statements. tests/coral and tests/aie run the code that they make together."""

import textwrap
from dataclasses import replace

import pytest

from fortlift.diagnostics import InvalidIR
from fortlift.loops.ir import Address, Compute, Constant, For, Let, Load, Local, Pointer, Procedure, Put, Save, Sum
from fortlift.loops.passes.blocks import register_block
from fortlift.loops.passes.chunking import chunk
from fortlift.loops.passes.contraction import contract
from fortlift.loops.passes.hoisting import hoist
from fortlift.loops.passes.late_stores import store_late
from fortlift.loops.passes.ordering import in_order_of_use, inline
from fortlift.loops.printer import show
from fortlift.loops.verify import verify
from fortlift.ops import Op, Type

x, y = Pointer("x", Type.F32, 4), Pointer("y", Type.F32, 4, written=True)
table = Pointer("table", Type.I32, 4)
n, i, j, k = map(Local, "nijk")
a, b, c = (Local(name, Type.F32) for name in "abc")
total = Local("total", Type.F32, mutable=True)


def at(pointer, index):
    return Address(pointer, Sum.of(index))


def loop(counter, *body):
    return For(counter, Sum.of(n), body)


def times(left, right):
    return Compute(Op.MUL, Type.F32, (left, right))


def assert_shows(body, wanted):
    procedure = Procedure("test", (x, y, table, n), tuple(body))
    verify(procedure)
    assert textwrap.dedent("\n".join(show(procedure)[1:])) == textwrap.dedent(wanted).strip()


def test_a_load_leaves_a_loop_only_if_the_loop_does_not_write_its_array():
    body = [Let(a, Load(at(x, 0))), Let(b, Load(at(y, 0))), Let(c, Load(at(x, 0)))]
    body += [Save(at(y, i), times(a, b)), Save(at(y, Sum(1) + i), c)]
    wanted = """
        let a: f32 = x[0]
        for i < n:
          let b: f32 = y[0]
          y[i] = mul(a, b)
          y[i + 1] = a
    """
    assert_shows(hoist((loop(i, *body),)), wanted)


def test_a_value_waits_for_its_user_but_not_past_a_store_that_would_change_it():
    body = Let(a, Load(at(x, 0))), Let(b, Load(at(y, 0))), Let(c, Load(at(x, 1)))
    body += Save(at(y, 0), Constant(0.0, Type.F32)), Save(at(y, 1), times(a, b))
    wanted = """
        let b: f32 = y[0]
        y[0] = 0.0
        y[1] = mul(x[0], b)
    """
    assert_shows(inline(in_order_of_use(body)), wanted)


def test_a_block_shares_what_its_rows_have_in_common_and_loads_before_it_stores():
    inner = loop(
        i, Let(a, Load(at(x, i))), Let(b, Load(at(y, Sum(9) * j + i))), Save(at(y, Sum(9) * j + i), times(a, b))
    )
    wanted = """
        for j < n by 2:
          let j_1: i32 = min(j + 1, n - 1)
          for i < n:
            let a: f32 = x[i]
            let b: f32 = y[i + 9 * j]
            let b_2: f32 = y[i + 9 * j_1]
            y[i + 9 * j] = mul(a, b)
            y[i + 9 * j_1] = mul(a, b_2)
    """
    assert_shows(register_block((loop(j, inner),), j, 2), wanted)


def test_chunking_finds_strides_and_gathers():
    body = Let(k, Load(at(table, i))), Let(a, Load(at(x, Sum(3) + k))), Save(at(y, Sum.of(n) * i), a)
    wanted = """
        for i < n by 8, in vl lanes:
          let k: <i32> = table[i :: 1]
          let offsets: <i32> = mul(k, 4)
          let a: <f32> = x[3 + bytes offsets]
          y[n * i :: n] = a
    """
    assert_shows(chunk((loop(i, *body),), i, 8), wanted)


def test_each_lane_keeps_a_share_of_a_sum_through_the_outer_loops_too():
    inner = loop(i, Let(a, Load(at(x, i))), Let(b, times(a, a)), Put(total, b, Op.ADD))
    body = Let(total, Load(at(y, 0))), loop(j, inner), Save(at(y, 0), total)
    wanted = """
        var total: f32 = y[0]
        var total_lanes: <f32> = -0.0
        for j < n:
          for i < n by 8, in vl lanes:
            let a: <f32> = x[i :: 1]
            total_lanes = fma(a, a, total_lanes), in the active lanes
        total add= fold_add(total_lanes)
        y[0] = total
    """
    assert_shows(contract(chunk(body, i, 8), lambda product, is_summed: is_summed), wanted)


def test_a_late_store_follows_the_next_loads_and_the_last_one_the_loop():
    body = loop(i, Let(a, Load(at(x, i))), Let(b, times(a, a)), Save(at(y, Sum(1) + i), b))
    wanted = """
        var waiting_result: <f32>
        var waiting_place: [f32] = &y[1]
        var waiting_lanes: i32 = 1
        for i < n by 8, in vl lanes:
          let a: <f32> = x[i :: 1]
          waiting_place[0 :: 1] = waiting_result, lanes waiting_lanes
          waiting_result = mul(a, a)
          waiting_place = &y[i + 1]
          waiting_lanes = vl
        waiting_place[0 :: 1] = waiting_result, lanes waiting_lanes
    """
    assert_shows(inline(store_late(chunk((body,), i, 8), early_loads=False)), wanted)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ([loop(i, Let(a, Load(at(x, i)))), Save(at(y, 0), a)], "a is used where it is not declared"),
        ([Let(a, Load(at(x, 0))), Put(a, a)], "a is changed, but is not mutable"),
        ([Save(at(x, 0), Load(at(y, 0)))], "x is written"),
        ([Let(a, times(Load(at(x, 0)), n))], "mul has operands of the wrong types"),
        ([Let(a, Load(replace(at(x, 0), stride=Sum(1))))], "is given a vector"),
        (chunk((Let(total, None), loop(i, Put(total, Load(at(x, i))))), i, 8), "is given a vector"),
    ],
    ids=["scope", "constant", "read only", "types", "vector", "recurrence"],
)
def test_the_verifier_refuses(body, complaint):
    with pytest.raises(InvalidIR, match=complaint):
        verify(Procedure("test", (x, y, n), tuple(body)))
