"""What the OpenMP clauses around a loop nest say about its variables. Names are in lower case."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sharing:
    # The operator as OpenMP spells it (+ - * max min iand ior ieor .and. .or. .eqv. .neqv.), and the variable.
    reductions: tuple[tuple[str, str], ...] = ()
    # Scalars whose last value may be read after the nest. None stands for every scalar that it assigns.
    live_out: frozenset[str] | None = frozenset()
    # By the `Statement.index` of a DO: the names that are undefined whenever one of its iterations starts.
    private: Mapping[int, frozenset[str]] = field(default_factory=dict)
    # The `Statement.index` of each directive in the nest that does not change its sequential meaning.
    harmless: frozenset[int] = frozenset()
