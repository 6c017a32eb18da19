"""What makes a program of tensor graphs well formed."""

from fortlift.diagnostics import require
from fortlift.ops import READS, Op, Type
from fortlift.tensor.addressing import all_roots, host_can_address
from fortlift.tensor.graph import Graph, Node, Program, walk


def verify(program: Program) -> None:
    arrays = {*program.arguments, *program.temporaries}
    for graph in program.graphs:
        nodes = walk(all_roots(graph), through_subscripts=True)
        for node in nodes:
            verify_types(node)
            require(node.axes <= set(graph.axes), f"{node} varies along an axis that its graph lacks")
        for access in [node.access for node in nodes if node.op in READS] + [store.access for store in graph.stores]:
            require(access.array in arrays, f"{access.array.name} is neither an argument nor a temporary")
            require(len(access.subscripts) == access.array.rank, f"{access.array.name} has the wrong rank")
            require(access.epoch == 0, f"a read of {access.array.name} is not yet placed in a graph")
        _verify_carries(graph, nodes)
        _verify_stores(graph)


def verify_types(node: Node) -> None:
    fault = node.op.fault([arg.type for arg in node.args], node.type)
    require(not fault, f"{node} {fault}")


def _verify_carries(graph: Graph, nodes: list[Node]) -> None:
    own = {node for carry in graph.carries for node in (carry.value, carry.final)}
    require(all(node in own for node in nodes if node.op in (Op.CARRY, Op.FINAL)), "a carried value has no carry")
    require(graph.serial or not graph.carries, "a carry needs a serial axis")
    for carry in graph.carries:
        require(carry.value.type is carry.initial.type is carry.next.type, f"{carry.value} changes its type")
        require(carry.initial.axes <= set(graph.parallel), f"{carry.value} starts inside its own loop")
        require(all(node.op is not Op.FINAL for node in walk([carry.initial, carry.next])), "a carry uses its end")


def _verify_stores(graph: Graph) -> None:
    require(host_can_address(graph), "the host cannot work out a bound, a subscript or a guard")
    for store in graph.stores:
        name = store.access.array.name
        require(store.axes in (graph.parallel, graph.axes), f"the store to {name} has the wrong axes")
        require(store.value.axes | store.guard.axes | store.access.axes <= set(store.axes), f"{name} lacks an axis")
        require(store.value.type is store.access.array.type, f"the store to {name} has the wrong type")
        require(store.guard.type is Type.BOOL, f"the guard on {name} is not a condition")
