"""The planner's choice against every combination of strategy, tile, cores and buffering."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from benchmarks.results import Cell, Table, at_most
from benchmarks.running import Work, fits, offloaded, progress

SWEEPS = {
    Work("saxpy", 2**22, 2**22): ("256", "1024", "2048", "2560", "4096"),
    Work("stencil", 2048, 2050**2): ("32,32", "64,48", "128,24", "256,12", "128,48"),
    Work("matvec", 2048, 2048**2): ("16,64", "32,64", "64,64", "128,32", "128,64"),
}


def planner() -> list[Table]:
    rows: list[dict[str, Cell]] = []
    targets = []
    for work, tiles in SWEEPS.items():
        choices = itertools.product(
            ("iterations", "mixed", "operations"), tiles, ("8", "16"), (["--no-double-buffer"], [])
        )
        plans = [
            ("--strategy", strategy, "--tile", tile, "--cores", cores, *rest) for strategy, tile, cores, rest in choices
        ]
        progress(f"planner: {len(plans)} plans for {work.program}")
        chosen = offloaded(work).cycles
        with ThreadPoolExecutor(2) as pool:
            results = pool.map(lambda plan, work=work: fits(work, *plan) and offloaded(work, *plan), plans)
        found = [(result.cycles, " ".join(plan)) for plan, result in zip(plans, results, strict=True) if result]
        best, options = min(found)
        rows.append(
            {"loop": work.program, "plans that fit": len(found), "chosen": chosen, "best": best, "with": options}
        )
        targets.append(at_most(f"planner, {work.program}: cycles over the best of the sweep", chosen / best, 1.1))
    return [Table("planner", "The planner against a sweep, in modelled cycles.", rows, targets)]
