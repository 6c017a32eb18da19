"""Finding the module that a USE statement names."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from fortlift.diagnostics import FortliftError
from fortlift.frontend.fortran.intrinsic_modules import intrinsic_module
from fortlift.frontend.fortran.module_files import ModuleFile, read_module_file
from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.summaries import (
    digest_of,
    module_file_name,
    module_key,
    read_summary,
    text_of,
    used_modules,
)

if TYPE_CHECKING:
    from fortlift.frontend.fortran.scopes import Scope
    from fortlift.frontend.fortran.source import Source

Reader = Callable[[str, str, SourceOptions, Sequence["Source"]], "Source"]


class Modules:
    """The modules that one source can use. Each is read once for all the sources of a program, so that an entity has
    one symbol by every route.
    """

    def __init__(self, file: str, options: SourceOptions, earlier: Sequence[Source], reader: Reader) -> None:
        self._reader = reader
        self._directories = [Path(), Path(file).parent, *map(Path, options.include_dirs)]
        self._known: dict[str, Scope | ModuleFile] = earlier[-1].modules._known if earlier else {}
        self._missing: set[str] = set()  # another source may find them in its own folder
        self._digests: dict[str, Callable[[], str | None]] = earlier[-1].modules._digests if earlier else {}
        self.of_user = self  # the same for the source and for each text that is read on its behalf
        self._pinned: Mapping[str, str] = {}  # for a summary's text: the module files that it was compiled against

    def define(self, unit: Scope) -> None:
        if key := module_key(unit):
            self._known[key] = unit
            self._digests[key] = cache(partial(self._digest_if_built_from, key, unit))

    def find(self, name: str, nature: str | None = None) -> Scope | ModuleFile | None:
        """A module; or what gfortran's own file tells of it, if it has no summary. A submodule is `module@name`."""
        key = f"intrinsic {name}" if nature == "intrinsic" else name
        if key not in self._known and key not in self._missing:
            found: Scope | ModuleFile | None
            if nature == "intrinsic":
                text = intrinsic_module(name)
                found = self._read(text, name, SourceOptions(), {}) if text else None
            else:
                found = self._from_disk(name) or self.find(name, "intrinsic")
            if found:
                self._known[key] = found
            else:
                self._missing.add(key)
        # Another module of that name, or another build of it, is not the one that the summary's object code calls.
        wanted = self._pinned.get(module_file_name(key))
        return None if wanted and key in self._digests and self._digests[key]() != wanted else self._known.get(key)

    def reached_from(self, source: Source) -> list[Scope]:
        """The modules with known text that a source uses, directly or through others."""
        reached: dict[Scope, None] = {}
        waiting = used_modules(source.statements)
        while waiting:
            module = self.find(waiting.pop())
            if module and not isinstance(module, ModuleFile) and module not in reached:
                reached[module] = None
                waiting += used_modules(module.source.statements[module.first : module.last])
        return list(reached)

    def file_of(self, name: str) -> Path | None:
        paths = (directory / module_file_name(name) for directory in self._directories)
        return next((path for path in paths if path.is_file()), None)

    def _from_disk(self, name: str) -> Scope | ModuleFile | None:
        if (path := self.file_of(name)) is None:
            return None
        self._digests[name] = cache(partial(digest_of, path))
        if summary := read_summary(path):
            # The modules that it uses need not be on this file's search path.
            self._directories += [Path(d) for d in summary.options.include_dirs if Path(d) not in self._directories]
            return self._read(summary.text, summary.file, replace(summary.options, include_dirs=()), summary.uses)
        return read_module_file(path, lambda text: self._read(text, str(path), SourceOptions(), {}))

    def _digest_if_built_from(self, key: str, unit: Scope) -> str | None:
        try:
            summary = read_summary(path) if (path := self.file_of(key)) else None
        except FortliftError:  # it is of another release, and is about to be rebuilt
            return None
        return digest_of(path) if path and summary and summary.text == text_of(unit) else None

    def _read(self, text: str, file: str, options: SourceOptions, pinned: Mapping[str, str]) -> Scope | None:
        source = self._reader(text, file, options, ())
        source.modules = copy.copy(self)
        source.modules._pinned = pinned
        return source.units[0] if source.units else None
