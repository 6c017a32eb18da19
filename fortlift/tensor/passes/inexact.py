"""Rewrites that are true of real numbers but round differently, so that they run only when named."""

from collections.abc import Iterator
from dataclasses import replace

from fortlift.ops import Op
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Carry, Graph, Node, Store
from fortlift.tensor.model import Model
from fortlift.tensor.passes.editing import builder_for, rewrite_everywhere, with_graphs
from fortlift.tensor.patterns import made_from
from fortlift.tensor.rewrite import rewrite

_COMBINERS = (Op.ADD, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR)


def multiply_by_reciprocals(model: Model) -> Model:
    """`x / y` becomes `x * (1 / y)`, where many x share one y."""

    def rule(build: Builder, node: Node) -> Node | None:
        match node:
            case Node(Op.DIV, type, (x, y)) if type.is_real and y.axes < node.axes:
                return build.apply(Op.MUL, x, build.apply(Op.DIV, build.splat(1, type), y))
        return None

    return rewrite_everywhere(model, rule)


def reassociate(model: Model) -> Model:
    """`(x + a) + b` becomes `x + (a + b)` for constants a and b, and likewise a product."""

    def parts(node: Node, op: Op) -> tuple[Node, Node] | None:
        match node.args:
            case (x, Node(Op.SPLAT) as constant) | (Node(Op.SPLAT) as constant, x) if node.op is op:
                return x, constant
        return None

    def rule(build: Builder, node: Node) -> Node | None:
        outer = parts(node, node.op) if node.op in (Op.ADD, Op.MUL) and node.type.is_real else None
        inner = parts(outer[0], node.op) if outer else None
        if not (outer and inner):
            return None
        (x, a), (_, b) = inner, outer
        return build.apply(node.op, x, build.apply(node.op, a, b))

    return rewrite_everywhere(model, rule)


def parallelize_reductions(model: Model) -> Model:
    """A reduction to one value becomes a store with a combiner, whose terms a device may take in any order."""
    build, program = builder_for(model.program), model.program
    totals: list[Array] = []

    def spread(graph: Graph) -> Iterator[Graph]:
        terms = [term for carry in graph.carries if (term := _term(graph, carry))]
        after_loop = not any(store.axes for store in graph.stores)
        if graph.parallel or not after_loop or not terms or len(terms) < len(graph.carries):
            yield graph
            return
        position, first = graph.stores[0].position, len(program.temporaries) + len(totals)
        own = [Access(Array(f"total_{first + n}", term.type, 0)) for n, term in enumerate(terms)]
        totals.extend(access.array for access in own)
        rows = list(zip(own, graph.carries, terms, strict=True))
        yield Graph((), (), (), tuple(Store(at, carry.initial, build.true, (), position) for at, carry, _ in rows))
        sums = (Store(at, term, build.true, graph.serial, position, carry.next.op) for at, carry, term in rows)
        yield Graph(graph.serial, (), (), tuple(sums))
        finals = {carry.final: build.read(at) for at, carry, _ in rows}
        yield rewrite(build, Graph((), (), (), graph.stores), finals)

    model = with_graphs(model, build, [each for graph in program.graphs for each in spread(graph)])
    return replace(model, program=replace(model.program, temporaries=(*program.temporaries, *totals)))


def _term(graph: Graph, carry: Carry) -> Node | None:
    """What each iteration combines into the carried value, if it does nothing else with it."""
    others = [arg for arg in carry.next.args if arg is not carry.value]
    simple = carry.next.op in _COMBINERS and len(others) == 1 and others[0] not in made_from(Op.CARRY, graph.roots)
    return others[0] if simple and not any(axis.varies_along for axis in graph.serial) else None


PASSES = {
    "reciprocals": multiply_by_reciprocals,
    "reassociation": reassociate,
    "parallel-reductions": parallelize_reductions,
}
