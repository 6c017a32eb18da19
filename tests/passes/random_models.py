"""Random StableHLO functions, in which any value may feed any later one."""

import math
import random

from tests.stablehlo.cases import body_of
from tests.stablehlo.modules import spelled_out


def type_of(shape) -> str:
    return f"<{'x'.join([*map(str, shape), 'f32'])}>"


class Writer:
    def __init__(self, choose: random.Random) -> None:
        self.choose = choose
        self.shapes: dict[str, list[int]] = {}
        self.parameters: list[str] = []
        self.lines: list[str] = []

    def define(self, operation: str, operands: list[str], shape) -> str:
        name = f"%v{len(self.shapes)}"
        types = ", ".join(type_of(self.shapes[each]) for each in operands)
        self.lines.append(f"{name} = {operation.replace('$', ', '.join(operands))} : ({types}) -> {type_of(shape)}")
        self.shapes[name] = list(shape)
        return name

    def with_shape(self, shape) -> str:
        """An earlier value, a new parameter or a constant."""
        earlier = [name for name, own in self.shapes.items() if own == list(shape)]
        if earlier and self.choose.random() < 0.6:
            return self.choose.choice(earlier)
        name, kind = f"%v{len(self.shapes)}", self.choose.randrange(4)
        self.shapes[name] = list(shape)
        if kind < 2:
            self.parameters.append(f"{name}: {type_of(shape)}")
        else:
            halves = ["0080", "803F", "00C0", "4040", "CD3E"]
            data = "".join("0000" + self.choose.choice(halves) for _ in range(math.prod(shape) if kind == 2 else 1))
            self.lines.append(f'{name} = s.constant dense<"0x{data}"> : {type_of(shape)}')
        return name

    def step(self, x: str) -> str:
        choose, shape = self.choose, self.shapes[x]
        rank, size = len(shape), math.prod(shape)
        d = choose.randrange(rank) if rank else 0

        def resized(extent: int) -> list[int]:
            return [*shape[:d], extent, *shape[d + 1 :]]

        def only_at(value, otherwise) -> list:
            return [value if n == d else otherwise for n in range(rank)]

        kinds = ["unary", "binary", "binary", "reshape", "reshape"] + ["broadcast"] * (size < 60 and rank < 4)
        kinds += ["transpose", "reverse", "slice", "reduce", "dot", "window", "gather"] * bool(rank)
        match choose.choice(kinds + ["pad", "concatenate"] * (rank > 0 and size < 60)):
            case "unary":
                return self.define(f"s.{choose.choice(['negate', 'abs', 'sqrt', 'floor'])} $", [x], shape)
            case "binary":
                operation = choose.choice(["add", "subtract", "multiply", "divide", "maximum"])
                return self.define(f"s.{operation} $", choose.sample([x, self.with_shape(shape)], 2), shape)
            case "reshape":
                new = []
                for _ in range(choose.randrange(3)):
                    new.append(choose.choice([n for n in range(1, size + 1) if size % n == 0]))
                    size //= new[-1]
                return self.define("s.reshape $", [x], [*new, size])
            case "broadcast":
                places = [n + (n >= d) for n in range(rank)]
                return self.define(f"s.broadcast_in_dim $, dims = {places}", [x], [*shape[:d], 3, *shape[d:]])
            case "transpose":
                order = choose.sample(range(rank), rank)
                return self.define(f"s.transpose $, dims = {order}", [x], [shape[n] for n in order])
            case "reverse":
                return self.define(f"s.reverse $, dims = [{d}]", [x], shape)
            case "slice":
                start, stride = choose.randrange(shape[d]), choose.randint(1, 2)
                ranges = ", ".join(f"{start}:{n}:{stride}" if k == d else f"0:{n}" for k, n in enumerate(shape))
                return self.define(f"s.slice $ [{ranges}]", [x], resized(len(range(start, shape[d], stride))))
            case "pad":
                gap = choose.randrange(2)
                widths = f"low = {only_at(1, 0)}, high = {only_at(2, 0)}, interior = {only_at(gap, 0)}"
                extent = 3 + shape[d] + gap * (shape[d] - 1)
                return self.define(f"s.pad $, {widths}", [x, self.with_shape([])], resized(extent))
            case "concatenate":
                extent = choose.choice([1, shape[d]])
                parts = choose.sample([x, self.with_shape(resized(extent))], 2)
                return self.define(f"s.concatenate $, dim = {d}", parts, resized(shape[d] + extent))
            case "reduce":
                body = body_of(choose.choice(["add", "maximum"]))
                operation = f'"s.reduce"($) {{dimensions = array<i64: {d}>}} {body}'
                return self.define(operation, [x, self.with_shape([])], shape[:d] + shape[d + 1 :])
            case "dot":
                other, kept = self.with_shape([shape[d], 4]), shape[:d] + shape[d + 1 :]
                return self.define(f"s.dot_general $, contracting_dims = [{d}] x [0]", [x, other], [*kept, 4])
            case "window":
                width, stride = min(2, shape[d]), choose.randint(1, 2)
                window = f"window_dimensions = {only_at(width, 1)}, window_strides = {only_at(stride, 1)}"
                operation = f'"s.reduce_window"($) {{{window}}} {body_of("add")}'
                return self.define(operation, [x, self.with_shape([])], resized((shape[d] - width) // stride + 1))
        source, name = self.with_shape([3]), f"%v{len(self.shapes)}"
        numbers = f"offset_dims = {[n for n in range(rank) if n != d]}, collapsed_slice_dims = [{d}]"
        numbers = f"#s.gather<{numbers}, start_index_map = [{d}], index_vector_dim = 1>"
        self.lines += [
            f"{name}_i = s.convert {source} : (<3xf32>) -> <3xi32>",
            f'{name} = "s.gather"({x}, {name}_i) {{dimension_numbers = {numbers}, slice_sizes = {resized(1)}}} '
            f": ({type_of(shape)}, <3xi32>) -> {type_of(resized(3))}",
        ]
        self.shapes[name] = resized(3)
        return name


def random_model(choose: random.Random) -> str:
    writer = Writer(choose)
    made = [writer.with_shape([choose.choice([1, 2, 3, 4, 6]) for _ in range(choose.randint(1, 3))])]
    for _ in range(choose.randint(1, 12)):
        made.append(writer.step(made[-1] if choose.random() < 0.8 else choose.choice(made)))
    results = [made[-1], *choose.sample(made, choose.randrange(2))]
    types = ", ".join(type_of(writer.shapes[name]) for name in results)
    head = f"func.func @main({', '.join(writer.parameters)}) -> ({types}) {{"
    return spelled_out("\n".join([head, *writer.lines, f"return {', '.join(results)} : {types}", "}"]))
