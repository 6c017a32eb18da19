"""Passing arguments to Fortran."""

import numpy as np
import pytest

from fortlift import FortliftError


def floats(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape)


def test_a_loop_runs_on_the_device_and_each_call_has_its_report(lib):
    x, y = floats(5000), np.ones(5000, np.float32)
    assert lib.saxpy(5000, 2.0, x, y) is None
    assert lib["SAXPY"](y=y, x=x, alpha=-1, N=4000) is None
    np.testing.assert_array_equal(y, np.where(x <= 4000, x, 2 * x) + 1)
    (loop,) = lib.report["loops"]
    assert (lib.report["format"], lib.report["runtime"]) == (1, "sim")
    assert (loop["device"], loop["runs"], loop["host_runs"], loop["bytes_out"] >= 16000) == ("aie", 1, 0, True)
    assert loop["file"].endswith("routines.f90") and loop["cycles"] > 0
    lib.smooth(x)
    (loop,) = lib.report["loops"]
    assert loop["device"] == "host" and "reads u(" in loop["reason"]


def test_scalars_go_in_and_come_back_by_intent(lib):
    assert lib.scalars(-3, 2**40, 0.1, True, 1 + 2j) == (2**40 - 3, 1 - 2j, 0.1 - 3, False)
    assert repr(lib.scalars) == "scalars(small, big, wide, flag, z) -> big, z, total, negated"
    big = np.array(5)
    assert lib.scalars(np.int64(1), big, np.float32(2), np.False_, 3)[0] == big == 6
    assert lib.turned(1 + 1j, lambda_=2) == -2 + 2j


