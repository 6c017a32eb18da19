"""Builds the simulator with the host's C++ compiler. Caching is the caller's business.

A program links `build_machine`'s object with `LINK_FLAGS`, and finds coral_sim.h in `INCLUDE_DIRECTORY`.
"""

from functools import partial
from pathlib import Path

from fortlift.simulator.processes import output_of

_HERE = Path(__file__).parent
INCLUDE_DIRECTORY = _HERE / "include"
LINK_FLAGS = ("-lstdc++", "-lm")

# The simulated FPU is the host's, so the compiler must leave its roundings and exceptions as they are written.
_FLAGS = ("-std=c++20", "-O2", "-fPIC", "-fno-semantic-interposition", "-fno-strict-aliasing", "-fno-math-errno")
_FLOAT_FLAGS = ("-ffp-contract=off", "-frounding-math", "-fsignaling-nans")

_run = partial(output_of, purpose="building the Coral simulator")


def own_files() -> list[Path]:
    """Every file that can change what these functions write: the stuff of a cache key."""
    sources = sorted(path for path in _HERE.rglob("*") if path.suffix in (".cc", ".h"))
    return [Path(__file__), _HERE.parent / "timeline.h", *sources]


def build_machine(output: Path, cxx: str = "g++") -> None:
    """One relocatable object, the same for every program."""
    # One translation unit reads the standard headers once, and lets the main loop inline across files.
    source = "".join(f'#include "{path.name}"\n' for path in sorted((_HERE / "machine").glob("*.cc")))
    includes = [f"-I{INCLUDE_DIRECTORY}", f"-I{_HERE / 'machine'}"]
    _run([cxx, *_FLAGS, *_FLOAT_FLAGS, *includes, "-xc++", "-c", "-", "-o", output], source)


def build_shared_library(machine: Path, output: Path, cxx: str = "g++") -> None:
    """Links `build_machine`'s object into the library that wrapper.py loads."""
    _run([cxx, "-shared", machine, *LINK_FLAGS, "-o", output])
