"""One statement over a small iteration space, with its callees, as Fortran and as what it does to the oracle."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np

from tests.fuzz.mapping.memory import LIMIT, Memory, Part, require
from tests.fuzz.mapping.variables import Array, Structure, Variable, common_block, root_name

Procedure = tuple[str, list[str]]  # where it stands (internal, module, external or interface), and its lines
_CASTS = {"integer": "int({})", "integer(8)": "int({}, 8)", "real": "real({})", "real(8)": "real({}, 8)"}


@dataclass(frozen=True)
class Frame:
    """What one routine, or one ASSOCIATE, can name."""

    random: Random
    seed: int
    numbers: Iterator[int]  # for new names
    roots: tuple[Variable, ...]
    total: Array  # the variable of every reduction
    read_only: tuple[str, ...] = ()  # dummy arguments that overlap
    within: frozenset[str] = frozenset()  # the kinds of step around it

    @property
    def variables(self) -> list[Variable]:
        return [each for root in self.roots for each in root.walk()]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, wanted: Callable[[Variable], object]) -> Variable:
        """A root with many components is likelier than another, but not in proportion."""
        groups = [found for root in self.roots if (found := list(filter(wanted, root.walk())))]
        require(groups)
        return self.random.choice(*self.random.choices(groups, [min(len(group), 3) for group in groups]))

    def disguised(self, text: str) -> str:
        """With variables for the subscripts of structures."""
        return re.sub(r"\(([12])\)%", lambda found: f"({('one', 'two')[int(found[1]) - 1]})%", text)


@dataclass(frozen=True, eq=False)
class Access:
    text: str
    array: Array
    columns: tuple[Part, ...]  # the elements for each j
    cover: Array | None = None  # a contiguous section that holds them; None if only its root can be mapped
    by_name: bool = False  # a callee names it

    def addresses(self, memory: Memory) -> np.ndarray:
        return np.stack([memory.addresses(part) for part in self.columns], axis=1)


Reader = Callable[[Access], np.ndarray]


@dataclass(frozen=True)
class Term:
    text: str
    value: Callable[[Reader], np.ndarray]


@dataclass
class Loop:
    """`form` is loop, array (syntax), element (no loop), or column, where the loop over j is the host's threads."""

    frame: Frame
    form: str
    on_host: bool = False
    accesses: list[Access] = field(default_factory=list)
    procedures: list[Procedure] = field(default_factory=list)
    reduction: str = ""  # the clause

    def __post_init__(self) -> None:
        frame, random = self.frame, self.frame.random
        self.n = 1 if self.form == "element" else random.choice((3, 5, 6, 9, 16, 33))
        self.m = random.choice((2, 3)) if self.form == "column" or (self.form == "loop" and frame.chance(0.3)) else 1
        self._hides = frame.chance(0.3)
        self._may_call = self.form != "array" and not self.on_host
        kinds = ["assign"] * 6 + ["set", "put"] * self._may_call + ["masked"] * (self.form != "array")
        kinds += ["sum", "sum", "max", "atomic"] * (self.form == "loop" and not self.on_host)
        self._kind = random.choice(kinds if self.form != "column" else ("assign", "masked", "set"))
        self.target = self._target()
        self.n = len(self.target.columns[0].index) if self.target else self.n
        self._value = self._expression()
        self._mask = self._operand() if self._kind == "masked" else None
        self.body = self._statement()

    def lines(self, before: tuple[str, ...] = ()) -> list[str]:
        """`before` goes in the innermost loop."""
        limits = {"j": self.m} if self.m > 1 and self.form == "loop" else {}
        limits |= {"i": self.n} if self.form in ("loop", "column") else {}
        heads = [f"do {index} = 1, {limit}{' * one' * self._hides}" for index, limit in limits.items()]
        return [*heads, *before, *self.body, *["end do"] * len(heads)]

    def run(self, memory: Memory, on_device: Callable[[Access], bool]) -> None:
        written = self.target.addresses(memory) if self.target else np.empty(0)

        def read(access: Access) -> np.ndarray:
            at = access.addresses(memory)
            is_own = self._kind != "atomic" and np.array_equal(at, written)
            require(is_own or not np.isin(at, written).any())
            return memory.read(at, on_device(access))

        values = self._value.value(read) + np.zeros((2, self.n, self.m))
        require(np.abs(values).sum() < LIMIT)
        if self._kind in ("sum", "max", "atomic"):
            at = written[0, 0] if self.target else memory.addresses(self.frame.total.part)
            there = bool(self.target and on_device(self.target))
            old = memory.read(at, there)
            new = np.maximum(old, values.max((1, 2))) if self._kind == "max" else old + values.sum((1, 2))
            return memory.write(at, new, there)
        if self._mask:
            values = np.where(self._mask.value(read) > 0, values, read(self.target))
        memory.write(written, values, on_device(self.target))

    def _target(self) -> Access | None:
        frame = self.frame
        if self._kind in ("sum", "max"):
            return None
        if self._kind == "put":
            self.m = 1
            array = frame.pick(lambda each: isinstance(each, Array) and each.home and each.shape)
            return self._by_name(array, np.arange(min(self.n, array.shape[0])))

        def fits(each: Variable) -> bool:
            if not isinstance(each, Array) or each.attribute == "private" or root_name(each.name) in frame.read_only:
                return False
            if self.form == "element":
                return True
            return len(each.shape) == 2 and each.shape[1] >= self.m if self.m > 1 else bool(each.shape)

        if self._kind != "atomic" and frame.chance(0.5) and (access := self._across_tiles(writes=True)):
            return access
        array = frame.pick(fits)
        if self._kind == "atomic":
            return self._access(array, [None] * len(array.shape))
        axes = [None] * len(array.shape) if self.form == "element" else ["i", "j" if self.m > 1 else None]
        if array.shape and self.form != "element":
            self.n = array.shape[0] if frame.chance(0.5) else min(self.n, array.shape[0])
        return self._access(array, axes[: len(array.shape)])

    def _access(self, array: Array, axes: list[str | None], alike: Sequence[Array] = ()) -> Access:
        """`axes` has the index that runs along each dimension, if any."""
        random = self.frame.random
        texts, indices, spans = [], [], []
        for axis, low, extent in zip(axes, array.lower, array.shape, strict=True):
            length = {"i": self.n, "j": self.m, None: 1}[axis]
            start = random.choice((0, random.randint(0, extent - length)))
            indices.append(start + {"i": np.arange(self.n)[:, None], "j": np.arange(self.m), None: 0}[axis])
            spans.append(slice(start, start + length))
            if axis and self.form != "array":
                texts.append(f"{axis} + {low + start - 1}".replace("+ -", "- ").removesuffix(" + 0"))
            else:
                texts.append(f"{low + start}:{low + start + length - 1}" if axis else str(low + start))
        index = np.broadcast_to(array.part.index[tuple(indices)], (self.n, self.m))
        columns = [Part(array.part.storage, index[:, j]) for j in range(self.m)]
        if len(spans) == 2 and spans[1].stop - spans[1].start > 1:
            spans[0] = slice(None)
        name, cover = array.name, array.section(spans) if spans else array
        if alike:
            name, cover = re.sub(r"\(1\)%", "(j)%", name, count=1), None
            shifts = [each.part.index.min() - array.part.index.min() for each in alike]
            columns = [Part(each.part.storage, index[:, 0] + shift) for each, shift in zip(alike, shifts, strict=True)]
        if array.attribute == "private":
            require(self._may_call)
            name, cover = name.removesuffix("secret") + "peek", None
        text = (self.frame.disguised(name) if self._hides else name) + f"({', '.join(texts)})" * bool(texts)
        self.accesses.append(Access(text, array, tuple(columns), cover))
        return self.accesses[-1]

    def _across_tiles(self, writes: bool) -> Access | None:
        """As in `tiles(j)%u(i)`, if there is such an array of structures."""
        known = {each.name: each for each in self.frame.variables if isinstance(each, Array)}
        choices = []
        for first in known.values() if self.m > 1 and self.form == "loop" else ():
            alike = [known.get(first.name.replace("(1)%", f"({j + 1})%", 1)) for j in range(self.m)]
            is_long = first.shape[:1] >= (self.n,) and first.attribute != "private"
            if "(1)%" in first.name and all(alike) and first.attribute != "pointer" and (is_long or not writes):
                choices.append((first, ["i" if is_long else None, None][: len(first.shape)], alike))
        return self._access(*self.frame.random.choice(choices)) if choices else None

    def _by_name(self, array: Array, positions: np.ndarray) -> Access:
        index = array.part.index.ravel()[positions]
        self.accesses.append(Access(array.name, array, (Part(array.part.storage, index),) * self.m, by_name=True))
        return self.accesses[-1]

    def _operand(self) -> Term:
        if self.frame.chance(0.5) and (access := self._across_tiles(writes=False)):
            return Term(access.text, lambda read: read(access))
        array = self.frame.pick(lambda each: isinstance(each, Array))
        axes: list[str | None] = [None] * len(array.shape)
        for axis, length in (("i", self.n), ("j", self.m)):
            free = [at for at, extent in enumerate(array.shape) if extent >= length > 1 and not axes[at]]
            if free and (axis == "i" or array.shape[1:]):
                axes[free[-self.frame.chance(0.2)]] = axis
        access = self._access(array, axes)
        if self._may_call and len(array.shape) == 1 and access.cover and not array.home and self.frame.chance(0.15):
            access = self.accesses[-1] = self._through_argument(access)
        return Term(access.text, lambda read: read(access))

    def _through_argument(self, access: Access) -> Access:
        """A function picks the element from the whole array, or from the structure that holds it."""
        array, name = access.array, f"callee{next(self.frame.numbers)}_{self.frame.seed}"
        whole, _, subscript = access.text[:-1].rpartition("(")
        owners = [each for each in self.frame.variables if each.name == array.name.rpartition("%")[0]]
        # Fortran forbids a change to an argument by another name.
        require(not self.target or root_name(self.target.text) != root_name(whole))
        require(array.attribute != "assumed-size")
        dummy, element, cover = f"{array.type}, intent(in) :: x({array.lower[0]}:)", "x(at)", array
        if owners and array.attribute != "pointer":
            whole, _, component = whole.rpartition("%")
            dummy = f"{self.frame.random.choice(('type', 'class'))}({owners[0].type}), intent(in) :: x"
            element, cover = f"x%{component}(at)", None
        head = [f"{array.type} function {name}(x, at)", dummy, "integer, intent(in) :: at", "!$omp declare target"]
        self.procedures.append(("module", [*head, f"{name} = {element}", "end function"]))
        return replace(access, text=f"{name}({whole}, {subscript})", cover=cover)

    def _expression(self) -> Term:
        frame, random = self.frame, self.frame.random
        terms = [self._operand() for _ in range(random.randint(1, 2))]
        if self.target and self._kind == "assign" and frame.chance(0.4):
            terms[0] = Term(self.target.text, lambda read: read(self.target))
        if self._may_call and frame.chance(0.35):
            terms[-1] = self._function(terms[-1])
        factors, constant = [random.choice((1, 1, 2, -1)) for _ in terms], random.randint(1, 9)
        signs = {1: " + ", 2: " + 2 * ", -1: " - "}
        text = "".join(signs[factor] + term.text for factor, term in zip(factors, terms, strict=True))
        pairs = list(zip(factors, terms, strict=True))
        return Term(f"{constant}{text}", lambda read: constant + sum(by * term.value(read) for by, term in pairs))

    def _statement(self) -> list[str]:
        value, total = self._value.text, self.frame.total
        if self._kind in ("sum", "max"):
            value = _CASTS[total.type].format(value)
            self.reduction = f"reduction({'+' if self._kind == 'sum' else 'max'}: total)"
            return [f"total = total + {value}" if self._kind == "sum" else f"total = max(total, {value})"]
        target, type = self.target.text, self.target.array.type
        cast = _CASTS[type].format(value)
        if self._kind == "atomic":
            require(not re.search(rf"\b{root_name(target)}\b", value))
            return ["!$omp atomic update", f"{target} = {target} + {cast}"]
        if self._kind == "set":
            dummies = [f"{type}, intent(out) :: x", f"{type}, intent(in) :: y"]
            return [f"call {self._callee('subroutine', 'x, y', dummies, ['x = y'])}({target}, {cast})"]
        if self._kind == "put":
            array, dummies = self.target.array, ["integer, intent(in) :: at", f"{type}, intent(in) :: y"]
            name = self._callee(
                "subroutine", "at, y", dummies, [f"{array.name}(at + ({array.lower[0] - 1})) = y"], array
            )
            return [f"call {name}({self._index}, ({cast}))"]
        return [f"if ({self._mask.text} > 0) {target} = {value}" if self._mask else f"{target} = {value}"]

    @property
    def _index(self) -> str:
        return "1" if self.form == "element" else "i"

    def _function(self, argument: Term) -> Term:
        """It adds 1 to its argument, and perhaps an element of `declare target` data."""
        frame = self.frame
        declared = [each for each in frame.variables if isinstance(each, Array) and each.home]
        array = frame.random.choice(declared) if declared and frame.chance(0.8) else None
        type = array.type if array else frame.random.choice(("integer", frame.total.type))
        result, access = "y = x + 1", None
        if array:
            size = array.part.index.size
            access = self._by_name(array, np.arange(1, self.n + 1) % size)
            result += f" + {array.name}" + (f"({array.lower[0]} + mod(at, {size}))" if array.shape else "")
        dummies = [f"{type}, intent(in) :: x", "integer, intent(in) :: at", f"{type} :: y"]
        name = self._callee("function", "x, at", dummies, [result], array)
        text = f"{name}({_CASTS[type].format(argument.text)}, {self._index})"
        return Term(text, lambda read: argument.value(read) + 1 + (read(access) if access else 0))

    def _callee(
        self, keyword: str, arguments: str, dummies: list[str], body: list[str], uses: Array | None = None
    ) -> str:
        """Writes the procedure, in one of many forms, and gives what to call it by."""
        frame, is_function = self.frame, keyword == "function"
        name = f"callee{next(frame.numbers)}_{frame.seed}"
        forms = ["internal", "module", "external", "generic", "bound", "recursive", "relayed"]
        form = frame.random.choice(forms + ["elemental"] * (is_function or not uses))

        def procedure(name: str, body: list[str], prefix: str = "", head: tuple[str, ...] = ()) -> list[str]:
            first = f"{prefix}{keyword} {name}({arguments}){' result(y)' * is_function}"
            return [first, *head, *dummies, "!$omp declare target", *body, f"end {keyword}"]

        call = f"{'y = ' if is_function else 'call '}{name}({arguments})"
        if form == "external":
            self.procedures.append(("interface", ["interface", *procedure(name, []), "end interface"]))
            head = (f"use module_{frame.seed}, only: {root_name(uses.name)}",) if uses and uses.home == "module" else ()
            if uses and uses.home == "common":
                shape = f"({uses.bounds})" * bool(uses.shape)
                head = (f"{uses.type} :: member{shape}", *common_block(uses, "member", frame.seed))
                body = [re.sub(rf"\b{uses.name}\b", "member", line) for line in body]
            self.procedures.append(("external", procedure(name, body, head=head)))
            return name
        if form == "recursive" and "at" in arguments:
            body = ["if (at > 0) then", *body, "else", call.replace("at", "1 - at"), "end if"]
        prefix = f"{form} " * (form in ("recursive", "elemental"))
        self.procedures.append(("internal" if form == "internal" else "module", procedure(name, body, prefix)))
        if form == "relayed":
            self.procedures.append(("module", procedure(f"via_{name}", [call])))
        elif form == "generic":
            other = [
                f"{keyword} not_{name}(y){' result(z)' * is_function}",
                "logical :: y, z",
                "z = y",
                f"end {keyword}",
            ]
            self.procedures.append(("module", other))
            lines = [f"interface via_{name}", f"module procedure not_{name}, {name}", "end interface"]
            self.procedures.append(("interface", lines))
        elif form == "bound":
            lines = [f"type with_{name}", "contains", f"procedure, nopass :: act => {name}", "end type"]
            self.procedures.append(("interface", [*lines, f"type(with_{name}), save :: via_{name}"]))
            return f"via_{name}%act"
        return f"via_{name}" if form in ("relayed", "generic") else name


def is_nameable(variable: Variable) -> bool:
    return isinstance(variable, Structure) or variable.attribute != "private"
