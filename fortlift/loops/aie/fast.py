"""Rewrites a body's arithmetic in the library's fast forms, which are right only within a range.

Each value has its doubts: masks of the lanes in which it, or something that it was made from, left that range. They
follow the values through choices, and are added to one running mask wherever a value has an effect.
"""

import math
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce

from fortlift.decompose.aie.fast import STAGES, FormStage, doublings, halvings, scalings
from fortlift.decompose.aie.plan import FastBody
from fortlift.hostcode.citations import Origins
from fortlift.loops import ir
from fortlift.loops.aie.doubts import active_lanes
from fortlift.loops.ir import Compute, Constant, Expr, Local, Name, Statement, Statements
from fortlift.loops.walks import everything, names_in, operands, substituted
from fortlift.ops import Op, Type, identity
from fortlift.tensor.arithmetic import Care, Rounding
from fortlift.tensor.care import SUMS

ORDINARY = 2.0**-32  # a constant of at least this size is in the range of every form
LIFTING = 2.0**-25  # and the chip's sum with one of this size is never tiny, being a multiple of its last place
PIECE_BITS = 8
INNERMOST = 99  # the depth of a variable, which any loop may change
_ARITHMETIC = SUMS | {Op.MUL}
_MANNER = {Care.PLAIN: "", Care.CLOSE: "_closely", Care.EXACT: "_exactly"}
Doubts = tuple[Local, ...]


@dataclass(frozen=True)
class _Traits:
    """What is known of a value of the fast body."""

    doubts: Doubts = ()
    depth: int = 0  # of the loops around its definition
    is_rough: bool = False  # an infinity or an overflow before it may have made it NaN, and nothing has looked yet
    is_coarse: bool = False  # its last bit is so large that no sum with the like is denormal
    is_sizable: bool = False  # it is zero or large enough to be a factor
    lacks_minus_zero: bool = False
    unsigned: Expr | None = None  # the same product, but that its zero is always positive

    @property
    def negated(self) -> "_Traits":
        return replace(self, lacks_minus_zero=False, unsigned=None)


def in_fast_forms(body: Statements, fast: FastBody, doubts: Local) -> Statements:
    """The body has been chunked and hoisted. The result has names of its own, and some definitions that are unused."""
    return _Rewriter(body, fast, doubts).block(body)


