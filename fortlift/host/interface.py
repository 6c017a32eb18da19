"""What the rewriter takes from the driver and gives back, and how the runtime is built and steered.

The rewritten text is compiled with `-fopenmp` in the source's own form, and with the flags of driver/conformance.py.
It needs no module file of ours. It keeps `target` directives that never offload, so `-foffload=disable` saves time.
It links with all of runtime/ (C++17, no other flag), libgomp and libstdc++, and with the driver's `Support.wraps`. The
runtime must be linked whole, and before libgomp: it replaces libgomp's device routines and writes the report at exit.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from fortlift.diagnostics import InvalidIR, KeepOnCpu, Position, Remark
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.nest import Variable

if TYPE_CHECKING:
    from fortlift.frontend.directives.loops import Candidate

T = TypeVar("T")
U = TypeVar("U")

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


Outcomes = Mapping["Candidate", T | KeepOnCpu]  # what a step made of each loop, or why the loop went no further


def each_loop(step: Callable[[T], U], outcomes: Outcomes[T]) -> Outcomes[U]:
    return {key: each if isinstance(each, KeepOnCpu) else outcome(step, each) for key, each in outcomes.items()}


def outcome(step: Callable[[T], U], value: T) -> U | KeepOnCpu:
    """A fault of our own costs one loop, and not the build."""
    try:
        return step(value)
    except KeepOnCpu as refusal:
        return refusal
    except RecursionError:
        return KeepOnCpu("its expressions, IFs or jumps are nested too deeply to analyse; split the longest of them")
    except (InvalidIR, ArithmeticError, AssertionError, LookupError, TypeError, ValueError) as fault:
        return KeepOnCpu(f"fortlift itself failed on it ({type(fault).__name__}: {fault}); please report this")


@dataclass(frozen=True)
class Placement:
    """Where one outermost loop nest runs: it has either a call or a reason."""

    first: Statement
    call: DeviceCall | None
    reason: str | None
    culprits: frozenset[Position] = frozenset()
    fused_call: DeviceCall | None = None  # for it and its neighbours together
    conditions: tuple[str, ...] = ()  # what decides in each run whether it goes to the device
    is_on_host_data: bool = False  # so its arrays are copied for each run, whatever the program keeps on the device
    account: str = ""  # of its region
    region: Position | None = None  # of that one's directive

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
    keeps_data: bool = False  # on the device, from one region to the next
