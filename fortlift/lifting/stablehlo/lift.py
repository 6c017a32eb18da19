"""Runs a module's entry function on symbolic tensors, with its calls inlined."""

from collections import ChainMap
from collections.abc import Mapping, Sequence

from fortlift.diagnostics import Position
from fortlift.frontend.stablehlo.module import Element, Function, HloBlock, Instruction, Module, TensorType
from fortlift.frontend.stablehlo.reader import symbol
from fortlift.lifting.stablehlo import contractions, control, elementwise, indexing, layout, reductions, searches
from fortlift.lifting.stablehlo.tensors import IterationSpace, Tensor, Tensors
from fortlift.lifting.stablehlo.use import Lifter, OpUse
from fortlift.tensor.graph import Array, Program
from fortlift.tensor.model import Model
from fortlift.tensor.rewrite import redirect
from fortlift.tensor.verify import verify

WITH_BODIES = reductions.LIFTERS | searches.LIFTERS | control.LIFTERS
LIFTERS = elementwise.LIFTERS | layout.LIFTERS | indexing.LIFTERS | contractions.LIFTERS | WITH_BODIES
DEEPEST = 50
MOST_OPERATIONS = 50_000


def lift_module(module: Module) -> Model:
    entry, tensors = module.entry, Tensors()
    types = [type for _, type in entry.block.parameters]
    inputs = [tensors.argument(f"input_{number}", type) for number, type in enumerate(types)]
    outputs = [tensors.argument(f"output_{number}", type) for number, type in enumerate(entry.result_types)]
    results = _Interpreter(module, tensors).call(entry, list(map(Tensor, types, inputs)))
    direct = _deliver(tensors, results, outputs, entry.block.body[-1].position)
    graphs = tuple(redirect(tensors.build, graph, direct) for graph in tensors.graphs)
    temporaries = tuple(array for array in tensors.temporaries if array not in direct)
    program = Program(entry.position, (*inputs, *outputs, *tensors.constants), temporaries, graphs)
    verify(program)
    declared = zip(inputs + outputs, (*types, *entry.result_types), strict=True)
    dtypes = {array: type.element.dtype for array, type in declared}
    return Model(entry.name, program, tuple(inputs), tuple(outputs), tensors.constants, dtypes)


def _deliver(
    tensors: Tensors, results: Sequence[Tensor], outputs: Sequence[Array], position: Position
) -> dict[Array, Array]:
    """Copies results to their outputs, except for the temporaries that an output can stand in for."""
    direct: dict[Array, Array] = {}
    for result, output in zip(results, outputs, strict=True):
        array, reads_back_signed = result.source, result.type.element in (Element.UI8, Element.UI16)
        if isinstance(array, Array) and not (array.variable or array in direct or reads_back_signed):
            direct[array] = output
        else:
            space = IterationSpace(tensors, position)
            at = space.over(result.type.shape)
            space.store((output, at, tensors.read(result, at)))
    return direct


class _Interpreter:
    def __init__(self, module: Module, tensors: Tensors) -> None:
        self._module, self._tensors = module, tensors
        self._lifters: dict[str, Lifter] = LIFTERS | {"call": self._call, "composite": self._composite}
        self._depth = 0
        self._operations = 0

    def call(self, function: Function, arguments: Sequence[Tensor]) -> Sequence[Tensor]:
        results = self._run(function.block, arguments, {})
        _same_types(function.block.body[-1], f"@{function.name} must give", function.result_types, results)
        return results

    def _run(self, block: HloBlock, arguments: Sequence[Tensor], outer: Mapping[str, Tensor]) -> Sequence[Tensor]:
        *body, last = block.body
        last.expect(self._depth < DEEPEST, f"calls are recursive, or they and regions are nested over {DEEPEST} deep")
        own = {name: tensor for (name, _), tensor in zip(block.parameters, arguments, strict=True)}
        last.expect(len(own) == len(arguments), "two parameters of its block have one name")
        values = ChainMap(own, dict(outer))
        self._depth += 1
        for instruction in body:
            for name, tensor in zip(instruction.results, self._lift(instruction, values), strict=True):
                instruction.expect(name not in own, f"{name} is defined twice")
                own[name] = tensor
        self._depth -= 1
        return _operands(last, values)

    def _lift(self, instruction: Instruction, values: Mapping[str, Tensor]) -> Sequence[Tensor]:
        self._operations += 1
        instruction.expect(self._operations <= MOST_OPERATIONS, f"the model has over {MOST_OPERATIONS} operations")
        instruction.expect(instruction.name in self._lifters, "this operation is not supported")
        instruction.expect(not instruction.regions or instruction.name in WITH_BODIES, "it takes no body")
        use = OpUse(self._tensors, instruction, _operands(instruction, values), values, self._run)
        with self._tensors.build.at(instruction.position):
            results = self._lifters[instruction.name](use)
        instruction.expect(not use.unread, f"the attribute {min(use.unread, default='')[:40]} is not supported")
        _same_types(instruction, "its type says that it gives", instruction.result_types, results)
        return results

    def _call(self, use: OpUse, attribute: str = "callee") -> Sequence[Tensor]:
        name = use.attribute(attribute, symbol)
        use.expect(name in self._module.functions, f"there is no function @{name[:60]}")
        function = self._module.functions[name]
        _same_types(use.instruction, f"@{name} takes", [type for _, type in function.block.parameters], use.operands)
        return self.call(function, use.operands)

    def _composite(self, use: OpUse) -> Sequence[Tensor]:
        """It means what its decomposition does."""
        use.unread.clear()
        return self._call(use, "decomposition")


def _operands(instruction: Instruction, values: Mapping[str, Tensor]) -> list[Tensor]:
    for name in instruction.operands:
        instruction.expect(name in values, f"{name[:60]} is not defined")
    operands = [values[name] for name in instruction.operands]
    if instruction.operand_types is not None:
        _same_types(instruction, "its type says that it takes", instruction.operand_types, operands)
    return operands


def _same_types(instruction: Instruction, claim: str, stated: Sequence[TensorType], tensors: Sequence[Tensor]) -> None:
    found = [tensor.type for tensor in tensors]
    if found != list(stated):
        wanted, got = (", ".join(map(str, types)) or "nothing" for types in (stated, found))
        raise instruction.error(f"{claim} {wanted}, but here that is {got}")
