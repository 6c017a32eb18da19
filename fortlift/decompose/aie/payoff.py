"""Whether offloading a graph pays, and from what size. Both sides are estimates, and the CPU is an assumed one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fortlift.decompose.aie.estimate import estimate, typical_extents
from fortlift.decompose.aie.plan import Plan
from fortlift.devices import LAPTOP_CPU, Cpu
from fortlift.ops import COMPARISONS, READS, Op, Type
from fortlift.tensor.graph import Axis, walk

_SIMPLE = COMPARISONS | {Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.COPYSIGN, Op.SELECT, Op.CONVERT}
_SIMPLE |= {Op.AND, Op.OR, Op.XOR, Op.NOT, Op.SHL, Op.SHR, Op.SAR, Op.BITCAST}
_DIVIDING = frozenset({Op.DIV, Op.REM, Op.SQRT, Op.FLOOR, Op.CEIL, Op.TRUNC, Op.ROUND})
EVEN = 1.1  # within this factor, the estimates cannot tell the two apart
SIZES = [2**power for power in range(10, 31)]


Run = tuple[Plan, Mapping[Axis, int]]


@dataclass(frozen=True)
class Surroundings:
    """What the rest of the program does to a loop. By default its data is on the device, and its design is loaded."""

    maps_data: bool = False  # to the device and back, around each run
    changes: int = 0  # of design, in each run


AT_BEST = Surroundings()


@dataclass(frozen=True)
class Balance:
    """The seconds of a run on either side."""

    parts: Mapping[str, float]  # of the NPU's, by the names of a report's `modelled_seconds`
    cpu: float

    @property
    def speedup(self) -> float:
        return self.cpu / sum(self.parts.values())


@dataclass(frozen=True)
class Payoff:
    break_even: int | None  # the fewest iterations from which the NPU is faster, if it ever clearly is
    speedup: float  # at the largest size


def balance(runs: Sequence[Run], surroundings: Surroundings = AT_BEST, cpu: Cpu = LAPTOP_CPU) -> Balance:
    """The plans are launched in turn. What a region maps is at least what its loop reads and writes."""
    device = runs[0][0].device
    rates, mapped = device.rates, sum(_traffic(*run) for run in runs) * surroundings.maps_data
    parts = {
        "kernels": sum(estimate(*run).cycles for run in runs) / rates.hertz,
        "launches": len(runs) * rates.launch / rates.hertz,
        "reconfigurations": surroundings.changes * rates.reconfiguration / rates.hertz,
        "flushes": mapped / device.host.flush,
        "staging": sum(_staging_seconds(*run) for run in runs),
        "copies": mapped / device.host.copy,
    }
    return Balance(parts, cpu.start_seconds + sum(_cpu_seconds(*run, cpu) for run in runs))


def payoff(plans: Sequence[Plan], surroundings: Surroundings = AT_BEST) -> Payoff:
    speedups = {}
    for points in SIZES:
        runs = [(plan, typical_extents(plan.graph, points)) for plan in plans]
        speedups[max(math.prod(extents.values()) for _, extents in runs)] = balance(runs, surroundings).speedup
    sizes = sorted(speedups)
    paying = (size for place, size in enumerate(sizes) if all(speedups[each] > 1 for each in sizes[place:]))
    return Payoff(next(paying) if speedups[sizes[-1]] > EVEN else None, speedups[sizes[-1]])


def _staging_seconds(plan: Plan, extents: Mapping[Axis, int]) -> float:
    """The host reads and writes whatever DMA cannot reach, before the launch or after it."""
    windows = plan.stages[0].receives.windows + plan.stages[-1].sends.windows
    staged = filter(None, (window.in_memory for window in windows if not window.is_direct))
    size = sum(each.array.type.bytes * math.prod(extents[axis] for axis in each.axes) for each in staged)
    return size / plan.device.host.staging


def _cpu_seconds(plan: Plan, extents: Mapping[Axis, int], cpu: Cpu) -> float:
    nodes = walk(plan.graph.roots)

    def points(axes: frozenset[Axis]) -> int:
        return math.prod(extents[axis] for axis in axes)

    def cycles(op: Op) -> float:
        return cpu.simple_cycles if op in _SIMPLE else cpu.divide_cycles if op in _DIVIDING else cpu.function_cycles

    work = sum(cycles(node.op) * node.type.bytes / Type.F32.bytes * points(node.axes) for node in nodes if node.args)
    return max(work / (cpu.cores * cpu.hertz), _traffic(plan, extents) / cpu.bytes_per_second)


def _traffic(plan: Plan, extents: Mapping[Axis, int]) -> int:
    read = {(node.access.array, node.axes) for node in walk(plan.graph.roots) if node.op in READS}
    moved = [*read, *((store.access.array, store.access.axes) for store in plan.graph.stores)]
    return sum(array.type.bytes * math.prod(extents[axis] for axis in axes) for array, axes in moved)
