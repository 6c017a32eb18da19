"""What a source's routines take and give, read from their declarations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fortlift.api.bounds import Formula, Formulas, Unknowable
from fortlift.diagnostics import Position
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.fortran.symbols import Category, Shape, Symbol
from fortlift.frontend.fortran.text import NAME, split

# The NumPy type that lies in memory as each Fortran type does.
_STORAGE = {
    **{(base, kind): f"int{8 * kind}" for base in ("integer", "logical") for kind in (1, 2, 4, 8)},
    **{("real", kind): f"float{8 * kind}" for kind in (4, 8)},
    **{("complex", kind): f"complex{16 * kind}" for kind in (4, 8)},
}
_PROCEDURES = (ScopeKind.SUBROUTINE, ScopeKind.FUNCTION)
_STRING = re.compile(r"'[^']*'|\"[^\"]*\"")


class _Refusal(Exception):
    """The text completes "NAME cannot be called from Python: ..."."""


@dataclass(frozen=True)
class DeclaredBounds:
    lower: Formula
    upper: Formula | None  # None if the caller's array decides


@dataclass(frozen=True)
class Dummy:
    """A dummy argument, or a function's result."""

    symbol: Symbol
    base: str
    kind: int
    dimensions: tuple[DeclaredBounds, ...]
    may_be_absent: bool = False

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def type(self) -> str:
        return f"{self.base}({self.kind})"

    @property
    def rank(self) -> int:
        return len(self.dimensions)

    @property
    def storage(self) -> str:
        return _STORAGE[self.base, self.kind]

    @property
    def dtype(self) -> str:
        """The dtype of the arrays that a caller passes."""
        return "bool" if self.base == "logical" else self.storage

    @property
    def intent(self) -> str | None:
        attributes = self.symbol.attributes
        return "in" if "value" in attributes else "out" if "result" in attributes else self.symbol.intent

    @property
    def is_written(self) -> bool:
        """Whether its declaration lets it be written. One without an intent may be."""
        return self.intent in ("out", "inout")

    @property
    def is_passed(self) -> bool:
        return self.rank > 0 or self.intent != "out"

    @property
    def can_be_made(self) -> bool:
        """Whether it is only a result, of a shape that is known before the call."""
        is_wanted = not (self.rank and self.may_be_absent)
        return self.intent == "out" and is_wanted and all(dimension.upper for dimension in self.dimensions)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.symbol.dimensions)})" if self.rank else self.name


@dataclass(frozen=True, eq=False)
class Interface:
    name: str
    keyword: str  # subroutine, function, program or interface; or variable, for reading one that a bound needs
    position: Position
    module: str | None = None
    dummies: tuple[Dummy, ...] = ()
    result: Dummy | None = None
    binding: str = ""  # as in bind(c, name="f")
    variables: tuple["Interface", ...] = ()
    refusal: str | None = None

    @property
    def operands(self) -> tuple[Dummy, ...]:
        return (self.result, *self.dummies) if self.result else self.dummies

    @property
    def full_name(self) -> str:
        return f"{self.module}.{self.name}" if self.module else self.name

    def __str__(self) -> str:
        """The routine's signature, as Python sees it."""
        if self.refusal:
            return f"{self.name}: cannot be called, since {self.refusal}"
        passed = (each for each in self.dummies if each.is_passed)
        parameters = ", ".join(f"{it.name}=None" if it.may_be_absent or it.can_be_made else it.name for it in passed)
        results = (each for each in self.operands if each.can_be_made or (each.is_written and not each.rank))
        returned = ", ".join(f"{each.name} if not given" if each.rank else each.name for each in results)
        return f"{self.name}({parameters})" + (f" -> {returned}" if returned else "")


def interfaces_of(sources: Sequence[Source]) -> list[Interface]:
    """Every routine that has a name outside its own program unit, with a refusal if Python cannot call it."""
    units = [unit for source in sources for unit in source.units]
    found = []
    for unit in units:
        if unit.kind is ScopeKind.PROGRAM:
            found.append(Interface(unit.name or "main", "program", _position(unit)))
        elif unit.kind in _PROCEDURES:
            found.append(_interface(unit, None))
        elif unit.kind is ScopeKind.MODULE:
            found += _of_module(unit, units)
    return found


def _position(scope: Scope) -> Position:
    return scope.source.statements[scope.first].position


def _of_module(module: Scope, units: Sequence[Scope]) -> Iterator[Interface]:
    submodules = (unit for unit in units if unit.header and (unit.header.ancestor or "").split(":")[0] == module.name)
    bodies = {child.name for unit in (module, *submodules) for child in unit.children if not child.interface}
    # A separate module procedure is declared by its interface, which comes first.
    procedures = {child.name: child for child in reversed(module.children) if child.kind in _PROCEDURES}
    for name, scope in reversed(procedures.items()):
        if name in bodies:
            interface = _interface(scope, module.name)
            yield interface if module.exported(name) else replace(interface, refusal=f"it is private to {module.name}")
    for statement in module.statements:
        generic = re.fullmatch(rf"interface({NAME})", statement.code) if statement.kind is Kind.INTERFACE else None
        if generic and generic[1] not in procedures and module.exported(generic[1]):
            refusal = "it is generic; call one of its specific procedures"
            yield Interface(generic[1], "interface", statement.position, module.name, refusal=refusal)


