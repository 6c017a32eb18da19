"""The passes of hlaie, in order."""

from collections.abc import Sequence

from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.plan import Wiring
from fortlift.hlaie.build import build
from fortlift.hlaie.ir import Design, Routine
from fortlift.hlaie.place import place
from fortlift.hlaie.verify import verify


def lower(name: str, wiring: Wiring, graphs: Sequence[Sequence[Routine]]) -> Design:
    """Each graph of the design has a routine for each stage."""
    design = place(build(name, wiring, graphs), feeds(wiring))
    verify(design)
    return design
