"""The Coral simulator, built once and kept in the cache."""

from functools import cache
from pathlib import Path

from fortlift.devices import CORAL, CoralDevice
from fortlift.driver import keys
from fortlift.driver.cache import cached, contents, digest
from fortlift.driver.tools import CXX
from fortlift.simulator.coral import build
from fortlift.simulator.coral.wrapper import Machine


def _built() -> Path:
    def fill(folder: Path) -> None:
        cxx = CXX.find()[0]
        build.build_machine(folder / "coral_sim.o", cxx)
        build.build_shared_library(folder / "coral_sim.o", folder / "coral_sim.so", cxx)

    key = digest(contents(build.own_files()), keys.of_libraries())
    return cached("coral-simulator", key, fill, "compiling the Coral simulator, once for this machine")


def machine_object() -> Path:
    """The simulator as an object, to link into a program."""
    return _built() / "coral_sim.o"


def load(elf: bytes, device: CoralDevice = CORAL) -> Machine:
    return Machine(_shared_library(), elf, device)


@cache
def _shared_library() -> Path:
    """A process that has loaded it keeps it."""
    return _built() / "coral_sim.so"
