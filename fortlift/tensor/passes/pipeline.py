"""The passes by name, and the pipelines that run them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from fortlift.diagnostics import FortliftError, InvalidIR
from fortlift.tensor.graph import Program
from fortlift.tensor.model import Model
from fortlift.tensor.passes import inexact
from fortlift.tensor.passes.dead_code import eliminate_dead_code
from fortlift.tensor.passes.folding import fold_constants
from fortlift.tensor.passes.fusion import fuse
from fortlift.tensor.verify import verify

MOST_ROUNDS = 20  # ours settle in a few; a user's pass may never


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[Model], Model] = field(repr=False)  # an address would give generated files a new name in each run


DEFAULT = (
    Pass("constant-folding", fold_constants),
    Pass("fusion", fuse),
    Pass("dead-code-elimination", eliminate_dead_code),
)
INEXACT = tuple(Pass(name, run) for name, run in inexact.PASSES.items())
BY_NAME = {each.name: each for each in DEFAULT + INEXACT}
PIPELINES = {"default": DEFAULT, "aggressive": DEFAULT, "none": ()}


def chosen(passes: Sequence[Pass | str]) -> list[Pass]:
    found: list[Pass] = []
    for each in passes:
        if isinstance(each, Pass):
            found.append(each)
        elif each in PIPELINES:
            found += PIPELINES[each]
        elif each in BY_NAME:
            found.append(BY_NAME[each])
        elif each.removeprefix("no-") not in BY_NAME:
            raise FortliftError(f"there is no pass '{each}'; the names are {', '.join([*PIPELINES, *BY_NAME])}")
    return [each for each in found if f"no-{each.name}" not in passes]


def optimize(model: Model, passes: Sequence[Pass | str] = ("default",)) -> Model:
    """Runs the passes in order, and notes each in `model.program.passes`.

    A string names a pass or a pipeline, and "no-NAME" leaves a pass out. With "aggressive" among them, the whole list
    is repeated until nothing changes.
    """
    passes = passes.split(",") if isinstance(passes, str) else passes
    sequence = chosen(passes)
    for _ in range(MOST_ROUNDS if "aggressive" in passes else 1):
        before = model.program
        for each in sequence:
            model = _applied(each, model)
        if replace(model.program, passes=before.passes, names=before.names) == before:
            break
    return model


def optimize_nest(program: Program, passes: Sequence[Pass | str]) -> Program:
    """A Fortran nest is a model that has no constants. Its variables, footprints and doubts stay as they are."""
    if program.rounds:  # the passes take each graph to run once
        return program
    return optimize(Model("nest", program, (), (), {}), passes).program


def _applied(one: Pass, model: Model) -> Model:
    result = one.run(model)
    if result.program.graphs != model.program.graphs or one.name not in BY_NAME:
        try:
            verify(result.program)
        except InvalidIR as fault:
            raise InvalidIR(f"after the pass {one.name}, {fault}") from None
    return replace(result, program=replace(result.program, passes=(*model.program.passes, one.name)))
