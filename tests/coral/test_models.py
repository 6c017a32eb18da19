"""Models as one program, against the evaluator."""

import random

import pytest

from fortlift import optimize
from fortlift.backend_coral.standalone import NeedsHost
from fortlift.decompose.schedule import Switches
from fortlift.devices import CORAL, coral_device
from fortlift.tensor.model import numpy_type
from tests.coral import layers
from tests.coral.models import check, with_dtcm
from tests.coral_simulator.qemu import run_on_both
from tests.passes.random_models import random_model
from tests.stablehlo.cases import CASES
from tests.stablehlo.modules import function, lifted, random_inputs

WITH_DMA = with_dtcm(8192, coral_device(dma=True))


@pytest.mark.parametrize("name", list(CASES)[::3])
def test_operation(name):
    check(function(*CASES[name]))


@pytest.mark.parametrize("seed", range(8))
def test_random_graph(seed):
    check(random_model(random.Random(seed)), [CORAL, coral_device(2025)][seed % 2])


@pytest.mark.parametrize("seed", range(9))
def test_random_layer_in_a_small_dtcm(seed):
    check(layers.random_layer(random.Random(seed)), [with_dtcm(4096), with_dtcm(1500), WITH_DMA][seed % 3])


def test_a_large_product_is_blocked_and_tiled():
    program, outcome = check(layers.matmul(101, 300, 97))
    (step,) = program.steps
    assert step.plan.lanes.block > 1 and step.plan.tiling
    assert program.binary.layout.symbols["input_0"].section == ".extdata"
    assert outcome.counters.dma_bytes == 0
    # Straight from external memory, one operand alone would be read once for each block of rows.
    assert outcome.counters.external_bytes_read < 4 * 300 * 97 * 101 / step.plan.lanes.block / 2


@pytest.mark.parametrize("switches", [Switches(), Switches(dma=False), Switches(ping_pong=False)], ids=str)
def test_each_stage_of_double_buffering_keeps_the_result(switches):
    program, outcome = check(layers.conv(19, 21, 8, 16), WITH_DMA, switches=switches)
    tiling = program.steps[0].plan.tiling
    assert outcome.counters.dma_bytes
    assert max(map(tiling.buffers, tiling.windows)) == 1 + switches.ping_pong


def test_temporaries_share_memory_once_they_are_dead():
    program, _ = check(lifted(layers.chain([1500], *["add,", "abs", "multiply,", "negate"] * 3)))
    assert len(program.steps) >= 12 and not program.memory.external.arrays
    assert program.memory.dtcm.top() == 2 * 6000


@pytest.mark.parametrize(("type", "vectors"), [("f32", False), ("i8", True)])
def test_the_2025_core_has_vectors_of_integers_only(type, vectors):
    _, outcome = check(layers.matmul(9, 20, 40, type), coral_device(2025))
    assert bool(outcome.counters.vector_elements) == vectors


def test_no_vectorize():
    _, outcome = check(layers.chain([100], "add,", "tanh"), vectorize=False)
    assert outcome.counters.scalar_elements and not outcome.counters.vector_elements


def test_high_memory_holds_what_the_default_cannot():
    program, outcome = check(layers.chain([30000], "add,"), coral_device(high_memory=True))
    assert program.binary.layout.symbols["output_0"].section == ".data"
    assert not outcome.counters.external_bytes_read


def test_code_that_overfills_itcm_is_refused_with_the_sizes():
    with pytest.raises(NeedsHost, match=r"needs \d+ bytes of ITCM, which has 8192"):
        check(lifted(layers.chain([100], *["add,", "multiply,"] * 70)))


@pytest.mark.parametrize(
    "text",
    [layers.conv(9, 9, 3, 8), layers.matmul(70, 150, 66, "i16"), layers.chain([999], "multiply,", "tanh", "subtract,")],
    ids=["convolution", "tiled product", "chain"],
)
def test_qemu_gives_the_same_bits(text, tmp_path):
    model = optimize(lifted(text))
    program, outcome = check(model)
    (elf := tmp_path / "model.elf").write_bytes(program.binary.elf)
    pairs = zip(model.inputs, random_inputs(model), strict=True)
    inputs = {program.symbols[array]: values.astype(numpy_type(array)).tobytes() for array, values in pairs}
    outputs, _ = run_on_both(elf, inputs, ["output_0"])
    assert outputs["output_0"] == outcome.outputs[0].tobytes()
