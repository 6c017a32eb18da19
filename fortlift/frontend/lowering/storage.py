"""The nest's variables. Each numeric component of a Fortran variable, and each half of a complex one, is one."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import chain, islice, repeat, zip_longest

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.derived import is_indirect
from fortlift.frontend.fortran.kinds import folded
from fortlift.frontend.fortran.parser import Tree, dimension_limits
from fortlift.frontend.fortran.symbols import Category, DataType, Shape, Symbol
from fortlift.frontend.lowering.algebra import ONE, constant, known
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.understood import check_usable
from fortlift.frontend.lowering.values import (
    ArrayValue,
    Element,
    Record,
    Scalar,
    Span,
    Subscripts,
    Value,
    machine_type,
)
from fortlift.frontend.nest import Bound, Const, Expr, Home, Part, Ref, Variable
from fortlift.frontend.nest_walk import walk
from fortlift.ops import Type

Path = tuple[Symbol, ...]  # components, each of the one before
Fixed = tuple[tuple[int | str, ...], ...]  # as `Part.fixed`, for each of the first few parts

NAME_THE_COMPONENT = (
    "if the loop uses that of only one element, pass it to the loop's procedure as an array, "
    "or name it with ASSOCIATE outside the region"
)


def type_of(symbol: Symbol) -> DataType:
    type = symbol.type
    if type is None and symbol.category is Category.ASSOCIATE:
        raise KeepOnCpu(
            f"{symbol.name} is named by SELECT TYPE, or stands for an expression; "
            "pass it to the loop's procedure as an argument"
        )
    if symbol.is_of_any_type:
        raise KeepOnCpu(f"{symbol.name} is {symbol.type_code}, so its type is known only at run time")
    if type is None or (type.is_derived and type.definition is None):
        raise KeepOnCpu(f"the type of {symbol.name} is not known; compile the module that defines it with fortlift")
    return type


@dataclass(eq=False)
class Storage:
    """One Fortran variable, in the host's memory or local to the nest."""

    out: Emitter
    name: str
    type: DataType
    symbol: Symbol | None = None  # if it has a home
    module: str | None = None
    is_private: bool = False
    spans: tuple[Span, ...] = ()  # if it is local
    fresh: list[Variable] = field(default_factory=list)  # to which its variables are added, if it is local
    fixed: Fixed = ()  # if it stands for the allocatable and pointer components of one element
    is_ours: bool = False  # a temporary, which no message names
    _variables: dict[Path, tuple[Variable, ...]] = field(default_factory=dict)
    _elements: dict[Fixed, Storage] = field(default_factory=dict)
    _is_gathered: set[Path] = field(default_factory=set)
    _bounds: dict[tuple[Path, int], Variable] = field(default_factory=dict)  # of those, by `Home.bound`

    @property
    def variables(self) -> list[Variable]:
        """The variables of the parts that have been used."""
        own = [variable for parts in self._variables.values() for variable in parts]
        return own + [variable for element in self._elements.values() for variable in element.variables]

    def is_used(self, path: Path) -> bool:
        """Whether the component, or any part of it, has been."""
        return any(each[: len(path)] == path for each in self._variables)

    def value(self, path: Path = (), outer: Subscripts = ()) -> Value:
        """The variable, or a component of one of its elements."""
        last = path[-1] if path else self.symbol
        rank = last.rank if last else len(self.spans)
        if not rank:
            return self._element(path, outer)

        def span(dimension: int) -> Span:
            if last and last.shape is Shape.ASSUMED_SIZE and dimension == rank - 1:
                raise KeepOnCpu(f"the size of {last.name} is assumed; give its last upper bound")
            return self._declared(path, dimension)

        return ArrayValue(
            self._type_at(path),
            rank,
            span,
            lambda subscripts: self._element(path, (*outer, *subscripts)),
            is_variable=True,
            is_allocatable=bool(last and "allocatable" in last.attributes),
            assumed_from=self._assumed_from(last) if last and last.shape is Shape.ASSUMED_SIZE else None,
        )

    def _type_at(self, path: Path) -> DataType:
        return type_of(path[-1]) if path else self.type

    def _element(self, path: Path, subscripts: Subscripts) -> Element:
        type = self._type_at(path)
        if not type.is_derived:
            return Scalar(type, tuple(Ref(variable, subscripts) for variable in self._parts(path)), is_variable=True)

        def component(name: str) -> Value:
            symbol = type.components.get(name)
            if symbol is None or "external" in symbol.attributes:
                raise KeepOnCpu(
                    f"{name} is a procedure pointer, so it cannot be inlined; "
                    "if it always stands for one procedure, call that by its own name"
                )
            if is_indirect(symbol) and self.symbol is None:
                raise KeepOnCpu(f"{name} is an allocatable or pointer component of a local variable")
            check_usable(symbol)
            if is_indirect(symbol) and self._gathers(symbol, subscripts):
                return self._gathered((*path, symbol), subscripts)
            if is_indirect(symbol) and subscripts:
                return self._fixed_at(path, subscripts, name).value((*path, symbol))
            return self.value((*path, symbol), subscripts)

        return Record(type, component, is_variable=True)

    def _gathers(self, component: Symbol, subscripts: Subscripts) -> bool:
        """Whether the loop itself picks the element whose numbers these are."""
        used = {part.variable for each in subscripts for part in walk(each) if isinstance(part, Ref)}
        return not (used.isdisjoint(self.out.assigned) or self.is_private or type_of(component).is_derived)

    def _gathered(self, path: Path, subscripts: Subscripts) -> Value:
        """Each element's component has bounds of its own, which the host lists."""
        self._is_gathered.add(path)
        value = self.value(path, subscripts)
        if not isinstance(value, ArrayValue):
            return value

        def bound(which: int) -> Expr:
            if (path, which) not in self._bounds:
                data = self._parts(path)[0]
                assert data.home
                *parts, last = data.home.parts
                home = replace(data.home, parts=(*parts, replace(last, rank=0)), size=8, bound=which)
                name = self.out.name(f"{data.name}_{'upper' if which > 0 else 'lower'}")
                self._bounds[path, which] = Variable(name, Type.I64, len(subscripts), home, spelling=data.spelling)
            return Ref(self._bounds[path, which], subscripts)

        def at(own: Subscripts) -> Element:
            return self._element(path, (*own, *subscripts))

        return replace(value, span=lambda d: (bound(-d - 1), bound(d + 1)), at=at)

    def _fixed_at(self, path: Path, subscripts: Subscripts, component: str) -> Storage:
        """Each element has its component somewhere else, so the host must pick the element before the loop."""
        names = [name for name in map(_host_subscript, subscripts) if name is not None]
        if len(names) < len(subscripts) or self.is_private or self.module:
            raise KeepOnCpu(
                f"{component} is an allocatable or pointer component of an array element; {NAME_THE_COMPONENT}"
            )
        rest = iter(names)
        parts = zip_longest(self.fixed, self._ranks(path))
        fixed = tuple(earlier or tuple(islice(rest, rank)) for earlier, rank in parts)
        element = replace(self, fixed=fixed, _variables={}, _elements={}, _is_gathered=set(), _bounds={})
        return self._elements.setdefault(fixed, element)

    def _parts(self, path: Path) -> tuple[Variable, ...]:
        if path not in self._variables:
            type = self._type_at(path)
            machine, size = machine_type(type), type.kind or 0
            names = [self.name, *(symbol.name for symbol in path)]
            parts = tuple(map(Part, names, self._ranks(path), chain(self.fixed, repeat(()))))
            spelling = "" if self.is_ours else "%".join(map(str, parts))
            variables = []
            for half, suffix in enumerate(("_re", "_im") if type.base == "complex" else ("",)):
                is_gathered = path in self._is_gathered
                home = Home(parts, size, half * size, self.module, is_gathered=is_gathered) if self.symbol else None
                name = self.out.name("_".join(names) + suffix)
                variable = Variable(name, machine, sum(self._ranks(path)), home, spelling=spelling)
                variables.append(self._with_bounds(variable, path) if self.is_private or not home else variable)
            self._variables[path] = tuple(variables)
            self.fresh += [variable for variable in variables if not variable.home]
        return self._variables[path]

    def _ranks(self, path: Path) -> list[int]:
        ranks = [self.symbol.rank if self.symbol else len(self.spans), *(symbol.rank for symbol in path)]
        return [0] * len(self.fixed) + ranks[len(self.fixed) :]

    def _with_bounds(self, variable: Variable, path: Path) -> Variable:
        bounds: list[Span] = []
        for depth, rank in enumerate(self._ranks(path)):
            for dimension in range(rank):
                bounds.append(self._declared(path[:depth], dimension, variable))
        return replace(variable, bounds=tuple(bounds))

    def _declared(self, path: Path, dimension: int, variable: Variable | None = None) -> Span:
        """Run-time bounds come from the host: what the declaration computed them from may have changed since."""
        symbol = path[-1] if path else self.symbol
        if symbol is None:
            return self.spans[dimension]
        lower, upper = _constant_bounds(symbol, dimension)
        if lower and upper:
            return lower, upper
        variable = variable or self._any_variable(path)
        at = sum(self._ranks(path)[:-1]) + dimension
        # The host gives 1 and 0 for an empty dimension, so no other constant lower bound can be paired with its upper.
        if not (lower and known(lower) == 1):
            lower = Bound(variable, at, upper=False)
        return lower, Bound(variable, at, upper=True)

    def _assumed_from(self, symbol: Symbol) -> Expr:
        return _constant_bounds(symbol, symbol.rank - 1)[0] or Bound(self._any_variable(()), symbol.rank - 1, False)

    def _any_variable(self, path: Path) -> Variable:
        """A variable whose bounds are those of the array at `path`, which may be of a derived type."""
        type = self._type_at(path)
        if not type.is_derived:
            # A variable cannot hold itself, so the bounds of a private array name it without them.
            return replace(self._parts(path)[0], bounds=())
        for symbol in type.components.values():
            if not is_indirect(symbol) and symbol.type and symbol.type.base != "character":
                return self._any_variable((*path, symbol))
        raise KeepOnCpu(
            f"the bounds of {self.name} are needed, but {type} has no plain numeric component; "
            "keep them in variables before the region"
        )


