"""Operations that work on each element by itself."""

import re
from collections.abc import Callable, Sequence

from fortlift.frontend.stablehlo import literals
from fortlift.frontend.stablehlo.module import Element, TensorType
from fortlift.lifting.stablehlo import scalars
from fortlift.lifting.stablehlo.elements import Arithmetic, computed_as, converted, normalized
from fortlift.lifting.stablehlo.tensors import Subscripts, Tensor
from fortlift.lifting.stablehlo.use import Lifter, OpUse
from fortlift.ops import Op
from fortlift.tensor.graph import Node


def _each(use: OpUse, compute: Callable[..., Node]) -> list[Tensor]:
    """An operand of rank 0 goes with every element. Values that are the same throughout need no graph."""
    uniform = [operand.source for operand in use.operands if isinstance(operand.source, Node)]
    if len(uniform) == len(use.operands):
        return [Tensor(use.type, compute(*uniform))]
    return use.tabulate(lambda at: compute(*(use.tensors.read(each, at[: each.type.rank]) for each in use.operands)))


def _alike(use: OpUse, operands: Sequence[Tensor], allowed: frozenset[Element] = scalars.ALL) -> TensorType:
    type = operands[0].type
    for other in operands:
        use.expect(other.type == type, f"its operands differ: {type} and {other.type}")
    use.expect(type.element in allowed, f"it does not take elements of type {type.element.label}")
    return type


def _whole_or_scalar(use: OpUse, operand: Tensor, type: TensorType) -> None:
    allowed = (type, TensorType((), type.element))
    use.expect(operand.type in allowed, f"expected {allowed[0]} or {allowed[1]}, found {operand.type}")


def _by_rule(use: OpUse) -> list[Tensor]:
    rule = scalars.RULES[use.instruction.name]
    type = _alike(use, use.take(rule.arity), rule.elements)
    use.gives(type.shape, type.element)
    return _each(use, lambda *values: rule(use.build, type.element, *values))


def _last_word(text: str) -> str:
    """Both `LT` and `#stablehlo<comparison_direction LT>` give `LT`."""
    return str(["", *re.findall(r"\w+", text)][-1])


def _compare(use: OpUse) -> list[Tensor]:
    type = _alike(use, use.take(2))
    direction = use.attribute("comparison_direction", _last_word)
    use.expect(direction in scalars.DIRECTIONS, f"the direction must be one of {', '.join(scalars.DIRECTIONS)}")
    usual = "FLOAT" if type.element.is_real else "SIGNED" if type.element in scalars.SIGNED else "UNSIGNED"
    kind = use.attribute("compare_type", _last_word, usual)
    use.gives(type.shape, Element.I1)
    if kind == "TOTALORDER" and type.element.is_real:
        return _each(use, lambda x, y: scalars.compare_totally(use.build, direction, x, y))
    use.expect(kind in (usual, "NOTYPE"), f"there is no {kind} comparison of {type.element.label}")
    return _each(use, lambda x, y: scalars.compare(use.build, direction, type.element, x, y))


def _is_finite(use: OpUse) -> list[Tensor]:
    use.gives(_alike(use, use.take(1), scalars.REALS).shape, Element.I1)
    return _each(use, lambda x: scalars.is_finite(use.build, x))


def _select(use: OpUse) -> list[Tensor]:
    condition, *arms = use.take(3)
    type = _alike(use, arms)
    _whole_or_scalar(use, condition, TensorType(type.shape, Element.I1))
    use.gives(type.shape, type.element)
    return _each(use, use.build.select)


def _clamp(use: OpUse) -> list[Tensor]:
    low, operand, high = use.take(3)
    element, larger, smaller = operand.type.element, scalars.RULES["maximum"], scalars.RULES["minimum"]
    for limit in (low, high):
        _whole_or_scalar(use, limit, operand.type)
    use.gives(operand.type.shape, element)
    return _each(use, lambda least, x, most: smaller(use.build, element, larger(use.build, element, x, least), most))


def _convert(use: OpUse) -> list[Tensor]:
    (operand,) = use.take(1)
    use.gives(operand.type.shape, use.type.element)
    return _each(use, lambda x: converted(use.build, x, operand.type.element, use.type.element))


def _batch_norm(use: OpUse) -> list[Tensor]:
    operand, scale, offset, mean, variance = use.take(5)
    type = _alike(use, [operand], scalars.REALS)
    feature = use.dimension("feature_index", type.rank)
    along_features = TensorType((type.shape[feature],), type.element)
    use.expect(_alike(use, use.operands[1:]) == along_features, f"its last four operands must be {along_features}")
    use.gives(type.shape, type.element)
    do, read, space = Arithmetic(use.build), use.tensors.read, use.space()
    deviation, at = use.temporary(along_features), space.over(along_features.shape)
    space.store((deviation, at, do(Op.SQRT, do(Op.ADD, read(variance, at), use.attribute("epsilon", literals.real)))))

    def element(at: Subscripts) -> Node:
        own = [at[feature]]
        centred = do(Op.SUB, read(operand, at), read(mean, own))
        normal = do(Op.DIV, centred, read(Tensor(along_features, deviation), own))
        return normalized(use.build, do(Op.ADD, do(Op.MUL, read(scale, own), normal), read(offset, own)), type.element)

    return use.tabulate(element)


def _constant(use: OpUse) -> list[Tensor]:
    use.take(0)

    def read(text: str) -> Tensor:
        literal, colon, stated = text.rpartition(" : ")
        if colon and literals.tensor_type(stated) != use.type:
            raise ValueError(f"it is a {stated}, but the result is a {use.type}")
        return use.tensors.constant(literals.dense(literal if colon else text, use.type), use.type)

    return [use.attribute("value", read)]


def _iota(use: OpUse) -> list[Tensor]:
    use.take(0)
    along, build = use.dimension("iota_dimension", use.type.rank), use.build
    return use.tabulate(lambda at: converted(build, build.from_index(at[along]), Element.I32, use.type.element))


def _dimension_size(use: OpUse) -> list[Tensor]:
    (operand,) = use.take(1)
    use.gives((), Element.I32)
    extent = operand.type.shape[use.dimension("dimension", operand.type.rank)]
    return [Tensor(use.type, use.build.splat(extent, computed_as(Element.I32)))]


LIFTERS: dict[str, Lifter] = {
    **dict.fromkeys(scalars.RULES, _by_rule),
    "compare": _compare,
    "is_finite": _is_finite,
    "select": _select,
    "clamp": _clamp,
    "convert": _convert,
    "batch_norm_inference": _batch_norm,
    "constant": _constant,
    "iota": _iota,
    "get_dimension_size": _dimension_size,
    "optimization_barrier": lambda use: use.operands,
}
