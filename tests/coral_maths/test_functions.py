"""The maths library, on the simulator."""

import functools

import numpy as np
import pytest

from fortlift.backend_coral.layout import read_layout
from fortlift.backend_coral.library import SCALAR_FUNCTIONS, VECTOR_FUNCTIONS
from fortlift.ops import Op, Type
from tests.coral_maths import coefficients
from tests.coral_maths.harness import Form, Library, program, worst_error
from tests.coral_maths.measure import cycles_each
from tests.coral_simulator.programs import build
from tests.coral_simulator.qemu import run_on_both
from tests.maths.samples import assert_same, operands
from tests.maths.test_functions import FUNCTIONS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

M1, M2, M4, M8, SINGLE, DOUBLE = (*(Form(Type.F32, lmul) for lmul in (1, 2, 4, 8, None)), Form(Type.F64))
forms = pytest.mark.parametrize("form", [M4, SINGLE, DOUBLE], ids=str)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return functools.cache(lambda form: Library(tmp_path_factory.mktemp(str(form)), form))


def samples(op: Op, form: Form, count: int) -> list[np.ndarray]:
    return operands(form.kind, *["i32" if op is Op.POWI else form.kind][: op.arity - 1], count=count)


@forms
@pytest.mark.parametrize("name", FUNCTIONS)
def test_within_four_ulps(library, form, name):
    error, where = worst_error(library(form), Op[name.upper()], {M4: 2000, SINGLE: 500, DOUBLE: 50}[form])
    assert error < 4, where


@forms
def test_the_roundings_and_the_remainder_are_exact(library, form):
    def away(x):
        return np.copysign(np.trunc(x) + np.sign(x) * (np.abs(x - np.trunc(x)) >= 0.5), x)

    for op, exact in {
        Op.FLOOR: np.floor,
        Op.CEIL: np.ceil,
        Op.TRUNC: np.trunc,
        Op.ROUND: away,
        Op.REM: np.fmod,
    }.items():
        inputs = samples(op, form, 300)
        assert_same(library(form).run(op, *inputs), exact(*inputs), *inputs)


@forms
def test_an_integer_power_squares_and_multiplies(library, form):
    x, n = samples(Op.POWI, form, 100)
    power, square, rest = np.ones_like(x), x, np.abs(n.astype(np.int64))
    for bit in range(32):
        power, square = np.where(rest >> bit & 1, power * square, power), square * square
    assert_same(library(form).run(Op.POWI, x, n), np.where(n < 0, 1 / power, power), x, n)


@forms
def test_results_that_programs_expect_to_be_exact(library, form):
    def check(op, want, *inputs):
        inputs = [np.array(x, np.float32 if form.type is Type.F32 else np.float64) for x in inputs]
        assert_same(library(form).run(op, *inputs), np.array(want), *inputs)

    k = np.arange(-120, 121)
    check(Op.POW, 2.0**k, np.full(len(k), 2), k)
    check(Op.HYPOT, np.abs(5 * k), 3 * k, 4 * k)
    check(Op.LOG10, np.arange(11), 10 ** np.arange(11))
    for op in (Op.EXP, Op.COS, Op.COSH, Op.ERFC):
        check(op, [1], [0])
    for op in (Op.TANH, Op.ERF):
        check(op, [1, -1], [50, -50])
    check(Op.ATAN, [np.pi / 4], [1])
    check(Op.ACOS, [np.pi], [-1])
    check(Op.ASIN, [np.pi / 2], [1])


@pytest.mark.parametrize(("form", "like"), [(M8, M4), (M2, SINGLE), (M1, SINGLE)], ids=str)
def test_the_other_lmuls_give_the_same_bits(library, form, like):
    for op in form.ops:
        inputs = samples(op, form, 50)
        assert_same(library(form).run(op, *inputs), library(like).run(op, *inputs), *inputs)


@pytest.mark.parametrize("op", [Op.POW, Op.TAN, Op.ACOSH, Op.REM], ids=str)
def test_qemu_agrees(library, op):
    run_on_both(library(M4).elf, library(M4).request(op, *samples(op, M4, 50)), ["z"], library(M4).device)


def test_exp_and_tanh_are_fast(library):
    assert cycles_each(library(M8), Op.EXP) < 4.5
    assert cycles_each(library(M8), Op.TANH) < 6.5


def test_a_program_holds_only_what_it_uses(tmp_path):
    layout = read_layout(build(tmp_path, program([Op.EXP], M8, batch=32)))
    assert layout.itcm < 600
    assert layout.sections[".rodata"] == 0


def test_the_largest_double_function_fits_in_itcm(tmp_path):
    assert read_layout(build(tmp_path, program([Op.POW], DOUBLE, batch=32))).itcm <= 8192


def test_every_op_that_is_not_an_instruction_is_there():
    instructions = {Op.SQRT, Op.COPYSIGN}
    wanted = {op for op in Op if op.types == {Type.F32, Type.F64}} - instructions | {Op.REM, Op.POWI}
    assert {(op, Type.F32) for op in wanted} == VECTOR_FUNCTIONS
    assert {(op, type) for op in wanted for type in (Type.F32, Type.F64)} <= SCALAR_FUNCTIONS


def test_the_coefficients_are_those_derived():
    """Another linear algebra library may round a fitted term the other way, so those are left out."""
    kept = coefficients.HEADER.read_text()
    derived = coefficients.header()
    assert [part for part in derived.split("\n\n") if part not in kept and "const float" not in part] == []
    assert derived.count(",") == kept.count(",")
