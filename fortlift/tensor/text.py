"""Short Fortran-like text for parts of a graph, for listings and comments."""

import numpy as np

from fortlift.ops import READS, Number, Op, Type
from fortlift.tensor import index
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Access, ArrayBound, Index, Node

DEEPEST = 3  # subscripts within subscripts; the rest is shown as "..."


def number_text(value: Number, type: Type) -> str:
    """The shortest digits that give the value back."""
    return str(np.float32(value) if type is Type.F32 else value).lower()


def constant_text(node: Node) -> str:
    assert isinstance(node.detail, Number)
    return number_text(node.detail, node.type)


def access_text(access: Access, depth: int = 0) -> str:
    subscripts = ", ".join(_index_text(subscript, depth) for subscript in access.subscripts)
    return f"{access.array.name}({subscripts})" if subscripts else access.array.name


def _index_text(subscript: Index, depth: int) -> str:
    """Graphs count iterations from 0. Where the step is 1 or -1, this goes back to the DO variable."""
    parts = []
    for atom in sorted((atom for atom in subscript.atoms if atom.op is Op.IOTA), key=lambda atom: -atom.number):
        _, strides = index.split(subscript) or (subscript, {})
        step = constant_of(atom.axis.step)
        if step in (1, -1) and (stride := strides.get(atom.axis)):
            times = index.multiply(stride, Index(int(step)))
            value = index.add(index.of(atom.axis.start), index.multiply(index.atom(atom), Index(int(step))))
            subscript = index.subtract(subscript, index.multiply(times, value))
            parts += _terms(times, depth, atom.axis.name)
    text = " + ".join(parts + _terms(subscript, depth)) or "0"
    return text.replace("+ -", "- ")


def _terms(polynomial: Index, depth: int, *times: str) -> list[str]:
    """Each term, with its sign, multiplied by those names."""
    texts = []
    for factors, coefficient in (*polynomial.terms, ((), polynomial.constant)):
        if not coefficient:
            continue
        names = [*(_node_text(factor, depth + 1) for factor in factors), *times]
        if abs(coefficient) != 1 or not names:
            names.insert(0, str(abs(coefficient)))
        texts.append(("-" if coefficient < 0 else "") + "*".join(names))
    return texts


def _node_text(node: Node, depth: int) -> str:
    if depth > DEEPEST:
        return "..."
    if node.op in READS:
        return access_text(node.access, depth)
    if isinstance(bound := node.detail, ArrayBound):
        return f"{'ubound' if bound.upper else 'lbound'}({bound.array.name}, {bound.dimension + 1})"
    if node.op is Op.IOTA:
        return f"#{node.axis.name}"  # the number of the iteration
    if node.op is Op.SPLAT:
        return constant_text(node)
    texts = (_index_text(index.of(arg), depth) if arg.type.is_integer else "..." for arg in node.args)
    return f"{node.op.label}({', '.join(texts)})"
