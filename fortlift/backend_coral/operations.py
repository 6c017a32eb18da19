"""The graph's operations in C: on scalars, or on vectors through RVV's overloaded intrinsics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fortlift.backend_coral.library import SCALAR_FUNCTIONS, VECTOR_FUNCTIONS, function_name
from fortlift.decompose.remedies import WORK_IT_OUT_BEFORE
from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import COMPARISONS, Op, Type, identity
from fortlift.tensor.graph import Array
from fortlift.tensor.text import number_text

FUNCTIONS = frozenset(op for op, _ in VECTOR_FUNCTIONS)

_SCALAR_TYPES = {Type.BOOL: "bool", Type.I32: "int32_t", Type.I64: "int64_t", Type.F32: "float", Type.F64: "double"}
_INFIX = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/", Op.LT: "<", Op.LE: "<=", Op.EQ: "=="}
_INFIX |= {Op.AND: "&", Op.OR: "|", Op.XOR: "^"}
_BUILTINS = {Op.ABS: "fabs", Op.MIN: "fmin", Op.MAX: "fmax", Op.COPYSIGN: "copysign", Op.SQRT: "sqrt"}
_MNEMONICS = {Op.COPYSIGN: "sgnj", Op.SHL: "sll", Op.SAR: "sra", Op.SHR: "srl"}
_ON_MASKS = {Op.AND: "vmand", Op.OR: "vmor", Op.XOR: "vmxor", Op.EQ: "vmxnor", Op.NOT: "vmnot"}
_COMMUTATIVE = frozenset({Op.ADD, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR, Op.EQ})
_REVERSED = {Op.SUB: "rsub", Op.DIV: "rdiv", Op.LT: "gt", Op.LE: "ge"}
_WITHOUT_LIBRARY = {*_INFIX, *_BUILTINS, *_MNEMONICS, Op.NEG, Op.NOT, Op.SELECT, Op.CONVERT, Op.BITCAST}


@dataclass(frozen=True)
class Value:
    text: str  # safe as any operand
    type: Type
    vector: bool

    @property
    def bare(self) -> str:
        """Without the brackets around the whole."""
        depth = 0
        for place, character in enumerate(self.text):
            depth += (character == "(") - (character == ")")
            if not depth:
                return self.text[1:-1] if place == len(self.text) - 1 > 0 else self.text
        return self.text


def scalar_type(type: Type) -> str:
    return _SCALAR_TYPES[type]


def element_type(array: Array) -> str:
    return scalar_type(array.type) if array.type.is_real else f"int{8 * array.element_bytes}_t"


def literal(value: bool | int | float, type: Type) -> str:
    if type is Type.BOOL:
        return str(bool(value)).lower()
    if type.is_integer:
        suffix = "LL" if type is Type.I64 else ""
        text = f"INT{32 * type.words}_MIN" if value == identity(Op.MAX, type) else f"{value}{suffix}"
    elif math.isfinite(value):
        text = number_text(value, type) + _real_suffix(type)
    else:
        suffix = _real_suffix(type)
        special = f'__builtin_nan{suffix}("")' if math.isnan(value) else f"__builtin_inf{suffix}()"
        text = f"-{special}" if math.copysign(1, value) < 0 else special
    return f"({text})" if text[0] == "-" else text


def _real_suffix(type: Type) -> str:
    return "f" if type is Type.F32 else ""


def _call(name: str, args: Sequence[Value], *more: str) -> str:
    return f"{name}({', '.join([*(arg.bare for arg in args), *more])})"


def _on_scalars(op: Op, type: Type, args: Sequence[Value]) -> str:
    given = args[0].type
    if op is Op.CONVERT:
        return f"(({scalar_type(type)}){args[0].text})"
    if op is Op.BITCAST:
        return f"__builtin_bit_cast({scalar_type(type)}, ({scalar_type(given)}){args[0].text})"
    if op is Op.SELECT:
        return f"({args[0].text} ? {args[1].bare} : {args[2].text})"
    if op is Op.NEG:
        return f"(-{args[0].text})"
    if op is Op.NOT:
        return f"({'!' if given is Type.BOOL else '~'}{args[0].text})"
    if op in _INFIX and not (op is Op.DIV and given.is_integer):
        return f"({args[0].text} {_INFIX[op]} {args[1].text})"
    if given.is_integer:
        return _call(f"fl_{op.label}{32 * given.words}", args)
    if (op, type) in SCALAR_FUNCTIONS:
        return _call(function_name(op, type), args)
    return _call(f"__builtin_{_BUILTINS[op]}{_real_suffix(type)}", args)


@dataclass(frozen=True)
class Speller:
    """Vectors have `vl` lanes in groups of `lmul` registers."""

    lmul: int

    def type(self, value: Value) -> str:
        if not value.vector:
            return scalar_type(value.type)
        if value.type is Type.BOOL:
            return f"vbool{32 // self.lmul}_t"
        return f"v{'float' if value.type.is_real else 'int'}32m{self.lmul}_t"

    def iota(self, first: str) -> str:
        return f"__riscv_vadd({self._signed(f'__riscv_vid_v_u32m{self.lmul}(vl)')}, {first}, vl)"

    def anything(self, type: Type) -> str:
        """A vector whose value does not matter."""
        if type is Type.BOOL:
            return self.spread(Value("false", type, vector=False), "0").text
        return f"__riscv_vundefined_{'f' if type.is_real else 'i'}32m{self.lmul}()"

    def unsigned(self, value: Value) -> str:
        return f"__riscv_vreinterpret_u32m{self.lmul}({value.text})"

    def _signed(self, text: str) -> str:
        return f"__riscv_vreinterpret_i32m{self.lmul}({text})"

    def spread(self, value: Value, length: str = "vl") -> Value:
        """In every lane."""
        if value.vector:
            return value
        if value.type is Type.BOOL:
            name = f"fl_mask_m{self.lmul}"
        else:
            name = f"__riscv_{'vfmv_v_f_f' if value.type.is_real else 'vmv_v_x_i'}32m{self.lmul}"
        return Value(_call(name, [value], length), value.type, vector=True)

    def apply(self, op: Op, type: Type, args: Sequence[Value]) -> str:
        if op not in _WITHOUT_LIBRARY and op not in FUNCTIONS:
            raise KeepOnCpu(f"Coral's kernel library has no {op.label}; {WORK_IT_OUT_BEFORE}")
        if not any(arg.vector for arg in args):
            return _on_scalars(op, type, args)
        given, everywhere = args[0].type, list(map(self.spread, args))
        if op is Op.SELECT:
            return self._select(*args)
        if given is Type.BOOL:
            return _call(f"__riscv_{_ON_MASKS[op]}", everywhere, "vl")
        if (op, given) in VECTOR_FUNCTIONS:
            return _call(function_name(op, given, self.lmul), everywhere, "vl")
        if op is Op.CONVERT:
            return _call(f"__riscv_vfcvt_{'f' if type.is_real else 'rtz_x'}", args, "vl")
        if op is Op.BITCAST:
            return _call(f"__riscv_vreinterpret_{'f' if type.is_real else 'i'}32m{self.lmul}", args)
        if op is Op.POWI or (op is Op.ABS and given.is_integer):
            return _call(f"fl_{op.label}32_m{self.lmul}", everywhere, "vl")
        if op in (Op.SHL, Op.SHR, Op.SAR):
            count = self.unsigned(args[1]) if args[1].vector else args[1].bare
            bits = self.unsigned(everywhere[0]) if op is Op.SHR else everywhere[0].text
            shifted = f"__riscv_v{_MNEMONICS[op]}({bits}, {count}, vl)"
            return self._signed(shifted) if op is Op.SHR else shifted
        return self._instruction(op, args)

    def _instruction(self, op: Op, args: Sequence[Value], suffix: str = "") -> str:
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
        prefix = for_reals if is_real else for_integers
        return _call(f"__riscv_{prefix}{name}{suffix}", args, "vl")

    def _select(self, condition: Value, yes: Value, no: Value) -> str:
        if not condition.vector:
            return f"({condition.text} ? {self.spread(yes).text} : {self.spread(no).text})"
        if yes.type is Type.BOOL:
            taken = _call("__riscv_vmand", [self.spread(yes), condition], "vl")
            return f"__riscv_vmor({taken}, {_call('__riscv_vmandn', [self.spread(no), condition], 'vl')}, vl)"
        if yes.vector and not no.vector:
            condition, yes, no = replace(condition, text=_call("__riscv_vmnot", [condition], "vl")), no, yes
        name = "__riscv_vfmerge" if yes.type.is_real and not yes.vector else "__riscv_vmerge"
        return _call(name, [self.spread(no), yes, condition], "vl")

    def multiply_add(self, left: Value, right: Value, addend: Value, keep_tail: bool = False) -> str:
        if not (left.vector or right.vector):
            return _call("__builtin_fmaf", [left, right, addend])
        name = "__riscv_vfmacc" if left.type.is_real else "__riscv_vmacc"
        factors = [right, left] if left.vector and not right.vector else [left, right]  # a scalar goes first
        return _call(f"{name}_tu" if keep_tail else name, [self.spread(addend), *factors], "vl")

    def take_in(self, op: Op, total: Value, term: Value) -> str:
        """A step of a reduction across the lanes. Lanes past `vl` keep their shares, and conditions are counted."""
        if total.type is not Type.BOOL:
            return self._instruction(op, [total, total, term], "_tu")
        count = _call("__riscv_vcpop", [self.spread(term)], "vl")
        verdict = {Op.AND: "== vl", Op.OR: "!= 0", Op.XOR: "& 1"}[op]
        return f"({total.text} {_INFIX[op]} ({count} {verdict}))"

    def fold(self, op: Op, total: Value) -> Value:
        name = f"fl_fold_{op.label}_{'f' if total.type.is_real else 'i'}32m{self.lmul}"
        return Value(_call(name, [total]), total.type, vector=False)
