"""Reads a module's functions. What the operations mean, and whether their shapes agree, is left to lifting."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fortlift.diagnostics import FortliftError, Position
from fortlift.encoding import decode, require_text
from fortlift.frontend.mlir import Group, Item, Operation, parse_mlir, split_at_commas, tokens
from fortlift.frontend.stablehlo import skainet
from fortlift.frontend.stablehlo.attributes import attributes_of, spelled
from fortlift.frontend.stablehlo.literals import shortened, tensor_type
from fortlift.frontend.stablehlo.module import Function, HloBlock, Instruction, Module, TensorType

_SYNONYMS = {
    "func.return": "return",
    "func.call": "call",
    "arith.constant": "constant",
    "util.optimization_barrier": "optimization_barrier",
}
_BYTECODE = b"ML\xefR"

Parameters = tuple[tuple[str, TensorType], ...]


def read_module(path: Path) -> Module:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise FortliftError(f"cannot read {path}: {error.strerror}") from None
    return decode_module(data, path)


def decode_module(data: bytes, path: Path) -> Module:
    if data.startswith(_BYTECODE):
        raise FortliftError(f"{path} is MLIR bytecode; export the module as text")
    text = re.sub(r"\r\n?", "\n", decode(data))
    require_text(text, str(path))
    return parse_module(text, str(path))


def parse_module(text: str, file: str) -> Module:
    comments = skainet.fusion_comments(text, file)
    operations = parse_mlir(text, file)
    starts = [each.position.line for each in _everything(operations) if each.results]
    for line in comments:
        if starts.count(line) != 1:
            raise FortliftError("cannot tell which operation this 'fused with' comment changes", Position(file, line))
    functions: dict[str, Function] = {}
    public = []
    for operation in _functions(operations):
        try:
            function = _function(operation, comments)
        except ValueError as fault:
            raise operation.error(str(fault)) from None
        if functions.setdefault(function.name, function) is not function:
            raise operation.error(f"@{function.name} is defined twice")
        if "private" not in operation.items and operation.attributes.get("sym_visibility") != ('"private"',):
            public.append(function)
    entries = [function for function in public if function.name == "main"] or public
    if len(entries) != 1:
        complaint = "there are several public functions, and none is @main" if public else "there is no public function"
        raise FortliftError(complaint, public[1].position if public else Position(file, 1))
    return Module(functions, entries[0])


def symbol(text: str) -> str:
    return text.removeprefix("@").strip('"')


def _everything(operations: Sequence[Operation]) -> Iterator[Operation]:
    for operation in operations:
        yield operation
        for region in operation.regions:
            yield from _everything(region)


def _functions(operations: Sequence[Operation]) -> Iterator[Operation]:
    for operation in operations:
        if operation.name in ("module", "builtin.module"):
            yield from _functions([inner for region in operation.regions for inner in region])
        elif operation.name == "func.func":
            yield operation
        elif not operation.name.startswith("#loc"):
            raise operation.error("only functions are supported at the top of a module")


def _function(operation: Operation, comments: Mapping[int, str]) -> Function:
    if len(operation.regions) != 1:
        raise ValueError("expected a body")
    generic = "function_type" in operation.attributes
    signature = operation.attributes["function_type"] if generic else operation.items
    names = tokens(operation.attributes.get("sym_name", ())) if generic else tokens(signature, "@")
    before, after = _around(signature, "->")
    lists = [item for item in before if isinstance(item, Group) and item.bracket == "("]
    if not names or len(lists) != 1:
        raise ValueError("expected a name and a list of parameters")
    block = _block(operation.regions[0], () if generic else _parameters(lists[0]), comments)
    if generic and _types(lists) != tuple(type for _, type in block.parameters):
        raise ValueError("its function_type disagrees with the parameters of its block")
    results = _types([item for item in after if item != "attributes"])
    return Function(symbol(names[0]), block, results, operation.position)


def _block(operations: Sequence[Operation], parameters: Parameters, comments: Mapping[int, str]) -> HloBlock:
    if operations[0].name.startswith("^") and len(operations) > 1:
        parameters += tuple(each for group in operations[0].groups("(") for each in _parameters(group))
        operations = operations[1:]
    body = []
    for operation in operations:
        try:
            body.append(_instruction(operation, comments))
        except ValueError as fault:
            raise operation.error(str(fault)) from None
    for instruction in body[:-1]:
        instruction.expect(instruction.name != "return", "operations follow it")
    body[-1].expect(body[-1].name == "return", "expected a return after it")
    return HloBlock(parameters, tuple(skainet.unfused(body, comments)))


def _instruction(operation: Operation, comments: Mapping[int, str]) -> Instruction:
    name = _SYNONYMS.get(operation.name, operation.name.removeprefix("stablehlo."))
    if name.startswith("^"):
        raise ValueError("a body must be one block, which ends in a return")
    if name == "while" and "cond" in operation.items:
        return _while(operation, comments)
    items, reducer = _around(operation.items, "reducer")
    head, signature = _around(items, ":")
    operands = tuple(tokens(head, "%"))
    operand_types, result_types = _signature(name, signature, len(operation.results))
    pairs = [_parameters(group) for group in reducer if isinstance(group, Group)]
    if len(pairs) != len(reducer) or any(len(pair) != 2 for pair in pairs):
        raise ValueError("expected two parameters in each of the reducer's lists")
    if name == "reduce" and "init" in tokens(head):  # the custom syntax pairs each input with its initial value
        operands = operands[::2] + operands[1::2]
    parameters = tuple(pair[side] for side in (0, 1) for pair in pairs)
    regions = tuple(_block(region, parameters, comments) for region in operation.regions)
    attributes = attributes_of(name, operation, head)
    results, position = operation.results, operation.position
    instruction = Instruction(name, results, operands, result_types, operand_types, attributes, regions, position)
    return _with_explicit_reducer(instruction)


def _while(operation: Operation, comments: Mapping[int, str]) -> Instruction:
    """The custom syntax, `while(%i = %start) : type cond {...} do {...}`, names its regions' parameters only once."""
    head, signature = _around(_around(operation.items, "cond")[0], ":")
    types, names = _types([item for item in signature if item != "attributes"]), tokens(head, "%")
    if not len(names) == 2 * len(types) == 2 * len(operation.results):
        raise ValueError("expected a name, a first value and a type for each result")
    regions = tuple(
        _block(region, tuple(zip(names[::2], types, strict=True)), comments) for region in operation.regions
    )
    attributes = attributes_of("while", operation, ())
    return Instruction(
        "while", operation.results, tuple(names[1::2]), types, types, attributes, regions, operation.position
    )


