"""Threading and double buffering, pass by pass."""

import itertools

import pytest

from fortlift.decompose.aie import schedule
from fortlift.decompose.aie.schedule import Forall, Fork, Step, Switches, TileLoop
from tests.aie import programs


def play(ops, tiles):
    """Runs one worker's schedule on buffers that hold tile numbers. A started copy happens only at its wait."""
    held, pending, stored = {}, {}, []

    def move(direction, buffer, tile):
        if direction == "in":
            held["in", buffer] = tile
        else:
            assert held.pop(("out", buffer)) == tile
            stored.append(tile)

    def step(op: Step, t):
        tile = {"t": t, "first": 0, "last": tiles - 1}[op.tile.base] + op.tile.offset
        tag = (op.direction, tile % op.buffers)
        if not 0 <= tile < tiles:
            return
        if op.action == "compute":
            assert not {("in", tag[1]), ("out", tag[1])} & {*pending}, "a buffer in flight is used"
            assert ("out", tag[1]) not in held, "a result is overwritten"
            held["out", tag[1]] = held.pop(("in", tag[1]))
        elif op.action == "start":
            assert tag not in pending
            pending[tag] = tile
        else:
            move(*tag, pending.pop(tag) if op.action == "wait" else tile)

    for op in ops:
        for t, inner in itertools.product(range(tiles), op.body) if isinstance(op, TileLoop) else [(None, op)]:
            step(inner, t)
    assert not pending
    return stored


@pytest.mark.parametrize("switches", [Switches(*on) for on in itertools.product([False, True], repeat=4)])
def test_each_pass_stores_every_tile_once(switches):
    for _, ops in [("", schedule.PLAIN), *schedule.passes(switches, workers=4, uneven=False)]:
        first = ops[0].forall if isinstance(ops[0], Fork) else ops[0]
        for tiles in range(6):
            assert play(first.body if isinstance(first, Forall) else ops, tiles) == list(range(tiles))


def test_each_stage_keeps_the_results_and_loses_no_speed(run_checked):
    ladder = [
        "--no-forall --no-double-buffer",
        "--no-fork --no-double-buffer",
        "--no-double-buffer",
        "--no-async-dma",
        "",
    ]
    cycles = [run_checked(programs.STENCIL, 700, "--tile", "64,32", *options.split())["cycles"] for options in ladder]
    one_core, in_turn, forked, ping_pong, with_dma = cycles
    assert one_core > in_turn > forked >= ping_pong > with_dma


@pytest.mark.parametrize("option", ["--no-async-dma", "--no-double-buffer", "--no-fork"])
def test_blocking_copies_of_many_packets_end(run_checked, option):
    run_checked(programs.TWENTY_ARRAYS, 20_001, option)


def test_the_plan_prints_the_passes_that_ran(emit):
    plan = emit(programs.SAXPY, "plan")
    places = [plan.index(f"after {name}:") for name in ("forall", "fork", "ping-pong", "dma")]
    assert places == sorted(places)
    assert "block over tiles" in plan
    assert "dma_wait tag out[(t - 2) mod 2]" in plan
    assert "after dma" not in emit(programs.SAXPY, "plan", "--no-async-dma")


def test_a_triangle_is_dealt_cyclically(emit):
    assert "block-cyclic" in emit(programs.TRIANGLE, "plan")


def test_no_forall_is_formed_for_a_tiny_loop(emit):
    assert "after forall: unchanged" in emit(programs.SAXPY.replace("do i = 1, n; c", "do i = 1, 20; c"), "plan")


def test_the_plan_says_whether_offloading_pays(emit):
    assert "offloading does not pay" in emit(programs.SAXPY, "plan")
    assert "offloading pays from" in emit(programs.on_vectors("c(i) = exp(a(i))"), "plan")
