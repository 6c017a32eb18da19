"""What each part of the benchmark gives: tables of figures, and how they stand against the targets."""

from dataclasses import dataclass, field

Cell = str | int | float


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    limit: float
    at_least: bool

    @property
    def is_met(self) -> bool:
        return self.value >= self.limit if self.at_least else self.value <= self.limit


def at_least(name: str, value: float, limit: float) -> Target:
    return Target(name, value, limit, at_least=True)


def at_most(name: str, value: float, limit: float) -> Target:
    return Target(name, value, limit, at_least=False)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: list[dict[str, Cell]]
    targets: list[Target] = field(default_factory=list)


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:,.0f}" if isinstance(cell, int) or abs(cell) >= 1000 else f"{cell:.4g}"


def markdown(table: Table) -> str:
    if not table.rows:
        return f"{table.title}: none"
    rows = [list(table.rows[0]), *([_text(cell) for cell in row.values()] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join([table.title, "", *(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)])


def verdicts(tables: list[Table]) -> Table:
    rows: list[dict[str, Cell]] = [
        {
            "what": target.name,
            "figure": target.value,
            "target": f"{'at least' if target.at_least else 'at most'} {target.limit:g}",
            "met": "yes" if target.is_met else "NO",
        }
        for table in tables
        for target in table.targets
    ]
    return Table("targets", "Targets", rows)
