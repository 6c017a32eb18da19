"""The steps for the AIE array: plan a loop, let loops share designs, and write the files of those."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fortlift.backend_aie.emit import DeviceLoop, emit_cpu_kernels, emit_host, emit_kernels
from fortlift.backend_aie.host import ChainLink, Launch
from fortlift.backend_aie.library import costs
from fortlift.decompose.aie import printer as plan_printer
from fortlift.decompose.aie import sharing
from fortlift.decompose.aie.overflow import plan_whole
from fortlift.decompose.aie.plan import Choices, Costs, Plan, Wiring
from fortlift.decompose.aie.search import Decomposition
from fortlift.decompose.aie.sums import plan_products
from fortlift.decompose.aie.verify import verify
from fortlift.decompose.schedule import Switches
from fortlift.driver.cache import digest
from fortlift.driver.offload.loop import LoopGraphs, PlannedLoop
from fortlift.driver.options import Options
from fortlift.driver.units import CPU_FILE_ENDING, Generated, Unit
from fortlift.hlaie.ir import Design, Routine
from fortlift.hlaie.routines import routines
from fortlift.ops import Type
from fortlift.tensor.graph import Node
from fortlift.tensor.passes.editing import with_pieces

COSTS = Costs(costs.cycles, costs.latency, costs.slots, costs.code_bytes, costs.offers)
AieLoop = PlannedLoop[Decomposition]


@dataclass(frozen=True, eq=False)
class Tenant:
    """One graph of a loop, as it is planned for the design that it shares."""

    label: str  # unique in the link
    loop: AieLoop
    number: int  # of the graph in its loop
    plan: Plan


@dataclass(frozen=True)
class SharedDesign:
    name: str
    unit: str  # designs with one unit have one file of kernels, which is compiled and cached as a whole
    tenants: tuple[Tenant, ...]  # in the order of its kernels

    @property
    def wiring(self) -> Wiring:
        return self.tenants[0].plan.wiring


def plan(loop: LoopGraphs) -> AieLoop:
    choices = choices_of(loop.options)
    parts = []
    for graph in loop.program.graphs:
        parts += plan_products(graph, choices, COSTS) or plan_whole(graph, choices, COSTS, not loop.program.passes)
    program = with_pieces(loop.program, (graph for graph, _ in parts))
    return PlannedLoop(loop, program, tuple(planned for _, planned in parts))


def choices_of(options: Options) -> Choices:
    return Choices(
        options.device,
        options.strategy,
        options.cores,
        options.tile,
        options.vectorize,
        Switches(options.forall, options.fork, options.double_buffer, options.async_dma),
        options.matmul,
        options.arithmetic,
    )


def pays(apart: Sequence[Decomposition], fused: Sequence[Decomposition]) -> bool:
    """Whether two loops are faster as one."""
    saved = sum(part.cycles(part.plan) for part in apart) - sum(part.cycles(part.plan) for part in fused)
    # A longer pipeline would need a design to itself.
    is_longer = any(len(part.plan.stages) > max(len(each.plan.stages) for each in apart) for part in fused)
    return not is_longer and len(fused) < len(apart) and saved + apart[0].plan.device.rates.launch >= 0


def summary(part: Decomposition) -> list[str]:
    (design,) = sharing.share([part], COSTS)
    (plan,) = design.values()
    if plan.product:
        return ["a matrix product"]
    vectors = f"vectors of {plan.lanes} along {plan.along.lane.shown}" if plan.lanes > 1 else "scalar code"
    windows = plan.stages[0].receives.windows + plan.stages[-1].sends.windows
    staged = (each.in_memory for each in windows if not each.is_direct and not (each.store and each.store.combiner))
    names = dict.fromkeys(access.array.shown for access in staged if access)
    pipeline = [f"a pipeline of {len(plan.stages)} cores"] if plan.stages[1:] else []
    return [vectors, *pipeline, *([f"the host stages {', '.join(names)}"] if names else [])]


def emulation_remark(nodes: Sequence[Node]) -> str:
    double, single = (sum(costs.cycles(n.op.label, type.value) for n in nodes) for type in (Type.F64, Type.F32))
    if double < 2 * single:
        return "real(8) is emulated"
    times = f"{double / single:.0f} times"
    return f"real(8) is emulated, so its arithmetic takes about {times} the modelled cycles of real(4)"


def may_round_to_bf16(loop: AieLoop) -> bool:
    """A product that would get a design for products if it were alone may get one in any link."""
    alone = (sharing.share([part], COSTS) for part in loop.parts)
    return loop.graphs.options.matmul == "bf16" and any(plan.product for (design,) in alone for plan in design.values())


def share(loops: Sequence[AieLoop]) -> list[SharedDesign]:
    """A design goes to the unit of its first loop's source, so that an edit to another source leaves it alone."""
    is_one_source = len({loop.graphs.source for loop in loops}) == 1
    by_source: dict[str, list[tuple[Tenant, ...]]] = defaultdict(list)
    for tenants in _groups(loops, is_one_source):
        by_source[tenants[0].loop.graphs.source].append(tenants)
    designs = []
    for source, groups in by_source.items():
        # Two libraries of one program may each link this source with other company, and their names must differ.
        company = [[(tenant.label, tenant.plan.wiring) for tenant in group] for group in groups]
        unit = source if is_one_source else f"{source}_{digest(company)[:8]}"
        designs += [SharedDesign(f"{unit}_design{number}", unit, group) for number, group in enumerate(groups, 1)]
    return designs


