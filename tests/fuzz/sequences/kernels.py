"""The handful of loops that one build holds. Their bounds, arrays, scalars and some offsets are read at run time."""

import random
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

TYPES = ("integer(4)", "real(4)", "integer(8)", "real(8)")  # in the interpreter's order
I4, R4, I8, R8 = TYPES
INDICES = "ijkm"
COMPONENTS, FLAT = 3, 4  # dimensions besides the grid's three. A flat array is a whole one, seen with rank 1
# The types of a build's arrays, and the options that it needs.
_FLAVOURS = (
    ((I4,), ()),
    ((R4,), ()),
    ((I4, I8), ()),
    ((R4, I4), ()),
    ((R4,), ("-ffp-contract=off",)),
    ((I4,), ()),
    ((R4,), ()),
    ((I8,), ()),
    ((R8,), ("--real8=emulate",)),
    ((I4,), ()),
    ((R4,), ()),
)
_RANKS = (2, 3, 2, 1, 2, 3, 2)


@dataclass(frozen=True)
class Subscript:
    axis: int | None
    offset: int = 0
    parameter: int | None = None  # a run-time value that is added
    reach: int = 0  # up to so much more is added, from a table

    def __str__(self) -> str:
        terms = [] if self.axis is None else [INDICES[self.axis]]
        terms += [] if self.parameter is None else [f"p{self.parameter}"]
        terms += ["jumps(iand(i, 7))"] * bool(self.reach) + [str(self.offset)] * bool(self.offset)
        return " + ".join(terms).replace("+ -", "- ")


@dataclass(frozen=True)
class Operand:
    number: int
    type: str
    dimensions: tuple[int, ...]
    style: str  # of its dummy argument: explicit, assumed or pointer


@dataclass(frozen=True)
class Access:
    operand: Operand
    subscripts: tuple[Subscript, ...]

    def __str__(self) -> str:
        return f"x{self.operand.number}({', '.join(map(str, self.subscripts))})"


@dataclass
class Kernel:
    kind: str
    axes: tuple[int, ...]  # the innermost first
    type: str
    operands: list[Operand] = field(default_factory=list)
    reads: list[Access] = field(default_factory=list)
    writes: list[Access] = field(default_factory=list)
    parameters: int = 0
    body: list[str] = field(default_factory=list)
    reduction: str | None = None
    step: int = 1  # of the innermost loop
    directive: str = "target teams distribute parallel do"


@dataclass(frozen=True)
class Build:
    rank: int
    types: tuple[str, ...]
    options: tuple[str, ...]
    kernels: tuple[Kernel, ...]


