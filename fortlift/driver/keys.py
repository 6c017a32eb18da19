"""What a build depends on besides its own sources, as parts of a cache key. Every run asks, so each answer is quick."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from fortlift.driver.cache import PACKAGE, digest, files_under, stamps
from fortlift.driver.command_line import Command, expand_response_files, opt_info_file, words_of
from fortlift.driver.sources import OPENMP
from fortlift.driver.tools import ARCHIVER, CXX, FORTRAN, LINKER, Tool, attempt
from fortlift.simulator.aie.processor import processor

# The Python packages that shape what is generated.
PACKAGES = ("elftools", "fparser", "islpy", "jinja2", "ml_dtypes", "networkx", "numpy", "ziglang")

# These act without showing in a compiler's plan.
_HEADER_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_LINKER_VARIABLES = ("LD_RUN_PATH",)
_LINKERS_OWN_FOLDERS = ("/usr/local/lib", "/usr/local/lib64", f"/usr/local/lib/{os.uname().machine}-linux-gnu")

_WORD = re.compile(r'"((?:\\.|[^"\\])*)"|(\S+)')
_TEMPORARY = re.compile(r"(/cc\w{6}|-[0-9a-f]{6})\.\w+$")  # as GCC and clang name them


@dataclass(frozen=True)
class CompilerPlan:
    """The commands that a compiler would run, as `-###` prints them.

    They show what stands behind a wrapper such as mpif90, the flags that it adds, and what -march=native means here.
    """

    tool: Tool
    commands: tuple[tuple[str, ...], ...]

    @staticmethod
    def of(tool: Tool, words: Sequence[str]) -> "CompilerPlan":
        lines = os.fsdecode(attempt(tool, ["-###", *words]).stderr).splitlines()
        return CompilerPlan(
            tool,
            tuple(
                tuple(expand_response_files(list(_words(line))))
                for line in lines
                if line.startswith(" ") and line.strip()
            ),
        )

    def values(self, *flags: str) -> list[str]:
        """Whether they are joined to the flag or follow it."""
        found = [
            word.removeprefix(flag).removeprefix("=") or following
            for command in self.commands
            for word, following in zip(command, [*command[1:], ""], strict=True)
            for flag in flags
            if word.startswith(flag)
        ]
        return list(dict.fromkeys(found))

    def identity(self) -> object:
        if not self.commands:  # a wrapper that hides them
            return self.tool.identity(), attempt(self.tool, ["--version"]).stdout
        # The time of modification, unlike a stamp, is the same on all the machines of a cluster that share a cache.
        programs = [os.stat(path) for command in self.commands if (path := shutil.which(command[0]))]
        return self.tool.identity(), self.commands, [(each.st_size, each.st_mtime_ns) for each in programs]

    def files(self) -> list[str]:
        """The files that the commands name, such as linker scripts, and every library that an -l could mean."""
        named = [word.rpartition("=")[2] for command in self.commands for word in command[1:]]
        libraries = [
            os.path.join(folder, file)
            for folder in [*self.values("-L", "--library-path"), *_LINKERS_OWN_FOLDERS]
            for name in self.values("-l", "--library=")
            for file in ([name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"])
        ]
        return [file for file in dict.fromkeys(named + libraries) if os.path.isfile(file)]


def _words(line: str) -> Iterator[str]:
    for quoted, bare in _WORD.findall(line):
        word = bare or re.sub(r"\\(.)", r"\1", quoted)
        yield "TEMPORARY" if _TEMPORARY.search(word) and not os.path.exists(word) else word


def fortran_plan(command: Command) -> CompilerPlan:
    """The plan for compiling a source with the command's flags, and linking it."""
    flags = words_of([flag for flag in command.flags if not (flag.is_for_dependencies or opt_info_file(flag.name))])
    return CompilerPlan.of(FORTRAN, [*flags, *OPENMP, "-x", "f95", os.devnull, "-lstdc++"])


def of_libraries() -> str:
    """The key of what is compiled from C++ alone."""
    compiler = CompilerPlan.of(CXX, ["-c", "-x", "c++", os.devnull]).identity()
    return digest(compiler, LINKER.identity(), ARCHIVER.identity(), processor(), _settings(_HEADER_VARIABLES))


def of_programs(plan: CompilerPlan) -> str:
    """The key of what fortlift generates, compiles and links."""
    return digest(
        of_installation(), of_libraries(), plan.identity(), stamps(plan.files()), _settings(_LINKER_VARIABLES)
    )


@cache
def of_installation() -> str:
    """It is asked once, since the code that a process has loaded stays as it was. Installing restamps the files."""
    origins = [spec.origin for name in PACKAGES if (spec := find_spec(name)) and spec.origin]
    return digest(sys.version, stamps(files_under(PACKAGE)), stamps(origins))


def _settings(variables: Sequence[str]) -> list[str | None]:
    return [os.environ.get(name) for name in variables]
