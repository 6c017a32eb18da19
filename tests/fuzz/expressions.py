"""Random expressions. Reals hold small dyadic numbers, so that results are exact in any order of summation."""

from collections.abc import Callable
from random import Random

from tests.fuzz.data import INTEGER, LOGICAL, LONG, REAL

# In a form, R, I, K and L stand for operands that are real, integer, integer(8) and logical.
_OPERANDS = {"R": REAL, "I": INTEGER, "K": LONG, "L": LOGICAL}
_FORMS = {
    REAL: (
        *["(R + R)", "(R - R)"] * 3,
        *("(R * R)", "(R * 0.5)", "(R / 4.0)", "(-R)", "abs(R)", "max(R, R)", "min(R, R)", "merge(R, R, L)"),
        *("real(mod(I, 50))", "real(mod(K, 9_8))", "aint(R)"),
    ),
    INTEGER: (
        *["(I + I)", "(I - I)"] * 3,
        *("(I * I)", "(I / 3)", "(I / (1 + iand(I, 3)))", "mod(I, 5)", "modulo(I, 4)", "(-I)", "abs(I)", "max(I, I)"),
        *("min(I, I)", "merge(I, I, L)", "iand(I, I)", "ieor(I, I)", "ishft(I, -2)", "sign(I, I)", "int(K)"),
        *("int(max(-99.0, min(99.0, R)))", "nint(max(-99.0, min(99.0, R)))"),
    ),
    LONG: ("(K + K)", "(K - K)", "(K * K)", "(K / 7_8)", "max(K, K)", "ior(K, K)", "int(I, 8)", "merge(K, K, L)"),
    LOGICAL: (
        *["(R > R)", "(I <= I)"] * 3,
        *("(R == R)", "(R >= R)", "(I /= I)", "(K < K)", "(mod(I, 2) == 0)", "btest(I, 1)"),
        *("(L .and. L)", "(L .or. L)", "(.not. L)", "(L .neqv. L)", "(L .eqv. L)"),
    ),
}


def expression(random: Random, type: str, depth: int, leaf: Callable[[str], str]) -> str:
    if depth <= 0 or random.random() < 0.15:
        return leaf(type)
    return "".join(
        expression(random, _OPERANDS[letter], depth - 1, leaf) if letter in _OPERANDS else letter
        for letter in random.choice(_FORMS[type])
    )


def literal(random: Random, type: str) -> str:
    number = random.choice((-3, -1, 0, 1, 1, 2, 5))
    if type == LOGICAL:
        return ".true." if number > 0 else ".false."
    return {REAL: f"({number}.0)", INTEGER: f"({number})", LONG: f"({number}_8)"}[type]


# The operator, the type, and ways to update X with the terms T, small, or the condition C.
REDUCTIONS = (
    ("+", REAL, ("X = X + aint(max(-9.0, min(9.0, T)))", "X = X - merge(1.0, 0.5, C)")),
    ("+", INTEGER, ("X = X + T", "X = T + X", "X = X - T + T", "if (C) X = X + 1")),
    ("+", LONG, ("X = X + T",)),
    ("*", REAL, ("X = X * merge(-1.0, 1.0, C)",)),
    ("*", INTEGER, ("X = X * ior(T, 1)",)),
    *(("max", type, ("X = max(X, T)", "X = max(T, X, T)", "if (U > X) X = U")) for type in (REAL, INTEGER, LONG)),
    *(("min", type, ("X = min(X, T)", "if (U < X) X = U")) for type in (REAL, INTEGER)),
    ("iand", INTEGER, ("X = iand(X, ior(T, -64))",)),
    ("ior", INTEGER, ("X = ior(X, T)",)),
    ("ieor", LONG, ("X = ieor(X, T)",)),
    (".and.", LOGICAL, ("X = X .and. T", "if (C) X = .false.")),
    (".or.", LOGICAL, ("X = T .or. X", "if (C) X = .true.")),
    (".eqv.", LOGICAL, ("X = X .eqv. T",)),
    (".neqv.", LOGICAL, ("X = X .neqv. T",)),
)
