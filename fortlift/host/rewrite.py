"""Rewrites a source file so that its target directives call the runtime."""

from collections.abc import Sequence
from dataclasses import dataclass

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import MapItem
from fortlift.frontend.directives.mappers import is_mapper, read_mapper
from fortlift.frontend.directives.regions import block_end, directive_of
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind, Statement, is_concurrent
from fortlift.frontend.fortran.variants import is_variant_directive
from fortlift.host import data
from fortlift.host.concurrent import mark_stores
from fortlift.host.decisions import Decision, Fused
from fortlift.host.declared import declare_unit
from fortlift.host.interface import Rewritten
from fortlift.host.offers import rewrite_offer
from fortlift.host.output import Output
from fortlift.host.regions import TargetRegion
from fortlift.host.target import TargetRewriter
from fortlift.host.variants import rewrite_variants


@dataclass(frozen=True)
class _DataRegion:
    """A `target data` construct that is still open."""

    directive: Statement
    items: list[MapItem]
    last: Statement | None  # None if an end directive is to close it

    def end(self, last: Statement, output: Output) -> None:
        data.end_data_region(self.directive, last, self.items, output)


def rewrite(
    source: Source,
    regions: Sequence[TargetRegion],
    decisions: Sequence[Decision],
    fusions: Sequence[Fused] = (),
    device: str = "aie",
    options: Sequence[str] = (),
    must_offload: bool = False,
) -> Rewritten:
    """`device` and `options` are as the report names them. Raises FortliftError for an invalid directive."""
    output, by_directive = Output(source, options, must_offload), {region.node.first: region for region in regions}
    data_regions: list[_DataRegion] = []
    done = -1  # the last statement of the latest compute region
    marked = -1  # and of the latest bare DO CONCURRENT
    for statement in source.statements:
        directive = directive_of(statement) if statement.index > done else None
        if data_regions and statement is data_regions[-1].last:
            data_regions.pop().end(statement, output)
        elif data_regions and statement.kind in (Kind.END, Kind.CONTAINS):
            break
        elif directive is None:
            if statement.index > max(done, marked) and is_concurrent(statement):
                mark_stores(statement, output)
                marked = source.end_of(statement).index
        elif directive.name == "requires":
            data.rewrite_requires(directive, statement, output)
        elif directive.name == "declare target":
            output.splicer.replace(statement, [])  # or gfortran would not hand a region the addresses of these
        elif is_mapper(statement):
            read_mapper(statement)  # which reports an invalid one, used or not
            output.splicer.replace(statement, [])
        elif directive.words[0] != "target":
            if directive.all("detach"):
                output.startup.append("fortlift_has_detached_tasks")
        elif directive.is_end:
            if directive.name != "target data" or not data_regions or data_regions[-1].last:
                raise FortliftError(f"this end {directive.name} closes nothing", statement.position)
            data_regions.pop().end(statement, output)
        elif region := by_directive.get(statement):
            own = [each for each in decisions if each.region is region]
            fused = [each for each in fusions if each.members[0].region is region]
            done = region.node.last.index
            if directive.offer in ("threads", "team"):
                rewrite_offer(own[0], device, output)
            else:
                TargetRewriter(region, device, output).rewrite(own, fused)
                output.startup.append("fortlift_has_regions")
        else:
            items = data.rewrite_data_directive(directive, statement, output)
            if directive.name == "target data":
                data_regions.append(_DataRegion(statement, items, block_end(source, statement, directive)))
    if data_regions:
        raise FortliftError("the target data directive has no end target data", data_regions[-1].directive.position)
    for unit in source.units:
        declare_unit(unit, output)
    for base in dict.fromkeys(each.scope for each in source.statements if is_variant_directive(each)):
        rewrite_variants(base, output)
    for construct in dict.fromkeys(each for region in regions for each in region.originals.around):
        construct.rewrite(output.shared[construct], output.splicer)
    return output.finish()
