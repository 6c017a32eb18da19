"""What a loop would cost the assumed CPU, in terms of the extents of its axes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fortlift.devices import LAPTOP_CPU, Cpu
from fortlift.ops import COMPARISONS, READS, Op, Type
from fortlift.tensor.graph import Access, Array, Axis, Graph, Index, Node, Rounds, operands, walk
from fortlift.tensor.rounds import stretches

_SIMPLE = COMPARISONS | {Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.COPYSIGN, Op.SELECT, Op.CONVERT}
_SIMPLE |= {Op.AND, Op.OR, Op.XOR, Op.NOT, Op.SHL, Op.SHR, Op.SAR, Op.BITCAST, Op.POWI, Op.GATHER}
_DIVIDING = frozenset({Op.DIV, Op.REM, Op.SQRT, Op.FLOOR, Op.CEIL, Op.TRUNC, Op.ROUND})
_Part = tuple[Array, frozenset[Axis], tuple[Index | None, ...]]


@dataclass(frozen=True)
class CpuWork:
    """It is done once for each point of the axes."""

    axes: frozenset[Axis]
    cycles: float  # of one core
    bytes: int  # to or from main memory


def cpu_work(graphs: Iterable[Graph], cpu: Cpu = LAPTOP_CPU) -> list[CpuWork]:
    """The CPU reads and writes each array once, however many offsets a stencil has, and needs no temporary."""
    cycles: dict[frozenset[Axis], float] = defaultdict(float)
    moved: dict[tuple[str, _Part], None] = {}
    for rounds, together in stretches(list(graphs)):
        axes_of = _axes_of_nodes(rounds, together)
        for graph in together:
            nodes = walk(graph.roots)
            for node in nodes:
                cycles[axes_of[node]] += _cycles(node, cpu)
            moved |= {("read", _part(node.access, axes_of)): None for node in nodes if node.op in READS}
            moved |= {("write", _part(store.access, axes_of)): None for store in graph.stores}
    sizes: dict[frozenset[Axis], int] = defaultdict(int)
    for _, (array, axes, _) in moved:
        if not array.shape:
            sizes[axes] += array.element_bytes
    work = (CpuWork(axes, cycles[axes], sizes[axes]) for axes in dict.fromkeys([*cycles, *sizes]))
    return [each for each in work if each.axes and (each.cycles or each.bytes)]


def _axes_of_nodes(rounds: Rounds | None, graphs: Sequence[Graph]) -> dict[Node, frozenset[Axis]]:
    """What changes from round to round varies along the rounds' axes too. Rounds with no count are taken as one."""
    stores = [store for graph in graphs for store in graph.stores]
    roots = [*(root for graph in graphs for root in graph.roots), *(a for store in stores for a in store.access.atoms)]
    axes_of = {node: node.axes for node in walk(roots, through_subscripts=True)}
    if rounds and rounds.counters:
        changing, repeated = {*rounds.counters, *(store.access.array for store in stores)}, set[Node]()
        for node in axes_of:
            is_read_anew = node.op in READS and node.access.array in changing
            if is_read_anew or node.op in (Op.CARRY, Op.FINAL) or not repeated.isdisjoint(operands(node, True)):
                repeated.add(node)
        axes_of |= {node: node.axes.union(rounds.axes) for node in repeated}
    return axes_of


def _cycles(node: Node, cpu: Cpu) -> float:
    if not node.args or node.op in (Op.EXTRACT_SLICE, Op.CARRY, Op.FINAL):
        return 0
    each = cpu.simple_cycles if node.op in _SIMPLE else cpu.divide_cycles if node.op in _DIVIDING else None
    return (each or cpu.function_cycles) * node.type.bytes / Type.F32.bytes


def _part(access: Access, axes_of: Mapping[Node, frozenset[Axis]]) -> _Part:
    """Fixed subscripts tell parts of an array apart, as in q(i, j, 1) and q(i, j, 2)."""
    fixed = tuple(None if any(axes_of[atom] for atom in each.atoms) else each for each in access.subscripts)
    return access.array, frozenset().union(*(axes_of[atom] for atom in access.atoms)), fixed
