"""Executable statements and constructs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise

from fparser.two import Fortran2003 as rules

from fortlift.diagnostics import KeepOnCpu, Position, Sequential
from fortlift.frontend.fortran.parser import Tree, listed, path_of, tree_of
from fortlift.frontend.fortran.scopes import ScopeKind
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.text import split
from fortlift.frontend.lowering import calls, worksharing
from fortlift.frontend.lowering.algebra import FALSE, ONE, TRUE, apply, convert
from fortlift.frontend.lowering.arithmetic import binary
from fortlift.frontend.lowering.assignments import assign, frozen
from fortlift.frontend.lowering.bound import is_binding
from fortlift.frontend.lowering.concurrent import concurrent
from fortlift.frontend.lowering.defaults import initialise
from fortlift.frontend.lowering.expressions import Frame
from fortlift.frontend.lowering.jumps import Jumps
from fortlift.frontend.lowering.masks import where
from fortlift.frontend.lowering.storage import Storage
from fortlift.frontend.lowering.understood import refused_directive
from fortlift.frontend.lowering.values import ArrayValue, Scalar, condition, rank_of, scalar
from fortlift.frontend.nest import Const, Expr, If, Loop, Ref, Stmt, Variable
from fortlift.frontend.sharing import Sharing
from fortlift.ops import Op, Type

MAX_BRANCHES = 100  # of one IF or SELECT CASE
MAX_NESTING = 50

_MAX_CASE_CHAIN = 16  # tests of one CASE before their result so far is stored, to keep expressions shallow
_NEVER_REACHED = Const(2**31 - 2, Type.I32)  # the limit of a loop that has none
_ARMS = (Kind.ELSE_IF, Kind.ELSE, Kind.CASE)
# These are told by their first word, since the reason must be true whether or not fparser has their syntax.
_REFUSALS = {
    ("print", "write", "read", "open", "close", "flush", "rewind", "inquire"): (
        "the loop does input or output; keep the values in an array, and read or write them outside the region"
    ),
    ("stop", "errorstop"): (
        "the loop may STOP; if the rest of the loop can safely run, set a flag by a reduction and stop after the region"
    ),
    ("allocate", "deallocate"): "the loop allocates memory; if that is only scratch space, use a private array",
}


class _Placed(KeepOnCpu):
    """A reason that already says which line it is about."""


@dataclass(frozen=True)
class NestContext:
    """What stays the same through the nest and all that it calls."""

    position: Position
    sharing: Sharing
    directives: frozenset[Statement]  # in the nest itself, that may matter


def run_body(region: NestContext, frame: Frame) -> None:
    """The statements of a procedure."""
    scope = frame.scope
    body = Body(region, frame, Jumps(frame.out), caller=frame.out.position)
    with body.jumps.target("return"):
        body.sequence(scope.first + 1, scope.contains or scope.last, scope.source.statements[scope.last])


@dataclass(frozen=True)
class Body:
    """Emits the statements of the nest, or of one procedure."""

    region: NestContext
    frame: Frame
    jumps: Jumps
    caller: Position | None = None  # of the call, if it is a procedure
    depth: int = 0
    scratch: tuple[int, Sequence[Variable]] = (-1, ())  # the index of a DO, and what its directive makes private

    @property
    def is_callee(self) -> bool:
        return self.caller is not None

    def _position_of(self, statement: Statement) -> Position:
        return replace(statement.position, caller=self.caller) if self.caller else statement.position

    def sequence(self, first: int, stop: int, closing: Statement | None = None) -> None:
        """The statements from index `first` to before `stop`. A GO TO may also reach the `closing` one."""
        if self.depth > MAX_NESTING:
            raise KeepOnCpu(f"constructs are nested more than {MAX_NESTING} deep; flatten them, with ELSE IF or CYCLE")
        items = list(self._items(first, stop))
        around = [(stop, replace(self, depth=self.depth + 1))]  # with the end of each OpenMP construct that is open
        labels = [each.label for each in (*items, closing) if each and each.label is not None]
        with self.jumps.labels(labels) as arrive:
            for statement in items:
                arrive(statement.label)
                if self.jumps.has_left:
                    continue  # it cannot run, and may use an absent argument
                *_, inner = (body for last, body in around if statement.index <= last)
                with self._placing(statement):
                    if not (self.is_callee and statement.kind is Kind.DIRECTIVE):
                        inner._statement(statement)
                    elif node := worksharing.callee_construct(statement):
                        frame, scratch = worksharing.enter(inner.frame, node)
                        scratched = (statement.index + 1, scratch)
                        around.append((node.last.index, replace(inner, frame=frame, scratch=scratched)))

    def _items(self, first: int, stop: int) -> Iterator[Statement]:
        """The statements of a range that no construct within it holds."""
        source = self.frame.scope.source
        while first < stop:
            statement = source.statements[first]
            if statement.scope is self.frame.scope:
                yield statement
            first = source.end_of(statement).index + 1

    @contextmanager
    def _placing(self, statement: Statement) -> Iterator[None]:
        self.frame.out.position = position = self._position_of(statement)
        try:
            yield
        except (_Placed, Sequential):
            raise
        except KeepOnCpu as reason:
            place = f"line {position.line}" if position.file == self.region.position.file else str(position)
            text = str(reason) if position == self.region.position else f"at {place}, {reason}"
            raise _Placed(text, position) from None

    def _statement(self, statement: Statement) -> None:
        scope = self.frame.scope
        if statement.kind is Kind.DIRECTIVE:
            if statement in self.region.directives:
                raise refused_directive(statement)
        elif statement.kind in (Kind.INCLUDE, Kind.ENTRY):
            raise KeepOnCpu(f"'{statement.text}' cannot be followed; write out the statements that it stands for")
        elif not statement.kind.is_executable:
            return
        elif self.is_callee and statement.index < scope.unit.first_executable.index:
            return  # a statement function
        elif (end := scope.source.end_of(statement)) is statement:
            self._action(statement)
        else:
            exits = [f"exit {statement.name}"] if statement.name else []
            if statement.kind is Kind.DO:
                exits.append("exit")
            with self.jumps.target(*exits):
                self._construct(statement, end)

    def _construct(self, statement: Statement, end: Statement) -> None:
        if statement.kind is Kind.SELECT_TYPE:
            raise KeepOnCpu(
                "SELECT TYPE and SELECT RANK cannot run on the device; "
                "if the selector is the same in every iteration, put the construct around the target region"
            )
        match tree_of(statement):
            case rules.Nonlabel_Do_Stmt(items=(_, control)) | rules.Label_Do_Stmt(items=(_, _, control)):
                self._do(statement, control, end)
            case rules.If_Then_Stmt():
                self._branches(statement, end, lambda test: condition(self.frame.evaluate(test)))
            case rules.Select_Case_Stmt(items=(chooser,)):
                selector = scalar(self.frame.evaluate(chooser), "integer", "logical").map(self.frame.out.share)
                self._branches(statement, end, lambda cases: self._case(selector, cases))
            case rules.Associate_Stmt(items=(_, associations)):
                self._block(statement, listed(associations), end)
            case rules.Where_Construct_Stmt():
                where(self.frame, statement.scope.source.construct(statement))
            case rules.Forall_Construct_Stmt(items=(_, header)):
                self._forall(header, lambda body: body.sequence(statement.index + 1, end.index))
            case _:
                self._block(statement, (), end)

    def _action(self, statement: Statement) -> None:
        match statement.kind:
            case Kind.ASSIGNMENT:
                self._assignment(tree_of(statement), worksharing.follows_atomic(statement))
            case Kind.IF:
                if (test := condition(self.frame.evaluate(tree_of(statement.opening).items[0]))) != FALSE:
                    with self.frame.out.when(test):
                        self._action(statement.action)
            case Kind.CALL:
                self._call(tree_of(statement))
            case Kind.CYCLE | Kind.EXIT | Kind.GO_TO | Kind.RETURN:
                self.jumps.leave(_jump(statement))
            case Kind.WHERE:
                where(self.frame, [statement])
            case Kind.FORALL:
                self._forall(tree_of(statement.opening).items[1], lambda body: body._action(statement.action))
            case kind if kind is not Kind.CONTINUE:
                raise KeepOnCpu(_refusal(statement.code))

    def _call(self, call: Tree) -> None:
        procedure, arguments = call.items
        if isinstance(procedure, rules.Name):
            return calls.call_subroutine(self.frame, str(procedure), listed(arguments))
        *path, binding = path_of(procedure)
        owner = self.frame.designator(tuple(path), pinned=True)
        if not is_binding(owner.type, binding.name):
            raise KeepOnCpu(f"{binding.name} is a procedure pointer, so it cannot be inlined")
        calls.call_bound(self.frame, owner, binding.name, binding.arguments or listed(arguments))

    def _assignment(self, assignment: Tree, is_atomic: bool) -> None:
        left, _, right = assignment.items
        out, value = self.frame.out, self.frame.evaluate(right)
        with out.collect() as subscripts:
            target = self.frame.evaluate(left)
        is_derived = target.type.is_derived or value.type.is_derived
        is_intrinsic = not is_derived and (target.type.base == "logical") == (value.type.base == "logical")
        may_be_defined = not is_intrinsic or rank_of(value) not in (0, rank_of(target))
        if may_be_defined and (procedure := calls.defined_assignment(self.frame, target, value)):
            pinned = self.frame.evaluate(left, pinned=True)
            actuals = [(None, pinned), (None, frozen(out, "copy", value))]
            calls.call(self.frame, procedure, actuals, ScopeKind.SUBROUTINE)
        else:
            out.statements += subscripts
            assign(out, target, value)
            if is_atomic:
                worksharing.note_atomic(out, target, right)

    def _do(self, statement: Statement, control: Tree | None, end: Statement) -> None:
        frame, out = self.frame, self.frame.out

        def iteration(inner: Frame) -> None:
            with self.jumps.target("cycle", *([f"cycle {statement.name}"] if statement.name else [])):
                stop = end.index if end.kind is Kind.END_DO else end.index + 1
                closing = end if end.kind is Kind.END_DO else None
                replace(self, frame=inner).sequence(statement.index + 1, stop, closing)

        test, counter, _, header = control.items if control else (None, None, None, None)
        if header:
            concurrent(frame, header, iteration, lambda: self._private(statement), unordered=False)
            return
        if not counter:
            self._uncounted(statement, test, lambda: iteration(frame))
            return
        variable, limits = counter
        index = scalar(frame.evaluate(variable), "integer").expr
        if not isinstance(index, Ref) or index.subscripts:
            raise KeepOnCpu(f"the index {variable} stands for an array element; count with a scalar variable")
        given = [scalar(self.frame.evaluate(limit), "integer", "real").expr for limit in limits]
        start, stop, step = (convert(limit, index.type) for limit in (*given, ONE)[:3])
        with out.iteration([index.variable]) as (body, fresh):
            iteration(frame)
            # Any iteration may be a thread's first, whose private structures have their default values.
            with out.collect() as defaults:
                for storage in self._private_storage(statement):
                    initialise(frame, storage.value(), storage.is_used)
            body[:0] = defaults
        private = tuple(each for each in (*fresh, *self._private(statement)) if each != index.variable)
        out.emit(Loop(index.variable, start, stop, step, tuple(body), self._position_of(statement), private))

    def _uncounted(self, statement: Statement, test: Tree | None, iteration: Callable[[], None]) -> None:
        out = self.frame.out
        if not out.in_loop:
            raise Sequential("its outermost loop has no count, so its iterations run in order")
        index = out.local("iteration", Type.I32).variable
        with out.iteration([index]) as (body, fresh):
            if test:
                with out.when(apply(Op.NOT, condition(self.frame.evaluate(test)))):
                    self.jumps.leave("exit")
            if not self.jumps.has_left:
                iteration()
        position = self._position_of(statement)
        out.emit(Loop(index, ONE, _NEVER_REACHED, ONE, tuple(body), position, tuple(fresh), is_uncounted=True))

    def _private_storage(self, loop: Statement) -> list[Storage]:
        names = () if self.is_callee else sorted(self.region.sharing.private.get(loop.index, ()))
        return [storage for name in names if (storage := self.frame.names.homes.get(loop.scope.lookup(name)))]

    def _private(self, loop: Statement) -> list[Variable]:
        scratch = self.scratch[1] if self.scratch[0] == loop.index else ()
        return [*scratch, *(each for storage in self._private_storage(loop) for each in storage.variables)]

    def _forall(self, header: Tree, emit: Callable[[Body], None]) -> None:
        concurrent(self.frame, header, lambda inner: emit(replace(self, frame=inner)), lambda: [], unordered=True)

    def _branches(self, opening: Statement, end: Statement, test: Callable[[Tree], Expr]) -> None:
        """An arm whose test is a false constant is not read, as it may use an absent argument."""
        out = self.frame.out
        arms = [each for each in self._items(opening.index + 1, end.index) if each.kind in _ARMS]
        arms = [opening, *arms] if opening.kind is Kind.IF_THEN else arms
        if len(arms) > MAX_BRANCHES:
            raise KeepOnCpu(
                f"a construct has more than {MAX_BRANCHES} branches; "
                "if they only choose values, look those up in an array"
            )
        ranges = sorted(pairwise([*arms, end]), key=lambda pair: pair[0].code.startswith("casedefault"))
        lowered: list[tuple[list[Stmt], Expr, list[Stmt], Position]] = []
        for arm, following in ranges:
            with out.collect() as before, self._placing(arm):
                chosen = test(asked) if (asked := _asked_by(arm)) else TRUE
            with out.collect() as body:
                if chosen != FALSE:
                    self.sequence(arm.index + 1, following.index, end)
            lowered.append((before, chosen, body, self._position_of(arm)))
            if chosen == TRUE:
                break
        rest: Sequence[Stmt] = ()
        for before, chosen, body, position in reversed(lowered):
            if isinstance(chosen, Const):
                rest = [*before, *(body if chosen.value else rest)]
            else:
                rest = [*before, If(chosen, tuple(body), tuple(rest), position)]
        out.statements += rest

    def _case(self, selector: Scalar, cases: Tree) -> Expr:
        def compare(operator: str, limit: Tree | None) -> Expr:
            if limit is None:
                return TRUE
            return binary(self.frame.out, operator, selector, scalar(self.frame.evaluate(limit))).expr

        chosen: Expr = FALSE
        for count, item in enumerate(listed(cases), 1):
            match item:
                case rules.Case_Value_Range(items=(low, high)):
                    matches = apply(Op.AND, compare(">=", low), compare("<=", high))
                case _:
                    matches = compare(".eqv." if selector.type.base == "logical" else "==", item)
            if count % _MAX_CASE_CHAIN == 0:
                chosen = self.frame.out.share(chosen)
            chosen = apply(Op.OR, chosen, matches)
        return chosen

    def _block(self, opening: Statement, associations: Sequence[Tree], end: Statement) -> None:
        scope = opening.opens
        assert scope is not None
        selected = {}
        for association in associations:
            name = str(association.items[0])
            value = self.frame.evaluate(association.items[2], pinned=True)
            value = replace(value, is_allocatable=False) if isinstance(value, ArrayValue) else value
            selected[scope.lookup(name)] = value if value.is_variable else frozen(self.frame.out, name, value)
        inner = replace(self.frame, scope=scope)
        with inner.names.entering(scope) as bound:
            bound.update(selected)
            inner.declare_locals()
            replace(self, frame=inner).sequence(opening.index + 1, end.index, end)


def _asked_by(arm: Statement) -> Tree | None:
    """The condition or the cases. None for ELSE and CASE DEFAULT."""
    match tree_of(arm):
        case rules.Case_Stmt(items=(rules.Case_Selector(items=(cases,)), _)):
            return cases
        case rules.If_Then_Stmt(items=(test,)) | rules.Else_If_Stmt(items=(test, _)):
            return test
    return None


def _jump(statement: Statement) -> str:
    """A jump in the words that `Jumps` knows it by."""
    match tree_of(statement):
        case rules.Goto_Stmt(items=(label,)):
            return f"goto {int(label)}"
        case jump:
            return str(jump).lower()


def _refusal(code: str) -> str:
    if code.startswith("nullify") or len(split(code, "=>")) > 1:
        return "the loop changes a pointer; if it only gives data a short name, use ASSOCIATE"
    reasons = (reason for words, reason in _REFUSALS.items() if code.startswith(words))
    return next(reasons, "a statement is of a kind that the device cannot run")
