"""The simulator's C API, from Python."""

import ctypes
import weakref
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass, fields
from pathlib import Path

from fortlift.devices import CoralDevice
from fortlift.diagnostics import FortliftError


class CoralFault(FortliftError):
    """The simulator refused a program, an address or an instruction."""


@dataclass(frozen=True)
class Counters:
    """What one run counted; coral_sim.h explains each."""

    cycles: int
    instructions: int
    vector_elements: int
    scalar_elements: int
    external_bytes_read: int
    external_bytes_written: int
    dma_bytes: int
    load_store_cycles: int
    stack_bytes: int


class _Counters(ctypes.Structure):
    _fields_ = [(field.name, c_uint64) for field in fields(Counters)]


def configuration(device: CoralDevice) -> tuple[int, ...]:
    """The members of a coral_sim_config, in order."""
    memories = (device.itcm, device.dtcm, device.external)
    bounds = (number for memory in memories for number in (memory.start, memory.bytes))
    return (*bounds, device.external_wait, int(device.vector_float), int(device.dma))


def _load(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for name, result, arguments in (
        ("create", c_void_p, (c_char_p, c_size_t, c_void_p)),
        ("destroy", None, (c_void_p,)),
        ("error", c_char_p, (c_void_p,)),
        ("symbol", c_int, (c_void_p, c_char_p, POINTER(c_uint32), POINTER(c_uint32))),
        ("write", c_int, (c_void_p, c_uint32, c_char_p, c_size_t)),
        ("read", c_int, (c_void_p, c_uint32, c_void_p, c_size_t)),
        ("run", c_int, (c_void_p, c_uint64)),
        ("last_run", _Counters, (c_void_p,)),
    ):
        function = getattr(library, f"coral_sim_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class Machine:
    """A core with a program loaded. A place in its memory is a symbol's name or an address."""

    def __init__(self, library: Path, elf: bytes, device: CoralDevice) -> None:
        self._library = _load(library)
        config = configuration(device)
        self._handle = self._library.coral_sim_create(elf, len(elf), (c_uint32 * len(config))(*config))
        weakref.finalize(self, self._library.coral_sim_destroy, self._handle)
        self._check()

    def symbol(self, name: str) -> tuple[int, int]:
        """Its address and size."""
        address, size = c_uint32(), c_uint32()
        self._library.coral_sim_symbol(self._handle, name.encode(), byref(address), byref(size))
        self._check()
        return address.value, size.value

    def write(self, place: str | int, data: bytes) -> None:
        self._library.coral_sim_write(self._handle, self._span(place, len(data))[0], data, len(data))
        self._check()

    def read(self, place: str | int, size: int | None = None) -> bytes:
        """Reads the whole of a symbol, unless a size is given."""
        address, size = self._span(place, size)
        buffer = ctypes.create_string_buffer(size)
        self._library.coral_sim_read(self._handle, address, buffer, size)
        self._check()
        return buffer.raw

    def run(self, limit: int = 0) -> Counters:
        """Runs from the entry point to mpause, or for `limit` instructions. Memory keeps what the last run left."""
        self._library.coral_sim_run(self._handle, limit)
        self._check()
        counters = self._library.coral_sim_last_run(self._handle)
        return Counters(*(getattr(counters, field.name) for field in fields(Counters)))

    def _span(self, place: str | int, size: int | None) -> tuple[int, int]:
        if isinstance(place, int):
            return place, size or 0
        address, whole = self.symbol(place)
        if size and 0 < whole < size:
            raise CoralFault(f"{place} has {whole} bytes, not {size}")
        return address, whole if size is None else size

    def _check(self) -> None:
        if error := self._library.coral_sim_error(self._handle):
            raise CoralFault(error.decode(errors="replace"))
