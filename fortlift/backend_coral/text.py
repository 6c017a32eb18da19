"""Lines of C."""

from collections.abc import Iterable, Sequence

from fortlift.backend_coral.kernel import Kernel, View, signature
from fortlift.backend_coral.spelling import element_type, scalar_type

WIDTH = 120


def head(name: str, kernel: Kernel, more: Sequence[str] = ()) -> list[str]:
    """Opens the function. `more` are parameters after the kernel's own."""
    written = {store.access.array.name for store in kernel.graph.stores}
    parameters = []
    for parameter, array in signature(kernel).items():
        if isinstance(array, View):
            const = "" if parameter in written else "const "
            parameters.append(f"{const}{element_type(array)} *restrict {parameter}")
        else:
            parameters.append(f"{scalar_type(array.type)} {parameter}")
    return wrapped(f"FL_KERNEL void {name}(", [*parameters, *more], ") {")


def wrapped(opening: str, items: Sequence[str], closing: str) -> list[str]:
    lines = [opening]
    for number, item in enumerate(items):
        item += closing if number == len(items) - 1 else ", "
        if len(lines[-1]) + len(item) > WIDTH - 4:
            lines[-1:] = [lines[-1].rstrip(), "    "]
        lines[-1] += item
    return lines


def encoded(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
