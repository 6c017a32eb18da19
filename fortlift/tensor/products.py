"""Recognises a graph that is one matrix product, with element-wise work before and after the sum."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from fortlift.ops import READS, Op, Type
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Axis, Carry, Graph, Node, walk


@dataclass(frozen=True)
class MatrixProduct:
    """The carry adds `constant * factor * left(i, k) * right(k, j)`. With a factor, the constant is only a sign."""

    axes: tuple[Axis, Axis, Axis]  # i, j and k
    carry: Carry
    left: Node
    right: Node
    constant: float
    factor: Node | None  # a scalar in memory
    scaled: Literal["product", "left", "right"]  # what the text multiplies by those first

    @property
    def arithmetic(self) -> list[Node]:
        """The operations that make a term, and add it."""
        return [node for node in walk([self.carry.next]) if node.args]


def matrix_product(graph: Graph, i: Axis) -> MatrixProduct | None:
    """`i` is one of the parallel axes."""
    if not _is_one_sum(graph):
        return None
    j = next(axis for axis in graph.parallel if axis is not i)
    (k,), (carry,) = graph.serial, graph.carries
    match carry.next.op, carry.next.args:
        case Op.ADD, (term, total) if total is carry.value:
            sign = 1.0
        case Op.ADD | Op.SUB as op, (total, term) if total is carry.value:
            sign = -1.0 if op is Op.SUB else 1.0
        case _:
            return None

    factors, negations = _factors(term)
    reads = {node.axes: node for node in factors if node.op in READS}
    left, right = reads.get(frozenset({i, k})), reads.get(frozenset({j, k}))
    scales = [node for node in factors if not node.axes]
    if not left or not right or term.type is not Type.F32 or len(factors) != 2 + len(scales) or len(scales) > 1:
        return None
    product = MatrixProduct((i, j, k), carry, left, right, sign * (-1) ** negations, None, "product")
    return _with_scale(product, term, scales[0]) if scales else product


def _is_one_sum(graph: Graph) -> bool:
    """Whether it walks a box of three axes to carry one value along the last, and only then stores."""
    if (len(graph.parallel), len(graph.serial), len(graph.carries), len(graph.stores)) != (2, 1, 1, 1):
        return False
    (k,), (carry,), (store,) = graph.serial, graph.carries, graph.stores
    around = walk([carry.initial, store.value, store.guard], through_subscripts=True)
    if carry.final not in around or any(k in node.axes or node is carry.value for node in around):
        return False
    return not (store.combiner or k in store.axes or graph.live or any(axis.varies_along for axis in graph.axes))


def _with_scale(product: MatrixProduct, term: Node, scale: Node) -> MatrixProduct | None:
    partial_products = [set(_factors(node)[0]) for node in walk([term])]
    if {scale, product.left} in partial_products:
        product = replace(product, scaled="left")
    elif {scale, product.right} in partial_products:
        product = replace(product, scaled="right")
    if scale.op in READS:
        return replace(product, factor=scale)
    constant = constant_of(scale)
    if constant is None or not math.isfinite(constant):
        return None
    return replace(product, constant=product.constant * constant)


def _factors(term: Node, depth: int = 2) -> tuple[list[Node], int]:
    """What a term is the product of, down to that many multiplications, and the number of its negations."""
    if term.op is Op.NEG:
        factors, negations = _factors(term.args[0], depth)
        return factors, negations + 1
    if term.op is not Op.MUL or not depth:
        return [term], 0
    (first, some), (second, more) = (_factors(arg, depth - 1) for arg in term.args)
    return first + second, some + more
