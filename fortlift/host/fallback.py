"""The user's directives in the form that gfortran runs on the CPU, which leaves privatisation and threads to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from fortlift.frontend.directives.directives import ONE_THREAD, Clause, Directive, listing
from fortlift.frontend.directives.environment import Environment, category_of
from fortlift.frontend.directives.liveness import RESULT_CLAUSES, Liveness, Names, associated_loops, own_indices
from fortlift.frontend.directives.loops import Candidate
from fortlift.frontend.directives.regions import RegionNode
from fortlift.frontend.directives.usage import do_variable, has_step, usage_of
from fortlift.frontend.fortran.splice import Splicer, omp
from fortlift.frontend.fortran.statements import Kind, is_concurrent
from fortlift.frontend.fortran.symbols import Category, Shape, Symbol
from fortlift.frontend.fortran.text import leading_name

# The runtime has seen to these.
_HANDLED = (
    *("map", "defaultmap", "is_device_ptr", "has_device_addr", "uses_allocators"),
    *("device", "depend", "nowait", "in_reduction", "ompx_offer"),
)


def rewrite_target_directive(
    region: RegionNode,
    directive: Directive,
    environment: Environment,
    outsiders: Mapping[str, Symbol],
    splicer: Splicer,
    serial: bool,
) -> None:
    """`serial` makes a block's teams and threads one each. `outsiders` are what only our launches name in it."""
    if directive.words == ("target", "loop"):
        directive = replace(directive, words=("target", "parallel", "loop"))
    directive = _acceptable(region, directive, serial)
    if directive.is_loop and is_concurrent(region.body[0].first):
        # OpenMP 6 allows this, and gfortran does not.
        directive = Directive(("target",), tuple(directive.all("private", "firstprivate")))
        if not region.end_directive:
            splicer.after(region.last, [omp("end target")])
    clauses = [Clause("if", "target:.false."), *_maps(environment, outsiders, region)]
    for clause in directive.clauses:
        if clause.name == "if" and not clause.modifier:
            if directive.has("parallel"):
                clauses.append(Clause("if", f"parallel:{clause.value}"))
        elif clause.name not in _HANDLED and not (clause.name == "if" and clause.modifier == "target"):
            clauses.append(clause)
    _put(region, replace(directive, clauses=tuple(clauses)), splicer)


def rewrite_inner_directive(node: RegionNode, directive: Directive, splicer: Splicer, serial: bool) -> None:
    is_own_loop = Clause("bind", "thread") in directive.clauses and is_concurrent(node.body[0].first)
    if directive.words == ("workdistribute",) or is_own_loop:
        for statement in (node.first, node.end_directive or node.first):
            splicer.replace(statement, [])
    elif directive.understood and (acceptable := _acceptable(node, directive, serial)) != node.directive:
        _put(node, acceptable, splicer)


def sharing_also(directive: Directive, names: Sequence[str]) -> Directive:
    """Shares our own variables too, which the user's `default` clause knows nothing of."""
    if not directive.all("default"):
        return directive
    return replace(directive, clauses=(*directive.clauses, *listing("shared", names)))


def with_private_indices(directive: Directive, node: RegionNode, region: RegionNode) -> Directive:
    """gfortran 12 spreads a team's `loop` over threads, but lets those share the indices of the DO loops inside it."""
    teams = (each for each in region.walk() if each.directive and each.directive.words[-1] == "teams")
    is_of_teams = directive.has("teams") or any(node in _outermost_constructs(each) for each in teams)
    if not (directive.has("loop") and is_of_teams):
        return directive
    scope = node.first.scope
    named = own_indices(node) | directive.listed("private", "firstprivate", "shared", *RESULT_CLAUSES)
    indices = {name: each.first.scope.lookup(name) for each in node.walk() if (name := do_variable(each.first))}
    names = {name for name, symbol in indices.items() if symbol is scope.lookup(name) and _can_be_private(symbol)}
    return replace(directive, clauses=(*directive.clauses, *listing("private", sorted(names - named))))


def with_threads_if_safe(
    directive: Directive, node: RegionNode, liveness: Liveness, environment: Environment
) -> Directive:
    """An independent loop of OpenACC does not list its temporary scalars. It gets threads if they can be told."""
    if not directive.all("ompx_independent"):
        return directive
    clauses = tuple(clause for clause in directive.clauses if clause.name != "ompx_independent")
    body, lookup = liveness.inside(node), node.first.scope.lookup
    changed = body.changes - liveness.private[node] - directive.listed(*RESULT_CLAUSES)
    symbols = {name: lookup(name) for name in sorted(changed)}
    scalars = [name for name, each in symbols.items() if not each.rank and not (each.type and each.type.is_derived)]
    # The threads would share what each gang has for itself: by a clause, or by a BLOCK or ASSOCIATE around the loop.
    gangs = {name for name, each in symbols.items() if each is not liveness.region.first.scope.lookup(name)}
    is_safe = (
        not body.calls
        and changed.difference(scalars).isdisjoint(environment.private | environment.firstprivate | gangs)
        and (body.reads | liveness.after[node]).isdisjoint(scalars)
        and all(_can_be_private(symbols[name]) for name in scalars)
    )
    return replace(directive, clauses=(*clauses, *(listing("private", scalars) if is_safe else [ONE_THREAD])))


def _outermost_constructs(node: RegionNode) -> Iterator[RegionNode]:
    for child in node.body:
        yield from [child] if child.directive else _outermost_constructs(child)


def _can_be_private(symbol: Symbol) -> bool:
    """A private pointer would point nowhere."""
    is_in_a_namelist = any(symbol.name in group for group in symbol.scope.declarations.namelists.values())
    return symbol.category is Category.VARIABLE and "pointer" not in symbol.attributes and not is_in_a_namelist


