"""The basic blocks, choices and innermost loops of a function in x86-64 assembly."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass

_LABEL = re.compile(r"(\.L\d+):")


@dataclass(frozen=True)
class BasicBlock:
    lines: tuple[str, ...]
    instructions: tuple[tuple[str, str], ...]  # mnemonics and operands


@dataclass(frozen=True)
class AssemblyLoop:
    header: int
    members: frozenset[int]


@dataclass(frozen=True)
class Choice:
    arms: frozenset[int]
    join: int


def is_instruction(line: str) -> bool:
    return line.startswith("\t") and line[1:2].isalpha()


def split(body: str) -> list[BasicBlock]:
    groups: list[list[str]] = [[]]
    for line in body.split("\n"):
        if _LABEL.match(line) and groups[-1]:
            groups.append([])
        groups[-1].append(line)
        if line.startswith(("\tj", "\tret", "\tnotrack")):
            groups.append([])
    return [
        BasicBlock(tuple(lines), tuple(line[1:].partition("\t")[::2] for line in lines if is_instruction(line)))
        for lines in groups
    ]


def innermost_loops(successors: Sequence[Sequence[int]]) -> list[AssemblyLoop]:
    predecessors = predecessors_of(successors)
    latches = _latches(successors)
    loops = []
    for header, own in latches.items():
        members, pending = {header}, list(own)
        while pending:
            if (number := pending.pop()) not in members:
                members.add(number)
                pending += predecessors[number]
        if members & latches.keys() == {header}:
            loops.append(AssemblyLoop(header, frozenset(members)))
    return loops


def choices(successors: Sequence[Sequence[int]], plain: Container[int]) -> dict[int, Choice]:
    """By its block, each branch whose arms hold only `plain` blocks, and meet again."""
    predecessors, headers = predecessors_of(successors), _latches(successors)
    found: dict[int, Choice] = {}
    taken: set[int] = set()
    for branch, following in enumerate(successors):
        inside, ahead = {branch}, set(following)
        while len(ahead) > 1 and branch not in taken:
            arms = [each for each in ahead - inside if each in plain and predecessors[each] <= inside]
            if not arms or not successors[min(arms)] or min(arms) in found:
                break
            inside.add(min(arms))
            ahead = ahead - {min(arms)} | set(successors[min(arms)])
            if len(ahead) == 1 and min(ahead) not in headers:
                found[branch] = Choice(frozenset(inside - {branch}), min(ahead))
                taken |= inside
    return found


def predecessors_of(successors: Sequence[Sequence[int]]) -> list[set[int]]:
    predecessors: list[set[int]] = [set() for _ in successors]
    for number, following in enumerate(successors):
        for successor in following:
            predecessors[successor].add(number)
    return predecessors


def successors_of(blocks: Sequence[BasicBlock]) -> list[list[int]]:
    labels = {match[1]: n for n, block in enumerate(blocks) if block.lines and (match := _LABEL.match(block.lines[0]))}
    successors = []
    for number, block in enumerate(blocks):
        mnemonic, operands = block.instructions[-1] if block.instructions else ("", "")
        following = [labels[operands]] if mnemonic.startswith("j") and operands in labels else []
        if not mnemonic.startswith(("jmp", "ret", "notrack")) and number + 1 < len(blocks):
            following.append(number + 1)
        successors.append(following)
    return successors


def _latches(successors: Sequence[Sequence[int]]) -> dict[int, set[int]]:
    """For each loop's header, the blocks that lead back to it in a depth-first search."""
    latches: dict[int, set[int]] = {}
    seen = {0}
    path = {0: iter(successors[0])}
    while path:
        number = next(reversed(path))
        successor = next(path[number], None)
        if successor is None:
            del path[number]
        elif successor in path:
            latches.setdefault(successor, set()).add(number)
        elif successor not in seen:
            seen.add(successor)
            path[successor] = iter(successors[successor])
    return latches