def _groups(loops: Sequence[AieLoop], is_one_source: bool) -> Iterator[tuple[Tenant, ...]]:
    """Only loops that were compiled with the same options share."""
    by_options: dict[Options, list[tuple[AieLoop, int]]] = defaultdict(list)
    for loop in sorted(loops, key=lambda each: each.graphs.is_spare):
        by_options[loop.graphs.options] += [(loop, number) for number in range(len(loop.parts))]

    def tenant(loop: AieLoop, number: int, plan: Plan) -> Tenant:
        verify(plan)
        label = loop.graphs.label if is_one_source else loop.graphs.symbol
        return Tenant(f"{label}_part{number + 1}" if len(loop.parts) > 1 else label, loop, number, plan)

    for graphs in by_options.values():
        parts = [loop.parts[number] for loop, number in graphs]
        for group in sharing.share(parts, COSTS, [loop.graphs.source for loop, _ in graphs]):
            yield tuple(tenant(*graphs[place], plan) for place, plan in group.items())


def loops_of(design: SharedDesign) -> list[tuple[Routine, ...]]:
    """Each of its graphs has a routine for each stage."""
    return [routines(tenant.label, tenant.loop.program, tenant.plan) for tenant in design.tenants]


def homes_of(loop: AieLoop, designs: Sequence[SharedDesign]) -> list[tuple[SharedDesign, Tenant]]:
    """The design and the tenant of each of the loop's graphs, in order."""
    homes = ((design, tenant) for design in designs for tenant in design.tenants if tenant.loop is loop)
    return sorted(homes, key=lambda home: home[1].number)


def launches_of(loop: AieLoop, designs: Sequence[SharedDesign]) -> tuple[Launch, ...]:
    return tuple(Launch(each.plan, home.name, home.tenants.index(each)) for home, each in homes_of(loop, designs))


def emit(
    loops: Sequence[AieLoop],
    designs: Sequence[SharedDesign],
    arrays: Mapping[str, Design],
    links: Mapping[str, ChainLink],
) -> list[Generated]:
    """`arrays` has the hlaie of each design, by its name. The host code comes last, since it may embed the rest."""
    generated = []
    for name in dict.fromkeys(design.unit for design in designs):
        own = [design for design in designs if design.unit == name]
        options, firsts = own[0].tenants[0].loop.graphs.options, [design.tenants[0].plan for design in own]
        generated.append(_kernels(name, [arrays[design.name] for design in own], firsts, options))
    for name, loop in {links[loop.symbol].design: loop for loop in loops if loop.symbol in links}.items():
        generated.append(_kernels(name, [arrays[name]], [None], loop.graphs.options))
    if loops:
        name = loops[0].graphs.source
        called = [DeviceLoop(x.symbol, x.program, launches_of(x, designs), links.get(x.symbol)) for x in loops]
        host = {f"{name}_host.cc": emit_host(called, list(arrays.values()))}
        if on_cpu := emit_cpu_kernels(called):
            host[name + CPU_FILE_ENDING] = on_cpu
        generated.append(Generated.of_texts(Unit(name, host=tuple(host)), host))
    return generated


def _kernels(name: str, designs: Sequence[Design], shown: Sequence[Plan | None], options: Options) -> Generated:
    made = emit_kernels(name, designs, shown, options.fast_math)
    unit = Unit(name, kernels=made.kernels, designs=made.designs, configured=made.configured)
    return Generated.of_texts(unit, made.files)


def show_plans(loop: AieLoop, designs: Sequence[SharedDesign]) -> Iterator[str]:
    for number, launch in enumerate(launches_of(loop, designs)):
        yield f"{loop.heading(number)}: kernel {launch.kernel} of {launch.design}"
        yield from [*(f"  {line}" for line in plan_printer.show(launch.plan)), ""]
