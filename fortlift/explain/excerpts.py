"""One loop's part of the files that were emitted, so that a reader sees the very code that runs."""

import re
from collections.abc import Iterable, Mapping

from fortlift.diagnostics import InvalidIR


def file_ending(suffix: str, files: Mapping[str, bytes]) -> str:
    """All such files, one after the other."""
    return "".join(data.decode(errors="replace") for name, data in files.items() if name.endswith(suffix))


def kernel_function(name: str, code: str) -> str:
    return _found(rf'^(//[^\n]*\n)?(extern "C" )?void {re.escape(name)}\(.*?^}}', code)


def host_tables(symbols: Iterable[str], files: Mapping[str, bytes]) -> str:
    """The tables that describe each loop to the runtime, and the function that Fortran calls."""
    code, names = file_ending("_host.cc", files), map(re.escape, symbols)
    patterns = (rf'^namespace {{\nnamespace {name}_tables .*?^extern "C" const char\* {name}\(.*?^}}' for name in names)
    return "\n\n".join(_found(pattern, code) for pattern in patterns)


def _found(pattern: str, code: str) -> str:
    found = re.search(pattern, code, re.MULTILINE | re.DOTALL)
    if not found:
        raise InvalidIR(f"the emitted code has nothing like {pattern}")
    return found[0]
