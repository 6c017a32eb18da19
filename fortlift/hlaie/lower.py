"""The passes of hlaie, in order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from fortlift.decompose.plan import Plan
from fortlift.hlaie import product
from fortlift.hlaie.build import build
from fortlift.hlaie.chunk import chunk
from fortlift.hlaie.ir import Design, Routine
from fortlift.hlaie.materialize import materialize
from fortlift.hlaie.place import place
from fortlift.hlaie.verify import verify
from fortlift.tensor.graph import Program


def steps(name: str, graphs: Sequence[tuple[str, Program, Plan]]) -> Iterator[tuple[str, Design]]:
    """The design after each pass."""
    is_product = graphs[0][2].product is not None
    yield "as built", (design := (product.build if is_product else build)(name, graphs))
    yield "after materialisation", (design := _each_routine(design, product.materialize if is_product else materialize))
    yield "after placement", (design := (product.place if is_product else place)(design))
    yield "after chunking", _each_routine(design, chunk)


def lower(name: str, graphs: Sequence[tuple[str, Program, Plan]]) -> Design:
    *_, (_, design) = steps(name, graphs)
    verify(design)
    return design


def _each_routine(design: Design, transform: Callable[[Routine], Routine]) -> Design:
    return replace(design, routines=tuple(tuple(map(transform, stage)) for stage in design.routines))
