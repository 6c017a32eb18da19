"""What a linked program takes of each memory, read from its ELF."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fortlift.backend_coral.stack import deepest_stack
from fortlift.devices import CORAL, CoralDevice
from fortlift.diagnostics import FortliftError


@dataclass(frozen=True)
class ElfSymbol:
    section: str
    address: int
    bytes: int


@dataclass(frozen=True)
class ElfLayout:
    """What a program takes, in bytes."""

    sections: Mapping[str, int]
    symbols: Mapping[str, ElfSymbol]  # functions and variables
    stack_needed: int | None  # None if the code sets no bound
    with_runtime: bool = False  # whether it links zig's run-time library

    def _total(self, *names: str) -> int:
        return sum(self.sections.get(name, 0) for name in names)

    @property
    def itcm(self) -> int:
        return self._total(".text")

    @property
    def stack(self) -> int:
        return self._total(".stack")

    @property
    def dtcm(self) -> int:
        return self._total(".data", ".rodata", ".bss", ".noinit", ".stack")

    @property
    def external(self) -> int:
        return self._total(".extdata", ".extbss")

    def excess(self, device: CoralDevice) -> dict[str, tuple[int, int]]:
        """The bytes needed and there, for each of "ITCM", "DTCM", "external SRAM" and "stack" that overflows."""
        uses = {
            device.itcm.name: (self.itcm, device.itcm.bytes),
            device.dtcm.name: (self.dtcm, device.dtcm.bytes),
            device.external.name: (self.external, device.external.bytes),
            "stack": (self.stack_needed or 0, self.stack),
        }
        return {name: (needed, there) for name, (needed, there) in uses.items() if needed > there}


class DoesNotFit(FortliftError):
    def __init__(self, layout: ElfLayout, device: CoralDevice) -> None:
        self.layout = layout
        self.excess = layout.excess(device)
        needs = (f"{needed} bytes of {name}, which has {there}" for name, (needed, there) in self.excess.items())
        super().__init__(f"the program needs {', and '.join(needs)}")


def read_layout(elf: Path, device: CoralDevice = CORAL) -> ElfLayout:
    # pyelftools is slow to import, and only a build needs it.
    from elftools.elf.constants import SH_FLAGS
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    with elf.open("rb") as stream:
        file = ELFFile(stream)
        sections = list(file.iter_sections())
        symbols, functions = {}, {}
        text = next(section for section in sections if section.name == ".text")
        code = text.data()
        table = next(section for section in sections if isinstance(section, SymbolTableSection))
        for symbol in table.iter_symbols():
            address, size = symbol["st_value"], symbol["st_size"]
            if size and isinstance(symbol["st_shndx"], int):
                symbols[symbol.name] = ElfSymbol(sections[symbol["st_shndx"]].name, address, size)
                if symbol["st_info"]["type"] == "STT_FUNC":
                    functions[address] = code[address - text["sh_addr"] :][:size]
        sizes = {section.name: section["sh_size"] for section in sections if section["sh_flags"] & SH_FLAGS.SHF_ALLOC}
        return ElfLayout(sizes, symbols, deepest_stack(functions, file["e_entry"], device.vector_bytes))
