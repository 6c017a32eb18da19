"""What a model's program does and where it keeps things, as text."""

from fortlift.backend_coral.standalone import Standalone
from fortlift.decompose.coral.fixed import bytes_of
from fortlift.decompose.coral.printer import show
from fortlift.loops import printer


def plans(program: Standalone) -> list[str]:
    lines = []
    for step in program.steps:
        lines += [f"{step.position}: {step.name}", *(f"  {line}" for line in show(step.plan)), ""]
    return lines + temporaries(program)


def loops(program: Standalone) -> list[str]:
    return [line for step in program.steps for each in step.procedures for line in (*printer.show(each), "")]


def temporaries(program: Standalone) -> list[str]:
    lines = []
    for region, arena in ((program.memory.dtcm, "arena"), (program.memory.external, "external_arena")):
        for slot in sorted(region.arena, key=lambda slot: (slot.steps.start, slot.offset)):
            first, last = (program.steps[step].name for step in (slot.steps[0], slot.steps[-1]))
            lines.append(
                f"{slot.array.name}: {bytes_of(slot.array)} bytes at {arena} + {slot.offset}, from {first} to {last}"
            )
    return lines
