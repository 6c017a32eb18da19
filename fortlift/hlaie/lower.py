"""The passes of hlaie, in order."""

from collections.abc import Sequence

from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.plan import Wiring
from fortlift.hlaie.build import build, build_for_chains
from fortlift.hlaie.ir import Design, Routine
from fortlift.hlaie.place import place
from fortlift.hlaie.verify import verify


def lower(name: str, wiring: Wiring, graphs: Sequence[Sequence[Routine]]) -> Design:
    """Each graph of the design has a routine for each stage."""
    return _placed(build(name, wiring, graphs), wiring)


def lower_for_chains(name: str, wiring: Wiring, routines: Sequence[Routine]) -> Design:
    return _placed(build_for_chains(name, wiring, routines), wiring)


def _placed(design: Design, wiring: Wiring) -> Design:
    design = place(design, feeds(wiring))
    verify(design)
    return design
