"""Writes a procedure's statements as C or C++. A back end gives the `Spelling` of everything that is its own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fortlift.hostcode.citations import cited
from fortlift.hostcode.names import CppNames, comment
from fortlift.loops import ir
from fortlift.loops.ir import Expr, Name, Statement, Statements
from fortlift.loops.text import indented, sum_text, wrapped
from fortlift.ops import Number, Op, Type


@dataclass(frozen=True)
class Code:
    """An expression that has been spelled."""

    text: str
    type: Type
    vector: bool = False
    constant: Number | None = None

    @property
    def tight(self) -> str:
        """Safe as the operand of any operator."""
        depth = 0
        for character in self.text:
            depth += (character in "([") - (character in ")]")
            if character in " -" and not depth:
                return f"({self.text})"
        return self.text


@dataclass(frozen=True)
class Spot:
    """An address, with its parts spelled."""

    address: ir.Address
    pointer: str
    index: str
    byte_stride: str | None
    offsets: Code | None

    @property
    def element(self) -> str:
        return f"{self.pointer}[{self.index}]"

    @property
    def start(self) -> str:
        return self.pointer if self.index == "0" else f"&{self.element}"


@dataclass(frozen=True)
class Spelling(ABC):
    """A device's C. Where an operation takes vectors, any operand may be a scalar, unless it is said not to be."""

    length: str | None = field(default=None, kw_only=True)  # the active lanes; outside a loop over vectors, all

    @abstractmethod
    def declaration(self, name: Name, identifier: str) -> str: ...

    @abstractmethod
    def constant(self, value: Number, type: Type) -> str: ...

    @abstractmethod
    def junk(self, type: Type, vector: bool) -> str: ...

    @abstractmethod
    def spread(self, value: Code) -> Code:
        """In every lane, if it is not a vector already."""

    @abstractmethod
    def count(self, first: Code, vector: bool) -> str: ...

    @abstractmethod
    def compute(self, op: Op, type: Type, args: Sequence[Code]) -> str: ...

    @abstractmethod
    def accumulate(self, op: Op, total: Code, term: Code) -> str:
        """`total op term` in the active lanes, and `total` in the rest."""

    @abstractmethod
    def fold(self, op: Op, value: Code) -> str:
        """Combines a vector's active lanes."""

    @abstractmethod
    def load(self, spot: Spot) -> str: ...

    @abstractmethod
    def save(self, spot: Spot, value: Code, mask: Code | None) -> str:
        """A statement without its semicolon. The value is a vector if the address is."""

    @abstractmethod
    def lane_loop(self, loop: ir.For, counter: str, extent: Code, names: CppNames) -> tuple[list[str], str]:
        """The lines that open a loop over vectors, and the number of active lanes in it."""

    def multiply_add(self, left: Code, right: Code, addend: Code, keeps_tail: bool) -> str:
        """Only a back end that runs `contract` needs it."""
        raise NotImplementedError

    def reservation(self, pointer: ir.Pointer, identifier: str, count: int) -> str:
        """The statement that declares an array. Only a back end that splits loops needs it."""
        raise NotImplementedError

    def nowhere(self, condition: Code) -> str:
        """Whether it holds in no lane. Only a back end that skips iterations needs it."""
        raise NotImplementedError


def write(procedure: ir.Procedure, spelling: Spelling, names: CppNames) -> list[str]:
    """The lines of the function's body. `names` is clear of the parameters, and of all else that is in scope."""
    return _Scribe({name: name.name for name in procedure.parameters}, names, spelling).lines(procedure.body)


