"""The compiler's static estimate beside the simulator's cycles."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.coral import kernels
from benchmarks.coral.measure import generated, prepare
from benchmarks.coral.writer import Kernel
from benchmarks.running import Work, offloaded
from fortlift.decompose.coral.estimate import estimate
from fortlift.driver.options import read_options
from fortlift.driver.pipeline import translate
from fortlift.frontend.fortran.source import SourceOptions, read_source
from fortlift.tensor.model import constant_extent

DOUBLES = ("-fdefault-real-8", "--real8", "emulate")
LOOPS = [
    *(Work(program, n, n) for program in ("saxpy", "dot", "gelu") for n in (2000, 65536)),
    *(Work(program, n, (n + 2) ** 2) for program in ("stencil", "matvec", "gemm") for n in (40, 256)),
    Work("row_softmax", 512, 64 * 512),
]


@dataclass(frozen=True)
class Comparison:
    name: str
    estimated: float
    simulated: int

    @property
    def ratio(self) -> float:
        return self.estimated / self.simulated


def comparisons() -> Iterator[Comparison]:
    for options in ((), ("--no-vectorize",)):
        yield from (of_model(kernel, *options) for kernel in kernels.in_dtcm())
    for options in ((), ("--dma",)):
        yield from (of_model(kernel, *options) for kernel in kernels.in_external_memory())
    yield from map(of_loop, LOOPS)
    yield from (of_loop(Work(program, 1000, 1000), *DOUBLES) for program in ("saxpy", "gelu"))


def of_model(kernel: Kernel, *words: str) -> Comparison:
    run = generated(prepare(kernel), *words)
    return Comparison(" ".join([kernel.name, *words]), sum(estimate(plan).cycles for plan in run.plans), run.cycles)


def of_loop(work: Work, *words: str) -> Comparison:
    """Every extent that is not a constant is `work.n`."""
    options, flags = read_options(["--target", "coral", *words], {})
    name = work.source.name
    source = read_source(work.source.read_text(), name, SourceOptions.from_flags(name, flags))
    estimated = 0.0
    for plan in (part.plan for loop in translate(source, options).loops for part in loop.parts):
        estimated += estimate(plan, {axis: constant_extent(axis) or work.n for axis in plan.kernel.graph.axes}).cycles
    simulated = offloaded(work, "--target", "coral", *words).cycles
    return Comparison(" ".join([f"{name} {work.n}", *words]), estimated, simulated)
