"""One program for the core: its sources, its ELF, and what it takes."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from fortlift.backend_coral.layout import DoesNotFit, ElfLayout
from fortlift.backend_coral.toolchain import build_elf, compiler_flags, linker_script, linker_words
from fortlift.decompose.coral.memory import data_budget
from fortlift.decompose.coral.plan import ROW_BYTES, CoralChoices
from fortlift.decompose.tiles import round_up
from fortlift.devices import CoralDevice

T = TypeVar("T")

INCLUDE_DIRECTORY = Path(__file__).with_name("include")
# The loops are already as they should be, and ITCM has no room for clang's copies of them.
_FLAGS: tuple[str, ...] = ("-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize", "-fno-builtin")
# So is the order of the instructions. With no model of this core, clang gathers the loads and runs out of registers.
_FLAGS += ("-mllvm", "-enable-misched=false")


@dataclass(frozen=True)
class Binary:
    name: str
    sources: Mapping[str, bytes]
    flags: tuple[str, ...]  # for clang, after the tool chain's own
    device: CoralDevice
    elf: bytes
    layout: ElfLayout

    @property
    def files(self) -> dict[str, bytes]:
        """The binary, what it takes to build it again, and a map of its memory."""
        texts = {
            "ld": linker_script(self.device, self.layout.stack),
            "mk": "\n".join([*self._rules(), ""]),
            "map": "\n".join([*self._memory_map(), ""]),
        }
        own = {f"{self.name}.{suffix}": text.encode() for suffix, text in texts.items()}
        return {**self.sources, **own, f"{self.name}.elf": self.elf}

    def _rules(self) -> list[str]:
        name, flags = self.name, " ".join([*compiler_flags(self.device), *self.flags])
        objects = " ".join([f"{name}.start.o", *(f"{source}.o" for source in _compiled(self.sources))])
        return [
            f"ELFS += {name}.elf",
            f"{objects}: CORAL_FLAGS := {flags}",
            f"{name}.elf: {name}.ld {objects}",
            f"\t$(ZIG) {' '.join(linker_words(self.device, self.layout.with_runtime))} -T $^ -o $@",
        ]

    def _memory_map(self) -> list[str]:
        layout, device = self.layout, self.device
        lines = [f"{self.name}.elf, for {device.isa}"]
        for memory, used in (
            (device.itcm, layout.itcm),
            (device.dtcm, layout.dtcm),
            (device.external, layout.external),
        ):
            lines += ["", f"{memory.name}: {used} of {memory.bytes} bytes"]
            for name, symbol in sorted(layout.symbols.items(), key=lambda pair: pair[1].address):
                if memory.start <= symbol.address < memory.end:
                    lines.append(f"  {symbol.address:#010x} {symbol.bytes:8}  {symbol.section:9} {name}")
            if memory is device.dtcm:
                lines.append(f"  {'':10} {layout.stack:8}  .stack")
        return lines


def _compiled(sources: Mapping[str, bytes]) -> list[str]:
    return [name for name in sources if name.endswith((".c", ".S"))]


def build_binary(name: str, sources: Mapping[str, bytes], choices: CoralChoices) -> Binary:
    """Raises DoesNotFit."""
    flags = (*_FLAGS, "-Os") if choices.compact else _FLAGS
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        folder = Path(scratch)
        for file, content in sources.items():
            (folder / file).write_bytes(content)
        paths = [folder / file for file in _compiled(sources)]
        includes = [f"-I{folder}", f"-I{INCLUDE_DIRECTORY}"]
        layout = build_elf(paths, folder / "program.elf", choices.device, flags=[*flags, *includes])
        return Binary(name, sources, flags, choices.device, (folder / "program.elf").read_bytes(), layout)


def fitted(attempt: Callable[[CoralChoices, int], T], choices: CoralChoices, reserve: int) -> T:
    """Calls `attempt` with the DTCM that it may use for data, until the program fits or cannot be made to."""
    device = choices.device
    budget = data_budget(device, reserve)
    while True:
        try:
            return attempt(choices, budget)
        except DoesNotFit as overflow:
            if device.itcm.name in overflow.excess and not choices.compact:
                choices = replace(choices, compact=True)
            elif set(overflow.excess) == {device.dtcm.name} and budget > ROW_BYTES:
                budget = max(budget - round_up(overflow.layout.dtcm - device.dtcm.bytes, 256), ROW_BYTES)
            else:
                raise
