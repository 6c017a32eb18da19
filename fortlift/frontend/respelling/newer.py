"""Parts of OpenMP 5 that gfortran 12 lacks: NOTHING, the executable ALLOCATE directive, and some memory routines."""

import re
from collections import defaultdict

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import read_clauses
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.splice import Splicer, in_block, labelled, start_of
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.fortran.symbols import Category
from fortlift.frontend.fortran.text import LITERAL, bracketed, leading_name, split

_BY_VALUE = {"p": "type(c_ptr), value", "z": "integer(c_size_t), value", "i": "integer(c_int), value"}
_TYPES = _BY_VALUE | {"a": "integer(c_size_t), dimension(*)", "d": "integer(2*c_intptr_t), optional, dimension(*)"}
_TAIL = "dst_device_num:i src_device_num:i depobj_count:i depobj_list:d"
# The result, and the arguments with their types.
_ROUTINES = {
    "omp_get_mapped_ptr": ("type(c_ptr)", "ptr:p device_num:i"),
    "omp_target_is_accessible": ("integer(c_int)", "ptr:p size:z device_num:i"),
    "omp_target_memcpy_async": ("integer(c_int)", f"dst:p src:p length:z dst_offset:z src_offset:z {_TAIL}"),
    "omp_target_memcpy_rect_async": (
        "integer(c_int)",
        "dst:p src:p element_size:z num_dims:i volume:a dst_offsets:a src_offsets:a dst_dimensions:a "
        f"src_dimensions:a {_TAIL}",
    ),
}
_ROUTINE = re.compile(rf"{LITERAL.pattern}|(?<![\w$%])({'|'.join(_ROUTINES)})(?![\w$])", re.IGNORECASE)
_OWN = "_fortlift"  # ends our name for a routine, since a later gfortran's module has the true one
_NUMBERS = ("integer", "real", "complex", "logical")


def respell_newer(source: Source, splicer: Splicer) -> None:
    called: dict[Scope, set[str]] = defaultdict(set)
    for statement in source.statements:
        if statement.kind is not Kind.DIRECTIVE:
            if any(name in statement.code for name in _ROUTINES):
                _rename_routines(statement, called[statement.scope.unit], splicer)
        elif statement.code in ("nothing", "endallocators"):
            splicer.replace(statement, [])
        elif statement.code.startswith(("allocate", "allocators")):
            _allocate(statement, splicer)
    for unit, names in called.items():
        splicer.first_before(start_of(unit), [line for name in sorted(names) for line in _interface(name)])


def _rename_routines(statement: Statement, called: set[str], splicer: Splicer) -> None:
    if statement.kind is Kind.USE and "omp_lib" in statement.code:
        head, only, names = statement.code.partition(",only:")
        if only:
            kept = ", ".join(each for each in split(names) if each not in _ROUTINES)
            splicer.replace(statement, [f"{head.replace('use', 'use ', 1)}, only: {kept}"])
        return

    def renamed(found: re.Match[str]) -> str:
        name = (found[2] or "").lower()
        if not name or statement.scope.lookup(name).category is not Category.UNKNOWN:
            return found[0]  # a string, or the user's own procedure
        called.add(name)
        return name + _OWN

    if statement.kind.is_executable and (text := _ROUTINE.sub(renamed, statement.text)) != statement.text:
        splicer.replace(statement, [labelled(statement, text)])


def _interface(name: str) -> list[str]:
    result, arguments = _ROUTINES[name]
    types = dict(each.split(":") for each in arguments.split())
    return [
        "interface",
        f"function {name}{_OWN}({', '.join(types)}) bind(c, name='{name}')",
        "use, intrinsic :: iso_c_binding",
        f"{result} :: {name}{_OWN}",
        *(f"{_TYPES[letter]} :: {dummy}" for dummy, letter in types.items()),
        "end function",
        "end interface",
    ]


def _allocate(directive: Statement, splicer: Splicer) -> None:
    """Of an allocator's traits, only the alignment can show. The memory stays malloc's, for DEALLOCATE's sake."""
    following = directive.scope.source.statements[directive.index :]
    statement = next((each for each in following if each.kind is not Kind.DIRECTIVE), directive)
    if statement.kind is not Kind.OTHER or not statement.code.startswith("allocate("):
        return
    items = split(split(bracketed(statement.code)[0], "::")[-1])
    allocated = [leading_name(each)[0] for each in items if len(split(each, "=")) == 1]
    for names, allocator, alignment in _requests(directive):
        for name in names or allocated:
            splicer.after(statement, _aligning(name, allocator, alignment, directive))
    splicer.replace(directive, [])


def _requests(directive: Statement) -> list[tuple[list[str], str, str]]:
    """The variables, with their allocator and their least alignment."""
    code = directive.code
    try:
        clauses = read_clauses(re.sub(r"^allocators|^allocate(?!\()", "", code))
    except ValueError as error:
        raise FortliftError(f"invalid allocate directive: {error}", directive.position) from None
    if not code.startswith("allocators"):
        given = {clause.name: clause.value for clause in clauses}
        return [(split(given.get("allocate", "")), given.get("allocator", "0"), given.get("align", "1"))]
    requests = []
    for clause in clauses:
        words = {leading_name(each)[0]: bracketed(each)[0] for each in split(clause.modifier)}
        bare = clause.modifier if not words.keys() & {"allocator", "align"} else ""
        requests.append((clause.items, words.get("allocator", bare or "0"), words.get("align", "1")))
    return requests


def _aligning(name: str, allocator: str, alignment: str, directive: Statement) -> list[str]:
    symbol = directive.scope.lookup(name)
    attribute = min(symbol.attributes & {"allocatable", "pointer"}, default=None)
    if not (attribute and symbol.rank and symbol.type and symbol.type.base in _NUMBERS and symbol.type.kind):
        raise FortliftError(
            f"an allocate directive is supported only for arrays of numbers, unlike {name}", directive.position
        )
    interface = [
        "interface",
        "subroutine fortlift_align(array, allocator, alignment)",
        f"{symbol.type}, {attribute} :: array({', '.join(':' * symbol.rank)})",
        "integer(8), value :: allocator, alignment",
        "end subroutine",
        "end interface",
    ]
    return in_block(interface, [f"call fortlift_align({name}, 0_8+({allocator}), 0_8+({alignment}))"])
