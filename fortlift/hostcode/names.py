"""Fortran names as C++ identifiers, and user text as C++ comments and strings."""

import re
from collections.abc import Iterable

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl
    concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default delete
    do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires return short signed sizeof static static_assert static_cast struct switch template this thread_local throw
    true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq
"""
_MACROS_AND_TYPES = """
    assert errno i386 linux offsetof restrict stderr stdin stdout unix int32_t int64_t aie core fl fortlift std
"""
_RESERVED = frozenset((_KEYWORDS + _MACROS_AND_TYPES).split())


class CppNames:
    """Hands out each identifier once. They are in lower case, which keeps them clear of most macros."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts: dict[str, int] = {}

    def fresh(self, wanted: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "_", wanted.lower().replace("-", "m")).strip("_") or "value"
        stem = stem if stem[0].isalpha() else f"v{stem}"
        name = f"{stem}_" if stem in _RESERVED else stem
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name


def comment(text: str) -> str:
    """Text that can neither end a line comment nor continue it."""
    return re.sub(r"[^ -~]|[\\?]", "_", text)


def quoted(text: str) -> str:
    return '"' + comment(text).replace('"', "'") + '"'
