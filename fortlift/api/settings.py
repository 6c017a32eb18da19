"""The keyword arguments of `compile`. Each is the command line's option of that name, and is checked as that is."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

from fortlift.driver.options import OPTIONS, UsageError


class Settings(TypedDict, total=False):
    target: Literal["aie", "coral"]
    runtime: Literal["auto", "sim", "xrt"]
    real8: Literal["host", "demote", "emulate"]
    matmul: Literal["f32", "bf16"]
    strategy: Literal["auto", "iterations", "operations", "mixed"]
    columns: int
    cores: int
    tile: int | Sequence[int]
    vectorize: bool
    forall: bool
    fork: bool
    double_buffer: bool
    async_dma: bool
    coral_core: Literal[2025, 2026]
    high_memory: bool
    dma: bool
    offload: str | Sequence[str]
    require_offload: bool
    openmp40_scalars: bool


def as_words(flags: str | Sequence[str], settings: Settings) -> list[str]:
    if not isinstance(flags, Iterable):
        raise UsageError(f"flags must be text or a list of words, not {flags!r}")
    try:
        words = shlex.split(flags) if isinstance(flags, str) else list(map(str, flags))
    except ValueError as fault:
        raise UsageError(f"flags: {str(fault).lower()}") from None
    options = {option.field: option for option in OPTIONS}
    for name, value in settings.items():
        if (option := options.get(name)) is None:
            raise UsageError(f"there is no option '{name}'; the options are {', '.join(options)}")
        if option.value is not None:
            words += [option.name, ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)]
        elif not isinstance(value, bool):
            raise UsageError(f"{name} must be True or False, not {value!r}")
        elif value != option.name.startswith("--no-"):
            words.append(option.name)
    return words
