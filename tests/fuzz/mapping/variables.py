"""The variables of a generated program: arrays, scalars, trees of derived types, and `declare target` data."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from tests.fuzz.mapping.memory import Item, Memory, Part

TYPES = ("integer", "real", "real(8)", "integer(8)")
_INDIRECT = ("allocatable", "pointer")


@dataclass(frozen=True, eq=False)
class Array:
    """Also a scalar, and a section. `name` is the whole designator, such as `tiles(2)%u`."""

    name: str
    type: str
    part: Part
    lower: tuple[int, ...]
    outer: str | None
    attribute: str = ""  # allocatable, pointer, private or assumed-size
    home: str = ""  # of `declare target` data: module or common

    @property
    def shape(self) -> tuple[int, ...]:
        return self.part.index.shape

    @property
    def bounds(self) -> str:
        return ", ".join(f"{low}:{low + extent - 1}" for low, extent in zip(self.lower, self.shape, strict=True))

    @property
    def is_contiguous(self) -> bool:
        return bool((np.diff(self.part.index.ravel("F")) == 1).all())

    @property
    def item(self) -> Item:
        return Item(self.name + f"({self.bounds})" * (self.attribute == "assumed-size"), (self.part,), self.outer)

    def section(self, subscripts: list[int | slice]) -> "Array":
        """The subscripts count from 0."""
        texts = [_subscript(each, low) for each, low in zip(subscripts, self.lower, strict=True)]
        name, index = f"{self.name}({', '.join(texts)})", np.asarray(self.part.index[tuple(subscripts)])
        outer = name if self.outer == self.name else None
        section = Array(name, self.type, replace(self.part, index=index), (1,) * index.ndim, outer)
        return replace(section, part=replace(section.part, alone=self.part.alone or not section.is_contiguous))

    def walk(self) -> Iterator["Variable"]:
        yield self

    def renamed(self, old: str, new: str) -> "Array":
        return replace(self, name=new + self.name.removeprefix(old))


@dataclass(frozen=True, eq=False)
class Structure:
    """Also an array of structures, whose members are its elements."""

    name: str
    type: str
    part: Part
    members: tuple["Variable", ...]
    outer: str
    attribute: str = ""
    is_array: bool = False
    home: str = ""

    @property
    def item(self) -> Item:
        owned = [each.part for each in list(self.walk())[1:] if each.attribute in ("allocatable", "private")]
        return Item(self.name, (self.part, *owned), self.outer)

    def walk(self) -> Iterator["Variable"]:
        yield self
        for member in self.members:
            yield from member.walk()

    def renamed(self, old: str, new: str) -> "Structure":
        members = tuple(member.renamed(old, new) for member in self.members)
        return replace(self, name=new + self.name.removeprefix(old), members=members)


Variable = Array | Structure


def root_name(text: str) -> str:
    return re.match(r"\w+", text)[0]


def _subscript(subscript: int | slice, low: int) -> str:
    if isinstance(subscript, int):
        return str(low + subscript)
    if subscript == slice(None):
        return ":"
    return f"{low + subscript.start}:{low + subscript.stop - 1}" + f":{subscript.step}" * bool(subscript.step)


@dataclass(frozen=True)
class Declared:
    """A variable or a component, before it has storage."""

    name: str
    type: "str | Derived"
    attribute: str = ""
    lower: tuple[int, ...] = ()
    shape: tuple[int, ...] = ()

    @property
    def bounds(self) -> str:
        limits = (f"{low}:{low + extent - 1}" for low, extent in zip(self.lower, self.shape, strict=True))
        return f"({', '.join(limits)})" * bool(self.shape)

    @property
    def slots(self) -> int:
        each = self.type.slots if isinstance(self.type, Derived) else 1
        return each * math.prod(self.shape)

    def __str__(self) -> str:
        type = f"type({self.type.name})" if isinstance(self.type, Derived) else self.type
        if not self.attribute:
            return f"{type} :: {self.name}{self.bounds}"
        attribute = self.attribute.replace("private", "allocatable, private")
        return f"{type}, {attribute} :: {self.name}" + f"({', '.join(':' * len(self.shape))})" * bool(self.shape)


@dataclass(frozen=True)
class Derived:
    name: str
    components: tuple[Declared, ...]

    @property
    def slots(self) -> int:
        return 1 + sum(each.slots for each in self.components if not each.attribute)


# What lies between the components that are used, and moves their offsets.
_UNUSED = (
    "integer(1) :: {}",
    "character(5) :: {} = 'label'",
    "real, allocatable :: {}(:, :)",
    "character(:), allocatable :: {}",
    "real, pointer :: {}(:) => null()",
)
_PRIVATE = """\
subroutine prepare_{name}(self, salt)
class({name}), intent(inout) :: self
integer, intent(in) :: salt
allocate(self%secret{bounds})
call fill(self%secret, salt)
end subroutine
subroutine show_{name}(self, label)
class({name}), intent(in) :: self
character(*), intent(in) :: label
call show(self%secret, label)
end subroutine
{type} function peek_{name}(self, at)
!$omp declare target
class({name}), intent(in) :: self
integer, intent(in) :: at
peek_{name} = self%secret(at)
end function"""


def filling(size: int, salt: int) -> np.ndarray:
    """What the Fortran `fill` writes."""
    return (np.arange(1, size + 1) * 5 + salt) % 13 - 6.0


class Data:
    """Draws the variables, and writes their declarations and first values."""

    def __init__(self, random: Random, seed: int, memory: Memory) -> None:
        self._random, self._seed, self._memory = random, seed, memory
        self._types = random.choice((TYPES[:1], TYPES[1:2], TYPES[:2], TYPES[2:3], TYPES[2:3], TYPES))
        self._derived: list[Derived] = []
        self.in_module: list[str] = []
        self.procedures: list[str] = []
        self.locals: list[str] = []
        self.first: list[str] = []  # statements
        self.last: list[str] = []
        self.twins: list[str] = []  # two variables that can change places
        self.roots: list[Variable] = [self._local(Declared("k", "integer", random.choice(("", "", *_INDIRECT))))]
        self.total = self._create("total", total := Declared("total", random.choice(self._types)))
        self.locals.append(str(total))
        self._arrays()
        for name in ("s", "tiles")[random.randint(0, 1) : random.randint(1, 2)]:
            shape = (random.randint(2, 3),) * (name == "tiles")
            attribute = random.choice(("", "", *_INDIRECT))
            self.roots.append(
                self._local(Declared(name, self._type(2 - len(shape)), attribute, (1,) * len(shape), shape))
            )
        for name in ("g", "h")[: random.choice((0, 1, 1, 2))]:
            self.roots.append(self._declare_target(name))

    def _array(self, name: str, attribute: str, rank: int | None = None) -> Declared:
        random = self._random
        rank = random.choice((1, 1, 2)) if rank is None else rank
        shape = ((), (random.choice((9, 16, 33, 70)),), (random.choice((6, 9, 17)), random.randint(3, 6)))[rank]
        lower = tuple(random.choice((1, 1, 1, 0, -2)) for _ in shape)
        return Declared(name, random.choice(self._types), attribute, lower, shape)

    def _arrays(self) -> None:
        random = self._random
        self.roots.append(self._local(self._array("a", random.choice(("", "allocatable")), rank=2)))
        second = self._array("b", random.choice(("", "", "allocatable", "pointer")))
        self.roots.append(self._local(second))
        if second.attribute:
            self.roots.append(self._local(replace(second, name="c")))
            self.locals.append(str(replace(second, name="spare")))
            self.twins = ["b", "c"]

    def _type(self, depth: int) -> Derived:
        random, components = self._random, [self._array("u", "allocatable")]
        others = [self._array("v", "allocatable"), self._array("w", ""), self._array("p", "pointer", rank=1)]
        others += [self._array("scale", random.choice(("", "", "allocatable")), 0), self._array("secret", "private", 1)]
        components += random.sample(others, random.randint(0, 2))
        if (depth > 1 and random.random() < 0.6) or (depth == 1 and random.random() < 0.2):
            shape = random.choice(((), (), (2,)))
            inner = self._type(depth - 1)
            components.append(Declared("inner", inner, random.choice(("", "allocatable")), (1,) * len(shape), shape))
        random.shuffle(components)
        derived = Derived(f"t{len(self._derived)}", tuple(components))
        self._derived.append(derived)
        self._define(derived)
        return derived

    def _define(self, derived: Derived) -> None:
        random, name = self._random, derived.name
        lines = list(map(str, derived.components))
        for number in range(random.randint(0, 2)):
            lines.insert(random.randint(0, len(lines)), random.choice(_UNUSED).format(f"unused{number}"))
        cut = random.choice((0, 0, random.randrange(len(lines))))
        self.in_module += [f"type {name}_base", *lines[:cut], "end type"] * bool(cut)
        self.in_module += [f"type, extends({name}_base) :: {name}" if cut else f"type {name}", *lines[cut:]]
        for secret in (each for each in derived.components if each.attribute == "private"):
            self.in_module += ["contains", *(f"procedure :: {it} => {it}_{name}" for it in ("prepare", "show", "peek"))]
            self.procedures += _PRIVATE.format(name=name, type=secret.type, bounds=secret.bounds).splitlines()
        self.in_module.append("end type")

    def _local(self, declared: Declared) -> Variable:
        name, text = declared.name, str(declared)
        is_plain = isinstance(declared.type, str) and not declared.attribute
        places = ["local"] * 3 + ["saved", "module"] + ["common", "automatic", "target"] * (is_plain and name in "ab")
        place = self._random.choice(places)
        if place == "automatic":
            text = f"{text[:-1]} * one)"
        self.locals += [text] * (place != "module")
        self.in_module += [text] * (place == "module")
        more = {"saved": "save", "target": "target", "common": f"common /plain_{name}_{self._seed}/"}
        self.locals += [f"{more[place]} {name}"] if place in more else []
        return self._create(name, declared)

    def _declare_structure(self, name: str) -> Structure:
        derived = Derived(f"{name}_type", (self._array("u", "allocatable", rank=1),))
        self._define(derived)
        structure = self._create(name, Declared(name, derived))
        self.in_module += [str(Declared(name, derived)), f"!$omp declare target({name})"]
        self.first.append(f"!$omp target enter data map(to: {name}%u)")
        self.last.append(f"!$omp target exit data map(delete: {name}%u)")
        for each in structure.walk():
            self._memory.declare_target(each.part, initialised=True)
        return replace(structure, home="module", members=(replace(structure.members[0], home="module"),))

    def _declare_target(self, name: str) -> Variable:
        random = self._random
        if random.random() < 0.2:
            return self._declare_structure(name)
        home, attribute = random.choice((("module", ""), ("module", ""), ("module", "allocatable"), ("common", "")))
        declared = self._array(name, attribute, rank=1 if attribute else random.choice((0, 1, 1)))
        variable = replace(self._create(name, declared), home=home)
        if attribute:
            self.in_module += [str(declared), f"!$omp declare target({name})"]
            self.first.append(f"!$omp target enter data map(to: {name})")
            self.last.append(f"!$omp target exit data map(delete: {name})")
        elif home == "common":
            self.in_module += [str(declared), *common_block(variable, name, self._seed)]
        else:
            self.in_module += [f"{declared} = 3", f"!$omp declare target({name})"]
        self._memory.declare_target(variable.part, initialised=bool(attribute))
        if home == "module" and not attribute:
            self._memory.device[self._memory.addresses(variable.part)] = 3
        return variable

    def _create(self, name: str, declared: Declared, within: Part | None = None) -> Variable:
        """`within` is its place in a structure, unless it has an allocation of its own."""
        part = within or Part(name, np.arange(declared.slots))
        if within is None:
            self._memory.allocate(name, declared.slots)
            if declared.attribute in _INDIRECT:
                self.first.append(f"allocate({name}{declared.bounds})")
        if not isinstance(declared.type, Derived):
            part = replace(part, index=part.index.reshape(declared.shape, order="F"))
            return self._filled(Array(name, declared.type, part, declared.lower, name, declared.attribute))
        if not declared.shape:
            return self._structure(name, declared.type, part, declared.attribute)
        elements = [
            self._structure(f"{name}({number})", declared.type, replace(part, index=index), "")
            for number, index in enumerate(np.split(part.index, declared.shape[0]), 1)
        ]
        return Structure(name, declared.type.name, part, tuple(elements), name, declared.attribute, is_array=True)

    def _structure(self, name: str, derived: Derived, part: Part, attribute: str) -> Structure:
        members, start = [], 1
        for each in derived.components:
            within = None if each.attribute else Part(part.storage, part.index[start : start + each.slots], alone=True)
            members.append(self._create(f"{name}%{each.name}", each, within))
            start += each.slots if within else 0
        return Structure(name, derived.name, part, tuple(members), name, attribute)

    def _filled(self, array: Array) -> Array:
        salt, at = self._random.randrange(13), self._memory.addresses(array.part).ravel("F")
        self._memory.write(at, np.stack([filling(at.size, salt)] * 2), on_device=False)
        is_private = array.attribute == "private"
        call = f"{array.name.removesuffix('secret')}prepare(" if is_private else f"fill({array.name}, "
        self.first.append(f"call {call}{salt})")
        return array


def common_block(variable: Array, member: str, seed: int) -> list[str]:
    """The statements that put the variable in its block, where it may go by another name."""
    block = f"/block_{variable.name}_{seed}/"
    return [f"common {block} {member}", f"!$omp declare target({block})"]
