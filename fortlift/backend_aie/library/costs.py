"""What the library's operations cost a core: modelled cycles for one vector, and an estimate of their code.

An operation is named by its label, and a type by its `Type.value`: that of the first operand, except that a select
goes by its result and a conversion by the wider side. Reductions are `reduce_add` and so on. The figures are in
costs.json, which tests/maths/measure.py writes; docs/numerics.md says how.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from fortlift.backend_aie.library import DIRECTORY
from fortlift.decompose.remedies import WORK_IT_OUT_BEFORE
from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import Op


@dataclass(frozen=True)
class Cost:
    cycles: int  # that it adds to a loop, in which light operations overlap
    latency: int
    bytes: int  # at each use
    routines: frozenset[str]  # all the out-of-line code that it reaches


_MEASURED = json.loads((DIRECTORY / "costs.json").read_text(encoding="utf-8"))
ROUTINE_BYTES: Mapping[str, int] = MappingProxyType(_MEASURED["routines"])
COSTS: Mapping[str, Cost] = MappingProxyType(
    {
        name: Cost(cycles, latency, size, frozenset(routines))
        for name, (cycles, latency, size, routines) in _MEASURED["uses"].items()
    }
)
_LEAVES = frozenset(op.label for op in Op if op.arity == 0)


def cost(op: str, type: str) -> Cost:
    """A leaf of the graph counts as a load."""
    use = f"{'load_unaligned' if op in _LEAVES else op} {type}"
    if use not in COSTS:
        raise KeepOnCpu(f"the AIE's kernel library has no {op} of {type}; {WORK_IT_OUT_BEFORE}")
    return COSTS[use]


def offers(op: str, type: str) -> bool:
    return f"{op} {type}" in COSTS


def cycles(op: str, type: str) -> int:
    return cost(op, type).cycles


def latency(op: str, type: str) -> int:
    return cost(op, type).latency


def slots(op: str, type: str) -> tuple[int, int]:
    """A light operation's uses of the vector slot and of the move slot. Most need only the second."""
    vector, move = _MEASURED["slots"].get(f"{op} {type}", (0, cycles(op, type)))
    return vector, move


def slowest_cycles(op: str, type: str) -> int:
    """The cycles of an operation on the operands that take it longest."""
    return int(_MEASURED["slowest"].get(f"{op} {type}", cycles(op, type)))


def code_bytes(uses: Iterable[tuple[str, str]]) -> int:
    """Each use adds its own code, and each routine counts once."""
    costs = [cost(op, type) for op, type in uses]
    routines = {routine for each in costs for routine in each.routines}
    return sum(each.bytes for each in costs) + sum(ROUTINE_BYTES[routine] for routine in routines)
