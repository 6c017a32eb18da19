"""The Fortran compiler's options that change what a text means."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_FIXED_SUFFIXES = frozenset({".f", ".for", ".ftn", ".fpp"})
_ZEROING = frozenset({"-finit-local-zero", "-finit-real=zero", "-finit-integer=0", "-finit-logical=false"})


@dataclass(frozen=True)
class SourceOptions:
    fixed_form: bool = False
    line_length: int | None = 72  # of fixed form; None for no limit
    d_lines_as_code: bool = False
    include_dirs: tuple[str, ...] = ()  # -I, then -J: searched for INCLUDE files and for modules
    default_real_8: bool = False
    default_double_8: bool = False
    default_integer_8: bool = False
    zeroes_locals: bool = False  # by an option such as -finit-local-zero
    kinds_remapped: bool = False  # by an option such as -freal-4-real-8, which fortlift does not follow

    @staticmethod
    def from_flags(file: str, flags: Sequence[str]) -> SourceOptions:
        """What gfortran makes of the user's file, given its other arguments."""
        fixed = Path(file).suffix.lower() in _FIXED_SUFFIXES
        length: int | None = 72
        directories: dict[str, list[str]] = {"-I": [], "-J": []}
        switches: set[str] = set()
        words = iter(flags)
        for word in words:
            if word[:2] in directories:
                directories[word[:2]].append(word[2:] or next(words, "."))
            elif word in ("-ffixed-form", "-ffree-form"):
                fixed = word == "-ffixed-form"
            elif found := re.fullmatch(r"-ffixed-line-length-(\d+|none)", word):
                length = None if found[1] in ("0", "none") else int(found[1])
            elif word.startswith("-fno-"):
                switches.discard("-f" + word.removeprefix("-fno-"))
            else:
                switches.add(word)
        return SourceOptions(
            fixed_form=fixed,
            line_length=length,
            d_lines_as_code="-fd-lines-as-code" in switches,
            include_dirs=(*directories["-I"], *directories["-J"]),
            default_real_8="-fdefault-real-8" in switches,
            default_double_8="-fdefault-double-8" in switches,
            default_integer_8="-fdefault-integer-8" in switches,
            zeroes_locals=bool(switches & _ZEROING),
            kinds_remapped=any(re.match(r"-freal-\d|-finteger-\d|-fdefault-real-1\d", word) for word in switches),
        )

    def default_kind(self, base: str) -> int:
        """The kind of a type that is named without one. `base` may also be "double"."""
        if base == "double":
            return 16 if self.default_real_8 and not self.default_double_8 else 8
        if base in ("real", "complex"):
            return 8 if self.default_real_8 else 4
        if base == "character":
            return 1
        return 8 if self.default_integer_8 else 4
