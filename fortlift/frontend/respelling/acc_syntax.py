"""OpenACC's directives and clauses, read from code without blanks."""

import re

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Clause, Directive
from fortlift.frontend.fortran.lines import OPENACC_WORD
from fortlift.frontend.fortran.statements import Statement, is_openacc
from fortlift.frontend.fortran.text import bracketed

COMPUTE = ("parallel", "kernels", "serial")

_DATA = "copy copyin copyout create present deviceptr"
_QUEUES = "async wait device_type"
_LOOP = "collapse gang worker vector seq auto independent tile private reduction device_type"
_REGION = f"{_DATA} no_create attach default if self num_gangs num_workers vector_length {_QUEUES}"
_CLAUSES = {
    "parallel": f"{_REGION} private firstprivate reduction",
    "serial": f"{_REGION} private firstprivate reduction",
    "kernels": _REGION,
    **{f"{name} loop": f"{_REGION} {_LOOP} firstprivate" for name in COMPUTE},
    "loop": _LOOP,
    "data": f"{_DATA} no_create attach default if {_QUEUES}",
    "enter data": "copyin create attach if async wait",
    "exit data": "copyout delete detach finalize if async wait",
    "update": f"self host device if if_present {_QUEUES}",
    "host_data": "use_device if if_present",
    "declare": f"{_DATA} device_resident link",
    "routine": "routine gang worker vector seq nohost bind device_type",
    "atomic": "read write update capture",
    "wait": "wait async if",
    "cache": "cache",
    "init": "device_type device_num if",
    "shutdown": "device_type device_num if",
    "set": "device_type device_num default_async if",
}
_SYNONYMS = {
    f"{old}{name}": name for name in ("copy", "copyin", "copyout", "create") for old in ("p", "present_or_")
} | {"dtype": "device_type"}
_BARE = "gang worker vector seq auto independent async wait self finalize if_present nohost read write update capture"
_NAMES = sorted(_CLAUSES, key=len, reverse=True)
_ALL_CLAUSES = {*" ".join(_CLAUSES.values()).split(), *_SYNONYMS}
_CLAUSE = re.compile(",?(" + "|".join(sorted(_ALL_CLAUSES, key=len, reverse=True)) + ")")


def acc_directive_of(statement: Statement) -> Directive | None:
    """The argument of `routine`, `wait` or `cache` becomes a clause of that name."""
    if not is_openacc(statement):
        return None
    written = statement.code.removeprefix(OPENACC_WORD)
    code = written.removeprefix("end")
    name = next((name for name in _NAMES if code.startswith(name.replace(" ", ""))), None)
    if name is None:
        raise FortliftError("this is not a directive of OpenACC", statement.position)
    rest = code[len(name.replace(" ", "")) :]
    try:
        clauses = _clauses(name + rest if rest.startswith("(") else rest, _CLAUSES[name].split())
    except ValueError as error:
        raise FortliftError(f"invalid {name} directive: {error}", statement.position) from None
    return Directive(tuple(name.split()), clauses, is_end=code != written)


def _clauses(code: str, allowed: list[str]) -> tuple[Clause, ...]:
    """Those that follow a `device_type` are for other devices, unless it names all."""
    clauses, is_for_others = [], False
    while code:
        if not (found := _CLAUSE.match(code)):
            if not (code[:40].isascii() and code[:40].isprintable()):
                raise ValueError("it holds a character that is not printable ASCII, such as a no-break space")
            raise ValueError(f"expected a clause at '{code[:40]}'")
        name, argument, code = _SYNONYMS.get(found[1], found[1]), None, code[found.end() :]
        if name not in allowed:
            raise ValueError(f"it cannot have a {name} clause")
        if code.startswith("("):
            argument, code = bracketed(code)
        if argument == "" or (argument is None and name not in _BARE.split()):
            raise ValueError(f"{name} needs an argument, in parentheses that are closed")
        if name == "device_type" and "device_num" not in allowed:
            is_for_others = argument != "*"
        elif not is_for_others:
            clauses.append(Clause(name, argument))
    return tuple(clauses)