class _Rewriter:
    def __init__(self, body: Statements, fast: FastBody, doubts: Local) -> None:
        self._forms, self._arithmetic, self._doubts = fast.forms, fast.arithmetic, doubts
        self._running = _running_floats(body)
        self._factors = Counter(arg for each in _computations(body) if each.op is Op.MUL for arg in each.args)
        divisors = Counter(each.args[1] for each in _computations(body) if each.op is Op.DIV)
        self._shared_divisors = [each for each, count in divisors.items() if count > 1 and isinstance(each, Local)]
        self._new: dict[Name, Expr] = {}
        self._facts: dict[Expr, _Traits] = {}
        self._known: ChainMap[Expr, Local] = ChainMap()
        self._block: list[Statement] = []
        self._depth = 0
        self._active: Expr | None = None  # in a loop over vectors
        self._origins: Origins = frozenset()

    # Statements

    def block(self, body: Statements, length: Local | None = None) -> Statements:
        with self._inner() as done:
            if length:
                self._active = self._named("active", active_lanes(length))
            for statement in body:
                self._origins = getattr(statement, "origins", frozenset())
                self._statement(statement)
        return tuple(done)

    @contextmanager
    def _inner(self) -> Iterator[list[Statement]]:
        outer, active = self._block, self._active
        self._forget_what_may_change()
        self._block, self._known = [], self._known.new_child()
        yield self._block
        self._block, self._known, self._active = outer, self._known.parents, active

    def _forget_what_may_change(self) -> None:
        for known in self._known.maps:
            for value in [each for each in known if any(name.mutable for name in names_in(each))]:
                del known[value]

    def _statement(self, old: Statement) -> None:
        statement = substituted(old, self._new)
        match statement:
            case ir.Let(Local(mutable=False) as name, value) if value:
                self._new[name] = self._definition(replace(name), value)
                self._factors[self._new[name]] += self._factors[name]
            case ir.Let(Local() as name, value):
                is_running = name in self._running
                self._new[name] = local = replace(name)
                is_factor = is_running and name in self._factors
                self._facts[local] = _Traits(
                    depth=INNERMOST, is_rough=is_running, is_coarse=is_running, is_sizable=is_factor
                )
                start = value and self._kept(local, self._simple(local, value))
                self._block.append(replace(statement, name=local, value=start))
            case ir.Put():
                self._put(statement)
            case ir.Save(place, term, Op.ADD) if place.type is Type.F32 and self._arithmetic is not Rounding.STRICT:
                before, term = (self._simple(place.pointer, each) for each in (ir.Load(place), term))
                total = self._sum(Local("total", place.type, place.vector), Op.ADD, before, term, Care.CLOSE)
                self._note(self._settled(total))
                self._block.append(replace(statement, value=total, combiner=None))
            case ir.For():
                self._depth += 1
                for counter in filter(None, [statement.counter, statement.length]):
                    self._facts[counter] = _Traits(depth=self._depth)
                self._block.append(replace(statement, body=self.block(statement.body, statement.length)))
                self._depth -= 1
            case ir.When(_, body, otherwise):
                self._block.append(replace(statement, body=self.block(body), otherwise=self.block(otherwise)))
            case _:
                self._note(self._doubts_in(operands(statement)))
                self._block.append(statement)

    def _put(self, put: ir.Put) -> None:
        name, value, active = put.name, self._simple(put.name, put.value), self._active
        if put.combiner and put.keeps_tail and active:
            # Past the edge the term is the identity, and the total is as real there as in any other lane.
            facts, nothing = self._of(value), Constant(identity(put.combiner, name.type), name.type)
            self._note(facts.doubts if self._of(name).is_rough else self._settled(value))
            term = (facts.unsigned or value) if put.combiner is Op.ADD else value
            value = self._named("term", Compute(Op.SELECT, name.type, (active, term, nothing)))
            self._facts[value] = _Traits(depth=self._depth, is_coarse=facts.is_coarse)
            self._active = None
        if put.combiner:
            care = Care.EXACT if self._arithmetic is Rounding.STRICT else Care.PLAIN
            step = Compute(put.combiner, name.type, (name, value), care)
            value = self._definition(Local(f"next_{name.name}", name.type, step.vector), step)
        self._block.append(ir.Put(name, self._kept(name, value), origins=put.origins))
        self._active = active
        self._forget_what_may_change()

    def _simple(self, variable: Name, value: Expr) -> Expr:
        if isinstance(value, Local | Constant):
            return value
        return self._definition(Local(f"{variable.name}_value", value.type, value.vector), value)

    def _kept(self, name: Name, value: Expr) -> Expr:
        """A NaN stays in a running float, so it is enough to look for one where that is used in another way.

        Its size is tested here and not where it is multiplied, so that the test does not hold up the next step.
        """
        facts = self._of(name)
        if facts.is_sizable:
            self._note(self._as_factor(value, "tiny_by_moves"))
        else:
            self._note(self._as_term(value) if facts.is_rough else self._settled(value))
        return value

    def _note(self, doubts: Doubts) -> None:
        notes = (ir.Put(self._doubts, mask, Op.OR, keeps_tail=bool(self._active)) for mask in _joined(doubts))
        self._block += [note for note in notes if note not in self._block]

    # Doubts

    def _of(self, value: Expr) -> _Traits:
        return self._facts.get(value) or _Traits(is_coarse=_is_ordinary(value))

    def _any_of(self, doubts: Doubts) -> Expr:
        """The outermost come first, so that `hoist` can join them."""
        masks: list[Expr] = sorted(doubts, key=lambda mask: self._of(mask).depth)
        return reduce(lambda some, more: self._named("doubt", Compute(Op.OR, Type.BOOL, (some, more))), masks)

    def _tested(self, test: str, value: Expr) -> Doubts:
        facts = self._of(value)
        if self._arithmetic is Rounding.FAST or _is_ordinary(value):
            return facts.doubts
        return *facts.doubts, self._call(
            f"is_{test}", [facts.unsigned or value], f"is_{test.partition('<')[0]}", Type.BOOL
        )

    def _settled(self, value: Expr) -> Doubts:
        """Its doubts, for any use but more of the fast arithmetic."""
        return self._tested("huge", value) if self._of(value).is_rough else self._of(value).doubts

    def _as_term(self, value: Expr) -> Doubts:
        if self._of(value).is_coarse:
            return self._of(value).doubts
        is_factor = _fast("is_tiny", [value], Type.BOOL) in self._known  # that test is the stricter
        return self._tested("tiny" if is_factor else "grainy", value)

    def _as_factor(self, value: Expr, test: str = "tiny") -> Doubts:
        return self._of(value).doubts if self._of(value).is_sizable else self._tested(test, value)

    def _doubts_in(self, values: Iterable[Expr]) -> Doubts:
        return _joined(*(self._settled(name) for value in values for name in names_in(value)))

    # Values

    def _named(self, name: str, value: Expr) -> Local:
        if value not in self._known:
            self._known[value] = local = Local(name, value.type, value.vector)
            self._block.append(ir.Let(local, value, self._origins if value.type is not Type.BOOL else frozenset()))
            depth = max((self._of(each).depth for each in names_in(value)), default=0)
            self._facts[local] = _Traits(depth=min(depth, self._depth))
        return self._known[value]

    def _call(self, function: str, args: Iterable[Expr], name: str, type: Type) -> Local:
        return self._named(name, _fast(function, args, type))

    def _define(self, name: Local, value: Expr, facts: _Traits) -> Local:
        self._block.append(ir.Let(name, value, self._origins))
        self._facts[name] = replace(facts, depth=self._depth, doubts=_joined(facts.doubts))
        return name

    def _definition(self, name: Local, value: Expr) -> Expr:
        match value:
            case Compute(op, type, _, Care.EXACT) if (op, type) not in self._forms:
                pass
            case Compute(op, Type.F32, (left, right), care) if op in SUMS:
                return self._sum(name, op, left, right, care)
            case Compute(Op.MUL, Type.F32, (left, right), Care.EXACT):
                doubts = self._as_factor(left) + self._as_factor(right)
                return self._define(name, _fast("mul_exactly", (left, right)), _arithmetic(doubts))
            case Compute(Op.MUL, Type.F32, (left, right)):
                return self._product(name, left, right)
            case Compute(Op.NEG, Type.F32, (operand,)):
                return self._define(name, value, self._of(operand).negated)
            case Compute(Op.MUL, Type.F64, (Constant(factor), other) | (other, Constant(factor))) if scalings(factor):
                value = ir.Invoke("fl::scaled", (other, ir.Sum(scalings(factor))), Type.F64, other.vector)
            case Compute(op, type, args) if (op, type) in self._forms and (op, type) in STAGES:
                return self._staged(STAGES[op, type], args, name.name)
            case Compute(op, type, args) if (op, type) in self._forms:
                if op is Op.DIV and self._is_worth_preparing(args[1]):
                    args = args[0], self._checked("divisor", args[1:], f"by_{_name_of(args[1])}")
                return self._checked(op.label, args, name.name)
            case Compute(Op.SELECT, _, (condition, yes, no)):
                is_coarse = self._of(yes).is_coarse and self._of(no).is_coarse
                return self._define(name, value, _Traits(self._chosen(condition, yes, no), is_coarse=is_coarse))
            case ir.Fold(Op.ADD, lanes) if lanes.type is Type.F32 and self._arithmetic is not Rounding.STRICT:
                if not self._active:
                    total = self._define(name, ir.Invoke("fast::reduce_add", (lanes,), Type.F32), _Traits())
                    self._note(self._as_term(lanes) + self._tested("huge", total))
                    return total
        return self._define(name, value, _Traits(self._doubts_in([value])))

    def _is_worth_preparing(self, divisor: Expr) -> bool:
        """Most of the work of a division needs only the divisor, so it can be shared or leave the loop."""
        shared = (self._new.get(each, each) for each in self._shared_divisors)
        return self._of(divisor).depth < self._depth or divisor in shared

    def _chosen(self, condition: Expr, yes: Expr, no: Expr) -> Doubts:
        """What only the other arm doubts does not count, as in `if (x > 0) y = log(x)`."""
        arms = self._settled(yes), self._settled(no)
        common = _joined(self._settled(condition), tuple(mask for mask in arms[0] if mask in arms[1]))
        own = [tuple(mask for mask in arm if mask not in common) for arm in arms]
        for taken, masks in zip((True, False), own, strict=True):
            if masks:
                lanes = condition if taken else self._named("otherwise", Compute(Op.NOT, Type.BOOL, (condition,)))
                common += (self._named("doubt", Compute(Op.AND, Type.BOOL, (lanes, self._any_of(masks)))),)
        return common

    def _sum(self, name: Local, op: Op, left: Expr, right: Expr, care: Care) -> Expr:
        facts = _arithmetic(self._as_term(left) + self._as_term(right))
        if care is not Care.EXACT:
            first, second = (self._of(each) for each in (left, right))
            left, right = first.unsigned or left, second.unsigned or right
            facts = replace(facts, lacks_minus_zero=True)
        if care is Care.PLAIN:
            sizes = (abs(each.value) for each in (left, right) if isinstance(each, Constant))
            facts = replace(facts, is_sizable=any(size >= LIFTING for size in sizes))
        return self._define(name, _fast(op.label + _MANNER[care], (left, right)), facts)

    def _product(self, name: Local, left: Expr, right: Expr) -> Expr:
        """The factor that changes less, or serves more often, is cut in the dearer way, which its products repay."""
        varying, steady = sorted((left, right), key=self._steadiness)
        is_checked = self._arithmetic is not Rounding.FAST  # otherwise a denormal's exponent could wrap round
        if is_checked and isinstance(steady, Constant) and (count := halvings(steady.value)):
            return self._halved(name, varying, count)
        operand = self._of(varying).unsigned or varying
        if isinstance(steady, Constant) and (count := doublings(steady.value)):
            for _ in range(count - 1):
                operand = self._call("add", (operand, operand), "doubled", Type.F32)
            product, facts = _fast("add", (operand, operand)), _arithmetic(self._as_term(varying))
        else:
            pieces = self._call("cut", [operand], f"{_name_of(varying)}_pieces", Type.F32)
            function = f"cut_invariant<{_pieces_in(steady)}>"
            factor = self._call(function, [self._of(steady).unsigned or steady], f"{_name_of(steady)}_factor", Type.F32)
            product, facts = _fast("mul", (pieces, factor)), _arithmetic(self._as_factor(left) + self._as_factor(right))

        is_positive = isinstance(steady, Constant) and steady.value > 0
        if left is right or self._arithmetic is Rounding.FAST or (is_positive and self._of(varying).lacks_minus_zero):
            return self._define(name, product, replace(facts, lacks_minus_zero=True))
        unsigned = self._define(replace(name, named=False), product, facts)
        signs = ("with_sign_of", [varying]) if is_positive else ("with_sign_of_product", [left, right])
        return self._define(name, _fast(signs[0], (unsigned, *signs[1])), replace(facts, unsigned=unsigned))

    def _halved(self, name: Local, value: Expr, count: int) -> Expr:
        """It lowers the exponent, which would make a number of a NaN, so the chain of tests ends here."""
        before, function = self._of(value), f"halved<{count}>"
        doubts = self._tested(f"tiny<{count}>", value) + self._tested("huge", value)
        facts = _Traits(doubts, is_coarse=True, is_sizable=True, lacks_minus_zero=before.lacks_minus_zero)
        unsigned = before.unsigned and self._define(
            Local("halved", Type.F32, name.vector), _fast(function, [before.unsigned]), facts
        )
        return self._define(name, _fast(function, [value]), replace(facts, unsigned=unsigned))

    def _steadiness(self, factor: Expr) -> tuple[bool, int, int]:
        return isinstance(factor, Constant), -self._of(factor).depth, self._factors[factor]

    def _checked(self, function: str, args: Iterable[Expr], name: str) -> Local:
        """Calls a form that says itself where it is in doubt."""
        args = tuple(args)
        doubts = self._doubts_in(args)
        both = self._call(function, args, f"checked_{name}", args[0].type)
        value = self._named(name, ir.Member(both, "value", both.type))
        doubt = self._named("doubt", ir.Member(both, "doubt", Type.BOOL))
        self._facts[value] = replace(self._facts[value], doubts=(*doubts, doubt))
        return value

    def _staged(self, stages: Sequence[FormStage], args: Sequence[Expr], name: str) -> Local:
        so_far: list[Expr] = []
        for function, own, members in stages[:-1]:
            whole = self._call(function, [*(args[each] for each in own), *so_far], function, Type.I32)
            so_far = [self._named(each, ir.Member(whole, each, Type.I32)) for each in members] or [whole]
        return self._checked(stages[-1].form, [*args, *so_far], name)


