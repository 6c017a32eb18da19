"""fortlift's own options, which every command takes on its line or from FORTLIFT_FLAGS."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from fortlift.devices import PHOENIX, AieDevice
from fortlift.diagnostics import FortliftError
from fortlift.frontend.fortran.options import is_fast_math
from fortlift.tensor.arithmetic import Rounding

if TYPE_CHECKING:
    from fortlift.driver.hardware.vendor import Vendor
    from fortlift.tensor.passes.pipeline import Pass


class UsageError(FortliftError):
    """The command line is wrong, rather than the program or the machine."""


@dataclass(frozen=True)
class Options:
    target: Literal["aie", "coral"] = "aie"
    runtime: Literal["auto", "sim", "xrt"] = "auto"
    real8: Literal["host", "demote", "emulate"] = "host"
    matmul: Literal["f32", "bf16"] = "f32"
    strategy: Literal["auto", "iterations", "operations", "mixed"] = "auto"
    columns: int = PHOENIX.columns
    cores: int | None = None
    tile: tuple[int, ...] = ()  # empty for automatic
    vectorize: bool = True
    forall: bool = True
    fork: bool = True
    double_buffer: bool = True
    async_dma: bool = True
    coral_core: Literal["2025", "2026"] = "2026"
    high_memory: bool = False
    dma: bool = False
    fast_math: bool = False  # set by the Fortran compiler's -ffast-math or -Ofast
    never_contracts: bool = False  # and this by its -ffp-contract=off
    offload: tuple[str, ...] = ()  # the loops that need no target directive
    require_offload: bool = False
    openmp40_scalars: bool = False
    passes: "tuple[Pass | str, ...]" = ("default",)
    vendor: "Vendor | None" = None  # AMD's tools, once hardware/choice.py has chosen the NPU

    @property
    def arithmetic(self) -> Rounding:
        return Rounding.STRICT if self.never_contracts else Rounding.FAST if self.fast_math else Rounding.DEFAULT

    @property
    def for_report(self) -> list[str]:
        """As they are written, those that bear on a loop's speed and are not the default."""
        words = [] if self.arithmetic is Rounding.DEFAULT else [self.arithmetic.value]
        others = ("target", "runtime", "passes", "offload", "require_offload", "openmp40_scalars")
        for option in OPTIONS:
            value = getattr(self, option.field)
            if option.field not in others and value != getattr(Options, option.field):
                text = ",".join(map(str, value)) if isinstance(value, tuple) else value
                words.append(f"{option.name}={text}" if option.value else option.name)
        return words

    @property
    def chip(self) -> AieDevice:
        return PHOENIX

    @property
    def device(self) -> AieDevice:
        """The columns of the chip that may be used."""
        return self.chip.with_columns(self.columns)

    @property
    def for_device(self) -> "Options":
        """Without those that have done their work once a loop is a graph, and those that are the link's to settle."""
        return replace(
            self,
            real8="host",
            passes=(),
            offload=(),
            require_offload=False,
            openmp40_scalars=False,
            runtime="auto",
            vendor=None,
        )


@dataclass(frozen=True)
class Option:
    """One option of the command line. Without a `value` it is a switch. `read` raises ValueError with what it wants."""

    name: str
    value: str | None
    help: str
    read: Callable[[str], Any] = str

    @property
    def field(self) -> str:
        return self.name.removeprefix("--").removeprefix("no-").replace("-", "_")


def choice(name: str, words: Sequence[str], help: str) -> Option:
    def read(text: str) -> str:
        if text not in words:
            raise ValueError(" or ".join(words) if len(words) < 3 else "one of " + ", ".join(words))
        return text

    return Option(name, "|".join(words), help, read)


def _number(text: str, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or not 1 <= int(text) <= most:
        raise ValueError(f"a whole number from 1 to {most}")
    return int(text)


def _tile(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9][0-9]{0,8}(,[1-9][0-9]{0,8})*", text):
        raise ValueError("positive whole numbers with commas between, such as 64,16")
    return tuple(map(int, text.split(",")))


def read_lines(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})*", text):
        raise ValueError("line numbers with commas between")
    return tuple(map(int, text.split(",")))


def _offload(text: str) -> tuple[str, ...]:
    if not set(words := text.split(",")) <= {"concurrent", "parallel"}:
        raise ValueError("concurrent, parallel, or both with a comma between")
    return tuple(sorted(set(words)))


