"""The input of one run: arrays, and a random sequence of loops, swaps, transfers and clocks on them."""

import itertools
import math
import random
from dataclasses import dataclass, replace

from tests.fuzz.sequences.kernels import COMPONENTS, FLAT, TYPES, Access, Kernel, Operand, build

PER_BUILD = 100  # so many consecutive seeds share their kernels
_WIDEST = {1: 60000, 2: 1200, 3: 70}
_WORK = 600_000  # iterations, after which a sequence takes no more steps
_WEIGHTS = {"stencil": 6, "several": 4, "components": 4, "update": 3, "copy": 3, "periodic": 2, "boundary": 2}
_WEIGHTS |= {"reduction": 1, "flat": 1, "spread": 2}

Span = tuple[int, int]  # the first and the last


@dataclass(frozen=True)
class Step:
    lines: tuple[str, ...]
    is_needed: bool = False  # any other may be left out, and the sequence stays valid
    iterations: int | None = None  # of a loop


@dataclass(frozen=True)
class Script:
    seed: int
    steps: tuple[Step, ...]

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for step in self.steps for line in step.lines)


@dataclass(frozen=True)
class Stored:
    number: int
    type: str
    dimensions: tuple[int, ...]
    lower: tuple[int, ...]
    extents: tuple[int, ...]
    components: int

    @property
    def width(self) -> int:
        """The words of an element."""
        return int(self.type[-2]) // 4

    @property
    def size(self) -> int:
        return math.prod(self.extents) * self.components


@dataclass(frozen=True)
class View:
    array: Stored
    skipped: int  # elements
    extents: tuple[int, ...]
    section: tuple[Span, ...]
    lower: tuple[int, ...]

    @property
    def bounds(self) -> list[Span]:
        return [(low, low + last - first) for low, (first, last) in zip(self.lower, self.section, strict=True)]

    def meets(self, other: "View") -> bool:
        spans = [(each.skipped, each.skipped + math.prod(each.extents) - 1) for each in (self, other)]
        return self.array == other.array and _meet(*spans)

    def line(self, operand: Operand) -> str:
        each = zip(self.extents, self.section, self.lower, strict=True)
        numbers = [number for extent, span, low in each for number in (extent, *span, low)]
        return _line("view", operand.number, self.array.number, self.skipped * self.array.width, *numbers)


def _line(step: str, *numbers: int) -> str:
    return " ".join([step, *map(str, numbers), "/"])


def _meet(first: Span, second: Span) -> bool:
    return max(first[0], second[0]) <= min(first[1], second[1])


def _whole(extents: tuple[int, ...]) -> tuple[Span, ...]:
    return tuple((1, extent) for extent in extents)