LAYOUTS = {
    "C order": lambda a: a,
    "Fortran order": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "backwards": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "other byte order": lambda a: a.astype(a.dtype.newbyteorder()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_subscripts_mean_the_same_in_any_layout(lib, layout):
    a = LAYOUTS[layout](np.array([[0, 100, 200], [300, 400, 500]], np.int32))
    b = lib.label(a)
    assert a.tolist() == b.T.tolist() == [[11, 112, 213], [321, 422, 523]]


def test_only_the_view_is_written(lib):
    whole = np.zeros(8, np.float32)
    whole[1::2] = 1
    lib.saxpy(3, 5, whole[1::2], whole[::2])
    assert whole.tolist() == [5, 1, 5, 1, 5, 1, 0, 1]


def test_other_kinds_of_array(lib):
    mask = np.array([True, False, False])
    lib.flip(mask)
    assert mask.tolist() == [False, True, True]
    assert lib.corner(2, 3, floats(2, 4)) == 7
    assert lib.corner(2, 1, [[1, 2], [3, 4]]) == 3
    assert lib.label(np.zeros((1, 0), np.int32)).shape == (0, 1)
    lib.saxpy(0, 1, floats(0), floats(0))
    lib.saxpy(3, 1, np.broadcast_to(np.float32(2), 3), y := floats(3))
    assert y.tolist() == [3, 4, 5]


def test_optional_arguments(lib):
    assert [lib.given(), lib.given(1), lib.given(None, [2, 4]), lib.given(c=[8, 16], a=1)] == [0, 101, 106, 225]
    assert lib.given(d=[]) == 100
    assert (lib.for_c([1, 2], 4), lib.unbind(1)) == (7, None)


def test_a_bound_may_be_a_modules_variable(lib):
    assert lib.number().tolist() == [[1, 4], [2, 5], [3, 6]]
    lib.resize(1)
    assert lib.number(u := np.zeros((2, 2))) is None and u.tolist() == [[1, 3], [2, 4]]
    with pytest.raises(FortliftError, match=r"u\(0:nx, 2\) has the shape \(2, 2\) in this call"):
        lib.number(np.zeros((3, 2)))


def test_without_an_intent_only_what_happens_counts(lib):
    x, s = floats(3), np.array(0, np.float32)
    x.flags.writeable = False
    lib.old(3, x, x, s)
    assert s == 14
    with pytest.warns(RuntimeWarning, match="old changed s, which is lost") as caught:
        lib.old(3, x, x, 0)
    assert caught[0].filename == __file__
    with pytest.raises(FortliftError, match="a is written, but its array is read-only"):
        lib.twice(3, x)
    y = floats(3)
    with pytest.raises(FortliftError, match="x and s share memory"):
        lib.old(3, y, x, y[0, ...])
    assert y.tolist() == x.tolist() == [1, 2, 3]


X = floats(4)
FROZEN = np.frombuffer(X.tobytes(), np.float32)
BAD_CALLS = [
    ("saxpy", (4, 1, X.astype(float), X), r"x is real\(4\), but was given an array of float64; it needs dtype=float32"),
    ("saxpy", (4, 1, floats(4, 1), X), r"x\(n\) has rank 1, but was given the shape \(4, 1\)"),
    ("saxpy", (4, 1, 2.0, X), "has rank 1, but was given a scalar"),
    ("saxpy", (4, X, FROZEN, X), "alpha is a scalar"),
    ("saxpy", (5, 1, floats(5), X), r"y\(n\) has the shape \(5,\) in this call, but was given the shape \(4,\)"),
    ("corner", (2, 1, floats(3, 3)), r"has the shape \(2, 3\) in this call"),
    ("saxpy", (4, 1, X, FROZEN), "y is written, but its array is read-only"),
    ("saxpy", (4, 1, X, [1.0] * 4), "y is written, so it must be a NumPy array"),
    ("saxpy", (4, 1, X, X), "x and y share memory and one is written"),
    ("saxpy", (3, 1, X[1:], X[:3]), "x and y share memory and one is written"),
    ("saxpy", (4, 1, FROZEN, np.lib.stride_tricks.as_strided(X, (4,), (0,))), "may share memory"),
    ("saxpy", (4, 1, np.ma.array(FROZEN), X), "masked"),
    ("saxpy", (2**31, 1, FROZEN, X), r"n is integer\(4\), which cannot hold 2147483648"),
    ("saxpy", (-(10**30), 1, FROZEN, X), "cannot hold -1000"),
    ("scalars", (1, np.uint64(2**63), 1, True, 1), "cannot hold 9223372036854775808"),
    ("saxpy", (4, 1e39, FROZEN, X), "cannot hold so large a number"),
    ("saxpy", (4, 10**400, FROZEN, X), "cannot hold so large a number"),
    ("saxpy", (4.0, 1, FROZEN, X), "was given the float 4.0"),
    ("saxpy", (True, 1, FROZEN, X), "was given the bool True"),
    ("saxpy", (4, 1j, FROZEN, X), "was given the complex 1j"),
    ("saxpy", (4, "1", FROZEN, X), "was given the str '1'"),
    ("saxpy", (4, 1, [[1], []], X), "rows of different lengths"),
    ("scalars", (1, 1, 1, 1, 1), r"flag is logical\(4\), but was given the int 1"),
    ("saxpy", (4, 1, X), r"y is missing; the call is saxpy\(n, alpha, x, y\)"),
    ("saxpy", (4, 1, FROZEN, X, X), "too many"),
    ("named", ("s",), "s is a string"),
    ("structured", (1,), "t is of a derived type"),
    ("applied", (abs, 1), "f is a procedure"),
    ("grown", (X,), "a is allocatable"),
    ("quad", (1,), r"q is real\(16\), which NumPy lacks"),
    ("either", (), "it is generic"),
    ("for_c", (None, 1), "c is missing"),
    ("unbind", (), "c is missing"),
    ("secret", (), "it is private to grid"),
    ("locked", (floats(2, 2),), "the extent hidden of u cannot be checked"),
]


@pytest.mark.parametrize(("name", "arguments", "complaint"), BAD_CALLS)
def test_a_bad_call_is_refused_with_its_place(built, name, arguments, complaint):
    with pytest.raises(FortliftError, match=rf"routines\.f90:\d+: {name}\b.*{complaint}"):
        built[name](*arguments)
    assert X.tolist() == [1, 2, 3, 4]


def test_bad_keywords(lib):
    with pytest.raises(FortliftError, match="n is given twice"):
        lib.resize(1, n=1)
    with pytest.raises(FortliftError, match="m is no argument"):
        lib.resize(m=1)


def test_finding_routines(lib):
    assert (lib["grid.twin"](), lib["other.twin"](), lib["report"]()) == (1, 2, 7)
    assert {"saxpy", "grid.twin"} <= set(lib) and "saxpy" in dir(lib)
    with pytest.raises(AttributeError, match=r"may be grid\.twin or other\.twin"):
        lib.twin()
    with pytest.raises(KeyError, match="there is no routine 'daxpy'; the routines are resize, number"):
        lib["daxpy"]
    with pytest.raises(FortliftError, match="say which routine to call"):
        lib()


@pytest.mark.filterwarnings("error")
def test_data_stays_on_the_device_between_calls(lib):
    a = np.asfortranarray(floats(4, 3))
    lib.put(a)
    lib.twice(12, a.reshape(-1, order="F"))
    lib.twice(4, a[:, 1])
    assert lib.report["loops"][0]["device"] == "aie"
    np.testing.assert_array_equal(a, floats(4, 3))
    with pytest.raises(FortliftError, match="shares memory with the array that is on the device"):
        lib.twice(3, a[1, :])
    lib.fetch(a)
    np.testing.assert_array_equal(a, floats(4, 3) * [2, 4, 2])
    lib.twice(3, a[1, :])
    assert a[1].tolist() == [16, 40, 24]


def test_a_new_array_is_never_taken_for_one_on_the_device(lib):
    lib.put(floats(4, 3))
    for _ in range(3):
        lib.twice(12, fresh := np.ones(12, np.float32))
        assert (fresh == 2).all()
    with pytest.warns(RuntimeWarning, match="left a on the device, where later calls will not find it"):
        lib.put([[1.0]])
