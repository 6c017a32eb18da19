"""The designs that time one shim channel, one kernel, or a copy."""

from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.validation import text
from benchmarks.validation.gemm import Precision
from benchmarks.validation.harness import Array, Case

_OBJECT_WORDS = 1024
_OBJECT = text.memref(_OBJECT_WORDS)
_COPY = "void copy(int32* from, int32* to) { copy_object(from, to); }"


def shim_task(words: int, reads: bool) -> Case:
    """One task, to or from a core that never holds it up."""
    ends, whole = ["%t0_0", "%t0_2"] if reads else ["%t0_2", "%t0_0"], text.memref(words)
    take = text.holding("x", "x", "Consume" if reads else "Produce", _OBJECT)
    lines = [
        text.fifo("x", ends[0], ends[1:], _OBJECT),
        text.core("%t0_2", text.repeat("i", words // _OBJECT_WORDS, take)),
        text.sequence([text.transfer("x", "X", whole, 0, 0, [(words, 1)], token=True), text.wait("x")], X=whole),
    ]
    return Case(text.device(lines), (), lambda: [np.zeros(words, np.int32)], lambda x: bool(x.all()) != reads)


def copy(words: int, channels: int, through_cores: bool, passes: int = 1) -> Case:
    """Each channel reads its part `passes` times, and writes it during the last."""
    whole, part = text.memref(words), words // channels
    lines, starts, waits = [text.declare("copy", _OBJECT, _OBJECT)], [], []
    for number in range(channels):
        column, second = divmod(number, 2)
        shim, x, y = f"%t{column}_0", f"x{number}", f"y{number}"
        middle = f"%t{column}_{2 + second if through_cores else 1}"
        lines += [text.fifo(x, shim, [middle], _OBJECT), text.fifo(y, middle, [shim], _OBJECT)]
        write = text.holding("y", y, "Produce", _OBJECT, text.call("copy", x=_OBJECT, y=_OBJECT))
        looks = text.repeat("i", (passes - 1) * part // _OBJECT_WORDS, text.holding("x", x, "Consume", _OBJECT))
        writes = text.repeat("j", part // _OBJECT_WORDS, text.holding("x", x, "Consume", _OBJECT, write))
        lines.append(text.core(middle, looks, writes) if through_cores else text.link([x], y))
        starts.append(text.transfer(x, "X", whole, 2 * second, number * part, [(passes, 0), (1, 0), (1, 0), (part, 1)]))
        starts.append(text.transfer(y, "Y", whole, 2 * second + 1, number * part, [(part, 1)], token=True))
        waits.append(text.wait(y))
    design = text.device([*lines, text.sequence(starts + waits, X=whole, Y=whole)])
    return Case(design, (_COPY,), lambda: [np.arange(words, dtype=np.int32), np.zeros(words, np.int32)], np.array_equal)


def calls_on_one_core(
    kernels: dict[str, str], buffers: Sequence[Array], calls: int, is_right: Callable[..., bool], **counts: int
) -> Case:
    """One core calls the last kernel on three objects, and any counts. A kernel before it clears the third."""
    *clears, kernel = kernels
    words = {name: buffer.nbytes // 4 for name, buffer in zip("abc", buffers, strict=True)}
    kinds = {name: text.memref(count) for name, count in words.items()}
    arguments = kinds | dict.fromkeys(counts, "i32")
    work = [f"%{name} = arith.constant {count} : i32" for name, count in counts.items()]
    work += [text.call(clear, c=kinds["c"]) for clear in clears]
    work.append(text.repeat("i", calls, text.call(kernel, **arguments)))
    lines = [*(text.declare(clear, kinds["c"]) for clear in clears), text.declare(kernel, *arguments.values())]
    steps = []
    for number, (name, kind) in enumerate(kinds.items()):
        ends = ["%t0_2", "%t0_0"] if name == "c" else ["%t0_0", "%t0_2"]
        lines.append(text.fifo(name, ends[0], ends[1:], kind, "1"))
        work = [text.holding(name, name, "Produce" if name == "c" else "Consume", kind, *work)]
        steps.append(text.transfer(name, name, kind, number, 0, [(words[name], 1)], token=name == "c"))
    lines += [text.core("%t0_2", *work), text.sequence([steps[2], *steps[:2], text.wait("c")], **kinds)]
    return Case(text.device(lines), tuple(kernels.values()), lambda: buffers, is_right)


def scale(kernel: str, bits: int, calls: int) -> Case:
    name, x = f"{kernel}_{bits}", np.arange(1024).astype(f"int{bits}")
    definition = f"void {name}(int{bits}* x, int32*, int{bits}* y, int n) {{ {kernel}<int{bits}>(x, y, 77, n); }}"
    buffers = [x, np.zeros(8, np.int32), np.zeros_like(x)]
    return calls_on_one_core({name: definition}, buffers, calls, lambda x, _, y: np.array_equal(y, 77 * x), n=x.size)


def empty_call(calls: int) -> Case:
    definition = "void nothing(int32*, int32*, int32*) {}"
    return calls_on_one_core({"nothing": definition}, [np.zeros(8, np.int32)] * 3, calls, lambda a, *_: not a.any())


def tile_product(precision: Precision, m: int, k: int, n: int, calls: int) -> Case:
    r, s, t = precision.shape

    def plain(tiled: Array, rows: int, columns: int) -> Array:
        tiles = tiled.reshape(-1, tiled.shape[1] // columns, rows, columns)
        return tiles.swapaxes(1, 2).reshape(tiled.shape).astype(np.float64)

    def is_right(a: Array, b: Array, c: Array) -> bool:
        product = plain(precision.decode(a), r, s) @ plain(precision.decode(b), s, t)
        return np.array_equal(plain(c, r, t), calls * product)

    return calls_on_one_core(precision.kernels(m, k, n), precision.buffers(m, k, n), calls, is_right)
