"""The declarations and directives that are known to leave a loop's meaning alone. Any other keeps it on the CPU."""

import re
from functools import lru_cache

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.directives.directives import parse_directive
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category, Shape, Symbol
from fortlift.frontend.fortran.text import names_in

_REFUSED_ATTRIBUTES = {
    "volatile": "is VOLATILE; if nothing else reads or changes it during the loop, use a copy that is not",
    "equivalence": "shares its storage by EQUIVALENCE; if no value passes between the names, remove that statement",
    "cray": "is a Cray pointer or pointee; pass the data to the loop's procedure as an ordinary argument",
    "codimension": "is a coarray; pass this image's part to the loop's procedure as an ordinary argument",
}
# These give the variables that they name no lasting property.
_NOT_ABOUT_STORAGE = ("declare", "atomic", "critical", "ordered", "flush", "cancel")
DECLARATIVE = re.compile(r"declare(?:target|simd|reduction|variant|mapper)")
_NUMBERS = ("integer", "real", "complex")
# The types that each of OpenMP's own reductions has. For others, a DECLARE REDUCTION may give it any meaning.
_REDUCED_TYPES = {
    **dict.fromkeys(("+", "-", "*"), _NUMBERS),
    **dict.fromkeys(("max", "min"), ("integer", "real")),
    **dict.fromkeys(("iand", "ior", "ieor"), ("integer",)),
    **dict.fromkeys((".and.", ".or.", ".eqv.", ".neqv."), ("logical",)),
}
# To gfortran, !DIR$ and !DEC$ lines are comments.
_GCC_DIRECTIVE = re.compile(r"(?:\s*!|[c*])gcc\$([^!]*)", re.IGNORECASE)
_HARMLESS_GCC = re.compile(
    r"unroll\d+|ivdep|(?:no)?vector|builtin\(.*"
    r"|attributes(?:,?(?:cdecl|stdcall|fastcall|dllimport|dllexport|deprecated|noinline))+::.*"
)


def check_usable(symbol: Symbol) -> None:
    for each in (symbol, *symbol.selected):
        check_declarations(each.scope)
        if refused := each.attributes & _REFUSED_ATTRIBUTES.keys():
            raise KeepOnCpu(f"{each.name} {_REFUSED_ATTRIBUTES[min(refused)]}")
        named = _named_by_directives(each.scope)
        if directive := named.get(each.name) or named.get(f"/{each.common}/"):
            raise KeepOnCpu(f"{each.name} is in the directive {directive}, which the device does not follow")
    if symbol.shape is Shape.ASSUMED_RANK:
        raise KeepOnCpu(f"the rank of {symbol.name} is assumed; if it is always the same, declare it")


def check_declarations(scope: Scope) -> None:
    if unread := scope.declarations.unread:
        raise KeepOnCpu(f"the declaration '{_shown(unread.text)}' at {unread.position} is not understood")


@lru_cache(maxsize=256)
def check_procedure(procedure: Scope) -> None:
    """Checks a body or an interface. The OpenMP directives of a body are checked as its statements are read."""
    check_declarations(procedure)
    source = procedure.source
    for number in range(source.statements[procedure.first].first, source.statements[procedure.last].last):
        found = _GCC_DIRECTIVE.match(source.lines[number])
        if found and not _HARMLESS_GCC.fullmatch("".join(found[1].split()).lower()):
            raise KeepOnCpu(f"the directive '!GCC$ {_shown(found[1])}' at {source.positions[number]} is not understood")
    for statement in procedure.statements if procedure.interface else ():
        if statement.kind is Kind.DIRECTIVE and not DECLARATIVE.match(statement.code):
            raise KeepOnCpu(f"the directive '{_shown(statement.text)}' at {statement.position} is not understood")


def refused_directive(statement: Statement) -> KeepOnCpu:
    return KeepOnCpu(f"the directive '{statement.text.split('(')[0].strip()}' cannot run on the device")


def check_reduction(operator: str, name: str, scope: Scope) -> None:
    if not is_own_reduction(operator, name, scope):
        raise KeepOnCpu(f"the reduction of {name} is user-defined, which only the outermost loop's may be")


def is_own_reduction(operator: str, name: str, scope: Scope) -> bool:
    """Whether it is one of OpenMP's own."""
    type, function = scope.lookup(name).type, scope.lookup(operator)
    if function.category is Category.INTRINSIC and function.name != operator:
        raise KeepOnCpu(f"the reduction of {name} calls {function.name} by the name {operator}; give its own name")
    return not type or type.base in _REDUCED_TYPES.get(operator, ())


@lru_cache(maxsize=256)
def _named_by_directives(scope: Scope) -> dict[str, str]:
    """The variables and /blocks/ in THREADPRIVATE, ALLOCATE and whatever else may declare something of them."""
    named: dict[str, str] = {}
    for statement in scope.statements:
        if statement.kind is Kind.DIRECTIVE and statement.index < scope.first_executable.index:
            directive = parse_directive(statement.code, statement.position)
            if not directive.understood and directive.name not in _NOT_ABOUT_STORAGE:
                items = (*names_in(statement.code), *re.findall(r"/\w+/", statement.code))
                named |= dict.fromkeys(items, directive.name)
    return named


def _shown(text: str) -> str:
    """Short, and without the mark that parts a reason from its remedy."""
    return " ".join(text.replace(";", " ").split())[:60]
