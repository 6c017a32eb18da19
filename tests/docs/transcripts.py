"""Runs the `$ commands` of a page's `console` blocks, as a reader would at the root of a checkout."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.docs.ellipses import matches, requote
from tests.docs.pages import PAGES, blocks
from tests.support import EXAMPLES

PROMPT = "$ "
FINE = ("0", "141")  # 141: a reader such as `head` closed the pipe early
TRANSCRIPTS = [page for page in PAGES if blocks(page.read_text(), "console")]


@dataclass
class Command:
    text: str
    indent: str  # of its block, within a list
    start: int  # the index of the page's line at which its output begins
    quoted: list[str]


@dataclass
class Outcome:
    command: Command
    output: list[str]
    failed: bool  # with a status that the page does not show


def commands_of(text):
    found, page = [], text.splitlines()
    for block in blocks(text, "console"):
        fence = block.map[0]
        indent = page[fence][: page[fence].index(block.markup)]
        if not block.content.startswith(PROMPT):
            raise ValueError(f"line {fence + 1}: a console block must begin with a command")
        for index, line in enumerate(block.content.splitlines(), fence + 1):
            if line.startswith(PROMPT):
                found.append(Command(line.removeprefix(PROMPT), indent, index + 1, []))
            elif found[-1].text.endswith("\\"):
                found[-1].text += f"\n{line}"
                found[-1].start += 1
            else:
                found[-1].quoted.append(line.rstrip())
    return found


def environment():
    """The tests' tools and cache, without the settings of whoever runs them."""
    settings = ("FORTLIFT_", "OMP_", "COLUMNS", "FORCE_COLOR")
    kept = {key: value for key, value in os.environ.items() if key == "FORTLIFT_CACHE" or not key.startswith(settings)}
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}


def run(text, scratch: Path):
    """One shell runs them all, so that `cd`, `export` and `$?` carry from one to the next."""
    checkout, commands = scratch / "checkout", commands_of(text)
    shutil.copytree(EXAMPLES, checkout / "examples")
    (checkout / ".venv/bin").mkdir(parents=True)
    (checkout / ".venv/bin/activate").touch()  # the tests' own environment is active already
    script = "set -o pipefail\n" + "".join(
        f'{{ {command.text}\n}} >"$1/{index}" 2>&1; status=$?; echo $status; (exit $status)\n'
        for index, command in enumerate(commands)
    )
    shell = subprocess.run(
        ["bash", "-c", script, "bash", scratch],
        cwd=checkout,
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    statuses = shell.stdout.split()
    if len(statuses) < len(commands):
        raise ValueError(f"the shell stopped at `{commands[len(statuses)].text}`: {shell.stderr}")
    shown = [command.text == "echo $?" for command in commands[1:]] + [False]
    return [
        Outcome(
            command,
            [line.rstrip() for line in (scratch / str(index)).read_text().splitlines()],
            statuses[index] not in FINE and not shown[index],
        )
        for index, command in enumerate(commands)
    ]


def complaints(outcomes):
    found = []
    for outcome in outcomes:
        command = outcome.command
        place = f"line {command.start}: $ {command.text}"
        if outcome.failed:
            found.append("\n".join([place, "failed, and printed:", *outcome.output]))
        elif not matches(command.quoted, outcome.output):
            found.append("\n".join([place, "the page says:", *command.quoted, "but it printed:", *outcome.output]))
    return found


def updated(text, outcomes):
    """The page with what its commands really print. A command that failed keeps what it had."""
    lines = text.splitlines()
    for outcome in reversed(outcomes):
        command = outcome.command
        if not outcome.failed:
            quoted = [(command.indent + line).rstrip() for line in requote(command.quoted, outcome.output)]
            lines[command.start : command.start + len(command.quoted)] = quoted
    return "\n".join(lines) + "\n"
