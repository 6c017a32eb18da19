"""What a command line asks for, for the commands that are given a whole program."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from fortlift.driver.command_line import Command, Goal, Input, expand_response_files, parse_command
from fortlift.driver.options import Options, UsageError, read_options
from fortlift.driver.sources import Text, load, require_files
from fortlift.driver.tools import side_by_side


@dataclass(frozen=True)
class Request:
    """A whole program, as a command line describes it."""

    options: Options
    command: Command
    texts: tuple[Text, ...]


def names_a_model(words: Sequence[str]) -> bool:
    files = (word for before, word in zip(["", *words], words, strict=False) if before != "-o")
    return any(word.lower().endswith((".mlir", ".mlirbc", ".stablehlo")) and not word.startswith("-") for word in files)


def split_arguments(words: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """What follows `--` is for the program."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end + 1 :]


def read_request(words: Sequence[str], takes_output: bool = False) -> Request:
    options, command = read_command(words, takes_output)
    require_files(command.inputs)
    texts = side_by_side([partial(load, file, command) for file in command.inputs if file.is_fortran])
    return Request(options, command, tuple(texts))


def read_command(words: Sequence[str], takes_output: bool = False) -> tuple[Options, Command]:
    options, others = read_options(list(expand_response_files(words)))
    command = parse_command(others)
    if unknown := [flag.name for flag in command.flags if flag.name.startswith("--")]:
        raise UsageError(f"unknown option {unknown[0]}")
    if command.goal is not Goal.LINK or (command.output and not takes_output):
        raise UsageError(f"{command.goal.value or '-o'} is for `fortlift fc`; this command builds a whole program")
    if Input("-") in [Input(file.path) for file in command.inputs]:
        raise UsageError("this command cannot read a source from standard input")
    if not any(file.is_fortran for file in command.inputs):
        require_files(command.inputs)
        raise UsageError("no Fortran file was given; the suffixes are .f90, .F90, .f, .F and their like")
    return options, command