class _Writer:
    """Writes one kernel. Integers wrap round, and reals stay small whole numbers, so every result is exact."""

    def __init__(self, rng: random.Random, kind: str, rank: int, types: tuple[str, ...]) -> None:
        self.rng, self.types, self.grid = rng, types, tuple(range(rank))
        self.kernel = Kernel(kind, self.grid, rng.choice(types))
        getattr(self, kind)()
        if rng.random() < 0.1 and kind != "strided":
            self.kernel.axes = self.kernel.axes[::-1]
        if kind != "on_cpu":
            self.kernel.directive = rng.choice((self.kernel.directive, "target teams loop"))
            self.kernel.directive += f" collapse({len(self.kernel.axes)})" * (rng.random() < 0.7)

    def operand(self, dimensions: tuple[int, ...] | None = None, type: str | None = None) -> Operand:
        style = self.rng.choice(("explicit", "assumed", "pointer"))
        operands = self.kernel.operands
        operands.append(Operand(len(operands) + 1, type or self.kernel.type, dimensions or self.grid, style))
        return operands[-1]

    def any_operand(self, dimensions: tuple[int, ...] | None = None) -> Operand:
        return self.operand(dimensions, self.rng.choice(self.types))

    def free(self, axis: int | None = None) -> Subscript:
        self.kernel.parameters += 1
        return Subscript(axis, parameter=self.kernel.parameters)

    def at(self, operand: Operand, changed: dict[int, Subscript] | None = None) -> Access:
        return Access(operand, tuple((changed or {}).get(each, Subscript(each)) for each in operand.dimensions))

    def shifted(self, operand: Operand) -> Access:
        return self.at(operand, {axis: self.free(axis) for axis in self.grid})

    def projected(self, operand: Operand) -> Access:
        """Just one plane, line or element serves all iterations, or two outer axes change places."""
        if len(self.grid) == 3 and self.rng.random() < 0.3:
            return self.at(operand, {1: Subscript(2), 2: Subscript(1)})
        fixed = self.rng.sample(self.grid, self.rng.choice((1, self.rng.randint(1, len(self.grid)))))
        return self.at(operand, {axis: self.free() for axis in fixed})

    def around(self, operand: Operand, count: int) -> list[Access]:
        """A stencil, with its own radius on each side."""
        rng = self.rng
        radii = [(-rng.choice((0, 1, 1, 1, 2, 3)), rng.choice((0, 1, 1, 1, 2, 4))) for _ in self.grid]
        if rng.random() < 0.1:
            radii[0] = rng.choice(((-17, 1), (0, 33)))
        points = [rng.sample(self.grid, rng.choice((1, 1, len(self.grid)))) for _ in range(count)]
        return [self.at(operand, {axis: Subscript(axis, rng.choice(radii[axis])) for axis in each}) for each in points]

    def value(self, access: Access) -> str:
        self.kernel.reads.append(access)
        if access.operand.type == self.kernel.type:
            return str(access)
        return self.converted(f"iand({access}, 31)" if "real" in self.kernel.type else str(access))

    def converted(self, text: str, type: str | None = None) -> str:
        type = type or self.kernel.type
        return f"{'real' if 'real' in type else 'int'}({text}, {type[-2]})"

    def mixture(self, terms: list[str], bound: int = 64) -> str:
        """Gives the name of a variable that depends on every term."""
        rng, kernel = self.rng, self.kernel
        factors = ["s * ", *(rng.choice(("", "", "3 * ")) for _ in terms[1:])]
        signs = ["", *(rng.choice((" + ", " - ")) for _ in terms[1:])]
        kernel.body.append("t = " + "".join(map("".join, zip(signs, factors, terms, strict=True))))
        if "real" in kernel.type:
            kernel.body.append(f"t = t - {bound} * aint(t * {1 / bound})")
        return "t"

    def store(self, target: Access, reads: list[Access], *others: str) -> None:
        value = self.mixture([*map(self.value, reads), *others])
        if target.operand.type != self.kernel.type:
            value = self.converted("iand(t, 31)" if "real" in target.operand.type else value, target.operand.type)
        conditions = ["", "if (t > 0) ", f"if ({INDICES[self.kernel.axes[-1]]} > 2) "]
        self.kernel.writes.append(target)
        self.kernel.body.append(f"{self.rng.choices(conditions, (40, 2, 1))[0]}{target} = {value}")

    def assign(self, target: Access, source: Access, sign: str = "") -> None:
        self.kernel.writes.append(target)
        self.kernel.body.append(f"{target} = {sign}{self.value(source)}")

    def stencil(self) -> None:
        reads = self.around(self.operand(), self.rng.randint(3, 6))
        self.store(self.at(self.operand()), reads + self.around(self.any_operand(), self.rng.randint(1, 2)))

    def several(self) -> None:
        source, kept = self.operand(), self.at(self.operand())
        self.store(self.shifted(self.any_operand()), [self.shifted(source), self.at(source), kept])
        self.store(kept, [kept, *self.around(source, 1)])

    def update(self) -> None:
        rng, target = self.rng, self.at(self.operand())
        spans = [(axis,) for axis in self.grid] + [(0, 1), (0, 2), (1, 2)] * (len(self.grid) == 3)
        reads = [target, *(self.at(self.any_operand(each)) for each in rng.sample(spans, min(2, len(spans))))]
        if rng.random() < 0.6:
            reads.append(self.projected(self.operand()))
        indices = rng.sample(self.grid, rng.randint(rng.random() < 0.7, len(self.grid)))
        self.store(target, reads, *(self.converted(INDICES[axis]) for axis in indices))

    def copy(self) -> None:
        for _ in range(self.rng.choice((1, 1, 2))):
            self.assign(self.at(self.operand()), self.shifted(self.operand()))

    def spread(self) -> None:
        self.assign(self.at(self.operand()), self.projected(self.operand()))

    def periodic(self) -> None:
        array = self.operand()
        self.assign(self.at(array), self.shifted(array))

    def boundary(self) -> None:
        array, across = self.operand(), self.rng.choice(self.grid)
        self.kernel.axes = tuple(axis for axis in self.grid if axis != across)
        if len(self.kernel.axes) == 2 and self.rng.random() < 0.2:
            self.kernel.axes = self.kernel.axes[self.rng.randrange(2) :][:1]
        fixed = [axis for axis in self.grid if axis not in self.kernel.axes]
        for _ in range(self.rng.randint(1, 2)):
            target, source = (self.at(array, {axis: self.free() for axis in fixed}) for _ in range(2))
            if self.rng.random() < 0.15:
                beside = Access(self.operand(), target.subscripts)
                self.store(target, [source, beside], self.converted(INDICES[self.kernel.axes[0]]))
            elif self.rng.random() < 0.2:
                self.kernel.writes.append(target)
                self.kernel.body.append(f"{target} = s")
            else:
                self.assign(target, source, self.rng.choice(("", "", "-")))

    def components(self) -> None:
        source, target = (self.operand((*self.grid, COMPONENTS)) for _ in range(2))
        if self.rng.random() < 0.4:
            self.kernel.axes += (COMPONENTS,)
            return self.store(self.at(target), [*self.around(source, 2), self.at(self.operand())])
        first, second, chosen = Subscript(None, 1), Subscript(None, 2), self.free()
        near = [Access(source, (*each.subscripts[:-1], chosen)) for each in self.around(source, 2)]
        self.store(self.at(target, {COMPONENTS: first}), [*near, self.at(target, {COMPONENTS: second})])
        self.assign(self.at(target, {COMPONENTS: second}), self.at(source, {COMPONENTS: first}))
        return None

    def flat(self) -> None:
        self.kernel.axes = (0,)
        source, target = (Access(self.operand((FLAT,)), (Subscript(0),)) for _ in range(2))
        self.store(target, [source, target]) if self.rng.random() < 0.5 else self.assign(target, source)

    def reduction(self) -> None:
        kernel, reads = self.kernel, self.around(self.operand(), 2)
        kernel.reduction = self.rng.choice(("+", "+", "max", "min"))
        if self.rng.random() < 0.5:
            reads.append(self.at(self.operand()))
            self.store(reads[-1], reads)
        term = self.mixture([*map(self.value, reads)], bound=8 if kernel.reduction == "+" else 512)
        kernel.body.append(f"r = r + {term}" if kernel.reduction == "+" else f"r = {kernel.reduction}(r, {term})")

    def strided(self) -> None:
        self.kernel.step = self.rng.choice((2, 3, -1))
        self.store(self.at(self.operand()), self.around(self.operand(), 2))

    def transposed(self) -> None:
        self.assign(self.at(self.operand()), self.at(self.operand(), {0: Subscript(1), 1: Subscript(0)}))

    def indirect(self) -> None:
        self.assign(self.at(self.operand()), self.at(self.operand(), {0: Subscript(0, reach=2)}))

    def on_cpu(self) -> None:
        target = self.at(self.operand())
        self.store(target, [target, *self.around(self.operand(), 1)])
        self.kernel.body[-1:] = ["!$omp critical", self.kernel.body[-1], "!$omp end critical"]


