"""What the library's operations cost a core."""

from collections.abc import Iterable

_LIGHT = {"add", "sub", "mul", "neg", "abs", "min", "max", "copysign", "lt", "le", "eq", "and", "or", "xor", "not"}


def cycles(op: str, type: str) -> int:
    return (10 if op in _LIGHT | {"select", "convert"} else 200) * (4 if type == "f64" else 1)


def code_bytes(uses: Iterable[tuple[str, str]]) -> int:
    uses = list(uses)
    return 32 * len(uses) + sum(5 * cycles(*use) for use in set(uses))
