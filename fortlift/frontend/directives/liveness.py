"""Which variables may be read after each construct of a region, by one pass up its tree and one down."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from fortlift.frontend.directives.directives import Directive
from fortlift.frontend.directives.regions import RegionNode
from fortlift.frontend.directives.usage import Usage, action_of, do_variable, usage_of
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.text import leading_name, names_in
from fortlift.frontend.sharing import COMBINERS

Names = frozenset[str]
NONE: Names = frozenset()
RESULT_CLAUSES = ("reduction", "lastprivate", "linear", "in_reduction")  # a construct hands these variables back

# An arithmetic IF, the labels of input and output, and an alternate return.
_OTHER_JUMP = re.compile(r"\)\d+,\d+,\d+$|[(,](?:err=|end=|eor=|\*)\d+[,)]")
_BRANCHES = (Kind.ELSE, Kind.ELSE_IF, Kind.CASE)
# These name variables without using their values in the region. Those in subscripts and counts are read all the same.
_PASSIVE_CLAUSES = ("private", "shared", "default", "map", "defaultmap", "depend", "device", "schedule", "bind")
_LISTS = ("private", "shared", "map", "depend", "lastprivate")


@dataclass(frozen=True)
class Effect:
    """What a node does to the variables around it. Those that it privatises are not among them."""

    reads: Names = NONE  # before it sets them
    sets: Names = NONE  # on every path
    changes: Names = NONE
    mentions: Names = NONE
    indices: Names = NONE  # of its DO loops
    calls: bool = False
    jumps: bool = False


class Liveness:
    """Built in two steps, since which variables outlast the region depends on what the region mentions."""

    def __init__(self, region: RegionNode) -> None:
        self.region = region
        self.usage: dict[RegionNode, Usage] = {node: usage_of(node.first) for node in region.walk()}
        self.effect: dict[RegionNode, Effect] = {}
        self.private: dict[RegionNode, Names] = {}  # of each OpenMP construct: copies whose values end with it
        self.in_clauses: dict[RegionNode, Names] = {}  # of each OpenMP construct: what the directive itself uses
        self.after: dict[RegionNode, Names] = {}
        self._everything = _union(usage.reads | usage.changes for usage in self.usage.values())
        self._nonlocal = _seen_by_callees(self._everything, region.first.scope)
        self._aliased = _aliased(self.usage)
        self._summarise(region)

    def solve(self, outlasting: Names) -> None:
        self._descend(self.region, outlasting, NONE)

    def inside(self, node: RegionNode) -> Effect:
        """The effect of a construct's body alone."""
        return _in_sequence([self.effect[child] for child in node.body])

    def _summarise(self, node: RegionNode) -> None:
        for child in node.body:
            self._summarise(child)
        self.effect[node] = self._openmp(node, node.directive) if node.directive else self._fortran(node)

    def _fortran(self, node: RegionNode) -> Effect:
        usage, action = self.usage[node], action_of(node.first)
        # A jump to a label may lead to any statement.
        is_go_to = action is Kind.GO_TO or bool(_OTHER_JUMP.search(node.first.code))
        reads = usage.reads | (self._nonlocal if usage.calls else NONE)
        if is_go_to or usage.is_opaque:
            reads |= self._everything
        jumps = is_go_to or action in (Kind.CYCLE, Kind.EXIT)
        index = do_variable(node.first)
        indices = frozenset({index} if index else ())
        own = Effect(reads, usage.sets, usage.changes, usage.reads | usage.changes, indices, usage.calls, jumps)
        if not node.body:
            return own
        branches = [_in_sequence([self.effect[child] for child in branch]) for branch in _branches(node)]
        whole = _in_sequence([own, self.inside(node)])
        complete = any(child.first.kind is Kind.ELSE or child.first.code == "casedefault" for child in node.body)
        arms = branches[1:] if node.first.kind is Kind.SELECT_CASE else branches
        sets = Names.intersection(*(arm.sets for arm in arms)) if complete and arms and not whole.jumps else NONE
        reads |= _union(branch.reads for branch in branches) - own.sets
        return Effect(reads, own.sets | sets, whole.changes, whole.mentions, whole.indices, whole.calls, whole.jumps)

    def _openmp(self, node: RegionNode, directive: Directive) -> Effect:
        body, scope = self.inside(node), node.first.scope
        results = with_common(directive.listed(*RESULT_CLAUSES), scope)
        shared = with_common(directive.listed("shared"), scope)
        private = with_common(directive.listed("private", "firstprivate"), scope)
        copied = with_common(directive.listed("firstprivate"), scope)
        if directive.has("parallel", "teams", "task", "taskloop"):
            private |= body.indices - shared
            if default := next((c.value for c in directive.all("default") if c.value.endswith("private")), None):
                private |= body.mentions - shared
                if default == "firstprivate":
                    copied |= body.mentions - shared
        if directive.is_loop and not directive.is_end:
            indices = own_indices(node)
            if directive.has("simd", "loop"):
                private -= indices - directive.listed("private")  # such a loop's index keeps its last value
            else:
                private |= indices
        private -= results
        self.private[node] = private
        active = (clause.argument or "" for clause in directive.clauses if clause.name not in _PASSIVE_CLAUSES)
        used = _union(frozenset(names_in(argument)) for argument in active) | copied
        self.in_clauses[node] = used
        reads = copied | _read_by(node, directive)
        if any(clause.modifier.rpartition(",")[2] not in COMBINERS for clause in directive.all("reduction")):
            reads |= self._nonlocal  # its combiner may call a procedure
        return Effect(
            (body.reads - private) | reads,
            NONE,
            (body.changes - private) | results,
            (body.mentions - private) | used,
            body.indices - private - results,
            body.calls,
        )

    def _descend(self, node: RegionNode, live: Names, at_jumps: Names) -> None:
        self.after[node] = live | self._aliased
        if node.directive:
            live = (live - self.private[node]) | node.directive.listed("reduction") | _read_at_end(node)
            at_jumps = NONE
        else:
            if node.first.kind is Kind.DO:
                # The next iteration may follow.
                live |= (self.inside(node).reads - self.effect[node].sets) | self.usage[node].reads
            at_jumps |= live
        for branch in _branches(node):
            now = live
            for child in reversed(branch):
                effect = self.effect[child]
                if effect.jumps:
                    now |= at_jumps
                self._descend(child, now, at_jumps)
                now = effect.reads | (now if effect.jumps else now - effect.sets)


