"""A procedure as text. `<f32>` is a vector, and `x[i :: 2]` the one that starts at x[i] and has a stride of 2."""

from collections.abc import Iterable

from fortlift.hostcode.citations import cited
from fortlift.hostcode.names import CppNames
from fortlift.loops import ir
from fortlift.loops.ir import Expr, Name, Statement, Statements
from fortlift.loops.text import indented, sum_text, wrapped
from fortlift.ops import Op
from fortlift.tensor.text import number_text


def show(procedure: ir.Procedure) -> list[str]:
    parameters = [f"{name.name}: {_type(name)}" for name in procedure.parameters]
    return [*wrapped(f"procedure {procedure.name}(", parameters, "):"), *_Listing(procedure).block(procedure.body)]


def _type(name: Name) -> str:
    if isinstance(name, ir.Pointer):
        narrow = f" in {name.element_bytes} bytes" if name.element_bytes != name.type.bytes else ""
        return f"[{name.type.value}{narrow}]"
    return f"<{name.type.value}>" if name.vector else name.type.value


class _Listing:
    def __init__(self, procedure: ir.Procedure) -> None:
        self._texts = {name: name.name for name in procedure.parameters}
        self._fresh = CppNames(self._texts.values()).fresh

    def block(self, body: Statements) -> list[str]:
        return indented(line for statement in body for line in self._statement(statement))

    def _statement(self, statement: Statement) -> list[str]:
        text = self._text
        match statement:
            case ir.Let(name, value, origins):
                start = f" = {text(value)}" if value else ""
                return [cited(f"{'var' if name.mutable else 'let'} {text(name)}: {_type(name)}{start}", origins)]
            case ir.Reserve(name, count):
                return [f"reserve {text(name)}: {count} of {name.type.value}"]
            case ir.Put(name, value, combiner, origins, keeps_tail):
                tail = ", in the active lanes" if keeps_tail else ""
                return [cited(f"{text(name)} {_becomes(combiner)} {text(value)}{tail}", origins)]
            case ir.Save(address, value, combiner, origins, guard, length):
                notes = [f", {word} {text(each)}" for word, each in (("where", guard), ("lanes", length)) if each]
                return [cited(f"{self._element(address)} {_becomes(combiner)} {text(value)}{''.join(notes)}", origins)]
            case ir.For(counter, extent, body, _, step, length, unrolled):
                steps = f" by {step}" if step > 1 else ""
                notes = [*([f", in {text(length)} lanes"] if length else []), *([", unrolled"] if unrolled else [])]
                return [f"for {text(counter)} < {text(extent)}{steps}{''.join(notes)}:", *self.block(body)]
            case ir.When(condition, body, otherwise):
                lines = [f"if {text(condition)}:", *self.block(body)]
                return [*lines, "else:", *self.block(otherwise)] if otherwise else lines
            case ir.SkipUnless(condition):
                return [f"skip unless {text(condition)}"]
            case ir.Perform(call):
                return [text(call)]

    def _text(self, value: Expr) -> str:
        match value:
            case ir.Local() | ir.Pointer():
                return self._texts.get(value) or self._texts.setdefault(value, self._fresh(value.name))
            case ir.Constant(number, type):
                return number_text(number, type)
            case ir.Sum():
                return sum_text(value, self._text)
            case ir.Address():
                return f"&{self._element(value)}"
            case ir.Load(address):
                return self._element(address)
            case ir.Count(first, vector):
                return self._call("iota" if vector else "count", [first])
            case ir.Compute(op, type, args):
                return self._call(type.value if op is Op.CONVERT else op.label, args)
            case ir.MultiplyAdd(left, right, addend):
                return self._call("fma", [left, right, addend])
            case ir.Fold(op, lanes):
                return self._call(f"fold_{op.label}", [lanes])
            case ir.Invoke(function, args):
                return self._call(function, args)
            case ir.Member(whole, name):
                return f"{self._text(whole)}.{name}"

    def _call(self, function: str, args: Iterable[Expr]) -> str:
        return f"{function}({', '.join(map(self._text, args))})"

    def _element(self, address: ir.Address) -> str:
        stride = f" :: {self._text(address.stride)}" if address.stride else ""
        offsets = f" + bytes {self._text(address.offsets)}" if address.offsets else ""
        return f"{self._text(address.pointer)}[{self._text(address.index)}{stride}{offsets}]"


def _becomes(combiner: Op | None) -> str:
    return f"{combiner.label}=" if combiner else "="