def _signature(
    name: str, items: Sequence[Item], results: int
) -> tuple[tuple[TensorType, ...] | None, tuple[TensorType, ...]]:
    """The types of the operands, if they are given, and of the results."""
    operands, given = (_types(side) for side in _around(items, "->"))
    if "->" in items or not results:
        if len(given) != results:
            raise ValueError(f"it defines {results} values, but gives types for {len(given)}")
        return operands, given
    if name == "select" and len(operands) == 2 and results == 1:
        return (*operands, operands[1]), operands[1:]
    if len(operands) != results:
        raise ValueError("expected ':' and the type of its result")
    return None, operands


def _with_explicit_reducer(instruction: Instruction) -> Instruction:
    """Spells out `applies stablehlo.add`."""
    attributes = dict(instruction.attributes)
    if (combiner := attributes.pop("applies", None)) is None:
        return instruction
    instruction.expect(len(instruction.results) == 1, "'applies' takes one input")
    scalar, place = TensorType((), instruction.result_types[0].element), instruction.position
    name = combiner.removeprefix("stablehlo.")
    combine = Instruction(name, ("'both",), ("'left", "'right"), (scalar,), None, {}, (), place)
    finish = Instruction("return", (), combine.results, (), None, {}, (), place)
    block = HloBlock(tuple((operand, scalar) for operand in combine.operands), (combine, finish))
    return replace(instruction, attributes=attributes, regions=(*instruction.regions, block))


def _around(items: Sequence[Item], word: str) -> tuple[Sequence[Item], Sequence[Item]]:
    place = items.index(word) if word in items else len(items)
    return items[:place], items[place + 1 :]


def _types(items: Sequence[Item]) -> tuple[TensorType, ...]:
    match items:
        case [Group("(") as group]:
            return tuple(map(_type, group.parts))
    return tuple(map(_type, split_at_commas(items)))


def _type(items: Sequence[Item]) -> TensorType:
    """Attributes and a location may follow it."""
    items, _ = _around(items, "loc")
    return tensor_type(spelled([item for item in items if not (isinstance(item, Group) and item.bracket == "{")]))


def _parameters(group: Group) -> Parameters:
    found = []
    for part in group.parts:
        match part:
            case [str(name), ":", *type] if name.startswith("%"):
                found.append((name, _type(type)))
            case _:
                raise ValueError(f"expected a parameter and its type, found '{shortened(spelled(part))}'")
    return tuple(found)
