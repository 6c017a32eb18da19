"""Turns every way to ask for offload into the one that the rest of the compiler knows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from fortlift.frontend.fortran.source import Source, read_source
from fortlift.frontend.fortran.splice import Splicer
from fortlift.frontend.respelling.concurrent import respell_concurrent
from fortlift.frontend.respelling.metadirective import is_metadirective, respell_metadirectives
from fortlift.frontend.respelling.newer import respell_newer
from fortlift.frontend.respelling.openacc import respell_openacc
from fortlift.frontend.respelling.threads import respell_threads


def respelled(source: Source, offload: Collection[str] = (), earlier: Sequence[Source] = ()) -> Source:
    """`offload` holds the words of `--offload`. Each step leaves alone what the steps before it put in a region."""
    while any(map(is_metadirective, source.statements)):
        source = _after(respell_metadirectives, source, earlier)
    steps: list[Callable[[Source, Splicer], None]] = [respell_newer]
    if source.options.openacc:
        steps.append(respell_openacc)
    if "parallel" in offload:
        steps.append(respell_threads)
    steps.append(partial(respell_concurrent, offers="concurrent" in offload))
    for step in steps:
        source = _after(step, source, earlier)
    return source


def _after(step: Callable[[Source, Splicer], None], source: Source, earlier: Sequence[Source]) -> Source:
    splicer = Splicer(source)
    step(source, splicer)
    if splicer.has_changes:
        uncut = replace(source.options, line_length=None, pads_lines=False)  # the splicer has cut the lines
        source = read_source(splicer.text(), source.file, uncut, earlier)
        source.is_respelled = True
    return source