@dataclass(frozen=True)
class _Scribe:
    texts: dict[Name, str]
    names: CppNames
    spell: Spelling

    def lines(self, body: Statements) -> list[str]:
        return [line for statement in body for line in self._statement(statement)]

    def _within(self, length: str) -> "_Scribe":
        return replace(self, spell=replace(self.spell, length=length))

    def _statement(self, statement: Statement) -> list[str]:
        spell = self.spell
        match statement:
            case ir.Let(name, value, origins, note):
                text = self._fitting(name, value).text if value else spell.junk(name.type, name.vector)
                if isinstance(value, ir.Count) and text.isidentifier() and not name.mutable:
                    self.texts[name] = text
                    return []
                line = f"{spell.declaration(name, self._identifier(name))} = {text};"
                return [f"{line}  // {comment(note)}" if note else cited(line, origins)]
            case ir.Reserve(name, count):
                return [spell.reservation(name, self._identifier(name), count)]
            case ir.Put(name, origins=origins):
                return [cited(f"{self.texts[name]} = {self._next_value(statement)};", origins)]
            case ir.Save(length=length, origins=origins):
                return [cited((self._within(self._code(length).text) if length else self)._save(statement), origins)]
            case ir.For():
                return self._loop(statement)
            case ir.When(condition, body, otherwise):
                branches = [f"if ({self._code(condition).text}) {{", *indented(self.lines(body))]
                return [*branches, *(["} else {", *indented(self.lines(otherwise))] if otherwise else []), "}"]
            case ir.SkipUnless(condition):
                return [f"if ({spell.nowhere(self._code(condition))}) continue;"]
            case ir.Perform(ir.Invoke(function, args)):
                return wrapped(f"{function}(", [self._code(arg).text for arg in args], ");")

    def _identifier(self, name: Name) -> str:
        """Loops that follow each other may have the same counter."""
        return self.texts.get(name) or self.texts.setdefault(name, self.names.fresh(name.name))

    def _loop(self, loop: ir.For) -> list[str]:
        counter, extent, inside = self._identifier(loop.counter), self._code(loop.extent), self
        if loop.length:
            head, self.texts[loop.length] = self.spell.lane_loop(loop, counter, extent, self.names)
            inside = self._within(self.texts[loop.length])
        else:
            advance = f"{counter} += {loop.step}" if loop.step > 1 else f"++{counter}"
            head = [f"for (int {counter} = 0; {counter} < {extent.text}; {advance}) {{"]
        return [*(["#pragma unroll"] if loop.unrolled else []), *head, *indented(inside.lines(loop.body)), "}"]

    def _next_value(self, put: ir.Put) -> str:
        if isinstance(fused := put.value, ir.MultiplyAdd) and put.keeps_tail and not put.combiner:
            return self.spell.multiply_add(*self._factors_and_addend(fused), keeps_tail=True)
        if put.combiner and put.keeps_tail:
            return self.spell.accumulate(put.combiner, self._code(put.name), self._code(put.value))
        value = ir.Compute(put.combiner, put.name.type, (put.name, put.value)) if put.combiner else put.value
        return self._fitting(put.name, value).text

    def _save(self, save: ir.Save) -> str:
        address, guard = save.address, self._code(save.guard) if save.guard else None
        value = ir.Compute(save.combiner, address.type, (ir.Load(address), save.value)) if save.combiner else save.value
        mask = guard if guard and guard.vector else None
        line = f"{self.spell.save(self._spot(address), self._fitting(address, value), mask)};"
        return f"if ({guard.text}) {line}" if guard and not mask else line

    def _fitting(self, place: Expr, value: Expr) -> Code:
        return self.spell.spread(self._code(value)) if place.vector else self._code(value)

    def _code(self, value: Expr) -> Code:
        return Code(
            self._text(value), value.type, value.vector, value.value if isinstance(value, ir.Constant) else None
        )

    def _text(self, value: Expr) -> str:
        spell = self.spell
        match value:
            case ir.Local() | ir.Pointer():
                return self.texts[value]
            case ir.Constant(number, type):
                return spell.constant(number, type)
            case ir.Sum():
                return sum_text(value, lambda factor: self._code(factor).tight)
            case ir.Address():
                return self._spot(value).start
            case ir.Load(address):
                return spell.load(self._spot(address))
            case ir.Count(first, vector):
                return spell.count(self._code(first), vector)
            case ir.Compute(op, type, args):
                return spell.compute(op, type, [self._code(arg) for arg in args])
            case ir.MultiplyAdd():
                return spell.multiply_add(*self._factors_and_addend(value), keeps_tail=False)
            case ir.Fold(op, lanes):
                return spell.fold(op, spell.spread(self._code(lanes)))
            case ir.Invoke(function, args):
                return f"{function}({', '.join(map(self._text, args))})"
            case ir.Member(whole, name):
                return f"{self._text(whole)}.{name}"

    def _factors_and_addend(self, fused: ir.MultiplyAdd) -> tuple[Code, Code, Code]:
        return self._code(fused.left), self._code(fused.right), self._code(fused.addend)

    def _spot(self, address: ir.Address) -> Spot:
        stride = self._text(address.stride * address.pointer.element_bytes) if address.stride else None
        offsets = self._code(address.offsets) if address.offsets else None
        return Spot(address, self.texts[address.pointer], self._text(address.index), stride, offsets)
