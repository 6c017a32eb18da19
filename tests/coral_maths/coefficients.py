"""Derives the library's polynomials and constants. `python -m tests.coral_maths.coefficients` rewrites their header."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from mpmath import mp, mpf

from fortlift.backend_coral.library import DIRECTORY

HEADER = DIRECTORY / "fortlift_coefficients.h"
Function = Callable[[mpf], mpf]


@dataclass(frozen=True)
class Fit:
    name: str
    meaning: str
    function: Function
    interval: tuple[float, float]
    terms: int
    weight: Function = lambda _: 1  # the relative error of the result, for a unit of error in the polynomial
    known: tuple[float, ...] = ()  # the lowest terms, where they must be exact


def odd_tail(function: Function) -> Function:
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def odd_fit(name: str, function: Function, reach: float, terms: int) -> Fit:
    meaning = f"({name.partition('_')[0]}(x) - x)/x^3, of x^2"
    return Fit(name, meaning, odd_tail(function), (0, reach**2), terms, lambda z: z**1.5 / function(mp.sqrt(z)))


def erfc_fit(name: str, middle: int, reach: float, terms: int) -> Fit:
    def smooth(q: mpf) -> mpf:
        a = middle * (1 + q) / (1 - q)
        return (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a) - 1

    meaning = f"(1 + 2x) exp(x^2) erfc(x) - 1, of (x - {middle})/(x + {middle})"
    return Fit(name, meaning, smooth, (-1, (reach - middle) / (reach + middle)), terms)


def long_log_fit(name: str, terms: int) -> Fit:
    tail = odd_tail(lambda s: 2 * mp.atanh(s / 2))
    meaning = "(2 atanh(x/2) - x - x^3/12)/x^5, of x^2"
    return Fit(name, meaning, lambda z: (tail(z) - mpf(1) / 12) / z, (0, 0.1178), terms, lambda z: z * z)


HALF_LN2 = (-0.3467, 0.3467)
SINGLE = (
    Fit("exp_quick", "exp(x)", mp.exp, HALF_LN2, 6, lambda x: mp.exp(-x), known=(1,)),
    Fit("exp_close", "exp(x)", mp.exp, HALF_LN2, 7, lambda x: mp.exp(-x), known=(1, 1)),
    Fit("expm1_terms", "(exp(x) - 1)/x", lambda x: mp.expm1(x) / x, HALF_LN2, 6, known=(1,)),
    Fit("log_terms", "(log(1 + x) - x)/x^2", lambda x: (mp.log1p(x) - x) / x**2, (-0.293, 0.4143), 8, abs),
    long_log_fit("long_log_terms", 3),
    odd_fit("sinh_terms", mp.sinh, 1, 3),
    Fit(
        "erf_terms",
        "-log(erfc(x))/x - 1",
        lambda x: -mp.log(mp.erfc(x)) / x - 1,
        (0, 4),
        10,
        lambda x: x * mp.erfc(x) / mp.erf(x) + 1e-5,
    ),
    erfc_fit("erfc_terms", 2, 10.2, 10),
    odd_fit("sin_terms", mp.sin, 1.576, 4),
    odd_fit("tan_terms", mp.tan, 0.788, 6),
    odd_fit("asin_terms", mp.asin, 0.5, 5),
    odd_fit("atan_terms", mp.atan, 1, 8),
)
DOUBLE = (
    Fit("exp_double", "(exp(x) - 1 - x)/x^2", lambda x: (mp.expm1(x) - x) / x**2, HALF_LN2, 11),
    long_log_fit("log_double", 8),
    Fit("erf_double", "erf(x)/x - 1, of x^2", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, (0, 1), 12),
    erfc_fit("erfc_double", 3, 28, 24),
    odd_fit("sin_double", mp.sin, 0.786, 7),
    Fit("cos_double", "(cos(x) - 1)/x^2, of x^2", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, (0, 0.618), 7),
    odd_fit("tan_double", mp.tan, 0.786, 15),
    odd_fit("atan_double", mp.atan, 1, 22),
)


def single_terms(fit: Fit) -> list[float]:
    """Minimax, by Lawson's reweighted least squares. Each term is rounded in turn, and higher ones make up for it."""
    low, high = fit.interval
    x = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(200) + 0.5) / 200)
    y, weight = (np.array([float(function(mpf(at))) for at in x]) for function in (fit.function, fit.weight))
    terms = [float(term) for term in fit.known]
    while len(terms) < fit.terms:
        powers = x[:, None] ** np.arange(len(terms), fit.terms) * weight[:, None]
        target = (y - np.polyval(terms[::-1], x)) * weight
        emphasis = np.ones_like(x)
        for _ in range(100):
            best = np.linalg.lstsq(powers * np.sqrt(emphasis)[:, None], target * np.sqrt(emphasis))[0]
            emphasis *= np.abs(powers @ best - target)
            emphasis = emphasis / emphasis.max() + 1e-12
        terms.append(float(np.float32(best[0])))
    return terms[::-1]


