"""Loads and stores: contiguous, strided or indexed, of whole words or narrower elements."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from fortlift.backend_coral.kernel import View, parameter, view_of
from fortlift.backend_coral.operations import Speller, Value
from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Axis, Index, Node


@dataclass(frozen=True)
class Address:
    """A vector has a stride or offsets, both in bytes. A scalar has neither."""

    first: Index  # in elements
    stride: Index | None = None
    offsets: Node | None = None

    @property
    def needs(self) -> list[Node]:
        """The values that it is made from, besides the loops' counters."""
        atoms = [*self.first.atoms, *(self.stride.atoms if self.stride else ())]
        return [*(atom for atom in dict.fromkeys(atoms) if atom.op is not Op.IOTA), *filter(None, [self.offsets])]


def address_of(build: Builder, access: Access, lane: Axis | None) -> Address:
    view, flat = view_of(access), Index()
    for subscript, pitch in zip(access.subscripts, view.pitches, strict=True):
        flat = index.add(flat, index.multiply(subscript, index.of(parameter(build, pitch))))
    varying = Index(0, tuple(term for term in flat.terms if any(lane in factor.axes for factor in term[0])))
    if not (lane and varying.terms):
        return Address(flat)
    in_bytes, iota = index.multiply(varying, Index(view.element_bytes)), build.iota(lane)
    if all([factor for factor in factors if lane in factor.axes] == [iota] for factors, _ in varying.terms):
        return Address(flat, stride=index.substitute(in_bytes, {iota: parameter(build, 1)}))
    return Address(index.subtract(flat, varying), offsets=build.convert(build.from_index(in_bytes), Type.I32))


def sum_text(polynomial: Index, text: Callable[[Node], str]) -> str:
    """As C, with `text` spelling each factor."""
    terms = []
    for factors, coefficient in sorted(polynomial.terms, key=lambda term: (len(term[0]), abs(term[1]))):
        product = " * ".join(map(text, factors))
        if abs(coefficient) != 1:
            product = f"{abs(coefficient)} * {product}"
        terms.append(f"-{product}" if coefficient < 0 else product)
    if polynomial.constant or not terms:
        terms.append(str(polynomial.constant))
    return " + ".join(terms).replace("+ -", "- ")


def load(spell: Speller, view: View, element: str, stride: str | None, offsets: Value | None) -> Value:
    is_bool, bits = view.type is Type.BOOL, 8 * view.element_bytes
    if not (stride or offsets):
        return Value(f"({element} != 0)" if is_bool else element, view.type, vector=False)
    registers = Fraction(spell.lmul * view.element_bytes, 4)
    group = f"m{registers}" if registers >= 1 else f"mf{1 / registers}"
    suffix = f"{'f' if view.type.is_real else 'i'}{bits}{group}"
    if offsets:
        text = f"fl_gather({spell.lmul}, &{element}, {spell.unsigned(offsets)}, vl)"
    elif stride == str(view.element_bytes):
        text = f"__riscv_vle{bits}_v_{suffix}(&{element}, vl)"
    else:
        text = f"__riscv_vlse{bits}_v_{suffix}(&{element}, {stride}, vl)"
    if is_bool:
        text = f"__riscv_vmsne({text}, 0, vl)"
    elif bits < 32:
        text = f"__riscv_vsext_vf{32 // bits}({text}, vl)"
    return Value(text, view.type, vector=True)


def store_to(
    spell: Speller,
    view: View,
    element: str,
    stride: str | None,
    offsets: Value | None,
    value: Value,
    mask: Value | None,
) -> str:
    if not (stride or offsets):
        return f"{element} = {value.bare};"
    bits, text = 8 * view.element_bytes, spell.spread(value).text
    if view.type is Type.BOOL:
        text = f"__riscv_vmerge({spell.spread(Value('0', Type.I32, vector=False)).text}, 1, {text}, vl)"
    for _ in range({8: 2, 16: 1}.get(bits, 0)):  # each halves the width
        text = f"__riscv_vncvt_x({text}, vl)"
    where = f"{mask.text}, &{element}" if mask else f"&{element}"
    if offsets:
        return f"fl_scatter{'_where' * bool(mask)}({spell.lmul}, {where}, {spell.unsigned(offsets)}, {text}, vl);"
    if stride == str(view.element_bytes):
        return f"__riscv_vse{bits}({where}, {text}, vl);"
    return f"__riscv_vsse{bits}({where}, {stride}, {text}, vl);"
