"""The passes of hlaie, and that each check of the plan's and the design's verifier can fail."""

from dataclasses import replace

import pytest

from fortlift.backend_aie.design import mlir_fields
from fortlift.decompose.aie.plan import Choices, Packet
from fortlift.decompose.aie.search import decompose
from fortlift.decompose.aie.verify import verify as verify_plan
from fortlift.devices import PHOENIX, Coordinates
from fortlift.diagnostics import InvalidIR
from fortlift.driver.offload.aie import COSTS
from fortlift.hlaie import ir, printer
from fortlift.hlaie.build import build
from fortlift.hlaie.lower import lower
from fortlift.hlaie.routines import routines
from fortlift.hlaie.verify import verify
from fortlift.loops import printer as loops_printer
from fortlift.tensor.passes.pipeline import optimize_nest
from tests.aie import programs
from tests.tensor.fortran import lift_all


def planned(source, device=PHOENIX, **choices):
    (program,), _ = lift_all(source)
    program = optimize_nest(program, ["default"])
    (graph,) = program.graphs
    plan = decompose(graph, Choices(device, **choices), COSTS).plan
    return plan, routines("loop", program, plan)


def lowered(source, **choices):
    plan, own = planned(source, **choices)
    return lower("test", plan.wiring, [own])


@pytest.mark.parametrize("strategy", ["iterations", "operations", "mixed"])
@pytest.mark.parametrize("name", ["SCALED_SUM", "DOT", "STENCIL", "TRIANGLE"])
def test_a_design_is_valid_before_placement_and_after(name, strategy):
    plan, own = planned(getattr(programs, name), strategy=strategy)
    verify(build("test", plan.wiring, [own]))
    assert all(part.place for part in lower("test", plan.wiring, [own]).parts.values())


def test_a_design_prints_its_six_operations_and_its_loops():
    text = printer.show(lowered(programs.SCALED_SUM))
    for operation in ("kernel", "memory", "external", "stream", "stream_read", "stream_write"):
        assert f"hlaie.{operation} " in text
    assert "at tile(0, 2)" in text
    assert "for i < tile.size[0] by 16" in text


def test_a_cores_code_is_made_from_its_reads_and_writes():
    design = lowered(programs.SCALED_SUM, cores=1)
    body = (ir.StreamWriteOp("out0_0", "y", (ir.StreamReadOp("in0_0", "x", (ir.CallOp("f", ("x", "y")),)),)),)
    (core,) = mlir_fields(with_first(design, "kernels", body=body))["cores"]
    assert [line.split(" : ")[0] for line in core["body"]] == [
        "%y = aie.objectfifo.acquire @out0_0(Produce, 1)",
        "%x = aie.objectfifo.acquire @in0_0(Consume, 1)",
        "func.call @test_f(%x, %y)",
        "aie.objectfifo.release @in0_0(Consume, 1)",
        "aie.objectfifo.release @out0_0(Produce, 1)",
    ]


def loops_of(source):
    _, (routine,) = planned(source)
    return "\n".join(loops_printer.show(routine.procedure))


def test_a_divisor_is_prepared_once_and_an_invariant_one_before_the_loop():
    text = loops_of(programs.on_vectors("c(i) = a(i)/s + 1/b(i) + 2/c(i) + a(i + 1)/c(i)"))
    before, inside = text.split("for ", 1)
    assert (before.count("reciprocal_digits("), inside.count("reciprocal_digits(") / inside.count("quotient(")) == (
        1,
        0.5,
    )


def test_a_scalar_with_no_room_among_the_parameters_is_passed_down_a_pipeline():
    source = programs.on_vectors("c(i) = (a(i) + b(1))*b(2)")
    _, (first, second) = planned(source, replace(PHOENIX, scalar_bytes=4), strategy="operations")
    assert [[each.parameter.name for each in stage.keeps] for stage in (first, second)] == [["b_2"], []]
    assert sorted(each.parameter.name for each in second.takes[0].windows) == ["add", "b"]


