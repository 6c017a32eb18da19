"""The pieces of a design in the aie dialect."""

from collections.abc import Iterable, Sequence

Dimensions = Sequence[tuple[int, int]]  # sizes and strides, outermost first


def device(lines: Iterable[str]) -> str:
    tiles = [f"%t{column}_{row} = aie.tile({column}, {row})" for column in range(4) for row in range(6)]
    return "\n".join(["module {", "aie.device(npu1) {", *tiles, *lines, "}", "}", ""])


def memref(count: int, element: str = "i32") -> str:
    return f"memref<{count}x{element}>"


def fifo(name: str, source: str, targets: Sequence[str], kind: str, depth: str = "2", layout: Dimensions = ()) -> str:
    if layout:
        source += " dimensionsToStream [" + ", ".join(f"<size = {n}, stride = {step}>" for n, step in layout) + "]"
    return f"aie.objectfifo @{name}({source}, {{{', '.join(targets)}}}, {depth}) : !aie.objectfifo<{kind}>"


def link(sources: Sequence[str], target: str, elements: int = 0) -> str:
    offsets = [number * elements for number in range(len(sources))] if len(sources) > 1 else []
    return f"aie.objectfifo.link [{', '.join('@' + name for name in sources)}] -> [@{target}] ({offsets} [])"


def declare(kernel: str, *kinds: str) -> str:
    return f'func.func private @{kernel}({", ".join(kinds)}) attributes {{link_with = "kernels.o"}}'


def call(kernel: str, **objects: str) -> str:
    return f"func.call @{kernel}({', '.join('%' + name for name in objects)}) : ({', '.join(objects.values())}) -> ()"


def holding(value: str, name: str, port: str, kind: str, *body: str) -> str:
    acquire = f"%{value} = aie.objectfifo.acquire @{name}({port}, 1) : {kind}"
    return "\n".join([acquire, *body, f"aie.objectfifo.release @{name}({port}, 1)"])


def repeat(counter: str, trips: int, *body: str) -> str:
    head = f"%{counter}_end = arith.constant {trips} : index\nscf.for %{counter} = %zero to %{counter}_end step %one {{"
    return "\n".join([head, *body, "}"])


def core(tile: str, *body: str, stack: int = 1024) -> str:
    constants = "%zero = arith.constant 0 : index\n%one = arith.constant 1 : index"
    return "\n".join([f"aie.core({tile}) {{", constants, *body, "aie.end", f"}} {{stack_size = {stack} : i32}}"])


def sequence(steps: Iterable[str], **buffers: str) -> str:
    arguments = ", ".join(f"%{name} : {kind}" for name, kind in buffers.items())
    return "\n".join([f"aie.runtime_sequence({arguments}) {{", *steps, "}"])


def transfer(
    name: str, buffer: str, kind: str, descriptor: int, offset: int, dimensions: Dimensions, token: bool = False
) -> str:
    sizes, strides = zip(*[(1, 0)] * (4 - len(dimensions)), *dimensions, strict=True)
    return (
        f"aiex.npu.dma_memcpy_nd(%{buffer}[0, 0, 0, {offset}]{list(sizes)}{list(strides)}) "
        f"{{id = {descriptor} : i64, issue_token = {str(token).lower()}, metadata = @{name}}} : {kind}"
    )


def wait(name: str) -> str:
    return f"aiex.npu.dma_wait {{symbol = @{name}}}"
