"""What there is to say of one loop, whichever the device. The terminal, the JSON and the page all show this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from fortlift.diagnostics import Position
from fortlift.hlaie.ir import Design, KernelOp
from fortlift.hostcode.citations import Origins
from fortlift.tensor.graph import Program


@dataclass(frozen=True)
class SourceLine:
    position: Position
    text: str
    statement: Position | None = None  # the first line of the statement that it belongs to, if that computes anything
    covers: Origins = frozenset()  # that statement, and those in the construct that it opens
    is_inlined: bool = False


@dataclass(frozen=True)
class Allocation:
    name: str
    bytes: int
    kind: Literal["in", "out", "code", "other"] = "other"
    origins: Origins = frozenset()


@dataclass(frozen=True)
class MemoryUse:
    name: str
    capacity: int
    blocks: tuple[Allocation, ...]
    address: int | None = None
    is_estimated: bool = False

    @property
    def used(self) -> int:
        return sum(block.bytes for block in self.blocks)


@dataclass(frozen=True)
class Phase:
    name: str
    kind: Literal["in", "compute", "out"]
    cycles: float  # in an average step
    origins: Origins = frozenset()


@dataclass(frozen=True)
class Pace:
    """An estimate for one run, from the plan alone. Rates are per cycle of the device."""

    extents: Mapping[str, int]
    is_assumed: bool  # the extents are typical ones, since only a run knows them
    cycles: float
    limit: str
    steps: int
    phases: tuple[Phase, ...]  # of a step, in order
    overlaps: bool  # whether the phases of neighbouring steps run at once
    operations: float
    compute_cycles: float
    bytes: float  # that pass through the narrowest link to memory
    peak_operations: float
    peak_bytes: float

    @property
    def size(self) -> str:
        extents = " x ".join(f"{extent:,}" for extent in self.extents.values()) or "1"
        return f"an assumed {extents}" if self.is_assumed else extents


@dataclass(frozen=True)
class StageWork:
    """The work of one core of a pipeline."""

    operations: tuple[str, ...]
    origins: Origins


@dataclass(frozen=True)
class Mesh:
    design: Design
    stages: tuple[StageWork, ...]
    working: tuple[KernelOp, ...]  # a short loop has no tile for the others


@dataclass(frozen=True)
class LaunchAccount:
    """One graph of the loop, as planned."""

    strategy: str
    cores: int
    tile: Mapping[str, int]
    lanes: int
    lanes_along: str | None
    reasons: tuple[str, ...] = field(compare=False)  # what the plan does, and why
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    memories: tuple[MemoryUse, ...]
    pace: Pace
    mesh: Mesh | None = field(default=None, compare=False)


@dataclass(frozen=True)
class PayoffAccount:
    pays: bool
    from_iterations: int | None  # where the size is not fixed
    speedup: float  # at the size of the estimate
    text: str
    premise: str
    details: tuple[str, ...] = ()  # the sums behind it


@dataclass(frozen=True)
class Realization:
    """One way to put the loop on the device."""

    launches: tuple[LaunchAccount, ...]
    payoff: PayoffAccount
    code: Mapping[str, str]  # by level: hlaie or plan, kernel, host

    @property
    def is_product(self) -> bool:
        return any(launch.strategy == "matrix product" for launch in self.launches)

    @property
    def cycles(self) -> float:
        return sum(launch.pace.cycles for launch in self.launches)

    @property
    def size(self) -> str:
        """That of its longest launch."""
        return max(self.launches, key=lambda launch: launch.pace.cycles).pace.size if self.launches else ""


@dataclass(frozen=True)
class Alternative:
    """What other options for the whole program would make of the loop."""

    name: str
    flags: str
    built: Realization | None
    refusal: str | None = None


@dataclass(frozen=True)
class Offload:
    before: tuple[Program, ...]  # as lifted; several if loops were fused
    after: Program
    proofs: tuple[str, ...]  # why it may run on the device
    guards: tuple[str, ...]  # what is left to check at run time
    built: Realization
    alternatives: Callable[[], list[Alternative]]  # each is compiled, so they are made on demand
    can_chain: bool = False


@dataclass(frozen=True)
class ChainAccount:
    """Loops that ran together, in passes of one kind. Its figures are sums over those."""

    loops: tuple[Position, ...]  # in order
    steps: int  # how often a pass goes through them
    passes: int
    cycles: int | None  # the simulator's
    estimate: float | None  # the runtime's, by which it planned
    limit: str
    loaded: tuple[str, ...]  # the arrays that come from main memory
    stored: tuple[str, ...]
    kept: tuple[str, ...]  # and those that stay on the chip


@dataclass(frozen=True)
class RunAccount:
    """What a report says of the loop, in all its runs."""

    runs: int
    host_runs: int
    chained_runs: int
    launches: int
    sizes: int  # how many different ones it had
    cycles: int | None  # the simulator's
    estimate: float | None  # for the same runs, from the plans
    seconds: float | None  # modelled, with all that `payoff` counts
    payoff: PayoffAccount | None
    refusal: str | None = None  # why a guard or a clause sent runs to the CPU


@dataclass(frozen=True)
class Explanation:
    position: Position
    device: str  # as in the report
    lines: tuple[SourceLine, ...]
    reason: str | None = None  # as in the report: why it is on the CPU, and then the remedy
    offload: Offload | None = None
    fused_into: Position | None = None
    culprits: Origins = frozenset()  # the statements that keep it on the CPU
    notes: tuple[str, ...] = ()
    transfers: str = ""  # what the host does for its region
    is_model: bool = False
    routine: str = ""
    run: RunAccount | None = None
    chains: tuple[ChainAccount, ...] = ()  # that it ran in, the dearest first

    @property
    def cost(self) -> float | None:
        """The estimated cycles of all the runs in a report, or else of one."""
        if not self.offload or self.fused_into:
            return None
        return self.run.estimate if self.run else self.offload.built.cycles

    @property
    def size(self) -> str:
        return self.offload.built.size if self.offload else ""

    @property
    def payoff(self) -> PayoffAccount | None:
        return (self.run and self.run.payoff) or (self.offload.built.payoff if self.offload else None)

    @property
    def verdict(self) -> str:
        if self.fused_into:
            return f"runs in one launch with line {self.fused_into.line}"
        return {"host": "stays on the CPU", "aie": "runs on the AIE", "coral": "runs on Coral"}[self.device]

    @property
    def cause_and_remedy(self) -> tuple[str, str | None]:
        cause, separator, remedy = (self.reason or "").rpartition("; ")
        return (cause, remedy) if separator else (remedy, None)