def test_an_outer_serial_loop_that_is_idle_still_starts_the_sum(run_checked):
    """The core's loops have only the innermost serial axis, yet the test for idle iterations must wait for that."""
    loop = "do j = 1, i - 20; do k = 1, 3; c(i) = c(i) + a(j + k); end do; end do"
    run_checked(programs.on_vectors(loop), 70)


def with_first(design, field, **changes):
    first, *rest = getattr(design, field)
    return replace(design, **{field: (replace(first, **changes), *rest)})


def with_routine(design, **changes):
    return with_first(design, "firmware", routines=(replace(design.firmware[0].routines[0], **changes),))


def reading(*streams):
    return tuple(ir.StreamReadOp(stream, "in", ()) for stream in streams)


def with_binding(design, offset):
    window = design.firmware[0].routines[0].takes[-1].windows[0]
    return with_routine(design, keeps=(replace(window, offset=offset),))


BROKEN_DESIGNS = {
    "more than 2 streams": lambda d: with_first(d, "kernels", body=reading("in0_0", "in0_1", "in0_2")),
    "inputs disagree": lambda d: with_first(d, "kernels", body=reading("in0_1")),
    "outputs disagree": lambda d: with_first(d, "kernels", body=reading("in0_0")),
    "lopsided": lambda d: with_first(d, "streams", bytes=4),
    "another size": lambda d: with_first(d, "firmware", in_bytes=4),
    "not held": lambda d: with_first(d, "kernels", body=(*d.kernels[0].body, ir.CallOp("take", ("in",)))),
    "share a tile": lambda d: with_first(d, "kernels", place=d.kernels[1].place),
    "not neighbours": lambda d: with_first(d, "kernels", place=Coordinates(4, 5)),
    "share a DMA channel": lambda d: replace(
        d, streams=tuple(replace(each, channels=each.channels and ir.Channels(0, 0)) for each in d.streams)
    ),
    "outside its buffer": lambda d: with_binding(d, 10**6),
    "overlaps another": lambda d: with_binding(d, 4),
    "has a multiplier": lambda d: with_routine(d, scale=ir.Scale(1.0, None, "product", frozenset())),
}


@pytest.mark.parametrize("complaint", BROKEN_DESIGNS)
def test_a_broken_design_is_refused(complaint):
    design = lowered(programs.SCALED_SUM, strategy="mixed")
    with pytest.raises(InvalidIR, match=complaint):
        verify(BROKEN_DESIGNS[complaint](design))


def with_stage(plan, **changes):
    return replace(plan, stages=(replace(plan.stages[0], **changes),))


BROKEN_PLANS = {
    "another number of stages": lambda p: replace(p, stages=p.stages * 2),
    "more cores": lambda p: replace(p, wiring=replace(p.wiring, replicas=17)),
    "not the schedule's": lambda p: replace(p, wiring=replace(p.wiring, depth=1)),
    "what its passes made": lambda p: replace(p, tiling=replace(p.tiling, schedule=p.history["fork"])),
    "whole vectors": lambda p: replace(
        p, tiling=replace(p.tiling, tile={p.along.lane: 24}), graph=replace(p.graph, serial=p.graph.parallel)
    ),
    "overfills": lambda p: with_stage(p, scratch_bytes=2**16),
    "no packet": lambda p: with_stage(p, receives=replace(p.stages[0].receives, per_step=())),
    "differs from the wiring": lambda p: with_stage(p, sends=replace(p.stages[0].sends, bytes=64)),
    "overfull": lambda p: with_stage(
        p, sends=replace(p.stages[0].sends, per_step=(Packet(p.stages[0].sends.per_step[0].windows * 2),))
    ),
    "lacks what": lambda p: replace(p, scalars=()),
    "sends a value": lambda p: with_stage(p, cut=replace(p.stages[0].cut, nodes=())),
    "no window": lambda p: with_stage(p, sends=replace(p.stages[0].sends, per_step=())),
}


@pytest.mark.parametrize("complaint", BROKEN_PLANS)
def test_a_broken_plan_is_refused(complaint):
    with pytest.raises(InvalidIR, match=complaint):
        verify_plan(BROKEN_PLANS[complaint](planned(programs.SCALED_SUM)[0]))
