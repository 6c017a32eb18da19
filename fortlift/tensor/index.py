"""Subscripts as polynomials, in which `i + 1 - 1` is `i`, and `a(i + 1)` is plainly next to `a(i)`."""

from collections import Counter
from collections.abc import Mapping

from fortlift.ops import Op, Type
from fortlift.tensor.graph import Access, Axis, Index, Node, walk

# Multiplying out can grow without bound, so a product beyond these sizes stays one factor.
MOST_TERMS = 64
HIGHEST_DEGREE = 8


def _terms(index: Index) -> list[tuple[tuple[Node, ...], int]]:
    return [((), index.constant), *index.terms]


def _normal(terms: list[tuple[tuple[Node, ...], int]]) -> Index:
    sums: Counter[tuple[Node, ...]] = Counter()
    for factors, coefficient in terms:
        sums[tuple(sorted(factors, key=lambda node: node.number))] += coefficient
    constant = sums.pop((), 0)
    ordered = sorted(sums.items(), key=lambda term: [node.number for node in term[0]])
    return Index(constant, tuple(term for term in ordered if term[1]))


def _degree(index: Index) -> int:
    return max(len(factors) for factors, _ in _terms(index))


def atom(node: Node) -> Index:
    return Index(0, (((node,), 1),))


def add(first: Index, second: Index) -> Index:
    return _normal(_terms(first) + _terms(second))


def multiply(first: Index, second: Index) -> Index:
    return _normal([(f + g, c * d) for f, c in _terms(first) for g, d in _terms(second)])


def subtract(first: Index, second: Index) -> Index:
    return add(first, multiply(second, Index(-1)))


def of(root: Node) -> Index:
    """An integer node, multiplied out."""
    forms: dict[Node, Index] = {}
    for node in walk([root]):
        if not node.type.is_integer:
            continue
        args = [forms[arg] for arg in node.args if arg in forms]
        match node.op, args:
            case Op.SPLAT, _:
                assert isinstance(node.detail, int)
                form = Index(node.detail)
            case Op.ADD, [x, y]:
                form = add(x, y)
            case Op.SUB, [x, y]:
                form = subtract(x, y)
            case Op.NEG, [x]:
                form = subtract(Index(), x)
            case Op.MUL, [x, y] if _degree(x) + _degree(y) <= HIGHEST_DEGREE:
                form = multiply(x, y)
            case Op.CONVERT, [x] if node.type is Type.I64:
                form = x
            case _:
                form = atom(node)
        forms[node] = form if len(form.terms) <= MOST_TERMS else atom(node)
    return forms[root]


def substitute(index: Index, new: Mapping[Node, Node]) -> Index:
    if all(new.get(node, node) is node for node in index.atoms):
        return index
    total = Index(index.constant)
    for factors, coefficient in index.terms:
        product = Index(coefficient)
        for factor in factors:
            product = multiply(product, of(new.get(factor, factor)))
        total = add(total, product)
    return total


def split(index: Index) -> tuple[Index, dict[Axis, Index]] | None:
    """`offset + sum(stride * iota)` as (offset, strides), where neither varies; None if there is no such form."""
    offset = [term for term in _terms(index) if not any(factor.axes for factor in term[0])]
    strides: dict[Axis, Index] = {}
    for factors, coefficient in index.terms:
        varying = [factor for factor in factors if factor.axes]
        if not varying:
            continue
        if len(varying) > 1 or varying[0].op is not Op.IOTA:
            return None
        stride = _normal([(tuple(factor for factor in factors if not factor.axes), coefficient)])
        strides[varying[0].axis] = add(strides.get(varying[0].axis, Index()), stride)
    return _normal(offset), strides


def is_linear(access: Access) -> bool:
    """Whether every subscript has a `split`. The search for a plan asks often, so this builds none."""
    for subscript in access.subscripts:
        for factors, _ in subscript.terms:
            if [factor.op for factor in factors if factor.axes] not in ([], [Op.IOTA]):
                return False
    return True


def is_slice(access: Access) -> bool:
    """Whether each subscript walks evenly along at most one axis, which no other subscript uses."""
    counts = [len(subscript.axes) for subscript in access.subscripts]
    return is_linear(access) and max(counts, default=0) <= 1 and sum(counts) == len(access.axes)
