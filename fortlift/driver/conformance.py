"""The user's flags judge the user's text, and not ours.

Under a flag that is stricter than gfortran's defaults, a file with directives goes through the Fortran compiler twice:
as it was written, with every flag, for the messages; then rewritten, in silence, and without the limits that the
generated lines would break.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from fortlift.driver.command_line import Command, words_of
from fortlift.driver.tools import FORTRAN, attempt, relay, require_success
from fortlift.driver.wrapper import as_compiled
from fortlift.frontend.fortran.options import standard_of

_STRICT = ("-W", "-w", "-std=", "-pedantic", "-ffixed-line-length", "-ffree-line-length", "-fmax-identifier-length")
_LENIENT = ("-ffree-line-length-none", "-ffree-line-length-0")
# These would find fault with a variable that only a directive names.
UNUSED = ("-Wno-unused-variable", "-Wno-unused-dummy-argument", "-Wno-unused-parameter", "-Wno-unused-function")


def is_strict(command: Command) -> bool:
    return any(flag.name.startswith(_STRICT) and flag.name not in _LENIENT for flag in as_compiled(command).flags)


def without_limits(command: Command) -> list[str]:
    """Flags to follow the user's. The splicer has cut the user's lines, and host/standards.py sees to the standard."""
    flags = ["-fno-lto"]  # the object is merged with others, which would undo it
    if not is_strict(command):
        return flags
    flags += ["-w", "-ffixed-line-length-none", "-ffree-line-length-none", "-fmax-identifier-length=63"]
    given = as_compiled(command)
    standard = standard_of(words_of(given.flags))
    if standard < 2003 and not given.has("-frealloc-lhs"):
        flags.append("-fno-realloc-lhs")
    return [*flags, "-std=f2008"] if standard < 2008 else flags


def judge(flags: Sequence[str], written: Path, bare: Path, command: Command, folder: Path | None = None) -> None:
    """`bare` is the text without directives, for when gfortran refuses one that it is too old to know."""
    words: list[str | Path] = [*flags, "-Wno-missing-profile", "-S", "-o", written.with_suffix(".s")]
    if not as_compiled(command).last("-W"):  # else the optimiser may have warnings
        words.append("-fsyntax-only")
    if sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb":
        words.insert(0, "-fdiagnostics-color=always")
    done = attempt(FORTRAN, [*words, written], folder)
    if done.returncode and attempt(FORTRAN, [*words, "-w", "-Wno-line-truncation", written], folder).returncode:
        done = attempt(FORTRAN, [*words, *UNUSED, bare], folder)
    require_success(FORTRAN, done)
    relay(done.stderr)
