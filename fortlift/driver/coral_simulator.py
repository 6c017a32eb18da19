"""The Coral simulator, built once and kept in the cache."""

import platform
from pathlib import Path

from fortlift.devices import CORAL, CoralDevice
from fortlift.driver.cache import cached, contents, digest
from fortlift.simulator.coral import build
from fortlift.simulator.coral.wrapper import Machine


def _built(cxx: str) -> Path:
    def fill(folder: Path) -> None:
        build.build_machine(folder / "coral_sim.o", cxx)
        build.build_shared_library(folder / "coral_sim.o", folder / "coral_sim.so", cxx)

    return cached("coral-simulator", digest(contents(build.own_files()), cxx, platform.machine()), fill)


def machine_object(cxx: str = "g++") -> Path:
    """For linking into a program."""
    return _built(cxx) / "coral_sim.o"


def load(elf: bytes, device: CoralDevice = CORAL, cxx: str = "g++") -> Machine:
    return Machine(_built(cxx) / "coral_sim.so", elf, device)
