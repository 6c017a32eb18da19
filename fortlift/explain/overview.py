"""What the page's overview says of each loop and of each chain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fortlift.diagnostics import Position
from fortlift.explain.explanation import ChainAccount, Explanation, PayoffAccount
from fortlift.explain.listing import shortened
from fortlift.explain.words import about, counted

KINDS = ("all", "on the device", "on the CPU", "pays", "does not pay", "can chain", "chained")
LONGEST_GIST = 100
_DEVICES = {"host": "CPU", "aie": "AIE", "coral": "Coral"}


@dataclass(frozen=True)
class Entry:
    """A loop, as one row of the table."""

    id: str
    loop: Explanation
    has_a_report: bool

    @property
    def place(self) -> str:
        return f"{self.loop.position.file.rpartition('/')[2]}:{self.loop.position.line}"

    @property
    def device(self) -> str:
        return _DEVICES[self.loop.device]

    @property
    def has_a_plan(self) -> bool:
        """A fused loop has that of its launch's first loop, and an idle one has none."""
        return bool(self.loop.offload and self.loop.offload.built.launches and not self.loop.fused_into)

    @property
    def can_chain(self) -> bool:
        return bool(self.loop.offload and self.loop.offload.can_chain)

    @property
    def gist(self) -> str:
        """A reader knows a loop by its last statement, which mostly stores its result."""
        own = [line for line in self.loop.lines if line.statement and not line.is_inlined]
        if own and not self.loop.is_model:  # the lines of fused loops follow
            own = [line for line in own if line.statement in own[0].covers]
        words = (word for line in own if line.statement == own[-1].statement for word in line.text.split())
        return shortened(" ".join(word for word in words if word != "&"), LONGEST_GIST)

    @property
    def detail(self) -> str:
        loop, run = self.loop, self.loop.run
        if not loop.offload:
            return loop.cause_and_remedy[0]
        if loop.fused_into:
            return f"in one launch with line {loop.fused_into.line}"
        if not self.has_a_plan:
            return "nothing to launch"
        if not self.has_a_report:
            return "can run in a chain" if self.can_chain else ""
        if not run or not run.runs:
            return "never ran"
        cause = f", since {run.refusal}" if run.refusal else ""
        parts = ((run.chained_runs, "in chains"), (run.host_runs, f"on the CPU{cause}"))
        return ", ".join(f"{counted(count, 'run')} {where}" for count, where in parts if count)

    @property
    def _has_figures(self) -> bool:
        """Beside a run's figures, those for an assumed size would mislead."""
        run = self.loop.run
        return self.has_a_plan and (not self.has_a_report or bool(run and run.runs > run.host_runs))

    @property
    def cost(self) -> float | None:
        if not self._has_figures:
            return None
        return (self.loop.run and self.loop.run.cycles) or self.loop.cost

    @property
    def size(self) -> str:
        run = self.loop.run
        if not run:
            return f"for {self.loop.size} iterations"
        sizes = f"{run.sizes} sizes" if run.sizes > 1 else self.loop.size
        return f"for {counted(run.runs - run.host_runs, 'run')} of {sizes}"

    @property
    def payoff(self) -> PayoffAccount | None:
        return self.loop.payoff if self._has_figures else None

    @property
    def pays(self) -> str:
        assert self.payoff
        if least := self.payoff.from_iterations:
            return f"pays from {about(least, 2)}"
        return "pays" if self.payoff.pays else "does not pay"

    @property
    def kinds(self) -> list[str]:
        """The filters that keep it."""
        kinds = ["all", "on the device" if self.loop.offload else "on the CPU"]
        if self.payoff:
            kinds.append("pays" if self.payoff.pays else "does not pay")
        if self.loop.chains if self.has_a_report else self.can_chain:
            kinds.append("chained" if self.has_a_report else "can chain")
        return kinds


def entries_of(loops: Sequence[Explanation]) -> list[Entry]:
    has_a_report = any(loop.run for loop in loops)
    return [Entry(f"loop-{number}", loop, has_a_report) for number, loop in enumerate(loops, 1)]


def extent_of(entries: Sequence[Entry]) -> str:
    """A title for a program whose files are too many to name."""
    return f"{counted(len(entries), 'loop')} in {counted(len({entry.loop.position.file for entry in entries}), 'file')}"


def kinds_among(entries: Sequence[Entry]) -> dict[str, int]:
    counts = Counter(kind for entry in entries for kind in entry.kinds)
    return {kind: counts[kind] for kind in KINDS if counts[kind]}


class Repetition(NamedTuple):
    """Loops that follow each other in a chain, so many times over."""

    loops: tuple[Position, ...]
    times: int


def repetitions(chain: ChainAccount) -> Iterator[Repetition]:
    """A chain may hold some steps of a time loop, with other loops before and after them."""
    rest = chain.loops * chain.steps
    while rest:
        found = (Repetition(rest[:period], _times(rest, period)) for period in range(1, len(rest) // 2 + 1))
        repeated = (each for each in found if each.times > 1)
        longest = max(repeated, key=lambda each: len(each.loops) * each.times, default=Repetition(rest[:1], 1))
        yield longest
        rest = rest[len(longest.loops) * longest.times :]


def _times(loops: Sequence[Position], period: int) -> int:
    return (
        next((number for number in range(period, len(loops)) if loops[number] != loops[number - period]), len(loops))
        // period
    )


def chain_caption(chain: ChainAccount) -> str:
    passes = f"{chain.passes:,} {'pass' if chain.passes == 1 else 'passes'}"
    cycles = f", of {about(chain.cycles)} modelled cycles in all" if chain.cycles else ""
    return f"{passes}{cycles}; limited by {chain.limit}"
