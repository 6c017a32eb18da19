"""The `fortlift` and `fortlift-fc` commands.

Build tools start these once for each file, so each command imports only what it uses. gfortran's command line cannot
be declared to a library of option parsers, and passes through as words.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from fortlift import __version__
from fortlift.diagnostics import FortliftError
from fortlift.driver.options import OPTIONS, Option, UsageError
from fortlift.driver.tools import ToolFailed, refuse_nesting


@dataclass(frozen=True)
class Subcommand:
    """Its code is the module of that name in fortlift.commands."""

    usage: str
    summary: str


SUBCOMMANDS = {
    "run": Subcommand("[OPTIONS] FILE... [-- ARGS]", "build a program in the cache and run it"),
    "fc": Subcommand("[OPTIONS] GFORTRAN_ARGS", "stand in for gfortran; also installed as fortlift-fc"),
    "compile": Subcommand("[OPTIONS] FILE... (-o DIR | --emit LEVEL)", "write or print the generated code"),
    "explain": Subcommand(
        "[OPTIONS] FILE... [--report REPORT.json] [--json] [--html OUT]", "say what happens to each loop, and why"
    ),
    "profile": Subcommand("REPORT.json... [--json] [--all]", "say where a run's time went, and what would help"),
    "check": Subcommand("[OPTIONS] FILE... [-- ARGS]", "compare each offloaded loop with the CPU's result"),
    "compare": Subcommand("[OPTIONS] FILE... --against DIR [-- ARGS]", "run your own design beside the compiled loops"),
    "doctor": Subcommand("[--selftest]", "say which tools and NPU were found, and how to get the rest"),
}


def main() -> int:
    return _politely(lambda: _dispatch(sys.argv[1:]))


def fc() -> int:
    return _politely(lambda: _dispatch(["fc", *sys.argv[1:]]))


def rebuild() -> int:
    """What `make sim` runs, in a folder that `compile -o` wrote."""
    from fortlift.commands.rebuild import rebuild

    return _politely(lambda: rebuild(Path.cwd(), Path(sys.argv[1]).absolute()))


def verify() -> int:
    """What the same Makefile runs to check AMD's tools, and what they make."""
    from fortlift.driver.hardware.for_make import main

    return _politely(lambda: main(sys.argv[1:]))


def _dispatch(words: Sequence[str]) -> int:
    refuse_nesting()
    gc.set_threshold(100_000)  # imports and graphs make many objects and little garbage
    if not words:
        print(_overview(), file=sys.stderr)
        return 2
    name, *rest = words
    if name in ("-h", "--help", "help", "--version"):
        print(f"fortlift {__version__}" if name == "--version" else _overview())
        return 0
    if name not in SUBCOMMANDS:
        raise UsageError(f"unknown command '{name}'; the commands are {', '.join(SUBCOMMANDS)}")
    subcommand = SUBCOMMANDS[name]
    module = import_module(f"fortlift.commands.{name}")
    if {"-h", "--help"} & set(rest[: rest.index("--")] if "--" in rest else rest):
        print(f"usage: fortlift {name} {subcommand.usage}".rstrip() + f"\n\n{subcommand.summary}")
        compiles = "[OPTIONS]" in subcommand.usage
        print(f"\n{_describe([*module.OWN_OPTIONS, *(OPTIONS if compiles else ())])}")
        if compiles:
            print("\nOptions with a single dash go to the Fortran compiler.")
        return 0
    status: int = module.main(rest)
    return status


def _overview() -> str:
    commands = "\n".join(f"  {name:9}{subcommand.summary}" for name, subcommand in SUBCOMMANDS.items())
    return (
        "usage: fortlift COMMAND ...\n\n"
        "Compiles Fortran with OpenMP target loops for AMD's AIE array and Google's Coral NPU, or their simulators.\n\n"
        f"commands:\n{commands}\n\n`fortlift COMMAND --help` lists the options."
    )


def _describe(options: Sequence[Option]) -> str:
    lines = ["options:"]
    for option in options:
        spelling = f"  {option.name} {option.value or ''}".ljust(30)
        lines.append((spelling if spelling.endswith("  ") else spelling + "\n" + " " * 30) + option.help)
    return "\n".join(lines)


def _politely(command: Callable[[], int]) -> int:
    """Turn every way of failing into one line and a status."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))  # unwinds, so scratch files are removed
    try:
        status = command()
        sys.stdout.flush()
        gc.freeze()  # or Python takes a tenth of a second to collect everything as it exits
        return status
    except ToolFailed:
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 128 + signal.SIGPIPE
    except FortliftError as error:
        return _complain(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        return _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except Exception as error:
        if os.environ.get("FORTLIFT_DEBUG"):
            raise
        return _complain(f"internal fault, {type(error).__name__}: {error} (FORTLIFT_DEBUG=1 shows where)", 1)


def _complain(text: str, status: int) -> int:
    print(f"fortlift: error: {text}", file=sys.stderr)
    return status
