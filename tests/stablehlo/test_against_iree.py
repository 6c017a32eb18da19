"""IREE reads the same StableHLO, and runs it with no help from fortlift. It also prints the generic syntax."""

import iree.compiler
import iree.runtime
import numpy as np
import pytest
from iree.compiler import ir

from tests.stablehlo.cases import CASES
from tests.stablehlo.modules import assert_same_bits, function, lifted, random_inputs, results
from tests.tensor.executors import IREE_FLAGS


@pytest.fixture(scope="module")
def compiled():
    text = "".join(function(*case, name) for name, case in CASES.items())
    image = iree.compiler.compile_str(text, input_type="stablehlo", extra_args=IREE_FLAGS)
    return iree.runtime.load_vm_flatbuffer(image, driver="local-sync")


def test_the_graphs_compute_what_iree_does(compiled):
    for name, case in CASES.items():
        text = function(*case)
        inputs = random_inputs(lifted(text))
        ours, theirs = results(text, *inputs), compiled[name](*inputs)
        for got, wanted in zip(ours, theirs if len(ours) > 1 else [theirs], strict=True):
            np.testing.assert_allclose(got, wanted.to_host(), rtol=2e-5, atol=2e-5, err_msg=name, strict=True)


@pytest.mark.parametrize("name", CASES)
def test_generic_syntax_and_locations_change_nothing(name):
    text = function(*CASES[name])
    inputs = random_inputs(lifted(text))
    with ir.Context():
        module = ir.Module.parse(text).operation
        printed = [module.get_asm(print_generic_op_form=generic, enable_debug_info=True) for generic in (False, True)]
    assert '"func.func"' in printed[1]
    for each in printed:
        assert_same_bits(results(each, *inputs), results(text, *inputs))
