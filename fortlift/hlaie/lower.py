"""The passes of hlaie, in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from fortlift.hlaie import product
from fortlift.hlaie.build import build
from fortlift.hlaie.chunk import chunk
from fortlift.hlaie.ir import Design, Member, Routine
from fortlift.hlaie.materialize import materialize
from fortlift.hlaie.place import place
from fortlift.hlaie.verify import verify


def steps(name: str, members: Sequence[Member]) -> Iterator[tuple[str, Design]]:
    """The design after each pass."""
    _, _, plan = members[0]
    design = product.build(name, members) if plan.product else build(name, members)
    yield "as built", design
    design = _each_routine(design, product.materialize if plan.product else materialize)
    yield "after materialisation", design
    design = product.place(design) if plan.product else place(design)
    yield "after placement", design
    yield "after chunking", _each_routine(design, chunk)


def lower(name: str, members: Sequence[Member]) -> Design:
    *_, (_, design) = steps(name, members)
    verify(design)
    return design


def _each_routine(design: Design, transform: Callable[[Routine], Routine]) -> Design:
    return replace(design, routines=tuple(tuple(map(transform, stage)) for stage in design.routines))
