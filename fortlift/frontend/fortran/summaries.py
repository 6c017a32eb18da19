"""Module summaries, for separate compilation. A summary is the module's own text, kept beside its .mod file."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from fortlift import __version__
from fortlift.diagnostics import FortliftError
from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.statements import Kind, Statement

if TYPE_CHECKING:
    from fortlift.frontend.fortran.scopes import Scope
    from fortlift.frontend.fortran.source import Source

FORMAT = 2
SUFFIX = ".fortlift"

_USE = re.compile(r"use(?:,non_intrinsic)?(?:::)?([a-z][\w$]*)")
# An empty gzip member, around a comment.
_STAMP_HEAD = b"\x1f\x8b\x08\x10\0\0\0\0\0\xfffortlift "
_STAMP_TAIL = b"\0\x03\0" + bytes(8)
_STAMP = re.compile(re.escape(_STAMP_HEAD) + rb"[0-9a-f]{64}" + re.escape(_STAMP_TAIL) + rb"\Z")


@dataclass(frozen=True)
class Summary:
    file: str
    options: SourceOptions
    text: str
    uses: dict[str, str]  # the digest of each module file that it was compiled against, by name


def module_key(unit: Scope) -> str | None:
    """The name of a module, or `module@name` for a submodule."""
    header = unit.header
    if header is None or header.keyword not in ("module", "submodule"):
        return None
    return f"{header.ancestor.partition(':')[0]}@{header.name}" if header.ancestor else header.name


def used_modules(statements: Sequence[Statement]) -> list[str]:
    """The keys of the modules that the statements use or extend, without those that they call intrinsic."""
    used = [found[1] for each in statements if each.kind is Kind.USE and (found := _USE.match(each.code))]
    headers = (each.scope.header for each in statements if each.kind is Kind.HEADER)
    return used + [header.ancestor.replace(":", "@") for header in headers if header and header.ancestor]


def module_file_name(key: str) -> str:
    return key + (".smod" if "@" in key else ".mod")


def text_of(unit: Scope) -> str:
    source = unit.source
    first, last = source.statements[unit.first].first, source.statements[unit.last].last
    return "\n".join([source.marker(first), *source.lines[first : last + 1]])


def digest_of(module_file: Path) -> str:
    return hashlib.sha256(module_file.read_bytes()).hexdigest()


def write_summaries(source: Source, directory: Path) -> list[Path]:
    """Call this once the Fortran compiler has written the source's .mod files to `directory` (-J, or else ".").

    Each .mod is stamped with the digest of its summary, in a way that gfortran reads past. So the .mod changes when a
    procedure's body does, and builds recompile the files that inlined it; and a .mod that plain gfortran writes later
    has no stamp, which shows the summary to be stale. A summary holds the digests of the .mod files that its module
    uses, so a change reaches the users of a module's users too.
    """
    searched = (Path(), directory, *map(Path, source.options.include_dirs))
    options = replace(source.options, include_dirs=tuple(str(path.absolute()) for path in searched))
    written = []
    for unit in source.units:
        key = module_key(unit)
        if key is None or not (module_file := directory / module_file_name(key)).is_file():
            continue
        used = filter(None, map(source.modules.file_of, used_modules(source.statements[unit.first : unit.last])))
        uses = {path.name: digest_of(path) for path in used}
        fields = {"file": source.file, "options": asdict(options), "uses": uses, "text": text_of(unit)}
        content = json.dumps({"format": FORMAT, "release": __version__, **fields}).encode()
        written.append(module_file.with_name(module_file.name + SUFFIX))
        _replace(written[-1], content)
        _replace(module_file, _STAMP.sub(b"", module_file.read_bytes()) + _stamp(content))
    return written


def read_summary(module_file: Path) -> Summary | None:
    """The summary beside a module file, or None if it is missing, damaged or stale."""
    try:
        content = module_file.with_name(module_file.name + SUFFIX).read_bytes()
        if not module_file.read_bytes().endswith(_stamp(content)):
            return None
        fields = json.loads(content)
        if (fields["format"], fields.get("release")) != (FORMAT, __version__):
            raise FortliftError(f"{module_file} was built by another release of fortlift; rebuild it")
        saved = fields["options"]
        options = SourceOptions(**saved | {name: tuple(saved[name]) for name in ("include_dirs", "cpu_only")})
        return Summary(fields["file"], options, fields["text"], fields["uses"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _stamp(summary: bytes) -> bytes:
    return _STAMP_HEAD + hashlib.sha256(summary).hexdigest().encode() + _STAMP_TAIL


def _replace(path: Path, content: bytes) -> None:
    """Another job of a parallel build sees the old file or the new, never a part."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