def _interface(scope: Scope, module: str | None) -> Interface:
    assert scope.header
    bare = Interface(scope.name, scope.header.keyword, _position(scope), module)
    formulas = Formulas(scope)
    try:
        if "*" in scope.header.dummies:
            raise _Refusal("it has an alternate return")
        dummies = tuple(_dummy(scope.lookup(name), formulas) for name in scope.header.dummies)
        result = _dummy(scope.lookup(scope.header.result), formulas) if scope.header.result else None
        variables = tuple(_variable(symbol, bare.position) for symbol in dict.fromkeys(formulas.variables))
    except _Refusal as reason:
        return replace(bare, refusal=str(reason))
    return replace(bare, dummies=dummies, result=result, binding=_binding(scope), variables=variables)


def _binding(scope: Scope) -> str:
    """`subroutine unbind(c)` has none."""
    header = scope.source.statements[scope.first].code
    suffix = header.partition(f"{scope.kind.value}{scope.name}")[2]
    found = re.search(r"bind\(c(,name=.*?)?\)(?=result\(|$)", suffix)
    return found[0] if found else ""


def _variable(symbol: Symbol, position: Position) -> Interface:
    value = Dummy(replace(symbol, attributes=frozenset({"result"})), *_type(symbol), ())
    return Interface(symbol.name, "variable", position, symbol.module, result=value)


def _dummy(symbol: Symbol, formulas: Formulas) -> Dummy:
    name = "its result" if "result" in symbol.attributes else symbol.name
    if symbol.category is not Category.VARIABLE or _is_called(symbol):
        raise _Refusal(f"{name} is a procedure")
    for attribute, what in (("pointer", "a pointer"), ("allocatable", "allocatable"), ("codimension", "a coarray")):
        if attribute in symbol.attributes:
            raise _Refusal(f"{name} is {what}")
    if symbol.shape is Shape.ASSUMED_RANK:
        raise _Refusal(f"{name} has an assumed rank")
    if symbol.rank and "result" in symbol.attributes:
        raise _Refusal("its result is an array")
    return Dummy(symbol, *_type(symbol), tuple(_dimensions(symbol, formulas)), _may_be_absent(symbol))


def _may_be_absent(symbol: Symbol) -> bool:
    """An unassociated pointer stands for an absent argument, which gfortran gets wrong in two cases."""
    has_c_descriptor = symbol.shape is Shape.ASSUMED and bool(_binding(symbol.scope))
    is_mishandled = "value" in symbol.attributes or has_c_descriptor
    return "optional" in symbol.attributes and not is_mishandled


def _is_called(symbol: Symbol) -> bool:
    """A dummy procedure need not be declared as one."""
    if symbol.rank or symbol.intent or "result" in symbol.attributes or str(symbol.type).startswith("character"):
        return False
    name, scope = re.escape(symbol.name), symbol.scope
    use = re.compile(rf"(?:^|\))call{name}(?:\(|$)|[^\w%]{name}\(")
    statements = scope.source.statements[scope.first : scope.contains or scope.last]
    return any(each.kind.is_executable and use.search(_STRING.sub("", each.code)) for each in statements)


def _type(symbol: Symbol) -> tuple[str, int]:
    type = symbol.type
    if type and type.base in ("type", "class", "character"):
        raise _Refusal(f"{symbol.name} is {'a string' if type.base == 'character' else 'of a derived type'}")
    if not type or not type.kind:
        raise _Refusal(f"fortlift cannot work out the kind of {symbol.name}")
    if (type.base, type.kind) not in _STORAGE:
        raise _Refusal(f"{symbol.name} is {type}, which NumPy lacks")
    return type.base, type.kind


def _dimensions(symbol: Symbol, formulas: Formulas) -> Iterator[DeclaredBounds]:
    for number, code in enumerate(symbol.dimensions, 1):
        *lower, upper = split(code, ":")
        try:
            first = formulas.read("".join(lower) or "1")
            yield DeclaredBounds(first, None if upper in ("", "*") else formulas.read(upper))
        except Unknowable:
            # A wrong last extent only overruns the array, which is caught. Any other would scramble its elements.
            if upper and number < symbol.rank:
                raise _Refusal(
                    f"the extent {code} of {symbol.name} cannot be checked from outside; give it an assumed shape"
                ) from None
            yield DeclaredBounds(_unknowable, None)


def _unknowable(_: object) -> int:
    raise Unknowable