@cache
def build(number: int) -> Build:
    """Consecutive numbers take the ranks and the types in turn."""
    rng = random.Random(number)
    rank, (types, options) = _RANKS[number % len(_RANKS)], _FLAVOURS[number % len(_FLAVOURS)]
    # Mostly the kernels must fit one core together, and those of any other type than integer(4) are large.
    others = 2 if types == (I4,) or rng.random() < 0.15 else 1
    kinds = ["stencil", *rng.sample(("several", "components", "update"), others), "copy", "periodic", "on_cpu"]
    kinds += ["reduction"] * (others > 1 or rng.random() < 0.6)
    kinds += ["boundary", rng.choice(("boundary", "boundary", "flat", "spread"))] * (rank > 1)
    kinds += rng.sample(("strided", "indirect", "transposed")[: rank + 1], rng.random() < 0.4)
    return Build(rank, types, options, tuple(_Writer(rng, kind, rank, types).kernel for kind in kinds))


def source(build: Build) -> str:
    numbered = list(enumerate(build.kernels, 1))
    lines = ["subroutine run_kernel()", *(f"  if (n(1) == {k}) call view_{k}()" for k, _ in numbered), "end subroutine"]
    for number, kernel in numbered:
        lines += ["", *_viewer(number, kernel), "", *_routine(number, kernel)]
    text = Path(__file__).with_name("interpreter.f90").read_text()
    return text.replace("! KERNELS", "\n".join(f"  {line}".rstrip() for line in lines))


