"""The flags that the Fortran compiler really gets, when a wrapper or FORTLIFT_FC adds its own to the user's."""

import os
import shlex
from functools import lru_cache

from fortlift.driver.command_line import Command, parse_command, words_of
from fortlift.driver.tools import FORTRAN, attempt

_MEANINGFUL = ("-f", "-m", "-std=", "-O", "-W", "-w", "-I", "-J", "-cpp", "-nocpp")
_INDIRECT = ("--", "-specs", "-Wp,", "-Xpreprocessor")  # these may stand for any other flag


def as_compiled(command: Command) -> Command:
    """The command's flags with the added ones that change what a text means, in the order that decides among them."""
    if _is_gfortran_itself(*FORTRAN.find()) and not command.last(*_INDIRECT):
        return command
    return _asked(Command(tuple(command.compiler_flags)), FORTRAN.identity(), tuple(os.environ.items()))


def takes_long_lines() -> bool:
    """From release 14, gfortran's free form has lines of 10,000 characters unless -std names an older standard."""
    return int(attempt(FORTRAN, ["-dumpversion"]).stdout.partition(b".")[0].strip() or 0) >= 14


def _is_gfortran_itself(path: str, *flags: str) -> bool:
    with open(path, "rb") as file:
        return not flags and file.read(4) == b"\x7fELF" and "gfortran" in os.path.basename(os.path.realpath(path))


@lru_cache(maxsize=8)
def _asked(command: Command, *what_else_counts: object) -> Command:
    plan = os.fsdecode(attempt(FORTRAN, ["-###", *words_of(command.items), "-c", "-x", "f95", os.devnull]).stderr)
    line = next((line for line in plan.splitlines() if line.startswith(" ") and "f951" in line), None)
    if line is None:  # the wrapper hides its commands
        return Command((*parse_command(FORTRAN.find()[1:]).flags, *command.items))
    words = ["-cpp" if word.startswith("-cpp=") else word for word in shlex.split(line)[1:]]
    flags = parse_command(words).flags
    return Command(tuple(flag for flag in flags if flag.name.startswith(_MEANINGFUL)))
