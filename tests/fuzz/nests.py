"""Writes one random loop nest in a target region.

A *tame* nest has a worksharing directive, and each iteration keeps to its own elements. A *wild* one stands in a bare
`target` region, where it may have any dependence. Either way it means what it does without OpenMP.
A *crowded* nest, of either sort, is deep and has few arrays, so that its inner loops often come back to an element.
"""

import re
from dataclasses import dataclass, replace
from random import Random

from tests.fuzz.data import INTEGER, LOGICAL, LONG, REAL, Array, Dimension, Subscript, constant
from tests.fuzz.expressions import REDUCTIONS, expression, literal

# Keywords of C++ and isl, and names that generated code uses.
_AWKWARD = """
    tile buffers loop line14 exp run index element at v s core fl aie std class new delete auto float double this
    template operator and or not xor floor ceil exists rat infty nan true false sum product choice condition value guard
    once subscript a_out a_carried a_kept a_i a_i0 a_bin a_subscripts i_trips t0 usage arguments main errno linux
    uint64_t int32_t size_t null lanes fortlift nest kind variables point packet
"""
_SIZES = (
    (0, 1, 2, 15, 16, 17, 31, 32, 33, 63, 65, 255, 257, 511, 513, 1025, 3583, 3585, 9000),
    (0, 1, 2, 3, 7, 15, 16, 17, 31, 33, 47, 65),
    (0, 1, 2, 3, 4, 5, 8, 9, 15, 17),
)
_WORKSHARING = ("teams distribute parallel do", "teams distribute parallel do simd", "parallel do", "teams distribute")
RUNS = 3


@dataclass(frozen=True)
class Scope:
    indices: tuple[Subscript, ...] = ()
    defined: tuple[tuple[str, str], ...] = ()  # the type and name of each temporary that surely has a value
    tables: tuple[tuple[str, str, int], ...] = ()  # likewise for private arrays, with the size


