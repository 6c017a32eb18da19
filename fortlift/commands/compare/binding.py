"""Matches a design's buffers with Fortran variables, and judges what the design wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fortlift.commands.compare.compiled import CapturedVariable
from fortlift.commands.compare.rival import Buffer, named_after
from fortlift.diagnostics import FortliftError, Position
from fortlift.ops import Op, Type, identity

_FOLDS: dict[Op, np.ufunc] = {
    Op.ADD: np.add,
    Op.MUL: np.multiply,
    Op.MIN: np.fmin,
    Op.MAX: np.fmax,
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.XOR: np.bitwise_xor,
}


@dataclass(frozen=True)
class Agreement:
    buffer: str
    variable: str
    absolute: float
    relative: float
    element: int  # with the largest relative difference, counted from 1 in Fortran's order


def bind(
    buffers: Sequence[Buffer], variables: Mapping[str, CapturedVariable], place: Position
) -> list[CapturedVariable | None]:
    """Binds by name, or failing that in order. A buffer that the design writes and reads back may be scratch."""
    named = [named_after(each.name, variables) for each in buffers]

    def unclaimed(writes: bool) -> list[CapturedVariable]:
        claimed = [v for b, v in zip(buffers, named, strict=True) if (b.is_written if writes else b.is_read)]
        used = (v for v in variables.values() if (v.after is not None if writes else v.is_read and v.rank))
        return sorted((v for v in used if not any(v is other for other in claimed)), key=lambda v: not v.rank)

    for number, buffer in enumerate(buffers):
        if named[number] or not (buffer.is_read or buffer.is_written):
            continue
        candidates = unclaimed(buffer.is_written)
        if buffer.is_read and buffer.is_written:
            candidates = [each for each in candidates if each.is_read]
        elif not candidates:
            raise FortliftError(
                f"no variable is left for {buffer.name}; name each buffer after one of {', '.join(variables)}",
                place,
            )
        named[number] = candidates[0] if candidates else None
    if not any(b.is_written and v and v.after is not None for b, v in zip(buffers, named, strict=True)):
        raise FortliftError("the design writes none of the variables that the Fortran loops write", place)
    return named


def contents(buffer: Buffer, variable: CapturedVariable | None) -> NDArray[Any]:
    """What the buffer holds at the start. One for a reduction's partial results holds the identity."""
    filled = np.zeros(buffer.size, buffer.dtype)
    if variable and variable.combiner and buffer.is_written:
        filled[:] = identity(variable.combiner, Type.I32 if buffer.dtype.kind in "iu" else Type.F32)
    elif variable:
        values = variable.before[: buffer.size]
        filled[: values.size] = values.view(buffer.dtype) if _is_raw(buffer, variable) else values
    return filled


def _is_raw(buffer: Buffer, variable: CapturedVariable) -> bool:
    """Designs often declare their buffers as words, whatever they hold."""
    return (
        buffer.dtype.kind in "iu"
        and variable.before.dtype.kind == "f"
        and buffer.dtype.itemsize == variable.before.itemsize
    )


def judge(buffer: Buffer, variable: CapturedVariable, result: NDArray[Any]) -> Agreement:
    assert variable.after is not None
    result = result.view(variable.before.dtype) if _is_raw(buffer, variable) else result
    wide = np.float64 if variable.before.dtype.kind == "f" else np.int64
    theirs, ours = variable.before.astype(wide), variable.after.astype(wide)
    if variable.combiner:
        parts = result[: result.size // theirs.size * theirs.size].astype(wide).reshape(-1, theirs.size)
        theirs = _FOLDS[variable.combiner].reduce([theirs, *parts]).astype(variable.after.dtype).astype(wide)
    else:
        theirs[: result.size] = result[: theirs.size]
    with np.errstate(all="ignore"):
        same = (theirs == ours) | (np.isnan(theirs) & np.isnan(ours))
        absolute = np.where(same, 0, np.nan_to_num(np.abs(theirs - ours), nan=np.inf, posinf=np.inf))
        # As in `fortlift check`, a result near zero is measured against the typical one.
        sizes = np.nan_to_num(np.abs(ours), posinf=0)
        relative = np.where(same, 0, absolute / np.maximum(sizes, sizes.mean()))
    return Agreement(
        buffer.name, variable.name, float(absolute.max()), float(relative.max()), int(relative.argmax()) + 1
    )
