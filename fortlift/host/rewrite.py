"""Rewrites a source file so that its target directives call the runtime."""

from fortlift.host.interface import Offload, Options, Rewritten


def rewrite(source: object, offload: Offload, options: Options) -> Rewritten:
    """`source` is the front end's view of one preprocessed file. Raises FortliftError for an invalid directive."""
    raise NotImplementedError
