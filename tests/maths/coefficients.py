"""Derives the library's polynomials and constants. `python -m tests.maths.coefficients` rewrites their headers."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from mpmath import mp, mpf

from fortlift.backend_aie.library import DIRECTORY

HEADER = DIRECTORY / "fortlift_coefficients.h"
FAST_HEADER = DIRECTORY / "fortlift_fast_coefficients.h"


@dataclass(frozen=True)
class Fit:
    """A function on [0, 1], and how many terms it gets for a float and for a double."""

    name: str
    meaning: str
    function: Callable[[mpf], mpf]
    terms: tuple[int, int]
    starts_at_one: bool = False  # the constant term is exactly 1


def odd(function: Callable[[mpf], mpf]) -> Callable[[mpf], mpf]:
    return lambda z: function(mp.sqrt(z)) / mp.sqrt(z)


def log_tail(z: mpf) -> mpf:
    return 4 * (odd(mp.atanh)(z / 32) - 1) / (z / 32)


def smooth_erfc(v: mpf) -> mpf:
    if v == -1:
        return 1 / mp.sqrt(mp.pi)
    x = 6 / (v + 1) - 2
    return (x + 2) * mp.exp(x * x) * mp.erfc(x)


FITS = (
    Fit("exp2", "2^x", lambda x: 2**x, (8, 13), starts_at_one=True),
    Fit("log", "4 (atanh(s)/s - 1)/s^2, of 32 s^2", log_tail, (5, 9)),
    Fit("sinh", "sinh(x)/x, of x^2", odd(mp.sinh), (5, 8)),
    Fit("erf", "erf(x)/x, of x^2", odd(mp.erf), (8, 13)),
    Fit(
        "erfc_even",
        "(g(v) + g(-v))/2, of v^2, where g = (x + 2) exp(x^2) erfc(x) and v = (4 - x)/(x + 2)",
        lambda z: (smooth_erfc(mp.sqrt(z)) + smooth_erfc(-mp.sqrt(z))) / 2,
        (6, 12),
    ),
    Fit("erfc_odd", "(g(v) - g(-v))/v, of v^2", odd(lambda v: smooth_erfc(v) - smooth_erfc(-v)), (6, 13)),
    Fit("sin", "sin(x pi/2)/x, of x^2", odd(lambda x: mp.sinpi(x / 2)), (6, 9)),
    Fit("atan", "atan(x)/x, of x^2", odd(mp.atan), (11, 22)),
)


@dataclass(frozen=True)
class FastFit:
    """A function for the fast forms, on the interval that they give it."""

    name: str
    meaning: str
    function: Callable[[mpf], mpf]
    interval: tuple[float, float]
    terms: int


def tail(function: Callable[[mpf], mpf], scale: int = 1) -> Callable[[mpf], mpf]:
    return lambda z: (odd(function)(scale * z) - 1) / z


OCTAVE = (-0.2929, 0.4143)
FAST_FITS = (
    FastFit("reciprocal_guess", "1/(1 + x)", lambda x: 1 / (1 + x), (0, 1), 4),
    FastFit("inverse_root_guess", "1/sqrt(1 + x)", lambda x: 1 / mp.sqrt(1 + x), (0, 1), 4),
    FastFit("exp2_centred", "2^(x + 1/2)", lambda x: 2 ** (x + 0.5), (-0.5, 0.5), 7),
    FastFit("exp2_ratio", "(2^x - 1)/x", lambda x: mp.log(2) * mp.hyp1f1(1, 2, x * mp.log(2)), (-0.501, 0.501), 7),
    FastFit("log_ratio", "log(1 + x)/x", lambda x: mp.log1p(x) / x, OCTAVE, 10),
    FastFit("log2_ratio", "log2(1 + x)/x", lambda x: mp.log1p(x) / x / mp.log(2), OCTAVE, 12),
    FastFit("sin_tail", "(sin(x)/x - 1)/z, of z = x^2/4", tail(mp.sin, 4), (0, 0.618), 5),
    FastFit("tanh_tail", "(tanh(x)/x - 1)/z, of z = x^2", tail(mp.tanh), (0, 0.317), 5),
    FastFit("atan_tail", "(atan(x)/x - 1)/z, of z = x^2", tail(mp.atan), (0, 1), 10),
    FastFit("sinh_excess", "sinh(x)/(2 x) - 1, of x^2", lambda z: odd(mp.sinh)(z) / 2 - 1, (0, 1), 5),
    FastFit("erf_excess", "erf(x)/(2 x) - 1, of x^2", lambda z: odd(mp.erf)(z) / 2 - 1, (0, 0.25), 5),
    FastFit("erfc_centred", "erfc(2 x + 9/4)", lambda x: mp.erfc(2 * x + 2.25), (-0.875, 0.875), 17),
)


def interpolate(fit: Fit, terms: int) -> list[mpf]:
    """Through Chebyshev's points, which is close to the best that so many terms can do. Highest power first."""
    if fit.starts_at_one:
        return [*mp.chebyfit(lambda x: (fit.function(x) - 1) / x, [0, 1], terms - 1), mpf(1)]
    return mp.chebyfit(fit.function, [0, 1], terms)