class Nest:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._spare_names = random.sample(_AWKWARD.split(), 30) if self._chance(0.3) else []
        self._taken: set[str] = set()
        self._is_crowded = self._chance(0.4)
        self._depth = random.choice((2, 2, 3) if self._is_crowded else (1, 1, 2, 2, 2, 3))
        self.is_wild = self._chance(0.25)
        self._collapse = 1 if self.is_wild or self._is_crowded or self._chance(0.5) else random.randint(1, self._depth)
        self._keeps_last = self._chance(0.1)
        self._index_names = [self.name(letter) for letter in "ijk"]
        self._types = random.choice(([REAL], [INTEGER], [REAL, INTEGER], [REAL, REAL, INTEGER, LONG, LOGICAL]))
        self._types = [INTEGER] if self._is_crowded else self._types
        self.arrays: list[Array] = []
        self.inputs: dict[str, tuple[str, list[str]]] = {}  # scalars: the type, and a value for each run
        self.results: dict[str, tuple[str, int]] = {}  # reductions and last values: the type, and the size or 0
        self.locals = {name: f"integer :: {name}" for name in self._index_names}
        self._clauses: list[str] = []
        self._reductions: list[tuple[str, str, tuple[str, ...]]] = []
        self._sizes = [self._integer_input(name, _SIZES[self._depth - 1]) for name in ("n", "m", "l")]
        body = self._loop(Scope())
        self.lines = [self._directive(), *body, *["!$omp end target"] * self.is_wild]

    def name(self, plain: str) -> str:
        name = self._spare_names.pop() if self._spare_names and plain != "a" else plain
        name = f"{plain}{len(self._taken)}" if name in self._taken else name
        self._taken.add(name)
        return name

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _directive(self) -> str:
        mapped = [f"map(tofrom: {name})" for name in self.results]
        if self.is_wild:
            return " ".join(["!$omp target", *mapped])
        private = [f"private({name})" for name in self.locals if name not in self._index_names[: self._collapse]]
        clauses = [f"collapse({self._collapse})", *self._clauses, *private, *mapped]
        construct = self._random.choice(_WORKSHARING)
        if self._collapse > 1:  # gfortran 12 crashes on some collapsed simd loops
            construct = construct.removesuffix(" simd")
        return " ".join(["!$omp target", construct, *clauses])

    def _integer_input(self, plain: str, choices: tuple[int, ...]) -> Subscript:
        """The first run avoids the first few choices, so that its loops are not all empty."""
        values = [self._random.choice(choices[len(choices) // 4 * (run == 0) :]) for run in range(RUNS)]
        self.inputs[name := self.name(plain)] = INTEGER, list(map(str, values))
        return Subscript(name, min(values), max(values))

    def _local(self, type: str, plain: str, shape: str = "") -> str:
        name = self.name(plain)
        self.locals[name] = f"{type} :: {name}{shape}"
        return name

    # Loops

    def _range(self, scope: Scope) -> tuple[Subscript, Subscript]:
        random, level = self._random, len(scope.indices)
        low, high = constant(random.choice((1, 1, 1, 2, 0, -3))), self._sizes[level].plus(random.choice((0, 0, -1, 1)))
        if self._chance(0.2):
            return low, constant(random.choice((0, 1, 2, 3, 4, 12, 20)))
        if level >= self._collapse and self._chance(0.25):
            outer = random.choice(scope.indices)
            listed = Subscript(f"modulo({self._read(INTEGER, scope)}, 6)", 0, 5)
            return random.choice(((low, outer), (outer, high), (outer.plus(-1), outer.plus(2)), (low, listed)))
        return low, high

    def _loop(self, scope: Scope) -> list[str]:
        level = len(scope.indices)
        index, (low, high) = self._index_names[level], self._range(scope)
        if self._keeps_last and not self.is_wild and level < self._collapse:  # an empty loop has no last value
            high = Subscript(f"max({high.text}, {low.text})", max(high.low, low.low), max(high.high, low.high))
        step = self._random.choice((1, 1, 1, 1, 1, 1, -1, -1, 2, -3, None))
        if step is None:
            by = self._integer_input("step", (-2, -1, 1, 2, 3)).text
            control = f"merge({low.text}, {high.text}, {by} > 0), merge({high.text}, {low.text}, {by} > 0), {by}"
        else:
            control = ", ".join([low.text, high.text][:: 1 if step > 0 else -1] + [str(step)] * (step != 1))
        inside = replace(scope, indices=(*scope.indices, Subscript(index, low.low, max(low.low, high.high))))
        if level + 1 < self._collapse:
            body = self._loop(inside)
        else:
            body = self._last_value(inside) if level + 1 == self._collapse and self._keeps_last else []
            body += self._body(inside)
        if level + 1 == self._collapse:
            return [f"outer: do {index} = {control}", *_indented(body), "end do outer"]
        return [f"do {index} = {control}", *_indented(body), "end do"]

    def _body(self, scope: Scope) -> list[str]:
        if len(scope.indices) == self._depth:
            lines, scope = self._statements(scope, self._random.choice((0, 0, 0, 1, 1 if self._is_crowded else 3)))
            return lines + self._effect(scope)
        if self._chance(0.35):
            return self._loop(scope)
        lines, scope = self._statements(scope, self._random.randint(0, 2))
        if self._chance(0.3 if self._is_crowded else 0.6):
            return lines + self._inner_sum(scope)
        lines += self._loop(scope)
        if self._chance(0.25):
            lines += self._loop(scope)
        return lines + self._statements(scope, self._random.randint(0, 2))[0]

    def _inner_sum(self, scope: Scope) -> list[str]:
        """A scalar that the inner loops update, or the index at which a search stopped."""
        type = self._random.choice(self._types)
        start, total = self._value(type, scope, 1), self._local(type, "total")
        scope = replace(scope, defined=(*scope.defined, (type, total)))
        index, (low, high) = self._index_names[len(scope.indices)], self._range(scope)
        inside = replace(scope, indices=(*scope.indices, Subscript(index, low.low, max(low.low, high.high))))
        term = self._value(type, replace(inside, defined=scope.defined[:-1]))
        forms = ("{} .neqv. {}",) if type == LOGICAL else ("{} + {}", "{} + {}", "max({}, {})", "{1} - {0}")
        body = [f"{total} = {self._random.choice(forms).format(total, term)}"]
        if self._chance(0.3):
            body.insert(self._random.randint(0, 1), self._jump(inside))
        if self._chance(0.3):
            body += self._body(inside)
        if self._chance(0.2):
            scope = replace(scope, defined=(*scope.defined, (INTEGER, index)))
        loop = [f"do {index} = {low.text}, {high.text}", *_indented(body), "end do"]
        return [f"{total} = {start}", *loop, f"{self._target(type, scope)} = {total}", *self._effect(scope)]

    # Statements

    def _statements(self, scope: Scope, count: int, nesting: int = 0) -> tuple[list[str], Scope]:
        lines: list[str] = []
        for _ in range(count):
            kind = self._random.choices(("effect", "temporary", "if", "jump", "array"), (8, 6, 5 - 2 * nesting, 1, 1))
            match kind[0]:
                case "effect":
                    lines += self._effect(scope)
                case "temporary":
                    type = self._random.choice(self._types)
                    value, known = self._value(type, scope), [name for own, name in scope.defined if own == type]
                    name = self._random.choice(known) if known and self._chance(0.4) else self._local(type, "t")
                    lines.append(f"{name} = {value}")
                    scope = replace(scope, defined=(*scope.defined, (type, name)))
                case "if":
                    lines.append(f"if ({self._condition(scope)}) then")
                    for arm in range(self._random.randint(1, 2)):
                        inner = self._statements(scope, self._random.randint(1, 2), nesting + 1)[0]
                        lines += ["else"] * arm + _indented(inner)
                    if len(scope.indices) < self._depth and self._chance(0.4):
                        lines += _indented(self._loop(scope))
                    lines.append("end if")
                case "jump":
                    lines.append(self._jump(scope))
                case "array":
                    filling, scope = self._private_array(scope)
                    lines += filling
        return lines, scope

    def _jump(self, scope: Scope) -> str:
        may_exit = len(scope.indices) > self._collapse or (self.is_wild and self._chance(0.2))
        jump = "exit" if may_exit and self._chance(0.6) else self._random.choice(("cycle", "cycle", "cycle outer"))
        return f"if ({self._condition(scope)}) {jump}"

    def _private_array(self, scope: Scope) -> tuple[list[str], Scope]:
        """It is private by a clause, or else local to a BLOCK that ends with a use of it."""
        type, size = self._random.choice(self._types), self._random.choice((2, 3, 3, 5, 130))
        counter, is_local = self._local(INTEGER, "q"), self.is_wild or self._chance(0.3)
        name = self.name("w") if is_local else self._local(type, "w", f"({size})")
        value = self._value(type, replace(scope, defined=(*scope.defined, *[(INTEGER, counter)] * 3)))
        lines = [f"do {counter} = 1, {size}", f"  {name}({counter}) = {value}", "end do"]
        inside = replace(scope, tables=(*scope.tables, (type, name, size)))
        if self._chance(0.2):
            lines.append(
                self._random.choice(("{0}(2:) = {0}(:{1})", "{0} = {0}({2}:1:-1)")).format(name, size - 1, size)
            )
        if self._chance(0.3):
            lines.append(f"{name}({self._any_of(size, scope)}) = {self._value(type, inside)}")
        lines.append(f"{self._target(type, scope)} = {name}({self._any_of(size, scope)})")
        if is_local:
            return ["block", *_indented([f"{type} :: {name}({size})", *lines]), "end block"], scope
        return lines, inside

    def _last_value(self, scope: Scope) -> list[str]:
        type, name = self._random.choice(self._types), self.name("last")
        self.results[name] = type, 0
        self._clauses.append(f"lastprivate({name})")
        return [f"{name} = {self._value(type, scope)}"]

    def _effect(self, scope: Scope) -> list[str]:
        if self._chance(0.03 if self.is_wild else 0.1 if self._is_crowded else 0.25):
            return [self._reduce(scope)]
        type = self._random.choice(self._types)
        target, value = self._target(type, scope), self._value(type, scope)
        if type != LOGICAL and self._chance(0.6 if self._is_crowded else 0.3):
            array = next(each for each in self.arrays if each.name == target.partition("(")[0])
            value = f"{self._element(array, scope, shift=0.5)} + {value}"
        return [f"if ({self._condition(scope)}) " * self._chance(0.15) + f"{target} = {value}"]

    def _reduce(self, scope: Scope) -> str:
        if not self._reductions or self._chance(0.5):
            (operator, type, forms), name = self._random.choice(REDUCTIONS), self.name("r")
            self.results[name] = type, self._random.choice((0, 0, 0, 0, 3, 7))
            self._clauses.append(f"reduction({operator}: {name})")
            self._reductions.append((name, type, forms))
        name, type, forms = self._random.choice(self._reductions)
        size = self.results[name][1]
        same = {"X": name + (f"({self._any_of(size, scope)})" if size else ""), "U": self._value(type, scope, 1)}

        def operand(letter: re.Match[str]) -> str:
            return same.get(letter[0]) or (self._value(type, scope) if letter[0] == "T" else self._condition(scope))

        return re.sub("[XUTC]", operand, self._random.choice(forms))

    # Operands

    def _value(self, type: str, scope: Scope, depth: int = 2) -> str:
        depth = self._random.randint(0, 1 if self._is_crowded else depth)
        return expression(self._random, type, depth, lambda own: self._leaf(own, scope))

    def _condition(self, scope: Scope) -> str:
        if self._chance(0.35):
            index, size = self._random.choice(scope.indices).text, self._random.choice(self._sizes).text
            other = self._random.choice(scope.indices).text
            tests = (f"{index} > 2", f"{index} < {size}", f"mod({index}, 3) /= 1", f"{size} > 8", f"{index} /= {other}")
            return self._random.choice(tests)
        return expression(self._random, LOGICAL, self._random.choice((1, 1, 2)), lambda own: self._leaf(own, scope))

    def _any_of(self, size: int, scope: Scope) -> str:
        if self._chance(0.4):
            return str(self._random.randint(1, size))
        return f"1 + modulo({self._value(INTEGER, scope, 1)}, {size})"

    def _leaf(self, type: str, scope: Scope) -> str:
        random = self._random
        if (names := [name for own, name in scope.defined if own == type]) and self._chance(0.4):
            return random.choice(names)
        if (tables := [each for each in scope.tables if each[0] == type]) and self._chance(0.4):
            _, name, size = random.choice(tables)
            return f"{name}({self._any_of(size, replace(scope, tables=()))})"
        if type == INTEGER and self._chance(0.2):
            return random.choice(scope.indices).text
        if self._chance(0.12):
            return literal(random, type)
        if self._chance(0.1):
            self.inputs[name := self.name("x")] = type, [literal(random, type) for _ in range(RUNS)]
            return name
        return self._read(type, scope)

    def _read(self, type: str, scope: Scope) -> str:
        known = [each for each in self.arrays if each.type == type and each.fill == "random"]
        if self._is_crowded and self._chance(0.5):
            return self._target(type, scope)
        array = self._random.choice(known) if known and self._chance(0.7) else self._new_array(type, scope, False)
        return self._element(array, scope, shift=0.2 if array.written else 0.4)

    def _target(self, type: str, scope: Scope) -> str:
        known = [each for each in self.arrays if each.type == type and each.written]
        reuses = known and self._chance(0.85 if self._is_crowded else 0.5)
        array = self._random.choice(known) if reuses else self._new_array(type, scope, True)
        return self._element(array, scope, shift=0.1)

    def _new_array(self, type: str, scope: Scope, written: bool) -> Array:
        random = self._random
        needed = self._collapse * written
        depth, share = (self._depth, 0.65) if self._is_crowded else (len(scope.indices), 0.85)
        levels = [level for level in range(depth) if level < needed or self._chance(share)] or [0]
        levels = random.sample(levels, len(levels)) if self._chance(0.4) else levels[::-1]
        dimensions = [
            Dimension(level, random.choice((1,) * 7 + (-1, -1, 2, -2)), random.randint(-1, 1)) for level in levels
        ]
        if self._chance(0.05 if self._is_crowded else 0.15):
            fill = "clashing" if (self.is_wild or not written) and self._chance(0.4) else "shuffled"
            table = Array(self.name("table"), INTEGER, [Dimension(0)], fill=fill)
            random.choice(dimensions).table = table
            self.arrays.append(table)
        array = Array(self.name("a"), type, dimensions, written)
        if len(dimensions) > 1 and self._chance(0.15):
            array.pitch = self.name("pitch")
        self.arrays.append(array)
        return array

    def _element(self, array: Array, scope: Scope, shift: float) -> str:
        return array.element([self._subscript(array, dimension, scope, shift) for dimension in array.dimensions])

    def _subscript(self, array: Array, dimension: Dimension, scope: Scope, shift: float) -> Subscript:
        random = self._random
        if dimension.level >= len(scope.indices):
            return random.choice((constant(1), constant(2), self._sizes[dimension.level], scope.indices[-1]))
        subscript = scope.indices[dimension.level].times(dimension.factor).plus(dimension.offset)
        is_free = (self.is_wild and not self._is_crowded) or not array.written or dimension.level >= self._collapse
        if is_free and self._chance(shift):
            subscript = subscript.plus(random.choice((-1, -1, -1, 1, 1, -2, 2, 3, -5, 40)))
        elif is_free and self._chance(shift / 4):
            subscript = self._odd_subscript(subscript, scope)
        if dimension.table:
            # The table's values lie within its bounds, which may yet grow, so the two share their list of subscripts.
            dimension.table.dimensions[0].used = dimension.used
            return replace(subscript, text=dimension.table.element([subscript]))
        return subscript

    def _odd_subscript(self, usual: Subscript, scope: Scope) -> Subscript:
        other, text, low, high = self._random.choice(scope.indices), usual.text, usual.low, usual.high
        match self._random.randrange(8):
            case 0:
                return constant(self._random.randint(1, 3))
            case 1:
                return other
            case 2:
                return Subscript(f"{text} + {other.text}", low + other.low, high + other.high)
            case 3:
                return Subscript(f"max({text} - 1, 1)", 1, max(high, 1))
            case 4:
                return Subscript(f"({text}) / 2", low // 2, high // 2 + 1)
            case 5:
                return Subscript(f"merge({text}, {text} + 1, {self._condition(scope)})", low, high + 1)
            case 6:
                shift = self._integer_input("shift", (0, 0, 1, -1, 70))
                return Subscript(f"{text} + {shift.text}", low + shift.low, high + shift.high)
        return Subscript(f"modulo({self._value(INTEGER, scope, 1)}, 5)", 0, 4)


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
