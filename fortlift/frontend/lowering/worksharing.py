"""OpenMP constructs in a callee, and ATOMIC anywhere. They mean what one team of one thread would do."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fparser.two.utils import BinaryOpBase

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.directives.directives import Directive, is_atomic_store, parse_directive
from fortlift.frontend.directives.liveness import own_indices
from fortlift.frontend.directives.regions import RegionNode, read_region
from fortlift.frontend.directives.usage import do_variable
from fortlift.frontend.fortran.parser import Tree, operator_of, parse, path_of
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.text import leading_name
from fortlift.frontend.lowering.assignments import assign
from fortlift.frontend.lowering.defaults import initialise
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.storage import Storage
from fortlift.frontend.lowering.understood import DECLARATIVE, check_reduction, refused_directive
from fortlift.frontend.lowering.values import ArrayValue, Scalar, Value
from fortlift.frontend.nest import Ref, Variable
from fortlift.frontend.sharing import COMBINERS

if TYPE_CHECKING:
    from fortlift.frontend.lowering.expressions import Frame

_WORDS = frozenset({"parallel", "distribute", "do", "simd", "loop", "single", "workshare"})
_HARMLESS_CLAUSES = frozenset(
    {"aligned", "bind", "collapse", "dist_schedule", "if", "lastprivate", "nontemporal", "nowait", "order"}
    | {"proc_bind", "safelen", "schedule", "shared", "simdlen"}
)


def callee_construct(statement: Statement) -> RegionNode | None:
    """The construct that a callee's directive opens. Raises KeepOnCpu unless the directive is understood."""
    if DECLARATIVE.match(statement.code):
        if statement.code.startswith("declaretarget") and "device_type(host)" in statement.code:
            raise KeepOnCpu(f"{statement.scope.unit.name} is declared for the host alone, by device_type(host)")
        return None
    if statement.code == "barrier" or is_atomic_store(statement.code):
        return None
    directive = parse_directive(statement.code, statement.position)
    if directive.offer or (directive.is_end and directive.is_compute):  # the loop is on the device already
        return None
    if not directive.understood or not _WORDS.issuperset(directive.words):
        raise refused_directive(statement)
    if directive.is_end:
        return None
    node = read_region(statement.scope.source, statement)
    _check_clauses(node, directive)
    return node


def _check_clauses(node: RegionNode, directive: Directive) -> None:
    for clause in directive.clauses:
        if clause.name == "reduction":
            for item in clause.items:
                check_reduction(clause.modifier, leading_name(item)[0], node.first.scope)
            continue
        is_understood = {
            "linear": own_indices(node).issuperset(clause.items),
            "default": clause.value in ("shared", "none"),
            "num_threads": directive.is_loop,  # each thread of a block would run all of it
            **dict.fromkeys(("private", "firstprivate"), "/" not in clause.value),
        }
        if not is_understood.get(clause.name, clause.name in _HARMLESS_CLAUSES):
            raise KeepOnCpu(f"the clause {clause} is not understood in a procedure that is inlined")


def enter(frame: Frame, node: RegionNode) -> tuple[Frame, list[Variable]]:
    """The frame inside a construct, and the private arrays that any iteration of its loop may find undefined."""
    directive, out = node.directive, frame.out
    assert directive
    scratch: list[Variable] = []
    copies = {}
    for name in sorted(_private_names(node, directive)):
        original = frame.evaluate(parse(name))
        spans = tuple(map(original.span, range(original.rank))) if isinstance(original, ArrayValue) else ()
        is_copied = name in directive.listed("firstprivate")
        is_scratch = directive.is_loop and spans and not is_copied and not original.type.is_derived
        fresh = scratch if is_scratch else out.fresh[-1]
        copies[name] = Storage(out, name, original.type, spans=spans, fresh=fresh).value()
        if is_copied:
            assign(out, copies[name], original)
        else:
            initialise(frame, copies[name], lambda path: True)
    for clause in () if out.in_loop else directive.all("reduction"):
        for item in clause.items:
            total = frame.evaluate(parse(leading_name(item)[0]))
            with out.collect():
                element = total.element(total.extents) if isinstance(total, ArrayValue) else total
            _free(out, _variables(element), clause.modifier)
    return frame.shadowing(copies), scratch


def _private_names(node: RegionNode, directive: Directive) -> set[str]:
    """The originals of these keep their values. The index of a `simd` or a `loop` hands back its last."""
    indices = set(own_indices(node))
    if directive.has("parallel"):
        loops = (each.first for each in node.walk() if each.first.scope is node.first.scope)
        indices |= set(filter(None, map(do_variable, loops))) - directive.listed("shared")
    if directive.has("simd", "loop"):
        indices -= own_indices(node)
    return (indices | directive.listed("private", "firstprivate")) - directive.listed("lastprivate", "linear")


def follows_atomic(statement: Statement) -> bool:
    before = statement.scope.source.statements[statement.index - 1]
    return before.kind is Kind.DIRECTIVE and before.code.startswith("atomic")


def note_atomic(out: Emitter, target: Value, value: Tree) -> None:
    """Atomic updates come in no particular order. Lifting checks that the statement is one, of this operator."""
    if isinstance(value, BinaryOpBase) and not path_of(value):
        operator = operator_of(value)
    else:
        operator = re.split(r"\W", str(value).lower())[0]
    _free(out, (each for each in _variables(target) if each.home), operator)


def _variables(element: Value) -> list[Variable]:
    parts = element.parts if isinstance(element, Scalar) else ()
    return [part.variable for part in parts if isinstance(part, Ref)]


def _free(out: Emitter, variables: Iterable[Variable], operator: str) -> None:
    if operator in COMBINERS:
        out.may_reduce |= dict.fromkeys(variables, COMBINERS[operator])
