"""Prints a design in the manner of MLIR."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from fortlift.decompose.aie.mesh import Place
from fortlift.decompose.aie.plan import Plan
from fortlift.decompose.aie.printer import window_type
from fortlift.hlaie import ir
from fortlift.ops import READS, Op
from fortlift.tensor.graph import Cell, Node
from fortlift.tensor.text import access_text, constant_text


def show(design: ir.Design) -> str:
    lines = []
    for host in design.externals:
        lines.append(f"hlaie.external @{host.name} {_ports(host.inputs, host.outputs)}{_at(host.place)}")
    for memory in design.memories:
        lines += [f"hlaie.memory @{memory.name}{_at(memory.place)} {{"]
        lines += [*(f"  link {_ports(*link)}" for link in memory.links), "}"]
    lines += map(_stream, design.streams)
    for kernel in design.kernels:
        routines = ", ".join(f"@{routine.name}" for routine in design.routines[kernel.stage])
        ports = _ports(kernel.inputs, kernel.outputs)
        lines.append(f"hlaie.kernel @{kernel.name} {ports}{_at(kernel.place)} runs {routines}")
    for routine in (routine for stage in design.routines for routine in stage):
        lines += [f"routine @{routine.name} {{  // {routine.program.position}", *_Printer().block(routine.body), "}"]
    head = f"design @{design.name} on {design.wiring.device.name} {{"
    return "\n".join([head, *(f"  {line}" for line in lines), "}"])


def _stream(stream: ir.Stream) -> str:
    text = f"hlaie.stream @{stream.name} @{stream.producer} -> @{', @'.join(stream.consumers)} : {stream.bytes} bytes"
    if stream.layout:
        text += f" layout({', '.join(f'{size} by {stride}' for size, stride in stream.layout)})"
    if fifo := stream.fifo:
        depths = " -> ".join(str(depth) for depth in (fifo.depth, fifo.consumer_depth) if depth)
        text += f" fifo(depth = {depths}, {_route(fifo)})"
    return text


def _ports(inputs: Iterable[str], outputs: Iterable[str]) -> str:
    return " -> ".join(f"({', '.join(f'@{name}' for name in side)})" for side in (inputs, outputs))


def _at(place: Place | None) -> str:
    return f" at tile({place[0]}, {place[1]})" if place else ""


def _route(fifo: ir.Fifo) -> str:
    return f"channels = {fifo.channels[0]} -> {fifo.channels[1]}" if fifo.channels else "shared memory"


def _origin(statement: ir.Statement) -> str:
    """The line of the source, as a comment."""
    match statement:
        case ir.Let(node) if node.op is not Op.SPLAT:
            position = node.position
        case ir.Load(node, slot) if slot.window.access:
            position = node.position
        case ir.Save(_, slot) | ir.Reduce("add", _, slot) if slot.window.store:
            position = slot.window.store.position
        case ir.AddSums(carry):
            position = carry.next.position
        case _:
            position = None
    return f"  // {Path(position.file).name}:{position.line}" if position else ""


class _Printer:
    def __init__(self) -> None:
        self._numbers: dict[Node | ir.Slot, int] = {}

    def _name(self, value: Node | ir.Slot) -> str:
        if isinstance(value, Node) and isinstance(value.detail, Cell):
            return f"%{value.detail.name}"
        number = self._numbers.setdefault(value, len(self._numbers))
        return f"%{value.window.name}.{number}" if isinstance(value, ir.Slot) else f"%{number}"

    def block(self, body: Iterable[ir.Statement]) -> Iterator[str]:
        return (f"  {line}{_origin(statement)}" for statement in body for line in self._statement(statement))

    def _statement(self, statement: ir.Statement) -> list[str]:
        name = self._name
        match statement:
            case ir.StreamRead(slots, every) | ir.StreamWrite(slots, every):
                names = ", ".join(map(name, slots))
                types = ", ".join(window_type(slot.window) for slot in slots) or "filler"
                if isinstance(statement, ir.StreamWrite):
                    return [f"hlaie.stream_write {names} every {every} : {types}"]
                read = f"hlaie.stream_read every {every} : {types}"
                return [f"{names} = {read}" if names else read]
            case ir.Multiply(plan, sums):
                return self._multiply(plan, sums)
            case ir.AddSums(carry, sums):
                return [f"{name(carry.final)} = add {name(carry.initial)}, {self._element(sums, (0, 0))} : f32"]
            case ir.TensorOps(nodes):
                return [self._definition(node, f"tensor<{node.type.value}>") for node in nodes]
            case ir.For(axis, body, step):
                stride = f" step {step}" if step > 1 else ""
                return [f"for %{axis.name} in tile{stride} {{", *self.block(body), "}"]
            case ir.Lanes(body):
                return ["lanes {", *self.block(body), "}"]
            case ir.AfterLastChunk(body):
                return ["after the last chunk {", *self.block(body), "}"]
            case ir.SkipUnless(node):
                return [f"skip unless any {name(node)}"]
            case ir.Let(node):
                return [self._definition(node, node.type.value)]
            case ir.Load(node, slot, offsets):
                return [f"{name(node)} = load {self._element(slot, offsets)} : {node.type.value}"]
            case ir.Save(node, slot):
                return [f"store {name(node)}, {self._element(slot, slot.window.contents[0].offsets)}"]
            case ir.Reduce("add", node, slot):
                return [f"reduce.add {name(slot)}, {name(node)}"]
            case ir.Reduce():
                return [f"reduce.{statement.phase} {name(statement.slot)}"]
            case ir.Carried("suspend", carries):
                return [f"carry.suspend {name(each.value)}" for each in carries]
            case ir.Carried():
                pairs = zip(statement.carries, ir.values_used(statement), strict=True)
                return [f"carry.{statement.phase} {name(each.value)}, {name(source)}" for each, source in pairs]

    def _multiply(self, plan: Plan, sums: ir.Slot) -> list[str]:
        assert plan.product
        assert plan.wiring.panels
        product, precision = plan.product, plan.wiring.panels.precision
        lines = [f"{self._name(sums)} = for each chunk of %{product.axes[2].name} {{"]
        for port, (side, packet) in enumerate(zip(("left", "right"), plan.stages[0].receives.per_step, strict=True)):
            type = window_type(packet.windows[0]).replace("f32", precision)
            lines.append(f"  %{side} = hlaie.stream_read input {port} every step : {type}")
        scale = [f"{product.constant:g}"] if product.constant != 1 else []
        scale += [access_text(product.factor.access)] if product.factor else []
        return [*lines, "  mmul %left, %right" + "".join(f" times {each}" for each in scale), "}"]

    def _element(self, slot: ir.Slot, offsets: tuple[int, ...]) -> str:
        indices = []
        for span, offset in zip(slot.window.spans, offsets, strict=True):
            shift = offset - span.first
            indices.append(f"%{span.axis.name} + {shift}" if shift else f"%{span.axis.name}")
        return f"{self._name(slot)}[{', '.join(indices)}]"

    def _definition(self, node: Node, type: str) -> str:
        if node.op in READS:
            operands = access_text(node.access)
        elif node.op is Op.SPLAT:
            operands = constant_text(node)
        elif node.op is Op.IOTA:
            operands = f"%{node.axis.name}"
        else:
            operands = ", ".join(map(self._name, node.args))
        return f"{self._name(node)} = {node.op.label} {operands} : {type}"