def fixed(coefficient: mpf, limbs: int) -> str:
    """In signed Q2, at the top of 64 bits."""
    assert abs(coefficient) < 2
    return f"0x{(int(mp.nint(mp.ldexp(coefficient, 32 * limbs - 2))) << 64 - 32 * limbs) % 2**64:016x}"


def words(number: int, count: int) -> list[str]:
    return [f"0x{number >> 32 * place & 0xFFFFFFFF:08x}" for place in reversed(range(count))]


def array(declaration: str, items: list[str]) -> str:
    body = textwrap.fill(", ".join(items), 120, initial_indent="    ", subsequent_indent="    ")
    return f"inline constexpr {declaration}[] = {{\n{body}}};\n"


def polynomial(fit: Fit) -> str:
    single, double = (
        array(f"uint64_t {fit.name}_{size}", [fixed(c, limbs) for c in interpolate(fit, fit.terms[limbs - 1])])
        for limbs, size in ((1, "single"), (2, "double"))
    )
    choice = f"{{N == 1 ? {fit.name}_single : {fit.name}_double, N == 1 ? {fit.terms[0]} : {fit.terms[1]}}}"
    return (
        f"// {fit.meaning}\n{single}{double}template <int N>\nconstexpr Polynomial {fit.name}_polynomial = {choice};\n"
    )


def constant(name: str, value: mpf) -> str:
    fraction, exponent = mp.frexp(value)
    limbs = ", ".join(words(int(mp.ldexp(fraction, 96)), 3))
    return f"constexpr Constant {name} = {{{exponent - 1}, {{{limbs}}}}};\n"


def header() -> str:
    with mp.workprec(1300):
        inverse_turn = array("uint32 inverse_turn", words(int(mp.ldexp(1 / (2 * mp.pi), 32 * 37)), 40))
    with mp.workprec(200):
        values = {
            "log_2": mp.log(2),
            "log2_e": 1 / mp.log(2),
            "log10_e": 1 / mp.log(10),
            "half_pi": mp.pi / 2,
            "two_over_pi": 2 / mp.pi,
        }
        parts = [
            "// Written by tests/maths/coefficients.py. Each polynomial is for an argument between 0 and 1.\n"
            '#pragma once\n\n#include "fortlift_wide.h"\n\nnamespace fortlift::detail {\n',
            "".join(constant(name, value) for name, value in values.items()),
            "// 1/(2 pi) in base 2^32, after three zeros.\n" + inverse_turn,
            *map(polynomial, FITS),
            "}  // namespace fortlift::detail\n",
        ]
    return "\n".join(parts)


def fast_polynomial(fit: FastFit) -> str:
    coefficients = reversed(mp.chebyfit(fit.function, fit.interval, fit.terms))
    return f"// {fit.meaning}\n" + array(f"double {fit.name}", [mp.nstr(c, 12) for c in coefficients])


def fast_header() -> str:
    with mp.workprec(200):
        high = int(mp.nint(mp.ldexp(mp.pi / 2, 30)))
        low = int(mp.nint(mp.ldexp(mp.pi / 2, 61))) - (high << 31)
        values = {"log_two": mp.log(2), "log_ten": mp.log(10), "pi": +mp.pi}
        parts = [
            "// Written by tests/maths/coefficients.py. Each polynomial starts with its constant term.\n"
            "#pragma once\n\n#include <stdint.h>\n\nnamespace fortlift::fixed {\n",
            "".join(f"constexpr double {name} = {float(value)};\n" for name, value in values.items()),
            "// pi/2 in Q30, and what that lacks in Q61.\n" + array("int32_t quarter_turn", [str(high), str(low)]),
            *map(fast_polynomial, FAST_FITS),
            "}  // namespace fortlift::fixed\n",
        ]
    return "\n".join(parts)


if __name__ == "__main__":
    HEADER.write_text(header())
    FAST_HEADER.write_text(fast_header())
