"""Published measurements of hardware, each with the designs that model it. docs/simulator.md names the sources."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from benchmarks.validation import small, traced
from benchmarks.validation.gemm import BF16, INT8, Gemm
from benchmarks.validation.harness import RATES, Case, Usage, simulate

_MEBI_WORDS = 1 << 18


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    measured: float
    cases: tuple[Case, ...]
    figure: Callable[..., float]  # from the usage of each case


@dataclass(frozen=True)
class Result:
    row: Row
    modelled: float

    @property
    def error(self) -> float:
        return self.modelled / self.row.measured - 1

    @property
    def line(self) -> str:
        """A row of a Markdown table."""
        digits = 2 if self.row.unit == "GB/s" else 0
        figures = f"{self.row.measured:,.{digits}f} | {self.modelled:,.{digits}f} | {self.error:+.1%}"
        return f"| {self.row.name} | {self.row.unit} | {figures} |"


def results(rows: Sequence[Row]) -> Iterator[Result]:
    usages = simulate([case for row in rows for case in row.cases])
    for row in rows:
        yield Result(row, row.figure(*islice(usages, len(row.cases))))


def fit_rows() -> list[Row]:
    # Cycles to read so many words, and to write them.
    sweep = {1024: (1247, 1187), 4096: (5304, 4261), 8192: (9121, 8357), 16384: (17963, 16525)}
    products = {
        BF16: {(32, 32, 32): 898.6, (32, 64, 32): 1418.5, (32, 128, 32): 2482.4, (64, 64, 64): 5427.4},
        INT8: {(32, 32, 32): 533.4, (32, 64, 32): 697.1, (32, 128, 32): 1009.4, (64, 64, 64): 2604.8},
    }
    return [
        *(_shim(words, True, cycles) for words, (cycles, _) in sweep.items()),
        *(_shim(words, False, cycles) for words, (_, cycles) in sweep.items()),
        _scale("scalar", "scale_scalar", 32, 12297),
        _scale("vector", "scale_vector", 32, 1490),
        _scale("vector with a loop hint", "scale_pipelined", 32, 339),
        _scale("vector with a loop hint", "scale_pipelined", 16, 75),
        *map(_traced, traced.FITTED),
        *(
            _call(f"Tile product, {kind.operand}, {_shape(tile)}", cycles, partial(small.tile_product, kind, *tile))
            for kind, measured in products.items()
            for tile, cycles in measured.items()
        ),
        _gemm(Gemm(tile=(128, 64, 32)), 2136),
    ]


def validation_rows() -> list[Row]:
    large, tall = (2048, 4096, 4096), (4096, 2048, 2048)
    return [
        *map(_traced, traced.SET_ASIDE),
        _rate(1, 6.90),
        _rate(2, 13.55),
        _time("Copy 64 MiB, 4 channels", 2388.5, small.copy(64 * _MEBI_WORDS, 4, through_cores=True)),
        _time("38.5 MB in, 19.3 MB out, 8 channels", 1517, small.copy(16 * 301056, 8, through_cores=True, passes=2)),
        _gemm(Gemm(tile=(64, 64, 32), c_buffers=2), 1776),
        _gemm(Gemm(), 2477),
        _gemm(Gemm(tile=(32, 64, 128)), 2495),
        _gemm(Gemm(tile=(128, 32, 64)), 2071),
        _gemm(Gemm(tile=(64, 32, 128)), 2147),
        _gemm(Gemm(large, (64, 64, 32), c_buffers=2), 1801),
        _gemm(Gemm(large), 2641),
        _gemm(Gemm(tall, (64, 64, 32), 2, INT8), 2387),
        _gemm(Gemm(tall, (64, 64, 64), 2, INT8), 4607),
    ]


def _shape(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes))


def _shim(words: int, reads: bool, measured: float) -> Row:
    """The measurement starts when the task does."""
    name = f"Shim {'read' if reads else 'write'}, {words} words"
    return Row(name, "cycles", measured, (small.shim_task(words, reads),), lambda usage: usage.cycles - RATES.task_gap)


def _call(name: str, measured: float, calling: Callable[[int], Case]) -> Row:
    return Row(name, "cycles", measured, (calling(1), calling(2)), lambda once, twice: twice.cycles - once.cycles)


def _inside(name: str, measured: float, calling: Callable[[int], Case]) -> Row:
    """These were timed from inside the kernel, so without the call."""

    def figure(once: Usage, twice: Usage, empty_once: Usage, empty_twice: Usage) -> float:
        return twice.cycles - once.cycles - (empty_twice.cycles - empty_once.cycles)

    return Row(name, "cycles", measured, (calling(1), calling(2), small.empty_call(1), small.empty_call(2)), figure)


def _scale(name: str, kernel: str, bits: int, measured: float) -> Row:
    return _inside(f"Scale 1024 int{bits}, {name}", measured, partial(small.scale, kernel, bits))


def _traced(kernel: traced.Traced) -> Row:
    return _inside(kernel.title, kernel.measured, kernel.case)


def _rate(channels: int, measured: float) -> Row:
    """The slope between two sizes."""

    def figure(short: Usage, long: Usage) -> float:
        return (long.bytes_in - short.bytes_in) / (long.seconds - short.seconds) / 1e9

    cases = tuple(small.copy(size * _MEBI_WORDS, channels, through_cores=False) for size in (1, 8))
    return Row(f"Copy, {channels} channel{'s' if channels > 1 else ''}", "GB/s", measured, cases, figure)


def _time(name: str, measured: float, case: Case) -> Row:
    return Row(name, "us", measured, (case,), lambda usage: usage.seconds * 1e6)


def _gemm(gemm: Gemm, measured: float) -> Row:
    name = f"GEMM, {gemm.precision.operand}, {_shape(gemm.size)}, tile {_shape(gemm.tile)}"
    if gemm.c_buffers == 1:
        name += ", one C buffer"
    unit = "GFLOPS" if gemm.precision is BF16 else "GOPS"
    return Row(name, unit, measured, (gemm.case(),), lambda usage: gemm.operations / usage.seconds / 1e9)
