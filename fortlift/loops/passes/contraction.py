"""Fuses a product with the one addition that uses it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from fortlift.hostcode.citations import Origins
from fortlift.loops import ir
from fortlift.loops.ir import Expr, Name, Statement, Statements
from fortlift.loops.walks import changed_by, is_definition, names_in, uses, with_blocks
from fortlift.ops import Op

# Whether a product may be fused. It is told if the addition is a step of a sum over a loop.
Permit = Callable[[ir.Compute, bool], bool]


def contract(body: Statements, permit: Permit) -> Statements:
    return _contracted(body, permit, uses(body))


def _contracted(body: Statements, permit: Permit, counts: Counter[Name]) -> Statements:
    done: dict[Name | int, Statement] = {}
    products: dict[Expr, ir.Let] = {}  # whose factors still have their values

    def taken(operand: Expr, user: ir.Let | ir.Put) -> tuple[tuple[Expr, ...], Origins] | None:
        """The factors, if the operand is a product that the user may take over."""
        let = products.get(operand)
        if not (let and isinstance(let.value, ir.Compute) and operand.vector == user.name.vector):
            return None
        if not permit(let.value, isinstance(user, ir.Put)):
            return None
        del done[let.name]
        return let.value.args, let.origins | user.origins

    for number, statement in enumerate(body):
        match statement:
            case ir.Let(name, ir.Compute(Op.MUL)) if is_definition(statement) and counts[name] == 1:
                products[name] = statement
            case ir.Let(_, ir.Compute(Op.ADD, _, (left, right))):
                for product, addend in ((right, left), (left, right)):
                    if found := taken(product, statement):
                        (first, second), origins = found
                        statement = replace(statement, value=ir.MultiplyAdd(first, second, addend), origins=origins)
                        break
            case ir.Put(total, term, Op.ADD) if found := taken(term, statement):
                (first, second), origins = found
                fused = ir.MultiplyAdd(first, second, total)
                statement = replace(statement, value=fused, combiner=None, origins=origins)
        if changed := changed_by([statement]):
            products = {name: let for name, let in products.items() if changed.isdisjoint(names_in(let))}
        key = statement.name if isinstance(statement, ir.Let) else number
        done[key] = with_blocks(statement, lambda block: _contracted(block, permit, counts))
    return tuple(done.values())
