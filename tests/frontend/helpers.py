"""Short ways to read a text and build its nest."""

import textwrap

from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.source import read_source
from fortlift.frontend.lowering.build import build_nest
from fortlift.frontend.sharing import Sharing


def read(text, name="prog.f90", *flags):
    if name.endswith(".f90"):
        text = textwrap.dedent(text)
    return read_source(text.removeprefix("\n"), name, SourceOptions.from_flags(name, flags))


def last_scope(source):
    """That of the last executable statement."""
    return [each for each in source.statements if each.kind.is_executable][-1].scope


def marked_loop(source):
    """The statement after the first `!$omp target`."""
    return source.statements[next(each for each in source.statements if each.code == "target").index + 1]


def nest_of(source, sharing=None):
    loop = marked_loop(source)
    return build_nest(source.construct(loop), loop.scope, sharing or Sharing())
