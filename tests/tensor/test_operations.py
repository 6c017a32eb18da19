"""Each element-wise operation: the evaluator against Python's own arithmetic, and IREE against the evaluator."""

import math
import operator
import struct
from fractions import Fraction

import numpy as np
import pytest

from fortlift.ops import DTYPES, Op, Type
from fortlift.tensor.evaluate import evaluate
from fortlift.tensor.mlir import export
from tests.tensor.executors import Compiled, check_with_mlir_opt
from tests.tensor.graphs import Sketch, given

PYTHON = {
    Op.DIV: lambda x, y: x / y if isinstance(x, float) else int(Fraction(x, y)),
    Op.REM: lambda x, y: math.fmod(x, y) if isinstance(x, float) else x - y * int(Fraction(x, y)),
    Op.MIN: min,
    Op.MAX: max,
    Op.POW: math.pow,
    Op.POWI: lambda x, n: x**n if isinstance(x, float) else int(Fraction(x) ** n),
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.NOT: lambda x: not x if isinstance(x, bool) else -1 - x,
    Op.SHL: operator.lshift,
    Op.SAR: operator.rshift,
    Op.SELECT: lambda condition, yes, no: yes if condition else no,
    Op.ROUND: lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
}
REALS = [0.25, -0.75, 2.5, -2.5, 0.49999997, 7.25, 1.5, -3.0], [1.5, 2.0, -0.5, 3.0, 0.125, 2.0, 1.5, 2.0]
INTEGERS = [7, -7, 1, -1, -(2**31), 2**31 - 1, 3, -2], [2, 2, 1, 3, 31, 5, 3, 30]
LOGICALS = [True, True, False, False] * 2, [True, False] * 4
EXPONENTS = [2, 3, -2, -3, 0, 1, -1, 5]


def operations(type):
    found = [op for op in Op if op is Op.SELECT or (op.arity and type in op.types and op is not Op.CONVERT)]
    return found + [other for other in Type if other is not type and Type.BOOL not in (type, other)]


def operand_names(op):
    return "x" if isinstance(op, Type) else {Op.POWI: "xe", Op.SELECT: "cxy"}.get(op, "xy"[: op.arity])


def program_for(type, ops, rank):
    """It stores each operation, or conversion to a type, in an array of that name."""
    s = Sketch()
    axes, subscripts = zip(s.loop("i", 1, s.scalar("n")), strict=True) if rank else ((), ())

    def access(name, type):
        return s.access(s.array(name, rank, type), *subscripts, certain=True)

    inputs = {
        name: s.read(access(name, each)) for name, each in {"x": type, "y": type, "e": Type.I32, "c": Type.BOOL}.items()
    }
    stores = []
    for op in ops:
        args = [inputs[name] for name in operand_names(op)]
        value = s.convert(args[0], op) if isinstance(op, Type) else s.apply(op, *args)
        stores.append(s.store(access(op.name, value.type), value, *axes))
    return s.parallel(*stores)


def arguments_for(program, type, **changed):
    x, y = REALS if type.is_real else INTEGERS if type.is_integer else LOGICALS
    values = {"x": x, "y": y, "e": EXPONENTS, "c": LOGICALS[1], "n": 8} | changed
    return {array.name: given(values.get(array.name, [0] * 8), DTYPES[array.type]) for array in program.arguments}


def reference(op, type, args):
    """None outside the operation's domain."""
    if isinstance(op, Type):
        return float(args[0]) if op.is_real else int(args[0])
    if op is Op.BITCAST:
        real, integer = ("<f", "<i") if type.bytes == 4 else ("<d", "<q")
        source, target = (real, integer) if type.is_real else (integer, real)
        value = struct.unpack(target, struct.pack(source, args[0]))[0]
        return None if math.isnan(value) else value
    if op is Op.SHR:
        return args[0] % 2**type.bits >> args[1]
    try:
        return (PYTHON.get(op) or getattr(operator, op.label, None) or getattr(math, op.label))(*args)
    except ValueError:
        return None


@pytest.mark.parametrize("type", Type)
def test_evaluator(type):
    program = program_for(type, operations(type), rank=1)
    arguments = arguments_for(program, type)
    results = evaluate(program, arguments)
    for op in operations(type):
        operands = zip(*(arguments[name].values.tolist() for name in operand_names(op)), strict=True)
        for args, result in zip(operands, results[op.name], strict=True):
            expected = reference(op, type, args)
            if expected is None:
                assert math.isnan(result), (op, args)
            elif result.dtype.kind == "f":
                assert result == pytest.approx(expected, rel=4 * float(np.finfo(result.dtype).eps), abs=0), (op, args)
            else:
                assert (int(result) - expected) % 2 ** (8 * result.itemsize) == 0, (op, args)


def test_min_and_max_pass_over_a_nan():
    program = program_for(Type.F32, [Op.MIN, Op.MAX], rank=1)
    results = evaluate(program, arguments_for(program, Type.F32, x=[np.nan, 1] * 4, y=[2, np.nan] * 4))
    assert list(results["MIN"]) == list(results["MAX"]) == [2, 1] * 4


def test_mlir_opt_accepts_each_operation():
    programs = [("f", program_for(type, operations(type), rank)) for type in Type for rank in (0, 1)]
    check_with_mlir_opt(export(programs))


@pytest.mark.parametrize("type", Type)
def test_iree(type):
    ops = [op for op in operations(type) if op is not Op.ERFC and (op, type) != (Op.ERF, Type.F64)]  # IREE lacks these
    programs = {"arrays": program_for(type, ops, rank=1)}
    if type in (Type.F32, Type.I32, Type.BOOL):
        programs["scalars"] = program_for(type, ops, rank=0)
    compiled = Compiled(programs)
    arguments = arguments_for(programs["arrays"], type)
    expected = evaluate(programs["arrays"], arguments)

    def compare(results, lanes):
        for name, result in results.items():
            # IREE takes a real power by way of a logarithm.
            valid = arguments["x"].values[lanes] > 0 if name == "POW" else True
            want = np.where(valid, expected[name][lanes], result)
            if result.dtype.kind == "f":
                np.testing.assert_allclose(result, want, rtol=200 * np.finfo(result.dtype).eps, err_msg=name)
            else:
                np.testing.assert_array_equal(result, want, err_msg=name)

    compare(compiled.run("arrays", arguments), slice(None))
    for lane in range(8) if "scalars" in programs else ():
        scalars = {name: given(each.values[lane], each.values.dtype) for name, each in arguments.items() if name != "n"}
        compare(compiled.run("scalars", scalars), lane)
