"""Finds OpenACC's constructs, and replaces each directive.

All work is done before its directive is left, as OpenACC allows. So `async` and `wait` have nothing to do.
"""

from collections import defaultdict

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Directive
from fortlift.frontend.directives.regions import RegionNode, directive_of, target_regions
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.splice import Splicer, in_block, omp
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.respelling.acc_compute import ComputeConstruct, as_target, respell_loops, respell_orphan
from fortlift.frontend.respelling.acc_data import as_data_directive
from fortlift.frontend.respelling.acc_declare import follow_allocations, respell_declares
from fortlift.frontend.respelling.acc_syntax import COMPUTE, acc_directive_of
from fortlift.frontend.respelling.acc_threads import drop_openmp

_WITH_A_BODY = (*COMPUTE, "data", "host_data")


def respell_openacc(source: Source, splicer: Splicer) -> None:
    _Respeller(source, splicer).respell()
    follow_allocations(source, splicer)


class _Respeller:
    def __init__(self, source: Source, splicer: Splicer) -> None:
        self._source, self._splicer = source, splicer
        self._directives = {each: found for each in source.statements if (found := acc_directive_of(each))}
        self._ends = self._match_ends()
        self._declares: dict[Scope, dict[Statement, Directive]] = defaultdict(dict)
        self._targets: list[RegionNode] = list(target_regions(source)) if self._directives else []

    def respell(self) -> None:
        for statement in self._directives:
            self._splicer.replace(statement, [])
        done = -1
        for statement, directive in self._directives.items():
            if directive.name == "atomic":
                self._atomic(statement, directive)
            elif statement.index <= done or directive.is_end or self._is_in_a_target(statement, statement):
                continue
            elif directive.words[0] in COMPUTE:
                done = self._compute(statement, directive).index
            else:
                self._other(statement, directive)
        for unit in dict.fromkeys(each.scope.unit for each in self._source.statements):
            respell_declares(unit, self._declares.get(unit, {}), self._splicer)

    def _match_ends(self) -> dict[Statement, Statement]:
        ends: dict[Statement, Statement] = {}
        opened: list[Statement] = []
        closable = ""  # some compilers let `end parallel` close a `parallel loop`
        for statement, directive in self._directives.items():
            name = directive.name
            if opened and statement.scope.unit is not opened[-1].scope.unit:
                break
            if not directive.is_end and (name in _WITH_A_BODY or directive.words[0] in COMPUTE):
                opened += [statement] if name in _WITH_A_BODY else []
                closable = directive.words[0]
            elif not directive.is_end or name not in _WITH_A_BODY:
                continue
            elif opened and self._directives[opened[-1]].name == name:
                ends[opened.pop()], closable = statement, ""
            elif name != closable:
                raise FortliftError(f"this end {name} closes nothing", statement.position)
        if opened:
            name = self._directives[opened[-1]].name
            raise FortliftError(f"the {name} directive has no end {name}", opened[-1].position)
        return ends

    def _compute(self, first: Statement, directive: Directive) -> Statement:
        """Gives its last statement. Where OpenMP offloads the same code, OpenMP's directives have the say."""
        source, splicer = self._source, self._splicer
        last = source.end_of(self._loop_of(first)) if directive.has("loop") else self._ends[first]
        if self._is_in_a_target(first, last):
            return last
        inside = source.statements[first.index : last.index + 1]
        loops = {self._loop_of(each): found for each in inside if (found := self._acc(each)) and found.is_loop}
        compute = ComputeConstruct(first, last, directive, loops, self._visible_at(first))
        drop_openmp(first, last, splicer)
        self._open(first, target := as_target(compute))
        respell_loops(compute, splicer)
        splicer.after(last, [omp(f"end {target.name}")])
        splicer.end_shared_loops(first, last, last)
        return last

    def _other(self, statement: Statement, directive: Directive) -> None:
        name, splicer = directive.name, self._splicer
        if name == "loop":
            loop = self._loop_of(statement)
            if loop.index == statement.index + 1 and not self._openmp_loop_before(statement):
                respell_orphan(loop, directive, splicer)
        elif name == "declare":
            if statement.scope.kind is ScopeKind.BLOCK:
                raise FortliftError("declare is not supported in a BLOCK; use a data construct", statement.position)
            self._declares[statement.scope.unit][statement] = directive
        elif name == "routine":
            if directive.all("bind"):
                raise FortliftError("bind is not supported; call the other procedure by its name", statement.position)
            names = "".join(f"({clause.argument})" for clause in directive.all("routine"))
            splicer.replace(statement, [omp(f"declare target{names}")])
        elif name == "set" and (types := directive.all("device_type")):
            condition = "".join(f"if ({clause.argument}) " for clause in directive.all("if"))
            chosen = "acc_device_host" if types[0].argument in ("host", "multicore") else "acc_device_default"
            use = f"use openacc, only: acc_set_device_type, {chosen}"
            splicer.replace(statement, in_block([use], [f"{condition}call acc_set_device_type({chosen})"]))
        elif directive.has("data", "host_data", "update") and (data := as_data_directive(directive, statement)):
            self._open(statement, data)
            if end := self._ends.get(statement):
                splicer.replace(end, [omp("end target data")])

    def _atomic(self, statement: Statement, directive: Directive) -> None:
        """The same statement may have OpenMP's directive already. Threads never run a pure procedure of OpenACC's."""
        if statement.scope.unit.is_pure:
            return
        neighbours = self._source.statements[statement.index - 1 : statement.index + 2]
        if not any(each.kind is Kind.DIRECTIVE and each.code.startswith(_atomic(directive)) for each in neighbours):
            self._splicer.replace(statement, [omp(directive)])

    def _open(self, statement: Statement, directive: Directive) -> None:
        """To OpenMP, a BLOCK right after the directive would be the whole construct."""
        following = self._code_after(statement)
        is_before_a_block = following is not None and following.kind is Kind.BLOCK
        self._splicer.replace(statement, [omp(directive), *["continue"] * is_before_a_block])

    def _openmp_loop_before(self, statement: Statement) -> bool:
        before = directive_of(self._source.statements[statement.index - 1])
        return bool(before and before.is_loop and not before.is_end)

    def _visible_at(self, statement: Statement) -> list[Directive]:
        around = [
            self._directives[first] for first, end in self._ends.items() if first.index < statement.index < end.index
        ]
        declaring = (declares for unit, declares in self._declares.items() if statement.scope.is_within(unit))
        return [*around, *(directive for declares in declaring for directive in declares.values())]

    def _is_in_a_target(self, first: Statement, last: Statement) -> bool:
        return any(each.first.index <= last.index and first.index <= each.last.index for each in self._targets)

    def _loop_of(self, statement: Statement) -> Statement:
        if (loop := self._code_after(statement)) is None or loop.kind is not Kind.DO:
            name = self._directives[statement].name
            raise FortliftError(f"a DO loop must follow the {name} directive", statement.position)
        return loop

    def _code_after(self, statement: Statement) -> Statement | None:
        statements = self._source.statements
        following = (statements[index] for index in range(statement.index + 1, len(statements)))
        return next((each for each in following if each.kind is not Kind.DIRECTIVE), None)

    def _acc(self, statement: Statement) -> Directive | None:
        directive = self._directives.get(statement)
        return None if directive is None or directive.is_end else directive


def _atomic(directive: Directive) -> str:
    return "endatomic" if directive.is_end else "atomic"
