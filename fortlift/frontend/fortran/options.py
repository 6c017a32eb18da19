"""The Fortran compiler's options that change what a text means."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fortlift.frontend.fortran.flags import Impact, row_of, settled
from fortlift.frontend.fortran.intrinsic_names import GNU, SINCE

_FIXED_SUFFIXES = frozenset({".f", ".for", ".ftn", ".fpp"})
_YEARS = {
    "-std=f95": 1995,
    "-std=f2003": 2003,
    "-std=f2008": 2008,
    "-std=f2008ts": 2018,
    "-std=f2018": 2018,
    "-std=f2023": 2023,
}
# Without one of these, a line of free form that is too long is an error.
TRUNCATING = frozenset({"-w", "-Wno-all", "-Wno-error", "-Wno-line-truncation", "-Wno-error=line-truncation"})


@dataclass(frozen=True)
class SourceOptions:
    fixed_form: bool = False
    line_length: int | None = None  # what lies beyond it is dropped
    pads_lines: bool = False  # with blanks, to that length
    d_lines_as_code: bool = False
    openmp: bool = True
    openacc: bool = False  # its directives are respelled as OpenMP's, so it needs those
    include_dirs: tuple[str, ...] = ()  # -I, then -J: searched for INCLUDE files and for modules
    standard: int = GNU  # its year
    all_intrinsics: bool = False
    modules_private: bool = False
    default_real_8: bool = False
    default_double_8: bool = False
    default_integer_8: bool = False
    coarrays: str = "none"  # the value of -fcoarray, which bears on the layout of derived types
    fast_math: bool = False
    never_contracts: bool = False
    wraps: bool = False  # an integer that overflows
    cpu_only: tuple[str, ...] = ()  # the flags that keep some loops on the CPU

    @staticmethod
    def from_flags(file: str, flags: Sequence[str], fixed_form: bool | None = None) -> SourceOptions:
        """What gfortran makes of the user's file, given its other arguments."""
        directories: dict[str, list[str]] = {"-I": [], "-J": []}
        others = []
        words = iter(flags)
        for word in words:
            if word[:2] in directories:
                directories[word[:2]].append(word[2:] or next(words, "."))
            else:
                others.append(word)
        if fixed_form is None:
            form = _last(others, "-ffixed-form", "-ffree-form")
            fixed_form = form == "-ffixed-form" if form else Path(file).suffix.lower() in _FIXED_SUFFIXES
        switches = settled(others)
        length = _line_length(others, fixed_form)
        return SourceOptions(
            fixed_form=fixed_form,
            line_length=length,
            pads_lines=fixed_form and length is not None and "-fno-pad-source" not in switches,
            d_lines_as_code=_last(others, "-fd-lines-as-") == "-fd-lines-as-code",
            openmp="-fno-openmp" not in switches,
            openacc="-fopenacc" in switches and "-fno-openmp" not in switches,
            include_dirs=(*directories["-I"], *directories["-J"]),
            standard=standard_of(others),
            all_intrinsics="-fall-intrinsics" in switches,
            modules_private="-fmodule-private" in switches,
            default_real_8="-fdefault-real-8" in switches,
            default_double_8="-fdefault-double-8" in switches,
            default_integer_8="-fdefault-integer-8" in switches,
            coarrays=_last(others, "-fcoarray=").partition("=")[2] or "none",
            fast_math=is_fast_math(others),
            never_contracts="-ffp-contract=off" in switches,
            wraps="-fwrapv" in switches or "-fno-strict-overflow" in switches,
            cpu_only=tuple(f for f in switches if row_of(f).effect not in (Impact.IMPLEMENTED, Impact.HARMLESS)),
        )

    def flag_with(self, effect: Impact) -> str | None:
        return next((flag for flag in self.cpu_only if row_of(flag).effect is effect), None)

    @property
    def kinds_remapped(self) -> bool:
        """Whether a flag may have changed what a kind means, in a way that fortlift does not follow."""
        return self.flag_with(Impact.ALL) is not None

    @property
    def saves_locals(self) -> bool:
        return "-fno-automatic" in self.cpu_only or "-fmax-stack-var-size=0" in self.cpu_only

    def lacks_intrinsic(self, name: str) -> bool:
        """Whether an intrinsic's name means an external procedure, because the standard is older than the intrinsic."""
        year = SINCE.get(name, 0)
        return year > self.standard and not self.all_intrinsics and not (year == GNU and "-fdec" in self.cpu_only)

    def default_kind(self, base: str) -> int:
        """The kind of a type that is named without one. `base` may also be "double"."""
        if base == "double":
            return 16 if self.default_real_8 and not self.default_double_8 else 8
        if base in ("real", "complex"):
            return 8 if self.default_real_8 else 4
        if base == "character":
            return 1
        return 8 if self.default_integer_8 else 4


def standard_of(flags: Sequence[str]) -> int:
    return _YEARS.get(_last(flags, "-std="), GNU)


def is_fast_math(flags: Sequence[str]) -> bool:
    """As in GCC, the last explicit flag wins; failing one, the last optimisation level decides."""
    is_asked = (_last(flags, "-ffast-math", "-fno-fast-math") or _last(flags, "-O")) in ("-ffast-math", "-Ofast")
    return is_asked and "-fno-finite-math-only" not in settled(flags)


def _line_length(flags: Sequence[str], fixed_form: bool) -> int | None:
    if not fixed_form and TRUNCATING.isdisjoint(flags):
        return None
    flag = _last(flags, "-ffixed-line-length-" if fixed_form else "-ffree-line-length-")
    if not flag:
        return 72 if fixed_form else 132
    found = re.search(r"-(\d{1,9})$", flag)
    return (int(found[1]) or None) if found else None


def _last(flags: Sequence[str], *prefixes: str) -> str:
    return next((flag for flag in reversed(flags) if flag.startswith(prefixes)), "")
