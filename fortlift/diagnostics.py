"""Source positions, remarks and errors."""

from dataclasses import dataclass, field


@dataclass(frozen=True, order=True)
class Position:
    """A line of a file that the user wrote, before any preprocessing."""

    file: str
    line: int
    caller: "Position | None" = field(default=None, compare=False, repr=False)  # that it was inlined into

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def seen_from(self, remark: "Position") -> str:
        """The position as a remark cites it. A line of an inlined procedure may be in another file."""
        return f"line {self.line}" if self.file == remark.file else str(self)


def statements_behind(*positions: Position | None) -> frozenset[Position]:
    """Those statements, and the ones that they were inlined into."""
    found = set()
    for position in positions:
        while position:
            found.add(Position(position.file, position.line))
            position = position.caller
    return frozenset(found)


@dataclass(frozen=True)
class Remark:
    """Something that the user should know, which does not stop the build."""

    position: Position
    text: str

    def __str__(self) -> str:
        return f"{self.position}: {self.text}"


class FortliftError(Exception):
    """A fault in the input or the machine's set-up. It is printed as it stands, without a traceback."""

    def __init__(self, text: str, position: Position | None = None) -> None:
        super().__init__(f"{position}: {text}" if position else text)
        self.position = position


class KeepOnCpu(Exception):
    """A loop cannot be proven right on the device.

    The text completes "kept on the CPU: ...". It gives the reason and then, after its only "; ", a remedy if any.
    """

    def __init__(self, text: str, *culprits: Position | None) -> None:
        super().__init__(text)
        self.culprits = statements_behind(*culprits)  # the statements at fault, where they are known


class Sequential(KeepOnCpu):
    """The iterations of an outermost loop must run in order. The loops inside it may yet be parallel."""


class InvalidIR(Exception):
    """A level's verifier failed, which is a fault in fortlift itself."""


def require(condition: object, complaint: str) -> None:
    """A verifier's check. Unlike `assert`, it survives `python -O`."""
    if not condition:
        raise InvalidIR(complaint)
