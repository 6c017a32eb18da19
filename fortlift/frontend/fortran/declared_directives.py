"""The DECLARE MAPPER and DECLARE REDUCTION directives that a scope can see."""

from collections.abc import Iterator

from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import Kind, Statement


def declarations_seen(scope: Scope | None, words: str, name: str) -> Iterator[tuple[Statement, str]]:
    """Those that start with `words`, the nearest first, each with what its own scope calls `name`."""
    while scope:
        yield from _own_and_used(scope, words, name, set())
        scope = scope.parent


def _own_and_used(scope: Scope, words: str, name: str, seen: set[tuple[Scope, str]]) -> Iterator[tuple[Statement, str]]:
    if (scope, name) in seen:
        return
    seen.add((scope, name))
    yield from (
        (each, name) for each in scope.statements if each.kind is Kind.DIRECTIVE and each.code.startswith(words)
    )
    for use in scope.declarations.uses:
        if not isinstance(module := scope.source.modules.find(use.module, use.nature), Scope):
            continue
        listed = [remote for local, remote in use.names if local == name]
        is_hidden = use.only or any(remote == name for _, remote in use.names)
        access = module.declarations.access
        for remote in listed or ([] if is_hidden else [name]):
            if access.get(remote, access.get("", True)):
                yield from _own_and_used(module, words, remote, seen)