def associated_loops(node: RegionNode) -> list[RegionNode]:
    """The DO loops that a loop directive shares out: as many as `collapse` says, if that is known."""
    counts = [clause.value for clause in node.directive.all("collapse")] if node.directive else []
    wanted = int(counts[0]) if counts and re.fullmatch("[0-9]{1,3}", counts[0]) else 1
    loops = list(node.body[:1])
    while 0 < len(loops) < wanted and (inner := [n for n in loops[-1].body if n.first.kind is Kind.DO]):
        loops.append(inner[0])
    return loops


def own_indices(node: RegionNode) -> Names:
    """The indices of the loops that a directive shares out, if it is a loop directive."""
    loops = associated_loops(node) if node.directive and node.directive.is_loop else []
    return frozenset(filter(None, (do_variable(loop.first) for loop in loops)))


def with_common(names: Iterable[str], scope: Scope) -> Names:
    """The names, with each /block/ replaced by its members."""
    return frozenset(chain.from_iterable(common_members(name, scope) if "/" in name else [name] for name in names))


def common_members(item: str, scope: Scope | None) -> list[str]:
    while scope:
        if members := [name for name, entity in scope.declarations.entities.items() if entity.common == item[1:-1]]:
            return members
        scope = scope.parent
    return []


def _union(sets: Iterable[Names]) -> Names:
    return NONE.union(*sets)


