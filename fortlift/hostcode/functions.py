"""Subscripts, bounds and guards as small C++ functions for the host."""

from collections import Counter
from collections.abc import Mapping, Sequence

from fortlift.constants import representable
from fortlift.hostcode.names import CppNames
from fortlift.ops import READS, Op, Type
from fortlift.tensor.graph import Access, Array, ArrayBound, Axis, Index, Node, operands, walk

INTEGER_TYPES = {Type.BOOL: "bool", Type.I32: "int32_t", Type.I64: "int64_t"}
_OPERATORS = {Op.LT: "<", Op.LE: "<=", Op.EQ: "==", Op.AND: "&", Op.OR: "|", Op.XOR: "^"}
_LOGICAL = {Op.AND: "&&", Op.OR: "||", Op.XOR: "!="}
LONGEST_UNNAMED = 60  # characters


def integer_literal(value: int, type: Type) -> str:
    lowest = -(2 ** (type.bits - 1))  # which C++ would read as minus a number that is too large
    digits = f"{value + 1} - 1" if value == lowest else str(value)
    return f"int64_t{{{digits}}}" if type is Type.I64 else digits


class HostFunctions:
    """Writes each distinct function once. `v` is the loop's variables, and `at` a point of its axes."""

    def __init__(self, names: CppNames, variables: Mapping[Array, str], axes: Mapping[Axis, str]) -> None:
        self._names, self._variables, self._axes = names, variables, axes
        self._known: dict[tuple[str, ...], str] = {}
        self.definitions: list[str] = []

    def subscripts(self, access: Access) -> str:
        lines, text = self._values(access.atoms)
        lines += [f"s[{place}] = {_sum(subscript, text)};" for place, subscript in enumerate(access.subscripts)]
        return self._define("void", f"{access.array.name}_subscripts", lines, ", Index* s")

    def trips(self, axis: Axis) -> str:
        return self._of_bounds(axis, "trips")

    def room(self, axis: Axis) -> str | None:
        """Names the function that limits the trip count. None where nothing that a core works out can overflow."""
        is_wide = axis.counts_in is Type.I64
        if not (is_wide or axis.start.axes or (axis.stop.axes and axis.stop.type is Type.I64)):
            return None
        return self._of_bounds(axis, "room", f"<{INTEGER_TYPES[axis.counts_in]}>")

    def _of_bounds(self, axis: Axis, function: str, template: str = "") -> str:
        lines, text = self._values(axis.bounds)
        call = f"index::{function}{template}({', '.join(text[node] for node in axis.bounds)})"
        return self._define("Index", f"{axis.name}_{function}", [*lines, f"return {call};"])

    def words(self, node: Node) -> list[str]:
        """A function for each 32 bits of an integer, the low ones first."""
        lines, text = self._values([node])
        shifts = ("", " >> 32")[: node.type.bytes // 4]
        return [self._define("Index", "value", [*lines, f"return {text[node]}{shift};"]) for shift in shifts]

    def guard(self, node: Node) -> str:
        lines, text = self._values([node])
        return self._define("bool", "guard", [*lines, f"return {text[node]};"])

    def _define(self, result: str, wanted: str, lines: list[str], more: str = "") -> str:
        key = (result, *lines)
        if key not in self._known:
            self._known[key] = self._names.fresh(wanted)
            body = "\n".join(lines)
            # A parameter that is not used has no name, which spares a warning.
            variables, point = "Variables v" if "v[" in body else "Variables", "Point at" if "at[" in body else "Point"
            head = f"{result} {self._known[key]}({variables}, {point}{more}) {{"
            self.definitions.append("\n".join([head, *(f"  {line}" for line in lines), "}"]))
        return self._known[key]

    def _values(self, roots: Sequence[Node]) -> tuple[list[str], dict[Node, str]]:
        """Statements for the values that are long or used twice, and the text for every value."""
        nodes = walk(roots, through_subscripts=True)
        uses = Counter(operand for node in nodes for operand in operands(node, through_subscripts=True))
        lines: list[str] = []
        text: dict[Node, str] = {}
        for node in nodes:
            text[node] = self._spell(node, text)
            if len(text[node]) > LONGEST_UNNAMED or (node.args and uses[node] > 1):
                lines.append(f"const {INTEGER_TYPES[node.type]} T{len(lines)} = {text[node]};")
                text[node] = f"T{len(lines) - 1}"
        return lines, text

    def _spell(self, node: Node, text: Mapping[Node, str]) -> str:
        if isinstance(node.detail, int):
            return str(node.detail).lower() if node.type is Type.BOOL else integer_literal(node.detail, node.type)
        if isinstance(bound := node.detail, ArrayBound):
            owner, dimension = f"v[{self._variables[bound.array]}]", bound.dimension
            return f"index::upper_bound({owner}, {dimension})" if bound.upper else f"{owner}.lower[{dimension}]"
        if node.op in READS:
            array, subscripts = node.access.array, ", ".join(_sum(each, text) for each in node.access.subscripts)
            value = f"element(v[{self._variables[array]}], {array.element_bytes}, {{{subscripts}}})"
            return f"({value} != 0)" if node.type is Type.BOOL else value
        if node.op is Op.IOTA:
            return f"at[{self._axes[node.axis]}]"
        return spell_plainly(node.op, node.type, node.args[0].type, [text[arg] for arg in node.args])


def spell_plainly(op: Op, type: Type, given: Type, args: Sequence[str]) -> str:
    """A choice, a comparison, or an operation on integers or logicals. `given` is the type of the first operand."""
    match op:
        case Op.SELECT:
            return f"({args[0]} ? {args[1]} : {args[2]})"
        case Op.CONVERT:
            return f"{INTEGER_TYPES[type]}({args[0]})"
        case Op.NOT:
            return ("!" if type is Type.BOOL else "~") + args[0]
        case op if op in _OPERATORS:
            is_logical = given is Type.BOOL and op in _LOGICAL
            return f"({args[0]} {_LOGICAL[op] if is_logical else _OPERATORS[op]} {args[1]})"
    return f"index::{op.label}<{INTEGER_TYPES[type]}>({', '.join(args)})"


def _sum(subscript: Index, text: Mapping[Node, str]) -> str:
    terms = [_term([text[factor] for factor in factors], coefficient) for factors, coefficient in subscript.terms]
    if subscript.constant or not terms:
        terms.append(_wrapped(subscript.constant))
    return " + ".join(terms).replace("+ -", "- ")


def _wrapped(number: int) -> str:
    """Multiplying out can take a part of a subscript past 64 bits, although the whole fits."""
    return str(number) if abs(number) < 2**63 else integer_literal(int(representable(number, Type.I64)), Type.I64)


def _term(factors: Sequence[str], coefficient: int) -> str:
    """The first factor is widened, unless it is an Index already, so that the product has 64 bits."""
    first, *others = factors
    if not first.startswith(("at[", "element(")):
        first = f"Index{{{first}}}"
    if abs(coefficient) != 1:
        others.append(_wrapped(abs(coefficient)))
    product = " * ".join([first, *others])
    return f"-{product}" if coefficient < 0 else product
