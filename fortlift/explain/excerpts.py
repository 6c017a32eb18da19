"""One loop's part of the files that were emitted, so that a reader sees the very code that runs."""

import re
from collections.abc import Mapping

from fortlift.diagnostics import InvalidIR


def file_ending(suffix: str, files: Mapping[str, bytes]) -> str:
    """All such files, one after the other."""
    return "".join(data.decode(errors="replace") for name, data in files.items() if name.endswith(suffix))


def kernel_function(name: str, code: str) -> str:
    return _found(rf'^(//[^\n]*\n)?(extern "C" )?void {re.escape(name)}\(.*?^}}', code)


def host_tables(symbol: str, code: str) -> str:
    """The tables that describe the loop to the runtime, and the function that Fortran calls."""
    name = re.escape(symbol)
    return _found(rf'^namespace {{\nnamespace {name}_tables .*?^extern "C" const char\* {name}\(.*?^}}', code)


def _found(pattern: str, code: str) -> str:
    found = re.search(pattern, code, re.MULTILINE | re.DOTALL)
    if not found:
        raise InvalidIR(f"the emitted code has nothing like {pattern}")
    return found[0]
