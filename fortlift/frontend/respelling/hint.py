"""The one remark for a file whose loops would be offloaded with another option."""

from collections.abc import Collection

from fortlift.diagnostics import Remark
from fortlift.frontend.directives.regions import directive_of
from fortlift.frontend.fortran.lines import starts_openacc_region
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import is_concurrent
from fortlift.frontend.respelling.threads import shares_out_work


def hints(source: Source, offload: Collection[str]) -> list[Remark]:
    """For a file that has nothing to offload."""
    options, statements = source.options, source.statements
    found = {}
    if not options.openacc:
        lines = zip(source.lines, source.positions, strict=True)
        found["-fopenacc offloads its OpenACC"] = (at for line, at in lines if starts_openacc_region(line, options))
    if "concurrent" not in offload:
        loops = (each.position for each in statements if is_concurrent(each) and not each.scope.unit.is_pure)
        found["--offload concurrent offers its DO CONCURRENT loops to the device"] = loops
    if "parallel" not in offload:
        shared = (each.position for each in statements if shares_out_work(directive_of(each)))
        found["--offload parallel offers its OpenMP loops to the device"] = shared
    firsts = {advice: first for advice, places in found.items() if (first := next(places, None))}
    if not firsts or not options.openmp:
        return []
    return [Remark(next(iter(firsts.values())), f"nothing in this file is offloaded; {', and '.join(firsts)}")]
