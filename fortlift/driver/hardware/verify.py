"""Checks what AMD's tools made of a design, where a fault would be silent on the chip.

The host builds its own instruction streams, so it must agree with aiecc on DMA channels and on where the parameters
lie. The design pins both, but MLIR ignores any attribute that it does not know. A stack that is too small overwrites
those parameters. And a configuration that left out a core would leave it running the last design's code.
"""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from fortlift.diagnostics import FortliftError
from fortlift.driver.hardware.releases import Release, remedy
from fortlift.driver.hardware.stack import stack_needs
from fortlift.frontend.mlir import Operation
from fortlift.simulator.aie import syntax
from fortlift.simulator.aie.design import ParsedDesign
from fortlift.simulator.aie.reader import read_design
from fortlift.simulator.aie.sequence import instruction_words

_WRITE, _BLOCK_WRITE, _MASKED_WRITE, _MASKED_POLL, _FIRST_CUSTOM = 0, 1, 3, 4, 0x80
_HEADER_BYTES = 16  # the format and the chip, its columns, the number of records, and the length in bytes
_TASK_QUEUES = (0x1D204, 0x1D20C, 0x1D214, 0x1D21C)  # of a shim's four channels
_PROGRAM, _CORE_CONTROL = 0x20000, 0x32000
_CORE_CHANNELS = (0x1DE00, 0x1DE08, 0x1DE10, 0x1DE18)
_BELOW_KERNELS_BYTES = 512  # allowed for the frames of the start-up code and the core's own loop


def verify_design(design: Path, instructions: Path, kernels: Path, release: Release) -> None:
    """`instructions` is aiecc's stream for the design's runtime sequence, and `kernels` the object that it links."""
    data, ours = instructions.read_bytes(), instruction_words(design)
    if fault := _incompleteness(data):
        raise FortliftError(
            f"{design.name}: aiecc's instruction stream {instructions.name} {fault}; "
            "see whether the disk is full, and build again"
        )
    if fault := disagreement(ours, struct.unpack_from(f"<{len(data) // 4}I", data)):
        raise FortliftError(f"{design.name}: aiecc {fault}, so the results could be wrong; {remedy(release)}")
    _verify_stacks(read_design(design), kernels)


def verify_configuration(design: Path, configuration: Path, release: Release) -> None:
    """The host takes the stream apart, so it must have only the records that the host knows."""
    data = configuration.read_bytes()
    if fault := _incompleteness(data) or _configuration_fault(design, struct.unpack_from(f"<{len(data) // 4}I", data)):
        raise FortliftError(f"{design.name}: its configuration {configuration.name} {fault}; {remedy(release)}")


def _configuration_fault(design: Path, words: Sequence[int]) -> str | None:
    unreadable = "is in a format that fortlift cannot read"
    try:
        found = list(records(words))
    except (IndexError, ValueError):
        return unreadable
    is_ours = words[0] == instruction_words(design)[0] and words[3] == 4 * len(words)
    if not is_ours or any(record[0] not in (_WRITE, _BLOCK_WRITE, _MASKED_WRITE) for record in found):
        return unreadable
    written = {address for record in found for address in record[2:3]}
    for core in read_design(design).cores:
        base = core.tile.column << 25 | core.tile.row << 20
        if not {base | offset for offset in (_PROGRAM, _CORE_CONTROL, *_CORE_CHANNELS)} <= written:
            return f"does not reset and load {core.tile}"
    return None


def _incompleteness(data: bytes) -> str | None:
    if len(data) < _HEADER_BYTES:
        return f"ends within its header, after {len(data)} bytes" if data else "is empty"
    version, *_, length = struct.unpack_from("<4I", data)
    if version & 0xFFFF == 0x0100 and len(data) < length:  # in another format, the length may lie elsewhere
        return f"has only {len(data)} of its {length} bytes"
    return None


def disagreement(ours: Sequence[int], theirs: Sequence[int]) -> str | None:
    """Compares the registers that two streams write, since equal streams may be encoded in several ways."""
    unreadable = "wrote an instruction stream that fortlift cannot read"
    if len(theirs) < _HEADER_BYTES // 4 or theirs[3] != 4 * len(theirs):
        return unreadable
    if theirs[0] != ours[0]:
        return f"wrote an instruction stream for another chip or format (it begins {theirs[0]:#010x})"
    try:
        wanted, found = list(_addresses_written(ours)), list(_addresses_written(theirs))
    except (IndexError, ValueError):
        return unreadable
    if not any(map(_is_task_queue, found)) and any(map(_is_task_queue, wanted)):
        return "wrote an instruction stream that starts no transfer"
    if list(filter(_is_task_queue, wanted)) != list(filter(_is_task_queue, found)):
        return "chose other DMA channels than the host code uses"
    if not set(filter(_is_in_a_core, wanted)) <= set(found):
        return "put the cores' parameters elsewhere than the host code writes them"
    return None


def records(words: Sequence[int]) -> Iterator[Sequence[int]]:
    place = _HEADER_BYTES // 4
    while place < len(words):
        kind = words[place] & 0xFF
        if kind >= _FIRST_CUSTOM:
            size = words[place + 1] // 4
        elif kind == _BLOCK_WRITE:
            size = words[place + 3] // 4
        else:
            size = {_WRITE: 6, _MASKED_WRITE: 7, _MASKED_POLL: 7}.get(kind, 0)
        if not 0 < size <= len(words) - place:
            raise ValueError
        yield words[place : place + size]
        place += size


def _addresses_written(words: Sequence[int]) -> Iterator[int]:
    for record in records(words):
        if (kind := record[0] & 0xFF) == _BLOCK_WRITE:
            yield from (record[2] + 4 * number for number in range(len(record) - 4))
        elif kind == _WRITE:
            yield record[2]


def _is_task_queue(address: int) -> bool:
    return address % (1 << 25) in _TASK_QUEUES


def _is_in_a_core(address: int) -> bool:
    return address >> 20 & 31 >= 2


def _verify_stacks(design: ParsedDesign, kernels: Path) -> None:
    needs = stack_needs(kernels) or {}  # aiecc measures the stacks too, so an object without sizes may pass
    for core in design.cores:
        need = _BELOW_KERNELS_BYTES + max((needs.get(name, 0) for name in _calls(core.body)), default=0)
        if need > core.stack_bytes:
            raise FortliftError(
                f"{design.name}: {core.tile} may need {need} bytes of stack, and fortlift gave it {core.stack_bytes}; "
                "split its longest loop, and please report this"
            )


def _calls(body: Sequence[Operation]) -> Iterator[str]:
    for op in body:
        if op.name == "func.call":
            yield syntax.symbol(op)
        for region in op.regions:
            yield from _calls(region)