def _bounds(operand: Operand, form: str) -> str:
    view = f"views({operand.number})"
    return ", ".join(form.format(v=view, d=d + 1) for d in range(len(operand.dimensions)))


def _viewer(number: int, kernel: Kernel) -> list[str]:
    declarations, statements, actuals = [], [], []
    for each in kernel.operands:
        k, shape = each.number, _bounds(each, ":")
        declarations.append(f"  {each.type}, pointer :: whole{k}({shape}), part{k}({shape})")
        statements.append(f"  call c_f_pointer(address({k}), whole{k}, views({k})%extent(:{len(each.dimensions)}))")
        section = _bounds(each, "{v}%first({d}):{v}%last({d})")
        statements.append(f"  part{k}({_bounds(each, '{v}%lower({d}):')}) => whole{k}({section})")
        actuals.append(f"part{k}")
    call = f"  call {kernel.kind}_{number}({', '.join(actuals)})"
    return [f"subroutine view_{number}()", *declarations, *statements, call, "end subroutine"]


def _routine(number: int, kernel: Kernel) -> list[str]:
    """The numbers on its line are the kernel's, the scalar, each loop's bounds, and the parameters."""
    shapes = {"explicit": "{v}%lower({d}):{v}%lower({d}) + {v}%extent({d}) - 1", "assumed": "{v}%lower({d}):"}
    integers = [f"{INDICES[axis]}{end}" for axis in sorted(kernel.axes) for end in "01"]
    integers += [f"p{k + 1}" for k in range(kernel.parameters)]
    lines = [
        f"{each.type}{', pointer' * (each.style == 'pointer')} :: x{each.number}"
        f"({_bounds(each, shapes.get(each.style, ':'))})"
        for each in kernel.operands
    ]
    lines += [f"{kernel.type} :: s, t, r", f"integer :: i, j, k, m, {', '.join(integers)}", "s = n(2); r = s"]
    lines.append("; ".join(f"{name} = n({place})" for place, name in enumerate(integers, 3)))
    lines.append(f"!$omp {kernel.directive} private(t)" + f" reduction({kernel.reduction}: r)" * bool(kernel.reduction))
    for axis in reversed(kernel.axes):
        index, step = INDICES[axis], kernel.step if axis == kernel.axes[0] else 1
        ends = [f"{index}0", f"{index}1"][:: 1 if step > 0 else -1]
        lines.append(f"do {index} = {', '.join(ends + [str(step)] * (step != 1))}")
    lines += [*(f"  {line}" for line in kernel.body), *["end do"] * len(kernel.axes)]
    lines += ["print *, 'reduction', r + 0"] * bool(kernel.reduction)
    dummies = ", ".join(f"x{each.number}" for each in kernel.operands)
    return [f"subroutine {kernel.kind}_{number}({dummies})", *(f"  {line}" for line in lines), "end subroutine"]
