"""Interfaces to the runtime. Each program unit gets its own, so that no module file has to be found.

They are not put in a BLOCK around the user's text: gfortran would make the block the home of any implicitly typed
variable that is first mentioned there.
"""

import re
from collections.abc import Iterable, Mapping

from fortlift.host.literals import literal

_DUMMIES = {
    "index": "integer(c_int64_t), value :: {}",
    "text": "character(kind=c_char), intent(in) :: {}(*)",
    "address": "integer(c_int), target :: {}",  # TARGET tells the optimiser that the runtime keeps the address
}
_RESULTS = {"bool": "logical(c_bool) :: {}", "index": "integer(c_int64_t) :: {}"}

_LOOP = {"place": "text", "device": "text", "fortlift_code": "procedure"}
_LAUNCH = {**_LOOP, "may_split": "index"}

# The kind of each dummy argument, and of the result.
_PROCEDURES: dict[str, tuple[dict[str, str], str | None]] = {
    "open": ({"place": "text", "device": "index", "wanted": "index"}, None),
    "default_device": ({}, "index"),
    "dim": ({"first": "index", "last": "index", "step": "index"}, None),
    "is_separate": ({}, "bool"),
    "defers": ({}, "bool"),
    "next": ({}, "bool"),
    "i": ({"axis": "index"}, "index"),
    "at": ({"element": "address", "bits": "index"}, None),
    "item": ({"name": "text", "roles": "text"}, None),
    "part": ({"offset": "index", "bytes": "index"}, None),
    "gather": ({"name": "text", "roles": "text"} | dict.fromkeys(("outer", "rank", "bytes", "bound"), "index"), None),
    "within": ({"lower": "index", "upper": "index", "stride": "index"}, None),
    "follow": ({"offset": "index", "rank": "index", "bytes": "index", "is_pointer": "index"}, None),
    "layout": ({"table": "text"}, None),
    "block": ({"number": "index"}, None),
    "pick": ({"subscript": "index"}, None),
    "variable": ({"key": "text", "fortlift_describer": "describer", "number": "index"}, None),
    "procedure": ({"key": "text", "keys": "text"}, None),
    "may_compute": ({}, "bool"),
    "computes": ({"place": "text"}, None),
    "begin_target": ({"keys": "text"}, None),
    "launch": (_LAUNCH, "bool"),
    "launch_fused": (_LAUNCH, "bool"),
    "offer": ({**_LOOP, "is_team": "index", "is_required": "index"}, "bool"),
    "ran_offer": ({"is_team": "index"}, None),
    "offered": ({"is_required": "index"}, None),
    "launch_ahead": (_LOOP, None),
    "is_ahead": ({}, "bool"),
    "needs_text": ({}, "bool"),
    "fused": ({"place": "text"}, None),
    "piece": ({"before": "address", "after": "address", "bytes": "index"}, "bool"),
    "count": ({"place": "text", "reason": "text", "every_thread": "index"}, None),
} | {
    name: ({}, None)
    for name in (
        *("enter_data", "exit_data", "update", "declare", "begin_data", "end_data", "end_target"),
        *("ran", "ran_fused"),
    )
}
# The dummy arguments of each kind of dummy procedure.
_SIGNATURES = {
    "procedure": ("", ()),
    "describer": ("number", ("import", "integer(c_int64_t), value :: number")),
}


def interfaces(lines: Iterable[str], loops: Mapping[str, str] | None = None, is_pure: bool = False) -> list[str]:
    """An interface block for what the lines call. `loops` gives the Fortran name of each device loop by its symbol.

    A pure procedure only describes data, which has no effect that Fortran can see.
    """
    used = {name for line in lines for name in re.findall(r"fortlift_(\w+)\(", line)}
    bodies = [line for name in _PROCEDURES if name in used for line in _interface(name, is_pure)]
    for symbol, name in (loops or {}).items():
        bodies += [f"subroutine {name}() bind(c, name={literal(symbol)})", "end subroutine"]
    if "object" in used:  # only class(*) takes a type with bound procedures, and it cannot be BIND(C)
        bodies += [f"{'pure ' if is_pure else ''}subroutine fortlift_object(element, bits)"]
        bodies += ["class(*), intent(in), target :: element", "integer(8), value :: bits", "end subroutine"]
    return ["interface", *bodies, "end interface"]


def _interface(short_name: str, is_pure: bool) -> list[str]:
    dummies, result = _PROCEDURES[short_name]
    name, keyword = f"fortlift_{short_name}", "function" if result else "subroutine"
    lines = [f"{'pure ' if is_pure else ''}{keyword} {name}({', '.join(dummies)}) bind(c)"]
    if dummies or result:
        lines.append("use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_int, c_int64_t")
    for dummy, kind in dummies.items():
        if kind in _SIGNATURES:  # gfortran takes even a dummy procedure's name for a global one
            own, declarations = _SIGNATURES[kind]
            lines += [
                "interface",
                f"subroutine {dummy}({own}) bind(c)",
                *declarations,
                "end subroutine",
                "end interface",
            ]
        else:
            lines.append(_DUMMIES[kind].format(dummy))
        if kind == "address":
            lines += [f"intent(in) :: {dummy}"] if is_pure else []
            lines.append(f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {dummy}")
    if result:
        lines.append(_RESULTS[result].format(name))
    return [*lines, f"end {keyword}"]
