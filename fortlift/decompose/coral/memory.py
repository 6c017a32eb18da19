"""Divides DTCM, and places a model's arrays. Temporaries that are never alive together share their bytes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fortlift.decompose.coral.fixed import arrays_of, bytes_of, overreach
from fortlift.decompose.coral.plan import ROW_BYTES
from fortlift.decompose.tiles import round_up
from fortlift.devices import CoralDevice
from fortlift.diagnostics import require
from fortlift.tensor.graph import Array, Graph

# Guesses at the bytes of DTCM for the stack, the code's constants and a host's request. Only the linker knows.
MODEL_RESERVE, HOSTED_RESERVE = 256, 1024
DESCRIPTOR_BYTES, CHAIN_SLACK = 32, 48  # of the DMA engine; its two chains are aligned, and have counters


def data_budget(device: CoralDevice, reserve: int) -> int:
    chains = 2 * device.dma_chain * DESCRIPTOR_BYTES + CHAIN_SLACK if device.dma else 0
    return device.dtcm.bytes - reserve - chains


@dataclass(frozen=True)
class Tenancy:
    array: Array
    offset: int
    end: int
    steps: range  # the graphs during which it is alive

    def meets(self, steps: range) -> bool:
        return self.steps.start < steps.stop and steps.start < self.steps.stop


@dataclass(frozen=True)
class MemoryRegion:
    """One memory's contents, in order: a margin, the loaded arrays, the arena of temporaries, and another margin.

    The margins keep inside the memory those reads beyond an array whose values are dropped.
    """

    loaded: tuple[Array, ...] = ()
    arena: tuple[Tenancy, ...] = ()
    before: int = 0
    after: int = 0
    gap: int = 0  # after each array

    @property
    def arrays(self) -> list[Array]:
        return [*self.loaded, *(slot.array for slot in self.arena)]

    @property
    def arena_start(self) -> int:
        return self.before + sum(round_up(bytes_of(array), ROW_BYTES) + self.gap for array in self.loaded)

    def top(self, step: int | None = None) -> int:
        """Where the arena is free from, during one graph or always."""
        return max((slot.end for slot in self.arena if step is None or step in slot.steps), default=0)

    @property
    def bytes(self) -> int:
        return self.arena_start + self.top() + self.after


@dataclass(frozen=True)
class MemoryPlan:
    dtcm: MemoryRegion
    external: MemoryRegion
    budget: int  # of DTCM

    def room(self, step: int) -> int:
        """For one graph's tiles, above the temporaries that are alive."""
        return self.budget - self.dtcm.arena_start - self.dtcm.top(step) - self.dtcm.after


def plan_memory(
    graphs: Sequence[Graph], ports: Iterable[Array], constants: Iterable[Array], budget: int, apart: bool
) -> MemoryPlan:
    """Inputs and outputs have the first claim on DTCM. If not everything fits, the rest leave half of it for tiles.

    With `apart`, there are margins between the arrays too, so that a stray read cannot race with a DMA engine.
    """
    ports = list(dict.fromkeys(ports))
    lives: dict[Array, range] = {}
    reach: dict[Array, tuple[int, int]] = {}
    for step, graph in enumerate(graphs):
        for array in arrays_of(graph):
            lives[array] = range(lives[array].start if array in lives else step, step + 1)
        for array, (before, after) in overreach(graph).items():
            known = reach.get(array, (0, 0))
            reach[array] = (max(before, known[0]), max(after, known[1]))
    others = sorted((array for array in lives if array not in ports), key=bytes_of)
    loaded = {*ports, *constants}

    def region(arrays: Sequence[Array]) -> MemoryRegion:
        margins = (max((reach.get(array, (0, 0))[side] for array in arrays), default=0) for side in (0, 1))
        before, after = (round_up(margin, ROW_BYTES) for margin in margins)
        gap = max(before, after) if apart else 0
        arena = _packed({array: lives[array] for array in arrays if array not in loaded}, gap)
        return MemoryRegion(tuple(array for array in arrays if array in loaded), arena, before, after, gap)

    near = ports + others
    if region(near).bytes > budget:
        near = []
        for array in ports + others:
            if region([*near, array]).bytes <= (budget if array in ports else budget // 2):
                near.append(array)
    return MemoryPlan(region(near), region([array for array in ports + others if array not in near]), budget)


def _packed(lives: Mapping[Array, range], gap: int) -> tuple[Tenancy, ...]:
    """Largest first, each in the lowest gap that holds it."""
    slots: list[Tenancy] = []
    for array in sorted(lives, key=bytes_of, reverse=True):
        offset, size = 0, round_up(bytes_of(array), ROW_BYTES) + gap
        for other in sorted((slot for slot in slots if slot.meets(lives[array])), key=lambda slot: slot.offset):
            if offset + size > other.offset:
                offset = max(offset, other.end)
        slots.append(Tenancy(array, offset, offset + size, lives[array]))
    return tuple(slots)


def verify(plan: MemoryPlan) -> None:
    require(plan.dtcm.bytes <= max(plan.budget, 0), "the arrays overflow DTCM")
    for region in (plan.dtcm, plan.external):
        for number, slot in enumerate(region.arena):
            require(slot.offset % ROW_BYTES == 0, f"{slot.array.name} is not aligned")
            for other in region.arena[:number]:
                shares = slot.offset < other.end and other.offset < slot.end and slot.meets(other.steps)
                require(not shares, f"{slot.array.name} and {other.array.name} are alive in the same bytes")
