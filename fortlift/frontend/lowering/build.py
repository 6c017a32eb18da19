"""From the statements of a loop to its typed nest."""

from collections.abc import Iterator, Sequence

from fortlift.diagnostics import FortliftError, KeepOnCpu
from fortlift.frontend.fortran.flag_checks import check_arithmetic, check_locals, check_text
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Shape
from fortlift.frontend.lowering.constructs import Body, NestContext, run_body
from fortlift.frontend.lowering.declared_reductions import declared_operators
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.expressions import Frame
from fortlift.frontend.lowering.jumps import Jumps
from fortlift.frontend.lowering.names import Names
from fortlift.frontend.lowering.sites import as_array
from fortlift.frontend.lowering.storage import NAME_THE_COMPONENT, Storage
from fortlift.frontend.lowering.understood import is_own_reduction
from fortlift.frontend.lowering.values import known_size
from fortlift.frontend.nest import FEW_ELEMENTS, Nest, Reduction, Variable
from fortlift.frontend.nest_verify import verify_nest
from fortlift.frontend.nest_walk import references
from fortlift.frontend.sharing import COMBINERS, Sharing
from fortlift.ops import Op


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
        reductions = tuple(_reductions(frame, sharing))
    except RecursionError:
        raise KeepOnCpu(
            "its expressions, constructs and calls are nested too deeply; "
            "split its longest statement, or call fewer levels deep"
        ) from None
    except FortliftError as error:
        raise KeepOnCpu(str(error)) from None
    _check_callees(names, reductions)
    _check_fixed_subscripts(names)
    may_reduce = tuple(_may_reduce(names, any(source.options.never_contracts for source in sources)))
    nest = Nest(tuple(out.statements), first.position, reductions, _live_out(names, sharing), may_reduce)
    verify_nest(nest)
    check_arithmetic(nest, sources)
    return nest


def _reductions(frame: Frame, sharing: Sharing) -> Iterator[Reduction]:
    names = frame.names
    for operator, name in sharing.reductions:
        storage = names.homes.get(names.root.lookup(name))
        if storage is None:
            continue
        if not is_own_reduction(operator, name, frame.scope):
            operators = declared_operators(frame, operator, storage)
        elif storage.type.base == "complex" and COMBINERS[operator] is not Op.ADD:
            raise KeepOnCpu(
                f"the reduction of {name} is a complex product; "
                "multiply the moduli and add the phases, in two real reductions"
            )
        else:
            operators = dict.fromkeys(storage.variables, COMBINERS[operator])
        yield from (Reduction(each, op, _may_be_large(each, storage)) for each, op in operators.items())


def _may_reduce(names: Names, keeps_order: bool) -> Iterator[Reduction]:
    out = names.out
    used = {ref.variable for ref in references(out.statements)} if out.may_reduce else set()
    owners = {variable: storage for storage in names.homes.values() for variable in storage.variables}
    for variable, op in out.may_reduce.items():
        storage = owners.get(variable)
        has_no_size = storage and storage.symbol and storage.symbol.shape is Shape.ASSUMED_SIZE
        is_ordered = keeps_order and variable.type.is_real and op in (Op.ADD, Op.MUL)
        if variable in used and (storage or not variable.rank) and not (has_no_size or is_ordered):
            yield Reduction(variable, op, storage is not None and _may_be_large(variable, storage))


def _may_be_large(variable: Variable, storage: Storage) -> bool:
    if not variable.rank or storage.type.is_derived:
        return bool(variable.rank)
    size = known_size(as_array(storage.value()).extents)
    return size is None or size > FEW_ELEMENTS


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
