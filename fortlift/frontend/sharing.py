"""What the OpenMP clauses around a loop nest say about its variables. Names are in lower case."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fortlift.ops import Op

# OpenMP's own reduction operators.
COMBINERS = {
    "+": Op.ADD,
    "-": Op.ADD,
    "*": Op.MUL,
    "max": Op.MAX,
    "min": Op.MIN,
    "iand": Op.AND,
    "ior": Op.OR,
    "ieor": Op.XOR,
    ".and.": Op.AND,
    ".or.": Op.OR,
    ".eqv.": Op.EQ,
    ".neqv.": Op.XOR,
}


@dataclass(frozen=True)
class Sharing:
    # The operator as OpenMP spells it, and the variable.
    reductions: tuple[tuple[str, str], ...] = ()
    # Scalars whose last value may be read after the nest. None stands for every scalar that it assigns.
    live_out: frozenset[str] | None = frozenset()
    # By the `Statement.index` of a DO: the names that are undefined whenever one of its iterations starts.
    private: Mapping[int, frozenset[str]] = field(default_factory=dict)
    # The `Statement.index` of each directive in the nest that does not change its sequential meaning.
    harmless: frozenset[int] = frozenset()
