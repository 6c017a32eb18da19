"""Interfaces to the runtime. Each program unit gets its own, so that no module file has to be found.

They are not put in a BLOCK around the user's text: gfortran would make the block the home of any implicitly typed
variable that is first mentioned there.
"""

import re
from collections.abc import Iterable

from fortlift.host.splice import literal

_DUMMIES = {
    "index": "integer(c_int64_t), value :: {}",
    "text": "character(kind=c_char) :: {}(*)",
    "address": "integer(c_int), target :: {}",  # TARGET tells the optimiser that the runtime keeps the address
}
_RESULTS = {"bool": "logical(c_bool) :: {}", "index": "integer(c_int64_t) :: {}"}

_LAUNCH = {"place": "text", "device": "text", "fortlift_code": "procedure", "may_split": "index"}
_VIEW = re.compile(r"(allocatable|pointer)_([a-z]+)(\d)_(\d)")

# The kind of each dummy argument, and of the result.
_PROCEDURES: dict[str, tuple[dict[str, str], str | None]] = {
    "open": ({"place": "text", "device": "index", "wanted": "index"}, None),
    "default_device": ({}, "index"),
    "dim": ({"first": "index", "last": "index", "step": "index"}, None),
    "next": ({}, "bool"),
    "i": ({"axis": "index"}, "index"),
    "at": ({"element": "address", "bits": "index"}, None),
    "item": ({"name": "text", "roles": "text"}, None),
    "part": ({"offset": "index", "bytes": "index"}, None),
    "begin_target": ({"calls": "index"}, None),
    "launch": (_LAUNCH, "bool"),
    "launch_fused": (_LAUNCH, "bool"),
    "fused": ({"place": "text"}, None),
    "piece": ({"before": "address", "after": "address", "bytes": "index"}, "bool"),
    "count": ({"place": "text", "reason": "text", "every_thread": "index"}, None),
} | {
    name: ({}, None)
    for name in (
        *("enter_data", "exit_data", "update", "declare", "begin_data", "end_data", "end_target"),
        *("ran", "ran_fused", "resume", "end_views"),
    )
}
# Only class(*) takes a type with bound procedures, and it cannot be BIND(C).
_OBJECT = (
    "subroutine fortlift_object(element, bits)",
    "class(*), target :: element",
    "integer(8), value :: bits",
    "end subroutine",
)


def interfaces(lines: Iterable[str], loops: dict[str, str]) -> list[str]:
    """An interface block for what the lines call. `loops` gives the Fortran name of each device loop by its symbol."""
    used = {name for line in lines for name in re.findall(r"fortlift_(\w+)\(", line)}
    bodies = [line for name in _PROCEDURES if name in used for line in _interface(name)]
    bodies += [line for name in sorted(used) if (view := _VIEW.fullmatch(name)) for line in _view_interface(view)]
    for symbol, name in loops.items():
        bodies += [f"subroutine {name}() bind(c, name={literal(symbol)})", "end subroutine"]
    return ["interface", *bodies, *(_OBJECT if "object" in used else ()), "end interface"]


def _view_interface(view: re.Match[str]) -> list[str]:
    attribute, base, kind, rank = view.groups()
    target = ", target" if attribute == "allocatable" else ""
    array = f"{base}({kind}), {attribute}{target} :: array({', '.join(':' * int(rank))})"
    return [f"subroutine fortlift_{view[0]}(array, number)", array, "integer(8), value :: number", "end subroutine"]


def _interface(short_name: str) -> list[str]:
    dummies, result = _PROCEDURES[short_name]
    name, keyword = f"fortlift_{short_name}", "function" if result else "subroutine"
    lines = [f"{keyword} {name}({', '.join(dummies)}) bind(c)"]
    if dummies or result:
        lines.append("use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_int, c_int64_t")
    for dummy, kind in dummies.items():
        if kind == "procedure":  # gfortran takes even a dummy procedure's name for a global one
            lines += ["interface", f"subroutine {dummy}() bind(c)", "end subroutine", "end interface"]
        else:
            lines.append(_DUMMIES[kind].format(dummy))
        if kind == "address":
            lines.append(f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {dummy}")
    if result:
        lines.append(_RESULTS[result].format(name))
    return [*lines, f"end {keyword}"]
