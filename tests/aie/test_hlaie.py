"""The passes of hlaie, and that each check of the plan's and the design's verifier can fail."""

from dataclasses import replace

import pytest

from fortlift.decompose.aie.plan import Choices, Packet
from fortlift.decompose.aie.search import decompose
from fortlift.decompose.aie.verify import verify as verify_plan
from fortlift.devices import AIE_BY_COLUMNS
from fortlift.diagnostics import InvalidIR
from fortlift.driver.offload.aie import COSTS
from fortlift.hlaie import ir, printer
from fortlift.hlaie.lower import steps
from fortlift.hlaie.verify import verify
from tests.aie import programs
from tests.tensor.fortran import lift_all


def lowered(source, **choices):
    (program,), _ = lift_all(source)
    (graph,) = program.graphs
    plan = decompose(graph, Choices(AIE_BY_COLUMNS[4], **choices), COSTS).plan
    return plan, dict(steps("test", [("loop", program, plan)]))


@pytest.mark.parametrize("strategy", ["iterations", "operations", "mixed"])
@pytest.mark.parametrize("name", ["SCALED_SUM", "DOT", "STENCIL", "TRIANGLE"])
def test_every_pass_leaves_a_valid_design(name, strategy):
    plan, designs = lowered(getattr(programs, name), strategy=strategy)
    verify_plan(plan)
    for design in designs.values():
        verify(design)


def test_each_pass_does_its_part():
    built, materialised, placed, chunked = map(printer.show, lowered(programs.SCALED_SUM)[1].values())
    for operation in ("kernel", "memory", "external", "stream", "stream_read", "stream_write"):
        assert f"hlaie.{operation} " in built
    assert ["tensor<f32>" in each for each in (built, materialised)] == [True, False]
    assert ["for %i in tile" in each for each in (built, materialised)] == [False, True]
    assert ["at tile(0, 2)" in each and "fifo(" in each for each in (materialised, placed)] == [False, True]
    assert ["step 16" in each and "lanes {" in each for each in (placed, chunked)] == [False, True]


def with_first(design, field, **changes):
    first, *rest = getattr(design, field)
    return replace(design, **{field: (replace(first, **changes), *rest)})


def with_body(design, change):
    (routine,), *rest = design.routines
    return replace(design, routines=((replace(routine, body=change(routine.body)),), *rest))


BROKEN_DESIGNS = {
    "more than 2 streams": lambda d: with_first(d, "kernels", inputs=("in0_0", "in0_1", "in0_2")),
    "inputs disagree": lambda d: with_first(d, "kernels", inputs=("in0_1",)),
    "outputs disagree": lambda d: with_first(d, "kernels", outputs=()),
    "lopsided": lambda d: with_first(d, "streams", bytes=3),
    "share a tile": lambda d: with_first(d, "kernels", place=d.kernels[1].place),
    "not neighbours": lambda d: with_first(d, "kernels", place=(4, 5)),
    "share a DMA channel": lambda d: replace(
        d, streams=tuple(replace(s, fifo=ir.Fifo(2, s.fifo.channels and (0, 0))) for s in d.streams)
    ),
    "begin by reading": lambda d: with_body(d, lambda body: body[::-1]),
    "outside its buffer": lambda d: with_body(
        d, lambda body: (replace(body[0], slots=(replace(body[0].slots[0], offset=10**6),)), *body[1:])
    ),
    "before it is defined": lambda d: with_body(
        d, lambda body: (*body, ir.Let(d.routines[0][0].plan.graph.stores[0].value))
    ),
}


@pytest.mark.parametrize("complaint", BROKEN_DESIGNS)
def test_a_broken_design_is_refused(complaint):
    *_, design = lowered(programs.SCALED_SUM, strategy="mixed")[1].values()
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
        verify_plan(BROKEN_PLANS[complaint](lowered(programs.SCALED_SUM)[0]))
