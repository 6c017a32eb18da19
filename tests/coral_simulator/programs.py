"""Small programs for Coral, from text."""

from pathlib import Path

from fortlift.backend_coral.toolchain import build_elf
from fortlift.devices import CORAL, CoralDevice
from fortlift.driver import coral_simulator
from fortlift.simulator.coral.wrapper import Machine
from tests.support import write


def build(folder: Path, source: str, device: CoralDevice = CORAL, **options) -> Path:
    build_elf([write(folder, "program.c", source)], folder / "program.elf", device, **options)
    return folder / "program.elf"


def assemble(folder: Path, body: str, device: CoralDevice = CORAL, data: str = "", **options) -> Path:
    """`body` is all of main but its return. It may use any register but ra, sp, gp and s0."""
    text = f".global main\n.type main, @function\nmain:\n{body}\nli a0, 0\nret\n.size main, . - main\n.data\n{data}\n"
    build_elf([write(folder, "program.s", text)], folder / "program.elf", device, **options)
    return folder / "program.elf"


def variable(name: str, size: int) -> str:
    return f".balign 32\n.global {name}\n{name}: .zero {size}\n.size {name}, {size}\n"


def load(elf: Path, device: CoralDevice = CORAL) -> Machine:
    return coral_simulator.load(elf.read_bytes(), device)
