"""Lines of C."""

from collections.abc import Iterable, Sequence

from fortlift.backend_coral.kernel import (
    Kernel,
    View,
    signature,
)
from fortlift.backend_coral.operations import element_type, scalar_type

WIDTH = 120


def head(name: str, kernel: Kernel, more: Sequence[str] = ()) -> list[str]:
    written = {store.access.array.name for store in kernel.graph.stores}
    parameters = [
        f"{'const ' * (name not in written)}{element_type(array)} *restrict {name}"
        if isinstance(array, View)
        else f"{scalar_type(array.type)} {name}"
        for name, array in signature(kernel).items()
    ]
    return wrapped(f"FL_KERNEL void {name}(", [*parameters, *more], ") {")


def wrapped(opening: str, items: Sequence[str], closing: str) -> list[str]:
    lines = [opening]
    for number, item in enumerate(items):
        item += closing if number == len(items) - 1 else ", "
        if len(lines[-1]) + len(item) > WIDTH - 4:
            lines[-1:] = [lines[-1].rstrip(), "    "]
        lines[-1] += item
    return lines


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
