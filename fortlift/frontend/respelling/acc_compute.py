"""OpenACC's compute constructs and their loops.

One gang of one thread is a valid way to run any of them. So a construct becomes a plain `target` region, and a loop
keeps a directive for what it says of its variables.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import ONE_THREAD, Clause, Directive, listing
from fortlift.frontend.directives.environment import category_of, is_variable
from fortlift.frontend.directives.liveness import NONE, with_common
from fortlift.frontend.directives.usage import do_variable, mentioned_in, usage_of
from fortlift.frontend.fortran.splice import Splicer, omp
from fortlift.frontend.fortran.statements import Kind, Statement, is_concurrent
from fortlift.frontend.fortran.symbols import Category
from fortlift.frontend.fortran.text import leading_name, split
from fortlift.frontend.respelling.acc_data import MAP_TYPES, maps_of
from fortlift.frontend.respelling.concurrent import with_locality
from fortlift.frontend.respelling.local_copies import block_with_copies, mention_implied


@dataclass(frozen=True)
class ComputeConstruct:
    """A construct, from its directive to the last statement of its body."""

    first: Statement
    last: Statement
    directive: Directive
    loops: Mapping[Statement, Directive]  # by their DO statements
    visible: Sequence[Directive]  # the `data` constructs around it, and the `declare` directives

    @property
    def body(self) -> list[Statement]:
        return self.first.scope.source.statements[self.first.index + 1 : self.last.index + 1]

    @property
    def own(self) -> Directive:
        """Without the clauses that a combined form gives to its loop."""
        of_loop = ("private", "reduction") if self.directive.has("loop") else ()
        return replace(self.directive, clauses=tuple(c for c in self.directive.clauses if c.name not in of_loop))

    def is_outermost(self, loop: Statement) -> bool:
        return not any(each.kind is Kind.DO and _holds(each, loop) for each in self.body)


def as_target(compute: ComputeConstruct) -> Directive:
    own, scope = compute.own, compute.first.scope
    private, firstprivate = (_whole(own, name, compute.first) for name in ("private", "firstprivate"))
    named = with_common(own.listed(*MAP_TYPES, "deviceptr", "private", "firstprivate"), scope)
    used = mentioned_in(compute.body) - named
    # A scalar is firstprivate only if no data clause is in sight, and no reduction hands it back.
    in_sight = with_common((name for each in compute.visible for name in each.listed(*MAP_TYPES)), scope)
    in_sight -= set(map(do_variable, compute.body))
    reduced = own.listed("reduction").union(
        *(each.listed("reduction") for loop, each in compute.loops.items() if compute.is_outermost(loop))
    )
    scalars = [name for name in sorted((in_sight | reduced) & used) if _is_scalar(name, compute.first)]
    addresses = own.listed("deviceptr").union(*(each.listed("deviceptr") & used for each in compute.visible))
    clauses = [
        *maps_of(own, compute.first),
        *listing("map", scalars, "tofrom"),
        *listing("is_device_ptr", sorted(addresses)),
        *listing("private", private),
        *listing("firstprivate", firstprivate),
        *_condition(own),
    ]
    if own.has("kernels"):
        clauses.append(Clause("defaultmap", "tofrom:scalar"))
    if any(clause.argument == "present" for clause in own.all("default")):
        clauses += [Clause("defaultmap", f"present:{each}") for each in ("aggregate", "allocatable", "pointer")]
        clauses += listing("map", sorted((reduced & used).difference(scalars)), "tofrom")
    if _overwrites_a_reduction(compute):
        return Directive(("target", "parallel"), (*clauses, *own.all("reduction"), ONE_THREAD))
    return Directive(("target",), tuple(clauses))


def respell_loops(compute: ComputeConstruct, splicer: Splicer) -> None:
    shared_out: list[Statement] = []
    for loop, directive in compute.loops.items():
        is_outer = not any(_holds(each, loop) for each in shared_out) and not directive.all("seq")
        clauses = _sharing(directive, loop)
        if is_outer:
            clauses += _of_the_gangs(compute, loop, directive)
        if not _can_have_a_directive(loop):
            _make_private(loop, directive, splicer)
        elif is_outer or clauses:
            shared_out.append(loop)
            _put(loop, directive, clauses, is_outer and _is_independent(compute.directive, directive), splicer)


def respell_orphan(loop: Statement, directive: Directive, splicer: Splicer) -> None:
    """A loop of a routine runs on its caller's thread, where a reduction is the same as none."""
    if loop.scope.unit.is_pure:
        return
    if not _can_have_a_directive(loop):
        _make_private(loop, directive, splicer)
    elif private := _whole(directive, "private", loop):
        _put(loop, directive, listing("private", private), False, splicer)


