"""Bounds the stack of each function in an object that clang compiled with -ffunction-sections -fstack-size-section."""

from collections import defaultdict
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection


def stack_needs(file: Path) -> dict[str, int] | None:
    """Each function's stack, with all that it calls. None if the object does not say. Kernels do not recurse."""
    with file.open("rb") as stream:
        try:
            return _needs(ELFFile(stream))
        except ELFError:
            return None


def _needs(elf: ELFFile) -> dict[str, int] | None:
    sections = list(elf.iter_sections())
    symbols = [each for table in sections if isinstance(table, SymbolTableSection) for each in table.iter_symbols()]
    frames: dict[int, int] = {}  # these two are by the number of a section
    named: dict[int, set[int]] = defaultdict(set)
    for table in (section for section in sections if isinstance(section, RelocationSection)):
        patched = table["sh_info"]
        for relocation in table.iter_relocations():
            target = symbols[relocation["r_info_sym"]]["st_shndx"]
            if sections[patched].name == ".stack_sizes":  # each entry is a function's address and then its frame
                frame = _leb128(sections[patched].data()[relocation["r_offset"] + elf.elfclass // 8 :])
                frames[target] = max(frame, frames.get(target, 0))
            elif isinstance(target, int) and target != patched:
                named[patched].add(target)

    def is_code(section: int) -> bool:
        return bool(sections[section]["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)

    def need(section: int, callers: frozenset[int] = frozenset()) -> int:
        """A table of kernels may be handed to any callee, so its deepest kernel is put on top of the deepest callee."""
        callers |= {section}  # a jump table names the function that names it
        called = [need(each, callers) for each in named[section] - callers if is_code(each)]
        listed = [need(each, callers) for each in named[section] - callers if not is_code(each)]
        return frames.get(section, 0) + max(called, default=0) + max(listed, default=0)

    functions = (each for each in symbols if each["st_info"]["type"] == "STT_FUNC" and each["st_shndx"] in frames)
    return {each.name: need(each["st_shndx"]) for each in functions} or None


def _leb128(data: bytes) -> int:
    length = next((number + 1 for number, byte in enumerate(data) if byte < 0x80), 0)
    return sum((byte & 0x7F) << 7 * number for number, byte in enumerate(data[:length]))
