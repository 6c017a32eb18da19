"""Threading and double buffering, pass by pass."""

import itertools

import pytest

from fortlift.decompose import schedule
from fortlift.decompose.schedule import Step, Switches
from tests.aie import programs


def play(plan, tiles):
    """Runs one worker's schedule on buffers that hold tile numbers. A started copy happens only at its wait."""
    held, pending, stored = {}, {}, []

    def move(direction, buffer, tile):
        if direction == "in":
            held["in", buffer] = tile
        else:
            assert held.pop(("out", buffer)) == tile
            stored.append(tile)

    def step(op: Step, t):
        tile = t + op.offset
        tag = (op.direction, tile % plan.buffers)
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

    for t, steps in [(0, plan.before), *((t, plan.each) for t in range(tiles)), (tiles - 1, plan.after)]:
        for op in steps:
            step(op, t)
    assert not pending
    return stored


@pytest.mark.parametrize("switches", [Switches(*on) for on in itertools.product([False, True], repeat=4)])
def test_each_pass_stores_every_tile_once(switches):
    for ahead, tiles in itertools.product([False, True], range(6)):
        for plan in schedule.scheduled(switches, workers=4, ahead=ahead).values():
            assert play(plan, tiles) == list(range(tiles))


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


def test_a_copy_that_would_block_for_ever_is_not_made_ahead(emit):
    source, options = (
        programs.TWENTY_ARRAYS.replace("c(i) = x0", "x1(i) = x2(i); c(i) = x0"),
        ("--no-async-dma", "--tile=512"),
    )
    assert "copy tile t + 1" in emit(programs.SAXPY, "plan", *options)
    assert "copy tile t + 1" not in emit(source, "plan", *options)


def test_a_triangle_is_dealt_cyclically(emit):
    assert "block-cyclic" in emit(programs.TRIANGLE, "plan")


def test_no_forall_is_formed_for_a_tiny_loop(emit):
    assert "after forall: unchanged" in emit(programs.SAXPY.replace("do i = 1, n; c", "do i = 1, 20; c"), "plan")


def test_the_plan_says_whether_offloading_pays(emit):
    assert "offloading does not pay" in emit(programs.SAXPY, "plan")
    assert "offloading pays from" in emit(programs.on_vectors("c(i) = exp(a(i))"), "plan")