def _branches(node: RegionNode) -> list[list[RegionNode]]:
    branches: list[list[RegionNode]] = [[]]
    for child in node.body:
        if child.first.kind in _BRANCHES or child.first.code == "section":
            branches.append([])
        branches[-1].append(child)
    return branches


def _in_sequence(effects: Sequence[Effect]) -> Effect:
    reads: set[str] = set()
    sets: set[str] = set()
    jumps = False
    for effect in effects:
        reads |= effect.reads - sets
        sets |= effect.sets
        jumps |= effect.jumps
    return Effect(
        frozenset(reads),
        NONE if jumps else frozenset(sets),
        _union(effect.changes for effect in effects),
        _union(effect.mentions for effect in effects),
        _union(effect.indices for effect in effects),
        any(effect.calls for effect in effects),
        jumps,
    )


def _seen_by_callees(names: Names, scope: Scope) -> Names:
    """Internal procedures and statement functions see even local variables."""
    unit = scope.unit
    functions = (scope.lookup(name).category is Category.STATEMENT_FUNCTION for name in names)
    used_inside = used_by_internal_procedures(unit)
    if used_inside is None or any(functions):
        return names
    symbols = {name: scope.lookup(name) for name in names}
    is_recursive = "recursive" in unit.prefixes
    return frozenset(
        name
        for name, symbol in symbols.items()
        if symbol in used_inside
        or symbol.scope.unit is not unit
        or symbol.common is not None
        or (is_recursive and "save" in symbol.attributes)
    )


@lru_cache(maxsize=4)
def used_by_internal_procedures(unit: Scope) -> frozenset[Symbol] | None:
    """The symbols that a unit's internal procedures use, or None if they may use anything."""
    used: set[Symbol] = set()
    for statement in unit.source.statements[unit.contains or unit.last : unit.last]:
        usage = usage_of(statement)
        names = usage.reads | usage.changes | frozenset(names_in(statement.code))
        symbols = set(map(statement.scope.lookup, names))
        if usage.is_opaque or any(symbol.category is Category.STATEMENT_FUNCTION for symbol in symbols):
            return None
        used |= symbols
    return frozenset(used)


def _read_by(node: RegionNode, directive: Directive) -> Names:
    """What a directive itself may read. Of one whose clauses are not known, that is all that it names."""
    if not directive.understood:
        return frozenset(names_in(node.first.code))
    texts = (
        "".join(leading_name(item)[1] + "," for item in (*clause.items, clause.modifier))
        if clause.name in _LISTS
        else clause.argument or ""
        for clause in directive.clauses
    )
    return _union(frozenset(names_in(text)) for text in texts) | _read_at_end(node)


def _read_at_end(node: RegionNode) -> Names:
    """The variables that an end directive reads, as it does with `copyprivate`."""
    return frozenset(names_in(node.end_directive.code.partition("(")[2])) if node.end_directive else NONE


def _aliased(usages: Mapping[RegionNode, Usage]) -> Names:
    """The variables that may be read under another name, and so are live everywhere."""
    aliased: set[str] = set()
    names: dict[Symbol, set[str]] = defaultdict(set)
    for node, usage in usages.items():
        if node.first.kind in (Kind.ASSOCIATE, Kind.SELECT_TYPE):
            aliased |= usage.reads
        for name in usage.reads | usage.changes:
            names[node.first.scope.lookup(name)].add(name)
    selected = set()
    declarers: dict[str | None, set[Scope]] = defaultdict(set)  # of each COMMON block
    for symbol in names:
        declarers[symbol.common].add(symbol.scope)
        while symbol.selected:
            selected.add(symbol := symbol.selected[0])
    for symbol, spellings in names.items():
        shares_storage = symbol.attributes & {"equivalence", "pointer", "target", "cray", "volatile"}
        is_overlaid = symbol.common is not None and len(declarers[symbol.common]) > 1
        is_associated = symbol.category is Category.ASSOCIATE or symbol in selected
        if shares_storage or is_overlaid or is_associated or len(spellings) > 1:
            aliased |= spellings
    return frozenset(aliased)
