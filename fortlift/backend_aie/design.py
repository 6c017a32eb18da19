"""What the template needs to write a design in MLIR-AIE's aie dialect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

from fortlift.hlaie import ir
from fortlift.hostcode.citations import cite
from fortlift.hostcode.names import CppNames
from fortlift.loops.text import indented

PIPELINE_STATE_BYTES = 128  # at least the size of core::State
PRODUCT_STATE_BYTES = 192  # and of product::State


@dataclass(frozen=True)
class _Operand:
    text: str
    type: str


def mlir_fields(design: ir.Design) -> dict[str, object]:
    word = design.device.word_bytes
    words = {stream.name: stream.bytes // word for stream in design.streams}
    functions: dict[str, str] = {}
    cores = [_CoreWriter(design, kernel, words, functions).fields() for kernel in design.kernels]
    return {
        "design": design,
        "positions": dict.fromkeys(cite(routine.position) for routine in design.firmware[0].routines),
        "tiles": {_tile_name(part): part.place for part in design.parts.values()},
        "tile_of": {name: _tile_name(part) for name, part in design.parts.items()},
        "words": words,
        "functions": functions,
        "links": [_link(junction, words) for memory in design.memories for junction in memory.junctions],
        "cores": cores,
    }


def _tile_name(part: ir.ExternalOp | ir.MemoryOp | ir.KernelOp) -> str:
    assert part.place
    if isinstance(part, ir.KernelOp):
        return f"pe{part.place.column}_{part.place.row}"
    return f"mem{part.place.column}" if isinstance(part, ir.MemoryOp) else f"shim{part.place.column}"


def _link(junction: ir.Junction, words: Mapping[str, int]) -> str:
    sides = junction.inputs, junction.outputs
    names = (f"[{', '.join(f'@{name}' for name in side)}]" for side in sides)
    starts = (accumulate((words[name] for name in side[:-1]), initial=0) for side in sides)
    offsets = (str(list(start) if len(side) > 1 else []) for side, start in zip(sides, starts, strict=True))
    return f"{' -> '.join(names)} ({' '.join(offsets)})"


def _memref(words: int) -> str:
    return f"memref<{words}xi32>"


class _CoreWriter:
    """Adds each function that the kernel calls to `functions`, with the types of its operands."""

    def __init__(
        self, design: ir.Design, kernel: ir.KernelOp, words: Mapping[str, int], functions: dict[str, str]
    ) -> None:
        self._device, self._kernel, self._firmware = design.device, kernel, design.firmware[kernel.stage]
        self._words, self._functions, self._fresh = words, functions, CppNames().fresh

    def fields(self) -> dict[str, object]:
        device, firmware, tile = self._device, self._firmware, _tile_name(self._kernel)
        scratch = max(firmware.scratch_bytes, device.vector_bytes)
        state = PRODUCT_STATE_BYTES if firmware.multiplier else PIPELINE_STATE_BYTES
        parameters = device.vector_bytes if firmware.chain_bytes else device.parameter_bytes  # chains have none
        sizes = zip(ir.OWN_BUFFERS, (parameters, state, scratch), strict=True)
        buffers = {name: _Operand(f"%{name}_{tile}", _memref(size // device.word_bytes)) for name, size in sizes}
        body = list(self._lines(self._kernel.body, buffers))
        return {"tile": tile, "stack_bytes": firmware.stack_bytes, "body": body, **buffers}

    def _lines(self, body: ir.Operations, held: Mapping[str, _Operand]) -> Iterator[str]:
        for operation in body:
            match operation:
                case ir.StreamReadOp(stream, name, inner) | ir.StreamWriteOp(stream, name, inner):
                    port = f"@{stream}({'Consume' if isinstance(operation, ir.StreamReadOp) else 'Produce'}, 1)"
                    own = _Operand(f"%{self._fresh(name)}", _memref(self._words[stream]))
                    yield f"{own.text} = aie.objectfifo.acquire {port} : {own.type}"
                    yield from self._lines(inner, {**held, name: own})
                    yield f"aie.objectfifo.release {port}"
                case ir.RepeatOp():
                    yield from self._loop(operation, held)
                case ir.CallOp(function, names):
                    symbol, operands = f"{self._firmware.symbol}_{function}", [held[name] for name in names]
                    types = self._functions[symbol] = ", ".join(each.type for each in operands)
                    yield f"func.call @{symbol}({', '.join(each.text for each in operands)}) : ({types}) -> ()"

    def _loop(self, loop: ir.RepeatOp, held: Mapping[str, _Operand]) -> Iterator[str]:
        counter, state = f"%{self._fresh(loop.counter)}", held["state"]
        yield f"{counter}_due = memref.load {state.text}[%c{loop.word}] : {state.type}"
        yield f"{counter}_end = arith.index_cast {counter}_due : i32 to index"
        yield f"scf.for {counter}_index = %c0 to {counter}_end step %c1 {{"
        if any(isinstance(each, ir.CallOp) and loop.counter in each.operands for each in ir.operations_in(loop.body)):
            yield f"  {counter} = arith.index_cast {counter}_index : index to i32"
        yield from indented(self._lines(loop.body, {**held, loop.counter: _Operand(counter, "i32")}))
        yield "}"
