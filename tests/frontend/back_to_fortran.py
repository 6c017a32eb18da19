"""Writes a nest as plain Fortran again, so that gfortran can show that it means what the loop did."""

import struct

from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.lowering.build import build_nest
from fortlift.frontend.nest import Apply, Assign, Block, Bound, Const, If, Leave, Loop, Ref
from fortlift.frontend.nest_walk import expressions_of, statements_in, walk
from fortlift.frontend.sharing import Sharing
from fortlift.ops import Type

TYPES = {"i1": "logical", "i32": "integer(4)", "i64": "integer(8)", "f32": "real(4)", "f64": "real(8)"}
INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "powi": "**", "lt": "<", "le": "<=", "eq": "=="}
LOGICAL = {"and": ".and.", "or": ".or.", "xor": ".neqv.", "eq": ".eqv."}
FUNCTIONS = {"rem": "mod", "copysign": "sign", "and": "iand", "or": "ior", "xor": "ieor", "trunc": "aint"}
FUNCTIONS |= {"round": "anint"}
SHIFTS = {"shl": "shiftl", "shr": "shiftr", "sar": "shifta"}


def translate(source):
    """The source's text, with the statement or construct after each `!$omp target` replaced by its nest."""
    lines = list(source.lines)
    directives = [each for each in source.statements if each.kind is Kind.DIRECTIVE]
    for directive in directives:
        statements = source.construct(source.statements[directive.index + 1])
        nest = build_nest(statements, statements[0].scope, Sharing())
        first, last = statements[0].first, statements[-1].last
        lines[first : last + 1] = ["\n".join(block(nest))] + [""] * (last - first)
    return "\n".join(lines) + "\n", len(directives)


def block(nest):
    parts = (part for each in statements_in(nest.body) for expr in expressions_of(each) for part in walk(expr))
    variables = {part.variable.name: part.variable for part in parts if isinstance(part, Ref | Bound)}.values()
    yield "block"
    for each in variables:
        if each.home and each.home.module:
            yield f"use {each.home.module}, only: {each.home.parts[0].name}"
    for each in variables:
        if not each.home:
            shape = f", allocatable, dimension({','.join(':' * each.rank)})" if each.rank else ""
            yield f"{TYPES[each.type.value]}{shape} :: my_{each.name}"
    yield from body(nest.body)
    yield "end block"


def body(statements):
    for statement in statements:
        match statement:
            case Assign(target, value):
                variable = target.variable
                if variable.rank and not variable.home:
                    bounds = ",".join(f"{expr(low)}:{expr(high)}" for low, high in variable.bounds)
                    yield f"if (.not. allocated(my_{variable.name})) allocate(my_{variable.name}({bounds}))"
                yield f"{designator(target)} = {expr(value)}"
            case If(condition, then, otherwise):
                yield from [f"if ({expr(condition)}) then", *body(then), "else", *body(otherwise), "end if"]
            case Loop(index, start, stop, step, inner, _, private):
                yield f"do {designator(Ref(index))} = {expr(start)}, {expr(stop)}, {expr(step)}"
                arrays = [each.name for each in private if each.rank]
                yield from (f"if (allocated(my_{name})) deallocate(my_{name})" for name in arrays)
                yield from [*body(inner), "end do"]
            case Block(label, inner):
                yield from [f"my_{label}: block", *body(inner), f"end block my_{label}"]
            case Leave(label):
                yield f"exit my_{label}"


def designator(ref):
    variable, subscripts = ref.variable, [expr(each) for each in ref.subscripts]
    parts = [(part.name, part.rank) for part in variable.home.parts] if variable.home else []
    names = []
    for name, rank in parts or [(f"my_{variable.name}", variable.rank)]:
        names.append(f"{name}({','.join(subscripts[:rank])})" if rank else name)
        subscripts = subscripts[rank:]
    # The test programs give no real variable such a name.
    half = [variable.name[-2:]] if parts and variable.name[-3:] in ("_re", "_im") else []
    return "%".join(names + half)


def expr(node):
    kind = node.type.bytes
    match node:
        case Const(value, Type.BOOL):
            return f".{value}."
        case Const(value, type) if type.is_real:
            bits = struct.pack("<f" if kind == 4 else "<d", value)
            return f"transfer({int.from_bytes(bits, 'little', signed=True)}_{kind}, 0.0_{kind})"
        case Const(value):
            return f"({value}_{kind})"
        case Ref(variable) if variable.home and variable.home.size != kind:
            return f"{'logical' if node.type is Type.BOOL else 'int'}({designator(node)}, 4)"
        case Ref():
            return designator(node)
        case Bound(variable, dimension, upper):
            names = []
            for part in variable.home.parts:
                names.append(part.name)
                if dimension < part.rank:
                    return f"{'ubound' if upper else 'lbound'}({'%'.join(names)}, {dimension + 1}, 8)"
        case Apply(op, args):
            return operation(op.label, [expr(each) for each in args], args[0].type, node.type)


def operation(op, args, operand, result):
    kind = result.bytes
    if op == "select":
        return f"merge({args[1]}, {args[2]}, {args[0]})"
    if op == "convert":
        return f"{'real' if result.is_real else 'int'}({args[0]}, {kind})"
    if op == "bitcast":
        return f"transfer({args[0]}, {'0.0' if result.is_real else '0'}_{kind})"
    if op in ("floor", "ceil"):
        return f"real({'floor' if op == 'floor' else 'ceiling'}({args[0]}, 8), {kind})"
    if op == "neg" or (op == "not" and operand is Type.BOOL):
        return f"({'-' if op == 'neg' else '.not.'}{args[0]})"
    if op in SHIFTS:  # like the device, it takes no notice of a count's upper bits
        return f"{SHIFTS[op]}({args[0]}, iand(int({args[1]}, 4), {8 * kind - 1}_4))"
    if infix := (LOGICAL if operand is Type.BOOL else INFIX).get(op):
        return f"({args[0]} {infix} {args[1]})"
    return f"{FUNCTIONS.get(op, op)}({', '.join(args)})"
