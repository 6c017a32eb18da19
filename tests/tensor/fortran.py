"""Takes Fortran text as far as the tensor graphs."""

from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.source import read_source
from fortlift.frontend.nest import Nest
from fortlift.host.interface import DeviceCall, Rewritten
from fortlift.lifting.lift import lift
from fortlift.tensor.graph import Program
from tests.host.standin import rewritten_for


def lift_all(text: str, file: str = "loops.f90", real8: str = "host") -> tuple[list[Program], Rewritten]:
    """The program of each loop nest that can be lifted, in order."""
    programs = []

    def offload(nest: Nest) -> DeviceCall:
        programs.append(lift(nest, real8))
        return DeviceCall(f"loop_{len(programs)}", ())

    rewritten = rewritten_for(offload, read_source(text, file, SourceOptions.from_flags(file, [])))
    return programs, rewritten