def _passes(text: str) -> tuple[str, ...]:
    from fortlift.tensor.passes.pipeline import chosen  # with NumPy, which most commands never need

    try:
        chosen(names := tuple(text.split(",")))
    except FortliftError as fault:
        raise UsageError(f"--passes: {fault}") from None
    return names


OPTIONS = (
    choice("--target", ["aie", "coral"], "the device"),
    choice("--runtime", ["auto", "sim", "xrt"], "the simulator, or an NPU through XRT; auto takes an NPU if it can"),
    choice("--real8", ["host", "demote", "emulate"], "real(8) loops: keep on the CPU (default), use f32, or emulate"),
    choice("--matmul", ["f32", "bf16"], "the operands of matrix products: f32 (default), or rounded to bf16"),
    choice("--strategy", ["auto", "iterations", "operations", "mixed"], "how a loop is divided among the cores"),
    Option(
        "--columns",
        f"1..{PHOENIX.silicon_columns}",
        f"columns of the array to use (default {PHOENIX.columns})",
        lambda text: _number(text, PHOENIX.silicon_columns),
    ),
    Option("--cores", "N", "the most cores to use", lambda text: _number(text, 20)),
    Option("--tile", "N[,N...]", "the tile's extents, innermost first", _tile),
    Option("--passes", "NAME,...", "the optimiser: default, aggressive, none, passes by name, and no-NAME", _passes),
    Option("--no-vectorize", None, "emit scalar kernels"),
    Option("--no-forall", None, "do not deal tiles to several cores"),
    Option("--no-fork", None, "run the groups of cores one after the other"),
    Option("--no-double-buffer", None, "give each FIFO one buffer, and copy in, compute and copy out in turn"),
    Option("--no-async-dma", None, "keep two buffers, but wait for each copy"),
    choice("--coral-core", ["2025", "2026"], "Coral: the 2025 core has only integer vectors (default 2026)"),
    Option("--high-memory", None, "Coral: 1 MiB each of ITCM and DTCM, in place of 8 and 32 KiB"),
    Option("--dma", None, "Coral: move tiles with the SoC's DMA engine, whose timing is assumed"),
    Option("--offload", "concurrent,parallel", "offer DO CONCURRENT loops, or OpenMP's for the CPU, too", _offload),
    Option("--require-offload", None, "fail if the compiler keeps any loop on the CPU"),
    Option("--openmp40-scalars", None, "map scalars both ways, as OpenMP 4.0 did"),
)


def take(table: Sequence[Option], words: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """The values of the table's options among `words`, by field, and the other words in their order."""
    known = {option.name: option for option in table}
    values: dict[str, Any] = {}
    others = []
    stream = iter(words)
    for word in stream:
        name, equals, attached = word.partition("=")
        if (option := known.get(name)) is None:
            others.append(word)
        elif option.value is None:
            if equals:
                raise UsageError(f"{name} takes no value")
            values[option.field] = not name.startswith("--no-")
        elif (text := attached if equals else next(stream, None)) is None:
            raise UsageError(f"{name} needs a value: {option.value}")
        else:
            try:
                values[option.field] = option.read(text)
            except ValueError as wanted:
                raise UsageError(f"{name} must be {wanted}, not '{text}'") from None
    return values, others


def read_options(words: Sequence[str], environment: Mapping[str, str] = os.environ) -> tuple[Options, list[str]]:
    """fortlift's options, and the remaining words. FORTLIFT_FLAGS comes first, so the command line overrides it."""
    try:
        preset = shlex.split(environment.get("FORTLIFT_FLAGS", ""))
    except ValueError as fault:
        raise UsageError(f"FORTLIFT_FLAGS: {str(fault).lower()}") from None
    defaults, flags = take(OPTIONS, preset)
    if stray := [word for word in flags if word.startswith("--")]:
        raise UsageError(f"FORTLIFT_FLAGS: unknown option {stray[0]}")
    values, others = take(OPTIONS, words)
    others = flags + others
    options = replace(Options(), **defaults | values, fast_math=is_fast_math(others))
    if options.cores and options.cores > options.device.cores:
        raise UsageError(f"--cores {options.cores} is more than the {options.device.cores} that --columns allows")
    if options.runtime == "xrt":
        require_buildable_for_npu(options)
    return options, others


def require_buildable_for_npu(options: Options) -> None:
    if options.target != "aie":
        raise UsageError(f"--runtime xrt drives AMD's NPUs, and --target {options.target} has only a simulator")
    if options.columns > (usable := options.chip.usable_columns):
        raise UsageError(f"--columns {options.columns} exists only in the simulator, since AMD's tools reach {usable}")
