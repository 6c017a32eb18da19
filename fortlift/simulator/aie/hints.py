"""Keeps what a kernel's source tells the vendor's compiler, and GCC would ignore or forget, for the timing model."""

import re
from collections.abc import Iterator

LEAST_TRIPS = "# least trips"  # marks a loop in the assembly, before its place in the source and the number
NOT_INLINED_ALIGNMENT = 128  # marks a function there
_MANY_TRIPS = 64  # more than any schedule has stages

_TRIPS = re.compile(r"^#pragma clang loop .*min_iteration_count\s*\(", re.MULTILINE)
_LOOP = re.compile(r"\n(?:\s*#.*\n)*\s*(?:for|while)\s*\(")
_COUNTED = re.compile(r"\bfor\s*\((?=[\w: ]+ (\w+) = \d+; \1 (?:<=?|!=) ([\w:*/+\- ]+);)")
_FILE = re.compile(r'^# \d+ "(.*)"([ \d]*)$', re.MULTILINE)
_UNROLL_FULLY = re.compile(r"^#pragma (?:unroll|clang loop unroll\(full\))[ \t]*$", re.MULTILINE)
_NEVER_UNROLL = re.compile(r"^#pragma (?:nounroll|clang loop unroll\(disable\))[ \t]*$", re.MULTILINE)
_NOT_INLINED = re.compile(r"(?<=gnu::)noinline\b|(?<=[(,])\s*(?:__)?noinline(?:__)?(?=\s*[,)])")
_RESTRICTED = re.compile(r"\*\s*(?:const\s+)?__restrict(?:__)?\s+(?:const\s+)?(\w+)\s*(?=[,)])")
_BODY = re.compile(r"(?:\s|#.*\n|const\b|noexcept\b|__attribute__\s*\(\([\w, ]*\)\)|->[^;{}()]*)*\{")
_TYPE = r"(?:::)?[A-Za-z_][\w:]*(?:\s*<[^<>]*>)?"
_STAR = r"\s*(?:const\s*)?\*\s*(?:__restrict\w*\s*)?"
_CASTS = (
    re.compile(rf"reinterpret_cast\s*<\s*(?:const\s+)?({_TYPE}){_STAR}>"),
    re.compile(rf"\(\s*(?:const\s+)?({_TYPE}){_STAR}\)(?!\s*(?:[;,)=:{{]|->|const\b|noexcept\b|__attribute__))"),
)
_PRELUDE = """\
extern "C" void fortlift_core_restrict(const volatile void*), fortlift_core_unrestrict(void*);
template <class T> struct fortlift_stored { using type = T; };
template <class T> requires requires { typename T::InMemory; }
struct fortlift_stored<T> { using type = T::InMemory; };
"""


def keep_hints(preprocessed: str) -> str:
    text = _NEVER_UNROLL.sub("#pragma GCC unroll 1", _UNROLL_FULLY.sub("#pragma GCC unroll 16", preprocessed))
    text = _NOT_INLINED.sub(_aligned, text)
    for place, addition in sorted(
        [*_trip_marks(text).items(), *_restrict_calls(text), *_stored_types(text)], reverse=True
    ):
        text = text[:place] + addition + text[place:]
    first_line, _, rest = text.partition("\n")  # names the source
    return f"{first_line}\n{_PRELUDE}{rest}"


def _aligned(attribute: re.Match[str]) -> str:
    scope = "gnu::" if attribute.string.endswith("gnu::", 0, attribute.start()) else ""
    return f"{attribute[0]}, {scope}aligned({NOT_INLINED_ALIGNMENT})"


def _after_closing(text: str, inside: int) -> int:
    """The place after the parenthesis that closes around `inside`."""
    depth = 1
    while depth and inside < len(text):
        depth += {"(": 1, ")": -1}.get(text[inside], 0)
        inside += 1
    return inside


def _own_stretches(text: str) -> Iterator[tuple[int, int]]:
    """Where the text comes neither from the stand-in nor from a system header."""
    files = list(_FILE.finditer(text))
    for file, end in zip(files, [*(each.start() for each in files[1:]), len(text)], strict=True):
        if "3" not in file[2] and "/aie_api/" not in file[1]:
            yield file.end(), end


def _trip_marks(text: str) -> dict[int, str]:
    """A loop is known to run a few times if a hint says so, or if it counts from one constant to another."""

    def mark(place: int, count: str, condition: str = "true") -> str:
        note = f'asm volatile("{LEAST_TRIPS} {place} %0" :: "n"(int({count})));'
        return f" if (({{ if (!__builtin_is_constant_evaluated() && {condition}) {note} false; }})) {{}} else "

    marks = {}
    for stretch in _own_stretches(text):
        for loop in _COUNTED.finditer(text, *stretch):
            body = _after_closing(text, loop.end())
            marks[body] = mark(body, str(_MANY_TRIPS), f"__builtin_constant_p({loop[2]}) && ({loop[2]}) > 1")
    for hint in _TRIPS.finditer(text):
        if hinted := _LOOP.match(text, text.find("\n", hint.end())):
            body = _after_closing(text, hinted.end())
            count = text[hint.end() : _after_closing(text, hint.end()) - 1]
            marks[body] = marks.get(body, "") + mark(hint.end(), count)
    return marks


def _stored_types(text: str) -> Iterator[tuple[int, str]]:
    """The stand-in's vector also holds its origin. So a pointer that is cast to one, by any name, gets another type."""
    for stretch in _own_stretches(text):
        for cast in (cast for pattern in _CASTS for cast in pattern.finditer(text, *stretch)):
            yield from ((cast.start(1), "typename ::fortlift_stored<"), (cast.end(1), ">::type"))


def _restrict_calls(text: str) -> list[tuple[int, str]]:
    """Only a parameter counts: Peano makes nothing of a local pointer that is declared so."""
    calls = []
    for parameter in _RESTRICTED.finditer(text):
        if body := _BODY.match(text, _after_closing(text, parameter.end())):
            name = parameter[1]
            guard = f"[[gnu::cleanup(fortlift_core_unrestrict)]] char fortlift_restricted_{name};"
            call = f"if (!__builtin_is_constant_evaluated()) fortlift_core_restrict({name});"
            calls.append((body.end(), f" {call} {guard}"))
    return calls
