"""What must hold of a procedure after every pass."""

from fortlift.diagnostics import require
from fortlift.loops import ir
from fortlift.loops.ir import Expr, Name, Statement, Statements
from fortlift.loops.walks import blocks, parts


def verify(procedure: ir.Procedure) -> None:
    _block(procedure.body, set(procedure.parameters), set(), ())


def _block(body: Statements, visible: set[Name], declared: set[Name], loops: tuple[ir.For, ...]) -> None:
    for statement in body:
        for part in parts(statement):
            _expression(part, visible)
        _statement(statement, loops)
        if isinstance(statement, ir.For):
            own = filter(None, [statement.counter, statement.length])
            _block(statement.body, {*visible, *own}, declared, (*loops, statement))
        elif isinstance(statement, ir.Let | ir.Reserve):
            require(statement.name not in declared, f"{statement.name.name} is declared twice")
            visible.add(statement.name)
            declared.add(statement.name)
        else:
            for block in blocks(statement):
                _block(block, set(visible), declared, loops)


def _expression(value: Expr, visible: set[Name]) -> None:
    match value:
        case ir.Local(name) | ir.Pointer(name):
            require(value in visible, f"{name} is used where it is not declared")
        case ir.Compute(op, type, args):
            fault = op.fault([arg.type for arg in args], type)
            require(not fault, f"{op.label} {fault}")
        case ir.Sum(_, terms):
            is_plain = all(factor.type.is_integer and not factor.vector for term in terms for factor in term.factors)
            require(is_plain, "a subscript or an extent is not made of plain integers")


def _statement(statement: Statement, loops: tuple[ir.For, ...]) -> None:
    has_lanes = any(loop.length for loop in loops)
    match statement:
        case ir.Let(ir.Local() as place, value) | ir.Put(place, value) | ir.Save(place, value) if value:
            require(place.type is value.type, f"a place for {place.type.value} is given {value.type.value}")
            require(place.vector or not value.vector, "a place for one value is given a vector")
    match statement:
        case ir.Put(name):
            require(name.mutable, f"{name.name} is changed, but is not mutable")
        case ir.Save(address):
            require(address.pointer.written, f"{address.pointer.name} is written, but is only for reading")
            require(has_lanes or statement.length or not address.vector, "a vector is stored with no length")
        case ir.For(length=length):
            require(not (length and has_lanes), "two loops over vectors are nested")
        case ir.When(condition):
            require(not condition.vector, "a branch is taken on a vector")
        case ir.SkipUnless():
            require(loops, "there is no loop whose iteration could be skipped")
