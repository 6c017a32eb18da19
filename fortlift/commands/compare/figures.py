"""What is counted on each side of a comparison."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fortlift.encoding import read_text


@dataclass(frozen=True)
class Figures:
    cycles: int = 0  # modelled
    bytes_in: int = 0
    bytes_out: int = 0
    launches: int = 0
    core_bits: int = 0

    @property
    def cores(self) -> int:
        return self.core_bits.bit_count()

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(
            self.cycles + other.cycles,
            self.bytes_in + other.bytes_in,
            self.bytes_out + other.bytes_out,
            self.launches + other.launches,
            self.core_bits | other.core_bits,
        )


_COMMENTS = {
    "free form": r"^[ \t]*!(?!\$).*",
    "fixed form": r"^[ \t]*!(?!\$).*|^[cC*](?!\$).*",
    "python": r"^[ \t]*#.*|^[ \t]*\"\"\"[\s\S]*?\"\"\"",
    "c": r"/\*[\s\S]*?\*/|^[ \t]*//.*",
}
_LANGUAGES = {".f90": "free form", ".f95": "free form", ".f03": "free form", ".f08": "free form", ".py": "python"}
_LANGUAGES |= dict.fromkeys((".f", ".for", ".ftn"), "fixed form")


def lines_of_code(files: Iterable[Path]) -> int:
    """Blank lines and comments do not count. Directives are code."""
    total = 0
    for file in files:
        comments = _COMMENTS[_LANGUAGES.get(file.suffix.lower(), "c")]
        code = re.sub(comments, "", read_text(file), flags=re.MULTILINE)
        total += sum(bool(line.strip()) for line in code.splitlines())
    return total
