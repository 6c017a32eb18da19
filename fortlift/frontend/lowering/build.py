"""From the statements of a loop to its typed nest."""

from collections.abc import Iterator, Sequence

from fortlift.diagnostics import FortliftError, KeepOnCpu
from fortlift.frontend.fortran.flag_checks import check_arithmetic, check_locals, check_text
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.lowering.constructs import Body, NestContext, run_body
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.expressions import Frame
from fortlift.frontend.lowering.jumps import Jumps
from fortlift.frontend.lowering.names import Names
from fortlift.frontend.lowering.storage import NAME_THE_COMPONENT
from fortlift.frontend.nest import Nest, Reduction, Variable
from fortlift.frontend.nest_verify import verify_nest
from fortlift.frontend.nest_walk import references
from fortlift.frontend.sharing import COMBINERS, Sharing
from fortlift.ops import Op

_ROUNDED = (Op.ADD, Op.MUL)


def build_nest(statements: Sequence[Statement], scope: Scope, sharing: Sharing) -> Nest:
    """`statements` are one DO construct (see `Source.construct`) or one array statement. Homes are named in `scope`.

    A directive among them keeps the loop on the CPU, unless it is left out or `sharing` calls it harmless.
    """
    first = statements[0]
    directives = (each for each in statements if each.kind is Kind.DIRECTIVE and each.index not in sharing.harmless)
    region = NestContext(first.position, sharing, frozenset(directives))
    out = Emitter(first.position)
    sources = dict.fromkeys([scope.source])

    def run_callee(frame: Frame) -> None:
        callee = frame.scope
        sources[callee.source] = None
        check_text(callee, callee.source.statements[callee.first + 1 : callee.last])
        check_locals([callee])
        run_body(region, frame)

    try:
        check_text(scope, statements)
        private = frozenset(
            each.scope.lookup(name) for each in statements for name in sharing.private.get(each.index, ())
        )
        names = Names(out, scope, private)
        frame = Frame(names, first.scope, run_callee)
        Body(region, frame, Jumps(out)).sequence(first.index, first.index + 1)
    except RecursionError:
        raise KeepOnCpu(
            "its expressions, constructs and calls are nested too deeply; "
            "split its longest statement, or call fewer levels deep"
        ) from None
    except FortliftError as error:
        raise KeepOnCpu(str(error)) from None
    reductions = tuple(_reductions(names, sharing))
    _check_callees(names, reductions)
    _check_fixed_subscripts(names)
    may_reduce = _may_reduce(out, any(source.options.never_contracts for source in sources))
    nest = Nest(tuple(out.statements), first.position, reductions, _live_out(names, sharing), may_reduce)
    verify_nest(nest)
    check_arithmetic(nest, sources)
    return nest


def _reductions(names: Names, sharing: Sharing) -> Iterator[Reduction]:
    for operator, name in sharing.reductions:
        storage = names.homes.get(names.root.lookup(name))
        if storage is None:
            continue
        combiner = COMBINERS.get(operator)
        if combiner is None or storage.type.is_derived:
            raise KeepOnCpu(
                f"the reduction of {name} is user-defined; reduce plain numbers with OpenMP's own operators"
            )
        if storage.type.base == "complex" and combiner is not Op.ADD:
            raise KeepOnCpu(
                f"the reduction of {name} is a complex product; "
                "multiply the moduli and add the phases, in two real reductions"
            )
        yield from (Reduction(variable, combiner) for variable in storage.variables)


def _may_reduce(out: Emitter, keeps_order: bool) -> tuple[Reduction, ...]:
    used = {ref.variable for ref in references(out.statements)} if out.may_reduce else set()
    found = (Reduction(variable, op) for variable, op in out.may_reduce.items() if variable in used)
    return tuple(each for each in found if not (keeps_order and each.variable.type.is_real and each.op in _ROUNDED))


def _check_callees(names: Names, reductions: tuple[Reduction, ...]) -> None:
    """A procedure that reaches a variable by host or use association sees the original, not the loop's own copy."""
    reduced = {reduction.variable for reduction in reductions}
    for symbol, storage in names.homes.items():
        if symbol not in names.reached_by_callee:
            continue
        changes = any(each in reduced or (not each.rank and each in names.out.assigned) for each in storage.variables)
        if changes or storage.is_private:
            raise KeepOnCpu(f"a procedure uses {symbol.name}, which the loop changes; pass it as an argument")


def _check_fixed_subscripts(names: Names) -> None:
    changed = {each.home.parts[0].name for each in names.out.assigned if each.home and not each.home.module}
    homes = (variable.home for storage in names.homes.values() for variable in storage.variables if variable.home)
    for home in homes:
        if changed.intersection(home.picked_by):
            raise KeepOnCpu(
                f"{home.parts[-1].name} is an allocatable or pointer component of an array element that the loop "
                f"chooses; {NAME_THE_COMPONENT}"
            )


def _live_out(names: Names, sharing: Sharing) -> frozenset[Variable]:
    live = names.homes if sharing.live_out is None else {names.root.lookup(name) for name in sharing.live_out}
    variables = [each for symbol in live if symbol in names.homes for each in names.homes[symbol].variables]
    # A scalar such as `tiles(t)%p` is part of an array, which `sharing` does not list.
    variables += [each for symbol, storage in names.homes.items() if symbol.rank for each in storage.variables]
    return frozenset(each for each in variables if not each.rank and each in names.out.assigned)