class _Round:
    """Arrays of one size, from their allocation until they are freed."""

    def __init__(self, rng: random.Random, number: int, work: int) -> None:
        self.rng, self.build, self.work = rng, build(number), work
        self.oddness = rng.choice((0, 0.05, 0.15, 0.4))  # of bounds
        self.disorder = rng.choice((0, 0, 0, 0, 0.05, 0.3))  # how often something keeps a loop out of a chain
        self.halo = rng.choice((0, 1, 1, 2, 2, 4))
        self.sizes = self.draw_sizes()
        # A NaN sends a row to the careful body, but leaves conversions and extremes undefined.
        self.nans = rng.choice((0, 0, 0, 0, 997)) if all("real" in each for each in self.build.types) else 0
        self.kernels = [each for each in self.build.kernels if not (self.nans and each.reduction in ("max", "min"))]
        self.arrays: list[Stored] = []
        grid = tuple(range(self.build.rank))
        for type in self.build.types:
            for components in (1, 1, 1, 1, 3, rng.choice((2, 3))):
                self.add_array(type, grid, components)
            for dimensions in {each.dimensions for kernel in self.kernels for each in kernel.operands}:
                if len(dimensions) < len(grid) and dimensions != (FLAT,):
                    self.add_array(type, dimensions, 1)

    def is_odd(self) -> bool:
        return self.rng.random() < self.oddness

    def is_disorderly(self) -> bool:
        return self.rng.random() < self.disorder

    def draw_sizes(self) -> list[int]:
        rng, rank = self.rng, self.build.rank
        widest, most = _WIDEST[rank], self.work * rng.choice((0.01, 0.03, 0.03, 0.1, 0.1, 0.5))
        least = 1 if rng.random() < 0.15 else 9  # a short last dimension passes for components
        while True:
            sizes = [rng.choice((rng.randint(1, widest), round(widest ** rng.random()))) for _ in range(rank)]
            if math.prod(size + 2 * self.halo for size in sizes) <= max(most, 3000) and sizes[-1] >= least:
                return sizes

    def add_array(self, type: str, dimensions: tuple[int, ...], components: int) -> None:
        below, above = ([self.halo + self.is_odd() * self.rng.randint(1, 3) for _ in dimensions] for _ in range(2))
        extents = tuple(self.sizes[each] + b + a for each, b, a in zip(dimensions, below, above, strict=True))
        lower = tuple(1 - each for each in below)
        self.arrays.append(Stored(len(self.arrays) + 1, type, dimensions, lower, extents, components))

    def part_of(self, span: Span) -> Span:
        low, high = sorted(self.rng.randint(*span) for _ in range(2))
        near = (min(span[0] + self.rng.randint(0, 2), high), max(span[1] - self.rng.randint(0, 2), high))
        return self.rng.choice(((low, high), near, near, (low, low), (span[0], span[0]), (span[1], span[1])))

    def view(self, operand: Operand) -> View:
        rng, dimensions = self.rng, operand.dimensions
        typed = [each for each in self.arrays if each.type == operand.type]
        if dimensions == (FLAT,):
            array = rng.choice(typed[:6])
            return View(array, 0, (array.size,), _whole((array.size,)), (1,))
        spatial = tuple(each for each in dimensions if each != COMPONENTS)
        array = rng.choice([each for each in typed if each.dimensions == spatial])
        extents, lower, skipped = array.extents, array.lower, 0
        if COMPONENTS in dimensions:
            extents, lower = (*extents, array.components), (*lower, 1)
        else:
            skipped = rng.randrange(array.components) * math.prod(extents)
        if self.is_disorderly() or (self.is_odd() and rng.random() < 0.03):  # another shape, anywhere in any array
            extents = tuple(max(1, each - rng.randint(0, 2)) for each in extents)
            array = rng.choice([each for each in typed if each.size >= math.prod(extents)])
            skipped = rng.choice((0, rng.randint(0, array.size - math.prod(extents))))
        section = _whole(extents)
        if self.is_disorderly() and operand.style != "explicit":
            section = tuple(self.part_of(each) if rng.random() < 0.5 else each for each in section)
            lower = tuple(low + first - 1 for low, (first, _) in zip(lower, section, strict=True))
        if self.is_odd():
            lower = tuple(rng.choice((1, 0, low + rng.randint(-3, 3))) for low in lower)
        return View(array, skipped, extents, section, lower)

    def parameters(self, kernel: Kernel, views: dict[Operand, View]) -> dict[int | None, int]:
        """Shifts are small, but for a periodic halo's. Fixed subscripts are mostly at the edges."""
        rng, values = self.rng, {None: 0}
        across, is_still = rng.choice(kernel.axes), rng.random() < 0.5
        for access in kernel.writes + kernel.reads:
            for each, (low, high) in zip(access.subscripts, views[access.operand].bounds, strict=True):
                if each.axis is None:
                    depth = rng.choice((0, 0, 1) if access in kernel.writes else (1, 1, 2, self.halo))
                    value = rng.randint(low, high) if self.is_odd() else rng.choice((low + depth, high - depth))
                elif kernel.kind == "periodic" and each.axis == across:
                    value = rng.choice((1, -1)) * rng.choice((*[self.sizes[across]] * 3, high - low, 1, 2))
                else:
                    value = 0 if is_still or (kernel.kind == "periodic" and not self.is_odd()) else rng.randint(-2, 2)
                values.setdefault(each.parameter, value)
        return values

    def box(self, kernel: Kernel, views: dict[Operand, View], values: dict[int | None, int]) -> dict[int, Span] | None:
        """The bounds of the loops, such that every subscript is valid."""
        box = dict.fromkeys(sorted(kernel.axes), (-(10**9), 10**9))
        for access in kernel.writes + kernel.reads:
            for each, (low, high) in zip(access.subscripts, views[access.operand].bounds, strict=True):
                shift = each.offset + values[each.parameter]
                first, last = (0, 0) if each.axis is None else box[each.axis]
                first, last = max(first, low - shift), min(last, high - shift - each.reach)
                if first > last:
                    return None
                if each.axis is not None:
                    box[each.axis] = first, last
        is_interior = kernel.kind not in ("periodic", "flat") and self.rng.random() < 0.5
        for axis, (first, last) in box.items():
            if is_interior and axis != COMPONENTS and _meet((first, last), (1, self.sizes[axis])):
                box[axis] = max(first, 1), min(last, self.sizes[axis])
            if self.is_odd() or (kernel.kind == "periodic" and self.rng.random() < 0.3):
                box[axis] = self.part_of(box[axis])
        return box

    def call(self) -> Step:
        """A loop whose iterations are independent, and whose arguments overlap only if they are just read."""
        rng = self.rng
        weights = [_WEIGHTS.get(each.kind, 0.3 * (each.kind == "on_cpu") + 5 * self.disorder) for each in self.kernels]
        while True:
            (kernel,) = rng.choices(self.kernels, weights)
            for _ in range(20):
                views = {each: self.view(each) for each in kernel.operands}
                values = self.parameters(kernel, views)
                box = self.box(kernel, views, values)
                if box and _is_parallel(kernel, views, values, box):
                    break
            else:
                continue
            if rng.random() < 0.02:
                axis = rng.choice(kernel.axes)
                box[axis] = box[axis][0], box[axis][0] - rng.randint(1, 2)
            numbers = [*itertools.chain(*box.values()), *(values.get(k + 1, 0) for k in range(kernel.parameters))]
            number = next(k for k, each in enumerate(self.build.kernels, 1) if each is kernel)
            call = f"{_line('call', number, self.scalar(), *numbers)} {kernel.kind}"
            iterations = math.prod(max(0, last - first + 1) for first, last in box.values())
            return Step((*(view.line(each) for each, view in views.items()), call), iterations=iterations)

    def scalar(self) -> int:
        return self.rng.choice((1, -1, 3, -3, 5, 7, 2))

    def with_new_scalar(self, step: Step) -> Step:
        if step.iterations is None:
            return step
        words = step.lines[-1].split()
        return replace(step, lines=(*step.lines[:-1], " ".join([*words[:2], str(self.scalar()), *words[3:]])))

    def transfer(self, step: str, array: Stored, is_whole: bool = True) -> str:
        row, rows = _whole((array.extents[0], array.size // array.extents[0]))
        if not is_whole:
            row, rows = (self.part_of(each) if self.rng.random() < 0.7 else each for each in (row, rows))
        words = array.extents[0] * array.width, (row[0] - 1) * array.width + 1, row[1] * array.width
        values = (self.rng.randrange(10**6), self.nans) if step in ("fill", "write") else ()
        return _line(step, array.number, TYPES.index(array.type) + 1, *words, *rows, *values)

    def swap(self) -> Step:
        pairs = [(a, b) for a, b in itertools.combinations(self.arrays, 2) if replace(a, number=b.number) == b]
        if not pairs:
            return self.call()
        return Step((_line(self.rng.choice(("point", "move")), *(each.number for each in self.rng.choice(pairs))),))

    def interruption(self) -> Step:
        rng, array = self.rng, self.rng.choice(self.arrays)
        choices = ("read", "write", "exit enter", "delete fill enter", "exit", "peek", "clock")
        (steps,) = rng.choices(choices, (6, 4, 1, 1, 5 * self.disorder, 5 * self.disorder, 1))
        if steps == "clock":
            return Step((_line(steps),))
        is_whole = steps not in ("read", "write") or rng.random() < 0.4
        return Step(tuple(self.transfer(each, array, is_whole) for each in steps.split()))

    def step(self) -> Step:
        return self.rng.choices((self.call, self.swap, self.interruption), (10, 1, 0.4 + 4 * self.disorder))[0]()

    def time_loop(self) -> list[Step]:
        rng = self.rng
        body = [self.step() for _ in range(rng.randint(1, 7))] + [self.swap() for _ in range(rng.randint(0, 1))]
        body = body * rng.choice((2, 3, 4, 5, 9, 9, 40)) * rng.choice((1, 1, 2))
        if rng.random() < 0.5:  # the same chain then comes several times
            body = [*body, self.interruption()] * 3
        return list(map(self.with_new_scalar, body)) if rng.random() < 0.6 else body

    def steps(self) -> list[Step]:
        rng, steps, work = self.rng, [], 0
        for each in self.arrays:
            lines = _line("allocate", each.number, each.size * each.width), self.transfer("fill", each)
            steps.append(Step((*lines, self.transfer("enter", each)), is_needed=True))
        groups = (self.time_loop() if rng.random() < 0.2 else [self.step()] for _ in range(rng.randint(2, 16)))
        for step in itertools.chain.from_iterable(groups):
            steps.append(step)
            if (work := work + (step.iterations or 0) + self.work // 400) > self.work:
                break
        read = rng.sample(self.arrays, len(self.arrays) - rng.choice((0, 0, 0, 2)))
        steps += [Step((self.transfer("read", each),)) for each in read]
        return [*steps, Step((*(self.transfer("delete", each) for each in self.arrays), _line("free")), is_needed=True)]


def _is_parallel(
    kernel: Kernel, views: dict[Operand, View], values: dict[int | None, int], box: dict[int, Span]
) -> bool:
    def spans(access: Access) -> list[Span]:
        shifts = [each.offset + values[each.parameter] for each in access.subscripts]
        ranges = [box.get(each.axis, (0, 0)) for each in access.subscripts]
        return [(first + shift, last + shift) for shift, (first, last) in zip(shifts, ranges, strict=True)]

    def collide(write: Access, other: Access) -> bool:
        if write.operand != other.operand:
            return views[write.operand].meets(views[other.operand])
        return spans(write) != spans(other) and all(map(_meet, spans(write), spans(other)))

    return not any(itertools.starmap(collide, itertools.product(kernel.writes, kernel.writes + kernel.reads)))


def generate(seed: int) -> Script:
    """A later round finds other arrays at the addresses of an earlier one's."""
    rng = random.Random(seed)
    rounds = rng.choice((1, 1, 1, 2))
    work = _WORK * (10 if rng.random() < 0.03 else 1) // rounds
    steps = (_Round(rng, seed // PER_BUILD, work).steps() for _ in range(rounds))
    return Script(seed, tuple(itertools.chain.from_iterable(steps)))
