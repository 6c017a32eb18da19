"""Plans a sum of several matrix products, such as `c + a'b + b'a`, as one product after another."""

from dataclasses import replace

from fortlift.decompose.aie.plan import Choices, Costs
from fortlift.decompose.aie.product import plan_product, wins
from fortlift.decompose.aie.search import Decomposition, decompose
from fortlift.decompose.windows import in_memory_order
from fortlift.ops import Op
from fortlift.tensor.graph import Graph, Node
from fortlift.tensor.passes.editing import builder_on
from fortlift.tensor.products import matrix_product
from fortlift.tensor.rounds import spill

MOST_PRODUCTS = 8


def plan_products(graph: Graph, choices: Choices, costs: Costs) -> list[tuple[Graph, Decomposition]] | None:
    """None unless each of them would get a design for products, in any link."""
    planned = []
    for each in one_product_each(graph):
        part = decompose(each, choices, costs)
        if not ((plan := plan_product(part, costs)) and wins(plan, part.plan, alone=False)):
            return None
        planned.append((each, part))
    return planned or None


def one_product_each(graph: Graph) -> list[Graph]:
    """Graphs that each add a product to the sums of the one before; none if the graph is not such a sum."""
    if (len(graph.parallel), len(graph.carries), len(graph.stores)) != (2, 1, 1):
        return []
    (carry,), (store,), build = graph.carries, graph.stores, builder_on(graph)
    terms = _terms(carry.next, Op.ADD, MOST_PRODUCTS)
    if (Op.ADD, carry.value) not in terms or not 2 < len(terms) <= MOST_PRODUCTS + 1:
        return []
    terms.remove((Op.ADD, carry.value))
    like_the_result = tuple(in_memory_order(store.access, graph.parallel, None))
    graphs, initial = [], carry.initial
    for op, term in terms:
        sums = replace(spill(build, carry.final, like_the_result, "sums", store.position), axes=graph.parallel)
        adding = replace(carry, initial=initial, next=build.apply(op, carry.value, term))
        graphs.append(replace(graph, carries=(adding,), stores=(sums,)))
        initial = build.read(sums.access)
    graphs[-1] = replace(graphs[-1], stores=graph.stores)
    return graphs if all(matrix_product(each, graph.parallel[0]) for each in graphs) else []


def _terms(node: Node, sign: Op, depth: int) -> list[tuple[Op, Node]]:
    """What a value is the sum of, down to that depth, each with whether it is added or subtracted."""
    if node.op not in (Op.ADD, Op.SUB) or not depth:
        return [(sign, node)]
    second_sign = Op.ADD if node.op is sign else Op.SUB
    return _terms(node.args[0], sign, depth - 1) + _terms(node.args[1], second_sign, depth - 1)