def without_copies(directive: Directive, environment: Environment, names: Names) -> tuple[Directive, Environment]:
    """The text uses the originals of these firstprivate variables."""
    clauses = []
    for clause in directive.clauses:
        kept = [item for item in clause.items if item not in names]
        clauses += listing(clause.name, kept) if clause.name == "firstprivate" else [clause]
    shared = sharing_also(replace(directive, clauses=tuple(clauses)), sorted(names & directive.listed("firstprivate")))
    return shared, replace(environment, by_default=environment.by_default - names)


def regain_threads(candidate: Candidate, liveness: Liveness, splicer: Splicer) -> None:
    """Gives a `do` loop threads of its own, when the `parallel` block around it has been cut down to one thread.

    The loop keeps that one thread wherever more might change its results.
    """
    own, effect = candidate.own, liveness.effect[candidate.whole]
    teams = [(node, d) for node, d in candidate.constructs if d.has("parallel") and node is not own]
    if not own or not own.directive or own.directive.words[0] != "do" or not teams:
        return
    team, directive = teams[-1]
    scope, clauses = own.first.scope, own.directive.clauses
    named = own.directive.listed("firstprivate", "lastprivate", "reduction", "linear")
    private = (liveness.private[team] & effect.mentions) - effect.indices - named
    if any(clause.value.endswith("private") for clause in directive.all("default")):
        return
    # The new threads would take their copies with them, and an array may hold values from one loop to the next.
    if any(name in liveness.after[own] or scope.lookup(name).rank for name in private & effect.changes):
        return
    # What a BLOCK or an ASSOCIATE inside the `parallel` block names may be a thread's own, with no clause to say so.
    if any(scope.lookup(name) is not team.first.scope.lookup(name) for name in effect.changes - effect.indices):
        return
    added = listing("firstprivate", sorted(private))
    for clause in directive.all("reduction"):
        names = sorted(({leading_name(item)[0] for item in clause.items} & effect.changes) - named)
        added += listing("reduction", names, clause.modifier)
    kept = tuple(clause for clause in clauses if clause.name != "nowait")
    threaded = Directive(("parallel", *own.directive.words), (*kept, *added, *directive.all("if")))
    _put(own, _acceptable(own, threaded, serial=False), splicer)


def _put(node: RegionNode, directive: Directive, splicer: Splicer) -> None:
    splicer.replace(node.first, [omp(directive)])
    if node.end_directive:
        splicer.replace(node.end_directive, [] if directive.is_loop else [omp(f"end {directive.name}")])


def _acceptable(node: RegionNode, directive: Directive, serial: bool) -> Directive:
    """No call may stand in a `workshare`, so one thread runs that. gfortran reduces only whole arrays."""
    if directive.words == ("workshare",):
        return Directive(("single",))
    words = tuple(word for word in directive.words if word not in ("workshare", "workdistribute"))
    clauses = [_whole_arrays(clause) if clause.name == "reduction" else clause for clause in directive.clauses]
    if (depth := _collapsible_depth(node)) < len(associated_loops(node)):
        clauses = [Clause("collapse", str(depth)) if clause.name == "collapse" else clause for clause in clauses]
    if words != directive.words or (serial and not directive.is_loop and directive.has("teams", "parallel")):
        dropped = ("num_teams", "num_threads", "default(none)")
        clauses = [clause for clause in clauses if clause.name not in dropped and str(clause) not in dropped]
        clauses += [
            Clause(name, "1") for word, name in (("teams", "num_teams"), ("parallel", "num_threads")) if word in words
        ]
    return replace(directive, words=words, clauses=tuple(clauses))


def _collapsible_depth(node: RegionNode) -> int:
    """How many of a directive's loops gfortran can collapse: those nested perfectly, with independent bounds."""
    loops = associated_loops(node)
    if node.directive and node.directive.has("simd") and any(has_step(loop.first) for loop in loops):
        return 1  # gfortran 12 crashes on some of these
    indices: set[str | None] = set()
    for depth, (outer, inner) in enumerate(pairwise(loops), 1):
        indices.add(do_variable(outer.first))
        others = [n for n in outer.body if n is not inner and n.first.kind not in (Kind.END_DO, Kind.CONTINUE)]
        if others or indices & usage_of(inner.first).reads:
            return depth
    return len(loops)


def _whole_arrays(clause: Clause) -> Clause:
    names = dict.fromkeys(item if "%" in item else leading_name(item)[0] for item in clause.items)
    return Clause(clause.name, f"{clause.modifier}:{','.join(names)}") if clause.modifier else clause


def _maps(environment: Environment, outsiders: Mapping[str, Symbol], region: RegionNode) -> list[Clause]:
    """gfortran hands the runtime the address of whatever it maps. It is told only where its defaults would differ."""
    symbols = {name: region.first.scope.lookup(name) for name in sorted(environment.mapped | environment.by_default)}
    plain = {name: s for name, s in symbols.items() if s.category is Category.VARIABLE} | dict(outsiders)
    scalars = {name for name, symbol in plain.items() if category_of(symbol) == "scalar"}
    mapped = [name for name in plain if name in scalars and name not in environment.by_default | own_indices(region)]
    for name, symbol in plain.items():
        if symbol.shape is Shape.ASSUMED_SIZE:
            mapped.append(f"{name}({':,' * (symbol.rank - 1)}:lbound({name},{symbol.rank}))")
    copied = [name for name in plain if name in environment.by_default and name not in scalars]
    clauses = [Clause("defaultmap", "tofrom:scalar")] if environment.maps_scalars else []
    return [*clauses, *listing("map", mapped, "tofrom"), *listing("firstprivate", copied)]
