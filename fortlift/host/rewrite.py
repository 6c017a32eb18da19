"""Rewrites a source file so that its target directives call the runtime."""

from fortlift.diagnostics import FortliftError
from fortlift.frontend.openmp.directives import MapItem
from fortlift.frontend.openmp.regions import block_end, directive_of, read_region
from fortlift.frontend.scopes import Scope
from fortlift.frontend.source import Source
from fortlift.frontend.statements import Kind, Statement
from fortlift.host import data
from fortlift.host.interface import Fuse, Offload, Options, Rewritten
from fortlift.host.output import Output
from fortlift.host.target import TargetRewriter


def rewrite(source: Source, offload: Offload, options: Options, fuse: Fuse | None = None) -> Rewritten:
    """Raises FortliftError for an invalid directive."""
    output = Output(source)
    # The open `target data` regions: the directive, its items, and its last statement if that is known already.
    data_regions: list[tuple[Statement, list[MapItem], Statement | None]] = []
    declaring: dict[Scope, Statement] = {}
    done = -1
    for statement in source.statements:
        directive = directive_of(statement) if statement.index > done else None
        if data_regions and statement is data_regions[-1][2]:
            data.end_data_region(statement, data_regions.pop()[1], output)
        elif data_regions and statement.kind in (Kind.END, Kind.CONTAINS):
            break
        elif directive is None:
            continue
        elif directive.name == "requires":
            data.rewrite_requires(directive, statement, output)
        elif directive.name == "declare target":
            data.rewrite_declare_target(directive, statement, output)
            declaring.setdefault(statement.scope, statement)
        elif directive.words[0] != "target":
            continue
        elif directive.is_end:
            if directive.name != "target data" or not data_regions or data_regions[-1][2]:
                raise FortliftError(f"this end {directive.name} closes nothing", statement.position)
            data.end_data_region(statement, data_regions.pop()[1], output)
        elif directive.is_compute:
            region = read_region(source, statement)
            TargetRewriter(region, directive, options, output).rewrite(offload, fuse)
            done = region.last.index
        else:
            items = data.rewrite_data_directive(directive, statement, output)
            if directive.name == "target data":
                data_regions.append((statement, items, block_end(source, statement, directive)))
    if data_regions:
        raise FortliftError("the target data directive has no end target data", data_regions[-1][0].position)
    for scope, statement in declaring.items():
        if scope.unit is scope:
            data.declare_variables(scope, statement, output)
    return output.finish()