def _host_subscript(subscript: Expr) -> int | str | None:
    match subscript:
        case Const(int(value)):
            return value
        case Ref(Variable(home=Home((Part(name, 0),), module=None)), ()):
            return name
    return None


def _constant_bounds(symbol: Symbol, dimension: int) -> tuple[Expr | None, Expr | None]:
    if symbol.shape is Shape.DEFERRED or not symbol.dimensions:
        return None, None

    def bound(tree: Tree | None) -> Expr | None:
        value = folded(tree, symbol.scope) if tree else None
        return None if value is None or abs(value) >= 1 << 31 else constant(value, Type.I32)

    try:
        lower, upper = dimension_limits(symbol.dimensions[dimension])
    except KeepOnCpu:
        return None, None  # the host knows them
    return (bound(lower) if lower else ONE), bound(upper)


def local(out: Emitter, name: str, type: DataType, spans: tuple[Span, ...] = (), depth: int = -1) -> Value:
    """A new variable that lives only in the nest, for one iteration of the open loop at `depth`."""
    return Storage(out, name, type, spans=spans, fresh=out.fresh[depth]).value()


def temporary(out: Emitter, name: str, type: DataType, spans: tuple[Span, ...]) -> Value:
    """A local variable that the program does not have."""
    return Storage(out, name, type, spans=spans, fresh=out.fresh[-1], is_ours=True).value()