def _fast(function: str, args: Iterable[Expr], type: Type = Type.F32) -> ir.Invoke:
    args = tuple(args)
    return ir.Invoke(f"fast::{function}", args, type, any(arg.vector for arg in args))


def _arithmetic(doubts: Doubts) -> _Traits:
    return _Traits(doubts, is_rough=True, is_coarse=True)


def _joined(*groups: Doubts) -> Doubts:
    return tuple(dict.fromkeys(mask for group in groups for mask in group))


def _name_of(value: Expr) -> str:
    return value.name if isinstance(value, Local) else "constant"


def _is_ordinary(value: Expr) -> bool:
    return isinstance(value, Constant) and (value.value == 0 or ORDINARY <= abs(value.value) < math.inf)


def _pieces_in(factor: Expr) -> int:
    """How many bfloat16s hold it. One holds a power of two."""
    if isinstance(factor, Constant) and _is_ordinary(factor):
        fraction = math.frexp(factor.value)[0]
        return next((count for count in (1, 2) if math.ldexp(fraction, count * PIECE_BITS).is_integer()), 3)
    return 3


def _computations(body: Statements) -> Iterator[Compute]:
    return (each.value for each in everything(body) if isinstance(each, ir.Let) and isinstance(each.value, Compute))


def _running_floats(body: Statements) -> set[Name]:
    """The variables that are given sums or products."""
    statements = list(everything(body))
    lets = (each for each in statements if isinstance(each, ir.Let))
    results = {each.name for each in lets if isinstance(each.value, Compute) and each.value.op in _ARITHMETIC}
    puts = (each for each in statements if isinstance(each, ir.Put) and each.name.type is Type.F32)
    return {each.name for each in puts if (each.combiner in _ARITHMETIC if each.combiner else each.value in results)}
