"""Coral's C: plain for scalars, and RVV's overloaded intrinsics for vectors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from fortlift.backend_coral.library import SCALAR_FUNCTIONS, VECTOR_FUNCTIONS, function_name
from fortlift.decompose.coral.instructions import INSTRUCTIONS
from fortlift.decompose.remedies import WORK_IT_OUT_BEFORE
from fortlift.diagnostics import KeepOnCpu
from fortlift.hostcode.names import CppNames
from fortlift.loops import ir
from fortlift.loops.writer import Code, Spelling, Spot
from fortlift.ops import COMPARISONS, Number, Op, Type, identity
from fortlift.tensor.graph import Array
from fortlift.tensor.text import number_text

_SCALAR_TYPES = {Type.BOOL: "bool", Type.I32: "int32_t", Type.I64: "int64_t", Type.F32: "float", Type.F64: "double"}
_INFIX = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/", Op.LT: "<", Op.LE: "<=", Op.EQ: "=="}
_INFIX |= {Op.AND: "&", Op.OR: "|", Op.XOR: "^"}
_BUILTINS = {Op.ABS: "fabs", Op.MIN: "fmin", Op.MAX: "fmax", Op.COPYSIGN: "copysign", Op.SQRT: "sqrt"}
_MNEMONICS = {Op.COPYSIGN: "sgnj", Op.SHL: "sll", Op.SAR: "sra", Op.SHR: "srl"}
_ON_MASKS = {Op.AND: "vmand", Op.OR: "vmor", Op.XOR: "vmxor", Op.EQ: "vmxnor", Op.NOT: "vmnot"}
_COMMUTATIVE = frozenset({Op.ADD, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR, Op.EQ})
_REVERSED = {Op.SUB: "rsub", Op.DIV: "rdiv", Op.LT: "gt", Op.LE: "ge"}
_VERDICTS = {Op.AND: "== {vl}", Op.OR: "!= 0", Op.XOR: "& 1"}  # on the number of lanes where a condition holds


def scalar_type(type: Type) -> str:
    return _SCALAR_TYPES[type]


def element_type(array: Array | ir.Pointer) -> str:
    return scalar_type(array.type) if array.type.is_real else f"int{8 * array.element_bytes}_t"


def _real_suffix(type: Type) -> str:
    return "f" if type is Type.F32 else ""


def _letter(type: Type) -> str:
    return "f" if type.is_real else "i"


def _call(name: str, *args: Code | str) -> str:
    return f"{name}({', '.join(arg if isinstance(arg, str) else arg.text for arg in args)})"


def _on_scalars(op: Op, type: Type, args: Sequence[Code]) -> str:
    given, (x, *rest) = args[0].type, (arg.tight for arg in args)
    if op is Op.CONVERT:
        return f"({scalar_type(type)}){x}"
    if op is Op.BITCAST:
        return f"__builtin_bit_cast({scalar_type(type)}, ({scalar_type(given)}){x})"
    if op is Op.SELECT:
        return f"{x} ? {rest[0]} : {rest[1]}"
    if op is Op.NEG:
        return f"-{x}"
    if op is Op.NOT:
        return f"!{x}" if given is Type.BOOL else f"~{x}"
    if op in _INFIX and not (op is Op.DIV and given.is_integer):
        return f"{x} {_INFIX[op]} {rest[0]}"
    if given.is_integer:
        return _call(f"fl_{op.label}{given.bits}", *args)
    if (op, type) in SCALAR_FUNCTIONS:
        return _call(function_name(op, type), *args)
    return _call(f"__builtin_{_BUILTINS[op]}{_real_suffix(type)}", *args)


@dataclass(frozen=True)
class Rvv(Spelling):
    """Vectors have this many lanes of 32 bits, in groups of `lmul` registers."""

    lanes: int
    lmul: int

    @property
    def vl(self) -> str:
        return self.length or str(self.lanes)

    def _suffix(self, type: Type) -> str:
        return f"{_letter(type)}32m{self.lmul}"

    def _unsigned(self, value: Code) -> str:
        return f"__riscv_vreinterpret_u32m{self.lmul}({value.text})"

    def _signed(self, text: str) -> str:
        return f"__riscv_vreinterpret_i32m{self.lmul}({text})"

    def declaration(self, name: ir.Name, identifier: str) -> str:
        if isinstance(name, ir.Pointer):
            element = element_type(name) if name.written else f"const {element_type(name)}"
            return f"{element} *restrict {identifier}" if name.restrict else f"{element} *{identifier}"
        if not name.vector:
            type = scalar_type(name.type)
        elif name.type is Type.BOOL:
            type = f"vbool{32 // self.lmul}_t"
        else:
            type = f"v{'float' if name.type.is_real else 'int'}32m{self.lmul}_t"
        return f"{type} {identifier}" if name.mutable else f"const {type} {identifier}"

    def lane_loop(self, loop: ir.For, counter: str, extent: Code, names: CppNames) -> tuple[list[str], str]:
        length = loop.even_length or f"fl_least({extent.text} - {counter}, {loop.step})"
        head = f"for (int {counter} = 0; {counter} < {extent.text}; {counter} += {loop.step}) {{"
        return [head, f"  const size_t vl = {length};"], "vl"

    def constant(self, value: Number, type: Type) -> str:
        if type is Type.BOOL:
            return str(bool(value)).lower()
        if type.is_integer:
            suffix = "LL" if type is Type.I64 else ""
            return f"INT{type.bits}_MIN" if value == identity(Op.MAX, type) else f"{value}{suffix}"
        suffix = _real_suffix(type)
        if math.isfinite(value):
            return number_text(value, type) + suffix
        special = f'__builtin_nan{suffix}("")' if math.isnan(value) else f"__builtin_inf{suffix}()"
        return f"-{special}" if math.copysign(1, value) < 0 else special

    def junk(self, type: Type, vector: bool) -> str:
        if vector and type is not Type.BOOL:
            return f"__riscv_vundefined_{self._suffix(type)}()"
        return self.spread(Code("0", type)).text if vector else "0"

    def spread(self, value: Code) -> Code:
        if value.vector:
            return value
        move = f"__riscv_{'vfmv_v_f' if value.type.is_real else 'vmv_v_x'}_{self._suffix(value.type)}"
        name = f"fl_mask_m{self.lmul}" if value.type is Type.BOOL else move
        return Code(_call(name, value, self.vl), value.type, vector=True)

    def count(self, first: Code, vector: bool) -> str:
        numbers = self._signed(f"__riscv_vid_v_u32m{self.lmul}({self.vl})")
        return _call("__riscv_vadd", numbers, first, self.vl) if vector else first.text

    def compute(self, op: Op, type: Type, args: Sequence[Code]) -> str:
        if op not in INSTRUCTIONS and (op, Type.F32) not in SCALAR_FUNCTIONS:
            raise KeepOnCpu(f"Coral's kernel library has no {op.label}; {WORK_IT_OUT_BEFORE}")
        if not any(arg.vector for arg in args):
            return _on_scalars(op, type, args)
        given, everywhere = args[0].type, list(map(self.spread, args))
        if op is Op.SELECT:
            return self._select(*args)
        if given is Type.BOOL:
            return _call(f"__riscv_{_ON_MASKS[op]}", *everywhere, self.vl)
        if (op, given) in VECTOR_FUNCTIONS:
            return _call(function_name(op, given, self.lmul), *everywhere, self.vl)
        if op is Op.CONVERT:
            return _call(f"__riscv_vfcvt_{'f' if type.is_real else 'rtz_x'}", *args, self.vl)
        if op is Op.BITCAST:
            return _call(f"__riscv_vreinterpret_{self._suffix(type)}", *args)
        if op is Op.POWI or (op is Op.ABS and given.is_integer):
            return _call(f"fl_{op.label}32_m{self.lmul}", *everywhere, self.vl)
        if op in (Op.SHL, Op.SHR, Op.SAR):
            bits = self._unsigned(everywhere[0]) if op is Op.SHR else everywhere[0]
            count = self._unsigned(args[1]) if args[1].vector else args[1]
            shifted = _call(f"__riscv_v{_MNEMONICS[op]}", bits, count, self.vl)
            return self._signed(shifted) if op is Op.SHR else shifted
        return self._instruction(op, args)

    def _instruction(self, op: Op, args: Sequence[Code], suffix: str = "") -> str:
        """Only an instruction's last operand may be a scalar."""
        name, is_real = _MNEMONICS.get(op, op.label), args[0].type.is_real
        if not args[0].vector:
            if op in _COMMUTATIVE:
                args = args[::-1]
            elif op in _REVERSED and (is_real or op is not Op.DIV):  # integers have no reversed division
                name, args = _REVERSED[op], args[::-1]
            else:
                args = [self.spread(args[0]), *args[1:]]
        for_reals, for_integers = ("vmf", "vms") if op in COMPARISONS else ("vf", "v")
        return _call(f"__riscv_{for_reals if is_real else for_integers}{name}{suffix}", *args, self.vl)

    def _select(self, condition: Code, yes: Code, no: Code) -> str:
        if not condition.vector:
            return f"{condition.tight} ? {self.spread(yes).tight} : {self.spread(no).tight}"
        if yes.type is Type.BOOL:
            taken = _call("__riscv_vmand", self.spread(yes), condition, self.vl)
            return _call("__riscv_vmor", taken, _call("__riscv_vmandn", self.spread(no), condition, self.vl), self.vl)
        if yes.vector and not no.vector:
            condition, yes, no = replace(condition, text=_call("__riscv_vmnot", condition, self.vl)), no, yes
        name = "__riscv_vfmerge" if yes.type.is_real and not yes.vector else "__riscv_vmerge"
        return _call(name, self.spread(no), yes, condition, self.vl)

    def multiply_add(self, left: Code, right: Code, addend: Code, keeps_tail: bool) -> str:
        if not (left.vector or right.vector):
            return _call("__builtin_fmaf", left, right, addend)
        name = "__riscv_vfmacc" if left.type.is_real else "__riscv_vmacc"
        scalar_first = sorted([left, right], key=lambda factor: factor.vector)
        return _call(f"{name}_tu" if keeps_tail else name, self.spread(addend), *scalar_first, self.vl)

    def accumulate(self, op: Op, total: Code, term: Code) -> str:
        return self._instruction(op, [total, total, term], "_tu")

    def fold(self, op: Op, value: Code) -> str:
        type = value.type
        if type is Type.BOOL:
            return f"{_call('__riscv_vcpop', value, self.vl)} {_VERDICTS[op].format(vl=self.vl)}"
        if self.length:
            nothing = replace(self, length=None).spread(Code(self.constant(identity(op, type), type), type))
            value = replace(value, text=_call("__riscv_vmv_v_tu", nothing, value, self.vl))
        return _call(f"fl_fold_{op.label}_{self._suffix(type)}", value)

    def load(self, spot: Spot) -> str:
        type, size = spot.address.type, spot.address.pointer.element_bytes
        if not spot.address.vector:
            return f"{spot.element} != 0" if type is Type.BOOL else spot.element
        registers = Fraction(self.lmul * size, 4)
        suffix = f"{_letter(type)}{8 * size}{f'm{registers}' if registers >= 1 else f'mf{1 / registers}'}"
        if spot.offsets:
            text = _call("fl_gather", str(self.lmul), spot.start, self._unsigned(spot.offsets), self.vl)
        elif spot.byte_stride == str(size):
            text = _call(f"__riscv_vle{8 * size}_v_{suffix}", spot.start, self.vl)
        else:
            text = f"__riscv_vlse{8 * size}_v_{suffix}({spot.start}, {spot.byte_stride}, {self.vl})"
        if type is Type.BOOL:
            return _call("__riscv_vmsne", text, "0", self.vl)
        return _call(f"__riscv_vsext_vf{4 // size}", text, self.vl) if size < 4 else text

    def save(self, spot: Spot, value: Code, mask: Code | None) -> str:
        if not spot.address.vector:
            return f"{spot.element} = {value.text}"
        size, text = spot.address.pointer.element_bytes, value.text
        if value.type is Type.BOOL:
            text = _call("__riscv_vmerge", self.spread(Code("0", Type.I32)), "1", text, self.vl)
        for _ in range({1: 2, 2: 1}.get(size, 0)):  # each halves the width
            text = _call("__riscv_vncvt_x", text, self.vl)
        where = f"{mask.text}, {spot.start}" if mask else spot.start
        if spot.offsets:
            scatter = "fl_scatter_where" if mask else "fl_scatter"
            return _call(scatter, str(self.lmul), where, self._unsigned(spot.offsets), text, self.vl)
        if spot.byte_stride == str(size):
            return _call(f"__riscv_vse{8 * size}", where, text, self.vl)
        return f"__riscv_vsse{8 * size}({where}, {spot.byte_stride}, {text}, {self.vl})"
