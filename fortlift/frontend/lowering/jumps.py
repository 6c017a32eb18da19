"""CYCLE, EXIT, RETURN and a forward GO TO, each as leaving a block that ends where the jump lands."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.nest import Block, Leave
from fortlift.frontend.nest_walk import statements_in


@dataclass
class _Target:
    label: str | None = None  # made when something first jumps there


class Jumps:
    """The places that can be jumped to, by the words of the jump: "exit", "cycle rows", "goto 10", "return"."""

    def __init__(self, out: Emitter) -> None:
        self.out = out
        self._targets: dict[str, list[_Target]] = {}

    @property
    def has_left(self) -> bool:
        """Whether the last statement was a jump that nothing lands after."""
        return bool(self.out.statements) and isinstance(self.out.statements[-1], Leave)

    def leave(self, jump: str) -> None:
        if not self._targets.get(jump):
            raise KeepOnCpu(
                f"'{jump.upper()}' jumps backward, out of the loop, or to a place that is computed; "
                "use a counted DO loop, IF or SELECT CASE, and jump only forward within an iteration"
            )
        target = self._targets[jump][-1]
        target.label = target.label or self.out.name(jump.replace(" ", "_"))
        self.out.emit(Leave(target.label))

    @contextmanager
    def target(self, *jumps: str) -> Iterator[None]:
        """These jumps land after the statements that are emitted meanwhile."""
        target = _Target()
        for jump in jumps:
            self._targets.setdefault(jump, []).append(target)
        with self.out.collect() as body:
            yield
            self._land(target)
        for jump in jumps:
            self._targets[jump].pop()
        self.out.statements += body

    @contextmanager
    def labels(self, labels: Sequence[int]) -> Iterator[Callable[[int | None], None]]:
        """Gives the function to call on arriving at each statement. Labels that are not reached land at the end."""
        ahead = {label: _Target() for label in labels}
        for label, target in ahead.items():
            self._targets.setdefault(f"goto {label}", []).append(target)

        def arrive(label: int | None) -> None:
            if label is not None and label in ahead:
                self._targets[f"goto {label}"].pop()
                self._land(ahead.pop(label))

        yield arrive
        for label in list(ahead):
            arrive(label)

    def _land(self, target: _Target) -> None:
        """Puts a block around the statements from the first that jumps."""
        body = self.out.statements
        if target.label is None:
            return
        for at, statement in enumerate(body):
            if any(each == Leave(target.label) for each in statements_in([statement])):
                body[at:] = [Block(target.label, tuple(body[at:]))]
                return
