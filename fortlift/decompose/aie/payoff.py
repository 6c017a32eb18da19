"""Whether offloading a graph pays, and from what size. Both sides are estimates, and the CPU is an assumed one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fortlift.decompose.aie.estimate import typical_extents
from fortlift.decompose.aie.forecast import forecast
from fortlift.decompose.aie.plan import Plan
from fortlift.devices import LAPTOP_CPU, Cpu
from fortlift.hostcode.cpu_work import cpu_work
from fortlift.tensor.graph import Axis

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
    device, (cpu_cycles, traffic) = runs[0][0].device, _on_the_cpu(runs, cpu)
    rates, mapped = device.rates, traffic * surroundings.maps_data
    parts = {
        "kernels": sum(forecast(*run).cycles for run in runs) / rates.hertz,
        "launches": len(runs) * rates.launch / rates.hertz,
        "reconfigurations": surroundings.changes * rates.reconfiguration / rates.hertz,
        "flushes": mapped / device.host.flush,
        "staging": sum(_staging_seconds(*run) for run in runs),
        "copies": mapped / device.host.copy,
    }
    return Balance(parts, cpu.start_seconds + max(cpu_cycles / (cpu.cores * cpu.hertz), traffic / cpu.bytes_per_second))


def payoff(plans: Sequence[Plan], surroundings: Surroundings = AT_BEST) -> Payoff:
    speedups = {}
    for points in SIZES:
        runs = [(plan, typical_extents(plan.graph, points)) for plan in plans]
        speedups[max(math.prod(extents.values()) for _, extents in runs)] = balance(runs, surroundings).speedup
    sizes = sorted(speedups)
    paying = (size for size in sizes if speedups[size] > 1)  # a larger one that fills its tiles badly may still lose
    return Payoff(next(paying) if speedups[sizes[-1]] > EVEN else None, speedups[sizes[-1]])


def point_seconds(plan: Plan) -> float:
    """What each iteration of a large run takes, with its share of the staging."""
    extents = typical_extents(plan.graph)
    seconds = forecast(plan, extents).cycles / plan.device.rates.hertz + _staging_seconds(plan, extents)
    return seconds / math.prod(extents.values())


def _staging_seconds(plan: Plan, extents: Mapping[Axis, int]) -> float:
    """The host reads and writes whatever DMA cannot reach, before the launch or after it."""
    windows = plan.stages[0].receives.windows + plan.stages[-1].sends.windows
    staged = filter(None, (window.in_memory for window in windows if not window.is_direct))
    size = sum(each.array.type.bytes * math.prod(extents[axis] for axis in each.axes) for each in staged)
    return size / plan.device.host.staging


def _on_the_cpu(runs: Sequence[Run], cpu: Cpu) -> tuple[float, int]:
    """The cycles of one core, and the bytes. As on the NPU's side, they are those of one round."""
    extents = {axis: extent for _, own in runs for axis, extent in own.items()}
    graphs = (replace(plan.graph, rounds=None) for plan, _ in runs)
    work = [(each, math.prod(extents[axis] for axis in each.axes)) for each in cpu_work(graphs, cpu)]
    return sum(each.cycles * points for each, points in work), sum(each.bytes * points for each, points in work)
