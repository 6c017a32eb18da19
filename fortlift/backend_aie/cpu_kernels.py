"""A loop's kernel for chains once more, as plain C++, so that the CPU can take some of a pass's tiles."""

from collections.abc import Iterator, Sequence

from fortlift.backend_aie.spelling import literal
from fortlift.decompose.aie.chains import RowPlan
from fortlift.hostcode.functions import INTEGER_TYPES, spell_plainly
from fortlift.hostcode.names import CppNames
from fortlift.ops import COMPARISONS, Op, Type
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Node, Program, walk

_TYPES = INTEGER_TYPES | {Type.F32: "float", Type.F64: "double"}
_IN_MEMORY = _TYPES | {Type.BOOL: "int32_t"}
_OPERATORS = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/"}
_BUILTINS = {Op.REM: "fmod", Op.ABS: "fabs"}  # the others have the names of C's functions


def symbol_on_cpu(symbol: str) -> str:
    return f"{symbol}_on_cpu"


def cpu_kernel(program: Program, plan: RowPlan) -> list[str]:
    """Its operands are in the order of the cores' kernel: the reads, the writes, the totals, and first iterations."""
    fresh = CppNames(("call", "command", "scratch", "cpu", "index", "lane", "count")).fresh
    before, inside, after = list[str](), list[str](), list[str]()
    text: dict[Node, str] = {}

    def define(node: Node, value: str, name: str, varies: bool) -> None:
        text[node] = fresh(program.names.get(node, name))
        (inside if varies else before).append(f"const {_TYPES[node.type]} {text[node]} = {value};")

    def row(number: int, name: str, type: Type) -> str:
        before.append(f"auto* const {(name := fresh(name))} = call.row<{_IN_MEMORY[type]}>({number});")
        return name

    def varies(node: Node) -> bool:
        return plan.lane in node.axes if plan.lane else bool(node.axes)

    word = 0
    for node in plan.scalars:
        define(node, f"call.scalar<{_IN_MEMORY[node.type]}>({word})", "scalar", varies=False)
        word += node.type.bytes // plan.device.word_bytes
    for number, node in enumerate(plan.reads):
        name = row(number, node.access.array.name, node.type)
        define(node, f"{name}[{'lane' if varies(node) else 0}]", f"{name}_value", varies(node))
    stores = (*plan.writes, *plan.reductions)
    firsts = {axis: len(plan.reads) + len(stores) + 2 * number for number, axis in enumerate(plan.counted)}
    for node in (each for each in walk(plan.graph.roots) if each not in text):
        if (constant := constant_of(node)) is not None:
            text[node] = str(constant).lower() if node.type is Type.BOOL else f"({literal(constant, node.type)})"
        elif node.op is Op.IOTA:
            before.append(f"const int32_t {(first := fresh('first'))} = call.integer({firsts[node.axis]});")
            define(node, f"{first} + lane" if node.axis is plan.lane else first, node.axis.name, varies(node))
        else:
            computed = _spell(node.op, node.type, node.args[0].type, [text[arg] for arg in node.args])
            define(node, computed, node.op.label, varies(node))
    for number, store in enumerate(stores, len(plan.reads)):
        value, name = store.value, row(number, f"{store.access.array.name}_out", store.value.type)
        if store.combiner:
            before.append(f"{_TYPES[value.type]} {(total := fresh('total'))} = *{name};")
            inside.append(f"{total} = {_spell(store.combiner, value.type, value.type, [total, text[value]])};")
            after.append(f"*{name} = {total};")
        else:
            inside.append(f"{name}[lane] = {text[value]};")
    return [*before, *_loop(inside), *after]


def _loop(body: Sequence[str]) -> Iterator[str]:
    yield "#pragma GCC ivdep"
    yield "for (int lane = 0, count = call.count(); lane < count; ++lane) {"
    yield from (f"  {line}" for line in body)
    yield "}"


def _spell(op: Op, type: Type, given: Type, args: Sequence[str]) -> str:
    if op is Op.BITCAST:
        return f"cpu::bitcast<{_TYPES[type]}>({args[0]})"
    if op is Op.CONVERT:
        return f"{_TYPES[type]}({args[0]})"
    if op in COMPARISONS or op is Op.SELECT or not given.is_real:
        return spell_plainly(op, type, given, args)
    if op in _OPERATORS:
        return f"{args[0]} {_OPERATORS[op]} {args[1]}"
    if op is Op.NEG:
        return f"-{args[0]}"
    if op in (Op.MIN, Op.MAX):
        return f"cpu::f{op.label}({', '.join(args)})"
    return f"__builtin_{_BUILTINS.get(op, op.label)}{'f' if type is Type.F32 else ''}({', '.join(args)})"
