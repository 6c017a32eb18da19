"""The levels of the compiler as text, for `--emit`."""

from collections.abc import Iterator, Sequence

from fortlift.driver.offload import aie, chains, coral
from fortlift.driver.options import UsageError
from fortlift.driver.pipeline import Linked, link_sources
from fortlift.driver.units import Translation
from fortlift.frontend.nest_text import format_nest
from fortlift.hlaie import printer
from fortlift.loops import printer as loops_printer


def level_of_sources(level: str, translations: Sequence[Translation]) -> str:
    if level == "host":
        parts = [each.account for each in translations]
    elif level == "nest":
        parts = ["\n".join(f"! {nest.position}\n{format_nest(nest)}\n" for each in translations for nest in each.nests)]
    elif level == "tensor":
        from fortlift.tensor.mlir.module import export  # only this level needs it

        parts = [export([(loop.graphs.label, loop.program) for each in translations for loop in each.loops])]
    else:
        parts = [level_of_link(level, link_sources(translations))]
    return "".join(part.rstrip("\n") + "\n" for part in parts if part)


def level_of_link(level: str, linked: Linked) -> str:
    return "\n".join({"plan": _plans, "loops": _loops, "hlaie": _hlaie}[level](linked))


def _plans(linked: Linked) -> Iterator[str]:
    for loop in linked.loops.values():
        is_on_aie = loop.graphs.options.target == "aie"
        yield from aie.show_plans(loop, linked.designs) if is_on_aie else coral.show_plans(loop)
        if link := linked.links.get(loop.symbol):
            yield from (f"{loop.program.position}: {chains.show(link)}", "")


def _loops(linked: Linked) -> Iterator[str]:
    for loop in linked.loops.values():
        if loop.graphs.options.target == "coral":
            yield from coral.show_loops(loop)
    for design in linked.arrays.values():
        for routine in (routine for firmware in design.firmware for routine in firmware.routines):
            yield from (f"// {routine.position}", *loops_printer.show(routine.procedure), "")


def _hlaie(linked: Linked) -> Iterator[str]:
    if any(loop.graphs.options.target != "aie" for loop in linked.loops.values()):
        raise UsageError("the level hlaie is only for the target aie")
    yield from (f"{printer.show(design)}\n" for design in linked.arrays.values())
