"""What the rewriter takes from the driver and gives back, and how the runtime is built and steered.

    rewritten = fortlift.host.rewrite.rewrite(source, offload, Options())

The rewritten text is compiled with `-fopenmp` in the source's own form, and with the flags of driver/conformance.py.
It needs no module file of ours. It keeps `target` directives that never offload, so `-foffload=disable` saves time.
It links with all of runtime/ (C++17, no other flag), libgomp and libstdc++, and with the driver's `WRAP_REGIONS`. The
runtime must be linked whole, and before libgomp: it replaces libgomp's device routines and writes the report at exit.
"""

from collections.abc import Callable
from dataclasses import dataclass

from fortlift.diagnostics import Position, Remark
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fusion import Fusion
from fortlift.frontend.nest import Nest, Variable

# Names a file. Every offloaded loop then also runs on the CPU, and the differences are written there at exit:
#   {"format": 1, "loops": [{"file": "heat.f90", "line": 14, "runs": 100, "absolute": WORST, "relative": WORST}]}
# WORST is null if the results were equal, else
#   {"difference": 1e-7, "variable": "u", "index": [3, 4], "device": 1.0, "cpu": 1.0000001}
# Numbers that are not finite are spelled Infinity and NaN, as Python's json reads them. A NaN on one side only differs
# by Infinity. Under MPI, rank N writes NAME.N.json for NAME.json, here and for FORTLIFT_REPORT.
CHECK_VARIABLE = "FORTLIFT_CHECK"


@dataclass(frozen=True)
class DeviceCall:
    """An extern "C" function of type fortlift::DeviceLoop, and the variables that it takes."""

    symbol: str
    arguments: tuple[tuple[Variable, bool], ...]  # each with whether the loop writes it


Offload = Callable[[Nest], DeviceCall]  # raises KeepOnCpu
# Takes a fusion of two calls, of which the first may be a fused one that it then replaces. None if that is not better.
Fuse = Callable[[Fusion, DeviceCall, DeviceCall], DeviceCall | None]


@dataclass(frozen=True)
class Options:
    device: str = "aie"  # as the report names it
    openmp40_scalars: bool = False


@dataclass(frozen=True)
class Placement:
    """Where one outermost loop nest runs: it has either a call or a reason."""

    first: Statement
    call: DeviceCall | None
    reason: str | None
    culprits: frozenset[Position] = frozenset()
    fused_call: DeviceCall | None = None  # for it and its neighbours together
    conditions: tuple[str, ...] = ()  # the region's clauses that may keep it on the CPU
    account: str = ""  # of its region

    @property
    def position(self) -> Position:
        return self.first.position


@dataclass(frozen=True)
class Rewritten:
    text: str  # with line markers
    remarks: tuple[Remark, ...]  # "kept on the CPU: ..." for each such loop, and warnings
    loops: tuple[Placement, ...]
    account: str  # the allocations, transfers and launches, for `--emit host`
    startup: str | None = None  # C++ to compile into the same object, and to run before the program
