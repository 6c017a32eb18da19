"""Every operation in a chain's kernel for the CPU, against the evaluator."""

import ctypes
import subprocess

import numpy as np
import pytest

from fortlift.backend_aie.cpu_kernels import cpu_kernel
from fortlift.decompose.aie.chains import RowPlan
from fortlift.devices import PHOENIX
from fortlift.driver.libraries import Support
from fortlift.driver.units import CPU_KERNEL_FLAGS
from fortlift.ops import DTYPES, READS, Type
from fortlift.tensor.evaluate import evaluate
from fortlift.tensor.graph import walk
from tests.tensor.test_operations import arguments_for, operations, program_for

COUNT, ROW_WORDS = 8, 16
PROGRAMS = {type: program_for(type, operations(type), rank=1) for type in Type}


def plan_of(program):
    (graph,) = program.graphs
    reads = tuple(node for node in walk(graph.roots) if node.op in READS)
    return RowPlan(graph, graph.axes[0], reads, (), (), None, PHOENIX)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    lines = ['#include "fortlift_cpu.h"', "using namespace fortlift;", "using std::int32_t, std::int64_t;"]
    for type, program in PROGRAMS.items():
        lines += [f'extern "C" void {type.value}(const std::uint16_t* command, int32_t* scratch) {{']
        lines += ["const cpu::Call call{command, scratch};", *cpu_kernel(program, plan_of(program)), "}"]
    file = tmp_path_factory.mktemp("cpu") / "kernels.so"
    command = ["g++", *Support().cxx_flags, *CPU_KERNEL_FLAGS, "-Wall", "-Werror", "-shared", "-xc++", "-", "-o", file]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
    return ctypes.CDLL(str(file))


@pytest.mark.parametrize("type", Type)
def test_each_operation_gives_the_evaluators_value(library, type):
    program = PROGRAMS[type]
    plan, arguments = plan_of(program), arguments_for(program, type)
    arrays = [*(node.access.array for node in plan.reads), *(store.access.array for store in plan.writes)]
    scratch = np.zeros((len(arrays), ROW_WORDS), np.int32)
    rows = [
        row.view(np.int32 if array.type is Type.BOOL else DTYPES[array.type])[:COUNT]
        for array, row in zip(arrays, scratch, strict=True)
    ]
    for array, row in zip(arrays, rows, strict=True):
        row[:] = arguments[array.name].values
    command = np.array([0, COUNT, 0, *range(0, scratch.size, ROW_WORDS)], np.uint16)
    library[type.value](ctypes.c_void_p(command.ctypes.data), ctypes.c_void_p(scratch.ctypes.data))

    expected = evaluate(program, arguments)
    for array, row in [*zip(arrays, rows, strict=True)][len(plan.reads) :]:
        wanted = expected[array.name]
        if array.type.is_real:
            np.testing.assert_allclose(row, wanted, rtol=4 * np.finfo(row.dtype).eps, err_msg=array.name)
        else:
            assert row.tolist() == wanted.tolist(), array.name
