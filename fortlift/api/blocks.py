"""The child's copies of the caller's arrays, which are dense and in Fortran's order however NumPy lays them out.

The device knows an array by its address. So a copy that a call leaves on the device stays where it is, and stands for
the same memory of the caller's in later calls.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fortlift.api.arguments import Actual, BadCall
from fortlift.api.process import Contents, Operand


@dataclass(eq=False)
class ArrayCopy:
    name: str  # of the dummy argument that it was first passed as
    array: NDArray[Any]
    storage: str  # the elements' type in the child
    address: int = 0  # there, while it is on the device

    def contents(self) -> Contents:
        return Contents(self.address, self.array.astype(self.storage, copy=False).tobytes(order="F"))

    def offset_of(self, actual: Actual) -> int | None:
        """Where an argument lies in the copy, if it lies there in one piece."""
        whole, part = self.array, actual.array
        if (part.dtype, actual.dummy.storage) != (whole.dtype, self.storage):
            return None
        distance = part.ctypes.data - whole.ctypes.data
        if (distance, part.shape, part.strides) == (0, whole.shape, whole.strides):
            return 0
        is_inside = 0 <= distance <= whole.nbytes - part.nbytes and distance % whole.itemsize == 0
        if is_inside and whole.flags.f_contiguous and part.flags.f_contiguous:
            return distance // whole.itemsize * np.dtype(self.storage).itemsize
        return None


class CallData:
    """What goes to the child in one call, and comes back. Fortran may reach any block that is on the device."""

    def __init__(self, on_device: Sequence[ArrayCopy], actuals: Sequence[Actual]) -> None:
        self.blocks = list(on_device)
        self._aliases = [pair for pair in combinations(actuals, 2) if np.shares_memory(pair[0].array, pair[1].array)]
        for actual in actuals:
            if actual.dummy.is_written:
                self._require_writable(actual)
        self.operands = {actual: self._place(actual) for actual in actuals}
        self.sent = [block.contents() for block in self.blocks]

    def _require_writable(self, actual: Actual) -> None:
        for pair in self._aliases:
            if actual in pair:
                names = " and ".join(each.dummy.name for each in pair)
                raise BadCall(f"{names} share memory and one is written, which Fortran forbids; pass a copy")
        _require_writable(actual.dummy.name, actual.array)

    def _place(self, actual: Actual) -> Operand:
        array, dummy = actual.array, actual.dummy
        touched = [block for block in self.blocks if np.shares_memory(block.array, array)]
        on_device = [block for block in touched if block.address]
        if len(on_device) > 1 and dummy.intent != "in":
            raise BadCall(f"{dummy.name} shares memory with {len(on_device)} arrays that are on the device")
        for block in on_device or touched:
            if (offset := block.offset_of(actual)) is not None:
                return Operand(self.blocks.index(block), offset, array.shape)
        if on_device:
            raise BadCall(
                f"{dummy.name} shares memory with the array that is on the device as {on_device[0].name}; "
                "pass that same array, or a part of it that is dense in Fortran's order"
            )
        # A view of its own, since the caller may give the array another shape while it is on the device.
        self.blocks.append(ArrayCopy(dummy.name, array.view(), dummy.storage))
        return Operand(len(self.blocks) - 1, 0, array.shape)

    def changed(self, actual: Actual, received: Sequence[Contents]) -> bool:
        operand = self.operands[actual]
        part = slice(operand.offset, operand.offset + actual.array.size * np.dtype(actual.dummy.storage).itemsize)
        return self.sent[operand.block].data[part] != received[operand.block].data[part]

    def write_back(self, received: Sequence[Contents]) -> None:
        """All or nothing. Only now is it known whether an argument without an intent is written."""
        for block, now in zip(self.blocks, received, strict=True):
            block.address = now.address
        for actual in self.operands:
            if not actual.dummy.is_written and self.changed(actual, received):
                self._require_writable(actual)
        rows = zip(self.blocks, self.sent, received, strict=True)
        changes = [(block, now.data) for block, before, now in rows if now.data != before.data]
        for block, _ in changes:
            _require_writable(block.name, block.array)
        for block, data in changes:
            block.array[...] = np.frombuffer(data, block.storage).reshape(block.array.shape, order="F")


def _require_writable(name: str, array: NDArray[Any]) -> None:
    if not array.flags.writeable:
        raise BadCall(f"{name} is written, but its array is read-only")
    reach = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < reach and array.size:
            raise BadCall(f"{name} is written, but elements of its array may share memory; pass a copy")
        reach += stride * (extent - 1)
