"""gfortran's command line, read just far enough to know the files, the goal and how each source is written."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from fortlift.driver.options import UsageError


class Goal(Enum):
    """In the order in which gfortran prefers them, when it is given several."""

    DEPENDENCIES = "-M"
    PREPROCESS = "-E"
    SYNTAX = "-fsyntax-only"
    ASSEMBLY = "-S"
    OBJECT = "-c"
    LINK = ""


# These take the next word as their value, unless it is joined on.
_JOINABLE = ("-o", "-x", "-I", "-J", "-D", "-U", "-L", "-l", "-MF", "-MT", "-MQ")
_SEPARATE = """-A -B -T -e -u -z -Xassembler -Xlinker -Xpreprocessor -aux-info -dumpbase -dumpbase-ext -dumpdir
    -fintrinsic-modules-path -idirafter -imacros -imultilib -include -iprefix -iquote -isysroot -isystem -iwithprefix
    -iwithprefixbefore -specs -wrapper --param --sysroot"""
_TAKES_VALUE = frozenset((*_JOINABLE, *_SEPARATE.split()))
_DEPENDENCY_FLAGS = ("-M", "-MM", "-MD", "-MMD", "-MP", "-MG", "-MF", "-MT", "-MQ")
_LINKER_FLAGS = ("-l", "-L", "-Xlinker", "-T", "-e", "-u", "-z")
_PATH_FLAGS = ("-I", "-L", "-T", "-fintrinsic-modules-path", "-include", "-isystem", "-iquote")

_FIXED_SUFFIXES = (".f", ".for", ".ftn", ".fpp")
_FREE_SUFFIXES = (".f90", ".f95", ".f03", ".f08")
_FORTRAN_LANGUAGES = ("f77", "f77-cpp-input", "f95", "f95-cpp-input")
_OTHER_SOURCES = (".c", ".i", ".cc", ".cp", ".cxx", ".cpp", ".c++", ".C", ".CPP", ".ii", ".s", ".S", ".sx")
_DEEPEST_RESPONSE_FILE = 16


@dataclass(frozen=True)
class Flag:
    name: str
    value: str | None = None

    @property
    def words(self) -> list[str]:
        if self.value is None:
            return [self.name]
        joined = self.name in ("-I", "-J", "-D", "-U", "-L", "-l") and self.value
        return [self.name + self.value] if joined else [self.name, self.value]

    @property
    def is_for_dependencies(self) -> bool:
        return self.name in _DEPENDENCY_FLAGS

    @property
    def is_for_linker(self) -> bool:
        return self.name in _LINKER_FLAGS or self.name.startswith("-Wl,")


@dataclass(frozen=True)
class Input:
    path: str  # as the user wrote it, which is how messages and the report name it
    language: str | None = None  # from -x

    @property
    def words(self) -> list[str]:
        return ["-x", self.language, self.path, "-x", "none"] if self.language else [self.path]

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.path)[1]

    @property
    def is_fortran(self) -> bool:
        if self.language:
            return self.language in _FORTRAN_LANGUAGES
        return self.suffix.lower() in _FIXED_SUFFIXES + _FREE_SUFFIXES

    @property
    def is_source(self) -> bool:
        return self.is_fortran or self.language is not None or self.suffix in _OTHER_SOURCES


@dataclass(frozen=True)
class Command:
    items: tuple[Flag | Input, ...]  # in their order, which matters to the linker; without -o, -x, -c and -S
    goal: Goal = Goal.LINK
    output: str | None = None

    @property
    def inputs(self) -> list[Input]:
        return [item for item in self.items if isinstance(item, Input)]

    @property
    def flags(self) -> list[Flag]:
        return [item for item in self.items if isinstance(item, Flag)]

    @property
    def compiler_flags(self) -> list[Flag]:
        """The flags that say how to compile, without those that ask for other files or concern the linker."""
        return [flag for flag in self.flags if not flag.is_for_dependencies and not flag.is_for_linker]

    @property
    def links_more(self) -> bool:
        """Whether the linker may get other objects than those of the sources."""
        return not all(file.is_source for file in self.inputs) or any(flag.is_for_linker for flag in self.flags)

    def has(self, *names: str) -> bool:
        return any(flag.name in names for flag in self.flags)

    def values(self, *names: str) -> list[str]:
        return [flag.value for flag in self.flags if flag.name in names and flag.value is not None]

    def last(self, *prefixes: str) -> str | None:
        """The one that counts among flags that override each other."""
        return next((flag.name for flag in reversed(self.flags) if flag.name.startswith(prefixes)), None)

    def is_fixed_form(self, source: Input) -> bool:
        if form := self.last("-ffixed-form", "-ffree-form"):
            return form == "-ffixed-form"
        return (source.language or "").startswith("f77") or source.suffix.lower() in _FIXED_SUFFIXES

    def needs_preprocessing(self, source: Input) -> bool:
        if self.has("-fpreprocessed"):
            return False
        if choice := self.last("-cpp", "-nocpp"):
            return choice == "-cpp"
        if source.language:
            return source.language.endswith("-cpp-input")
        return source.suffix.isupper() or source.suffix == ".fpp"


NO_FLAGS = Command(())


def words_of(items: Sequence[Flag | Input]) -> list[str]:
    return [word for item in items for word in item.words]


def relocated(command: Command) -> Command:
    """The command without its Fortran sources, in a form that means the same in any working directory."""
    items: list[Flag | Input] = []
    for item in command.items:
        match item:
            case Input(path) if not item.is_fortran:
                items.append(replace(item, path=absolute(path)))
            case Flag(name, str(path)) if name in _PATH_FLAGS:
                items.append(Flag(name, absolute(path)))
            case Flag(name) if opt_info_file(name):
                items.append(Flag(f"{name.partition('=')[0]}={absolute(opt_info_file(name))}"))
            case Flag(name) if not item.is_for_dependencies and name != "-J":
                items.append(item)
    # gfortran searches the folder of -J after all those of -I.
    return Command((*items, *(Flag("-I", absolute(path)) for path in command.values("-J"))))


def opt_info_file(flag: str) -> str:
    """The file that a flag such as `-fopt-info-all=FILE` names, unless that is a standard stream."""
    file = flag.partition("=")[2] if flag.startswith("-fopt-info") else ""
    return "" if file in ("stderr", "stdout", "-") else file


def absolute(path: str) -> str:
    """Unlike `os.path.abspath`, this leaves `..` for the system, since it may follow a symbolic link."""
    return str(Path(path).absolute())


def expand_response_files(words: Sequence[str], depth: int = 0) -> Iterator[str]:
    """Replace each @FILE by the words in it. As in GCC, a word that names no file stays as it is."""
    for word in words:
        if not (word.startswith("@") and os.path.isfile(word[1:])):
            yield word
            continue
        if depth == _DEEPEST_RESPONSE_FILE:
            raise UsageError(f"{word[1:]}: response files are nested too deeply")
        try:
            inner = shlex.split(os.fsdecode(Path(word[1:]).read_bytes()))
        except ValueError as fault:
            raise UsageError(f"{word[1:]}: {str(fault).lower()}") from None
        yield from expand_response_files(inner, depth + 1)


def parse_command(words: Sequence[str]) -> Command:
    items: list[Flag | Input] = []
    goals = set()
    output = language = None
    for item in _items(words):
        match item:
            case Input(path):
                items.append(Input(path, language))
            case Flag("-o", value):
                output = value
            case Flag("-x", value):
                language = None if value == "none" else value
            case Flag("-c" | "-S" | "-E" | "-fsyntax-only" as name):
                goals.add(Goal(name))
            case Flag("-M" | "-MM"):
                goals.add(Goal.DEPENDENCIES)
                items.append(item)
            case _:
                items.append(item)
    if Goal.PREPROCESS in goals:
        goals.discard(Goal.DEPENDENCIES)
    return Command(tuple(items), next((goal for goal in Goal if goal in goals), Goal.LINK), output)


def _items(words: Sequence[str]) -> Iterator[Flag | Input]:
    stream = iter(words)
    for word in stream:
        if word == "-module":  # how fpm names the module folder to a compiler that it does not know
            word = "-J"
        if word == "-" or not word.startswith("-"):
            yield Input(word)
        elif word in _TAKES_VALUE:
            if (value := next(stream, None)) is None:
                raise UsageError(f"{word} needs a value")
            yield Flag(word, value)
        elif name := next((name for name in _JOINABLE if word.startswith(name)), None):
            yield Flag(name, word.removeprefix(name))
        elif word.startswith("-fintrinsic-modules-path="):
            yield Flag(*word.split("=", 1))
        else:
            yield Flag(word)