def double_terms(fit: Fit) -> list[float]:
    """Through Chebyshev's points, which is close to the best that so many terms can do."""
    # Stretched a little, so that no point falls on a removable singularity at 0.
    return [float(term) for term in mp.chebyfit(fit.function, [fit.interval[0], fit.interval[1] + 1e-9], fit.terms)]


def single(value: mpf | float) -> str:
    return f"{np.float32(float(value))!s}f"


def array(meaning: str, declaration: str, items: list[str]) -> str:
    body = textwrap.fill(", ".join(items), 118, initial_indent="    ", subsequent_indent="    ")
    return f"// {meaning}\nstatic const {declaration}[] = {{\n{body}}};\n"


def inverse_pi(name: str, zeros: int, count: int) -> str:
    with mp.workprec(32 * count + 64):
        number = int(mp.ldexp(1 / mp.pi, 32 * (count - zeros)))
    words = [f"0x{number >> 32 * place & 0xFFFFFFFF:08x}" for place in reversed(range(count))]
    return array(f"1/pi in base 2^32, with the point after {32 * zeros} bits", f"uint32_t {name}", words)


def constants() -> dict[str, str]:
    pi_high = float(np.float32(float(mp.pi)))
    pi_low = float(np.float32(float(mp.pi - pi_high)))
    table = {
        "SIGN": "0x80000000u",
        "INFINITY": "__builtin_inff()",
        "NAN": '__builtin_nanf("")',
        "ROUNDER": "0x1.8p23f",
        "ROUNDER_BITS": "0x4b400000u",
        "ROOT_HALF_BITS": f"{np.float32(0.5**0.5).view(np.uint32):#x}u",
        "PI_LOW": f"({single(pi_low)})",
        "PI_LOWER": f"({single(mp.pi - pi_high - pi_low)})",
        "QUARTER_PI_BITS": f"{int(mp.ldexp(mp.pi, 62)):#x}u",
    }
    for name, value in {"PI": mp.pi, "LN2": mp.ln2, "LOG2_E": 1 / mp.ln2, "LOG10_E": 1 / mp.ln10}.items():
        table |= {name: single(value), f"{name}_DOUBLE": repr(float(value))}
    # A high part is short enough to multiply exactly by any exponent, and its low part is positive.
    for name, value in {"LN2": mp.ln2, "LOG10_2": mp.log10(2)}.items():
        short, long = (mp.ldexp(mp.floor(mp.ldexp(value, bits)), -bits) for bits in (16, 41))
        table |= {f"{name}_HIGH": single(short), f"{name}_LOW": single(value - short)}
        table |= {f"{name}_HIGH_DOUBLE": repr(float(long)), f"{name}_LOW_DOUBLE": repr(float(value - long))}
    return table


def header() -> str:
    with mp.workprec(250):
        return "\n".join(
            [
                "// Written by tests/coral_maths/coefficients.py. Polynomials have their highest power first.\n"
                "#pragma once\n",
                "".join(f"#define FL_{name} {value}\n" for name, value in sorted(constants().items())),
                inverse_pi("fl_inverse_pi", 1, 8),
                inverse_pi("fl_inverse_pi_double", 2, 40),
                *(array(fit.meaning, f"float fl_{fit.name}", [*map(single, single_terms(fit))]) for fit in SINGLE),
                *(array(fit.meaning, f"double fl_{fit.name}", [*map(repr, double_terms(fit))]) for fit in DOUBLE),
            ]
        )


if __name__ == "__main__":
    HEADER.write_text(header())
