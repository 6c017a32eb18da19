"""The explanations as text."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fortlift.devices import FIRST_CORE_ROW, Coordinates
from fortlift.explain import facts
from fortlift.explain.explanation import Explanation, LaunchAccount, MemoryUse, Mesh, SourceLine
from fortlift.explain.listing import margin, printable, shortened
from fortlift.explain.words import counted

MOST_LINES = 12  # of one loop's source
LONGEST_LINE = 132
LABEL_WIDTH = 12
BAR_WIDTH = 16
_BOLD, _DIM, _GREEN, _YELLOW = "1", "2", "1;32", "1;33"


@dataclass(frozen=True)
class Screen:
    width: int | None = None  # in a pipe, each sentence stays on one line
    colour: bool = False

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour else text


def as_text(explanations: Sequence[Explanation], screen: Screen) -> str:
    lines = [line for loop in explanations for line in (*_loop(loop, screen), "")]
    for sentence in facts.summary(explanations):
        lines += _wrapped(printable(sentence), screen.width)
    for sentence in facts.premises(explanations):
        lines += [screen.paint(line, _DIM) for line in _wrapped(sentence, screen.width)]
    return "".join(f"{line}\n" for line in lines)


def _loop(loop: Explanation, screen: Screen) -> Iterator[str]:
    verdict = screen.paint(loop.verdict, _GREEN if loop.offload else _YELLOW)
    yield f"{screen.paint(printable(str(loop.position)), _BOLD)}: {verdict}"
    if not loop.fused_into:
        yield from _source(loop, screen)
    yield from _rows(facts.verdict_rows(loop), screen)
    if loop.offload and not loop.fused_into:
        built = loop.offload.built
        for number, launch in enumerate(built.launches, 1):
            if len(built.launches) > 1:
                yield screen.paint(f"  launch {number} of {len(built.launches)}", _BOLD)
            yield from _launch(launch, screen)
    if not loop.fused_into:
        yield from _rows([*facts.run_rows(loop), *facts.payoff_rows(loop)], screen)


def _launch(launch: LaunchAccount, screen: Screen) -> Iterator[str]:
    yield from _rows(facts.plan_rows(launch), screen)
    if launch.mesh:
        yield from _rows([("mesh", _mesh(launch.mesh))], Screen(colour=screen.colour))
    rows = [("memory", tuple(map(_memory, launch.memories))), ("estimate", (facts.estimate_text(launch.pace),))]
    yield from _rows(rows, screen)


def _source(loop: Explanation, screen: Screen) -> Iterator[str]:
    """A long loop shows its start and end, and the statements at fault."""
    lines = [line for line in loop.lines if not line.is_inlined]
    indent, digits = margin(lines), max(len(str(line.position.line)) for line in lines)

    def is_shown(number: int, line: SourceLine) -> bool:
        is_near_an_end = number < MOST_LINES - 3 or number == len(lines) - 1
        return len(lines) <= MOST_LINES or is_near_an_end or line.statement in loop.culprits

    was_shown = True
    for number, line in enumerate(lines):
        if is_shown(number, line):
            mark = ">" if line.statement in loop.culprits else " "
            gutter = screen.paint(f"{line.position.line:{digits}} |", _DIM)
            text = shortened(line.text[indent:], LONGEST_LINE)
            yield f"  {screen.paint(mark, _YELLOW)} {gutter} {text}".rstrip()
        elif was_shown:
            yield screen.paint(f"    {'':{digits}} | ...", _DIM)
        was_shown = is_shown(number, line)


def _rows(rows: Sequence[facts.Row], screen: Screen) -> Iterator[str]:
    width = screen.width and max(screen.width - LABEL_WIDTH, 20)
    for label, sentences in rows:
        lines = (line for sentence in sentences for line in _wrapped(printable(sentence), width, "  "))
        for number, line in enumerate(lines):
            yield screen.paint(("" if number else f"  {label}").ljust(LABEL_WIDTH), _BOLD) + line


def _wrapped(text: str, width: int | None, indent: str = "") -> list[str]:
    return textwrap.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False) if width else [text]


def _memory(memory: MemoryUse) -> str:
    filled = min(-(-BAR_WIDTH * memory.used // memory.capacity), BAR_WIDTH)
    return f"[{'#' * filled:.<{BAR_WIDTH}}] {facts.memory_text(memory)}"


def _mesh(mesh: Mesh) -> tuple[str, ...]:
    """The whole chip, with the memory tiles and shims below. Beside it stands each stage's work."""
    design, chip = mesh.design, mesh.design.device
    marks = {kernel.place: str(kernel.stage + 1) for kernel in mesh.working}
    marks |= {memory.place: "M" for memory in design.memories} | {each.place: "S" for each in design.externals}
    rows = [
        "".join(f"{marks.get(Coordinates(column, row), '.'):3}" for column in range(chip.silicon_columns))
        for row in reversed(range(FIRST_CORE_ROW + chip.core_rows))
    ]
    work = [f"stage {number}: {_summary(stage.operations)}" for number, stage in enumerate(mesh.stages, 1)]
    work[chip.core_rows :] = []
    if len(mesh.stages) > chip.core_rows:
        work[-1] = f"... and so on to {len(mesh.stages)}"
    inward = sum(len(external.outputs) for external in design.externals)
    legend = [*work, *[""] * (chip.core_rows - len(work)), "M: memory tile"]
    legend.append(f"S: shim; {counted(inward, 'stream')} from main memory, and {len(design.externals)} back")
    return tuple(f"{row} {text}".rstrip() for row, text in zip(rows, legend, strict=True))


def _summary(operations: Sequence[str]) -> str:
    counts = {name: operations.count(name) for name in operations}
    return ", ".join(f"{count} {name}" if count > 1 else name for name, count in counts.items()) or "copy"
