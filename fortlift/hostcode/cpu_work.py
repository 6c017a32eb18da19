"""What a loop would cost the assumed CPU, in terms of the extents of its axes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from fortlift.devices import LAPTOP_CPU, Cpu
from fortlift.ops import COMPARISONS, READS, Op, Type
from fortlift.tensor.graph import Access, Axis, Graph, Node, walk

_SIMPLE = COMPARISONS | {Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.COPYSIGN, Op.SELECT, Op.CONVERT}
_SIMPLE |= {Op.AND, Op.OR, Op.XOR, Op.NOT, Op.SHL, Op.SHR, Op.SAR, Op.BITCAST, Op.POWI, Op.GATHER}
_DIVIDING = frozenset({Op.DIV, Op.REM, Op.SQRT, Op.FLOOR, Op.CEIL, Op.TRUNC, Op.ROUND})


@dataclass(frozen=True)
class CpuWork:
    """It is done once for each point of the axes."""

    axes: frozenset[Axis]
    cycles: float  # of one core
    bytes: int  # to or from main memory


def cpu_work(graphs: Iterable[Graph], cpu: Cpu = LAPTOP_CPU) -> list[CpuWork]:
    """The CPU reads and writes each array once, however many offsets a stencil has, and needs no temporary."""
    cycles: dict[frozenset[Axis], float] = defaultdict(float)
    moved: dict[object, Access] = {}
    for graph in graphs:
        nodes = walk(graph.roots)
        for node in nodes:
            cycles[node.axes] += _cycles(node, cpu)
        moved |= {("read", _part(node.access)): node.access for node in nodes if node.op in READS}
        moved |= {("write", _part(store.access)): store.access for store in graph.stores}
    sizes: dict[frozenset[Axis], int] = defaultdict(int)
    for access in moved.values():
        if not access.array.shape:
            sizes[access.axes] += access.array.element_bytes
    work = (CpuWork(axes, cycles[axes], sizes[axes]) for axes in dict.fromkeys([*cycles, *sizes]))
    return [each for each in work if each.axes and (each.cycles or each.bytes)]


def _cycles(node: Node, cpu: Cpu) -> float:
    if not node.args or node.op in (Op.EXTRACT_SLICE, Op.CARRY, Op.FINAL):
        return 0
    each = cpu.simple_cycles if node.op in _SIMPLE else cpu.divide_cycles if node.op in _DIVIDING else None
    return (each or cpu.function_cycles) * node.type.bytes / Type.F32.bytes


def _part(access: Access) -> object:
    """Fixed subscripts tell parts of an array apart, as in q(i, j, 1) and q(i, j, 2)."""
    return access.array, access.axes, tuple(None if each.axes else each for each in access.subscripts)