def _overwrites_a_reduction(compute: ComputeConstruct) -> bool:
    """Otherwise the one gang can reduce straight into the original."""
    outside = (each for each in compute.body if not any(_holds(loop, each) for loop in compute.loops))
    return any((usage.sets - usage.reads) & compute.own.listed("reduction") for usage in map(usage_of, outside))


def _can_have_a_directive(loop: Statement) -> bool:
    """OpenMP wants a loop whose count is known when it starts, which a sequential one of OpenACC need not be."""
    if not (do_variable(loop) or is_concurrent(loop)):
        return False
    inside = loop.scope.source.construct(loop)
    inner_names, labels = {each.name for each in inside[1:] if each.name}, {each.label for each in inside[1:]}
    for statement in inside[1:]:
        action = statement.action if statement.kind is Kind.IF else statement
        if action.kind is Kind.EXIT and action.code == "exit":
            stays = any(each.kind is Kind.DO and _holds(each, statement) for each in inside[1:])
        elif action.kind is Kind.EXIT:
            stays = action.code.removeprefix("exit") in inner_names
        elif action.kind is Kind.CYCLE:
            stays = action.code.removeprefix("cycle") in {"", loop.name, *inner_names}
        elif action.kind is Kind.GO_TO:
            stays = labels.issuperset(map(int, re.findall(r"\d+", action.code.partition(")")[0])))
        else:
            stays = action.kind is not Kind.RETURN
        if not stays:
            return False
    return True


def _make_private(loop: Statement, directive: Directive, splicer: Splicer) -> None:
    if names := _whole(directive, "private", loop):
        end = loop.scope.source.end_of(loop)
        opening, closing = block_with_copies(sorted(with_common(names, loop.scope)), loop)
        mention_implied(loop, names, splicer)
        splicer.before(loop, ["continue", *opening])
        splicer.first_after(end, closing)
        splicer.end_shared_loops(loop, end, end)


def _put(loop: Statement, directive: Directive, clauses: list[Clause], is_independent: bool, splicer: Splicer) -> None:
    if is_concurrent(loop):
        with_locality(loop, clauses, splicer)
        return
    depths = [c.value for c in directive.all("collapse")] + [str(len(split(c.value))) for c in directive.all("tile")]
    threads = Clause("ompx_independent", "") if is_independent else ONE_THREAD
    splicer.before(loop, [omp(Directive(("parallel", "do"), (*clauses, *listing("collapse", depths[:1]), threads)))])


def _is_independent(construct: Directive, loop: Directive) -> bool:
    is_promised = bool(loop.all("independent")) or (construct.has("parallel") and not loop.all("auto"))
    return is_promised and not construct.has("serial")


def _sharing(directive: Directive, loop: Statement) -> list[Clause]:
    return [*listing("private", _whole(directive, "private", loop)), *directive.all("reduction")]


def _of_the_gangs(compute: ComputeConstruct, loop: Statement, directive: Directive) -> list[Clause]:
    """The construct's own reductions, and the private arrays that this loop alone uses, and only once."""
    inside, own = loop.scope.source.construct(loop), compute.own
    named = directive.listed("private", "reduction")
    changed = NONE.union(*(usage_of(each).changes for each in inside)) - named
    clauses = own.reductions_of(changed)
    if compute.is_outermost(loop):
        elsewhere = mentioned_in(each for each in compute.body if not inside[0].index <= each.index <= inside[-1].index)
        clauses += listing("private", sorted((own.listed("private") & changed) - elsewhere))
    return clauses


def _condition(directive: Directive) -> list[Clause]:
    conditions = [f"({clause.argument})" for clause in directive.all("if")]
    conditions += [f".not.({clause.argument or '.true.'})" for clause in directive.all("self")]
    return [Clause("if", ".and.".join(conditions))] if conditions else []


def _whole(directive: Directive, name: str, at: Statement) -> list[str]:
    """OpenMP makes private only whole variables."""
    items = [item for clause in directive.all(name) for item in clause.items]
    for item in items:
        if "%" in item or ("(" in item and "pointer" in at.scope.lookup(leading_name(item)[0]).attributes):
            raise FortliftError(f"{item} cannot be {name}; use a variable of its own", at.position)
    names = dict.fromkeys(leading_name(item)[0] or item for item in items)
    return [name for name in names if at.scope.lookup(name).category is not Category.CONSTANT]


def _is_scalar(name: str, at: Statement) -> bool:
    return is_variable(symbol := at.scope.lookup(name)) and category_of(symbol) == "scalar"


def _holds(outer: Statement, inner: Statement) -> bool:
    return outer.index < inner.index <= outer.scope.source.end_of(outer).index
