"""Runs both sides, and prints agreement, cycles, bytes and lines of code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fortlift.commands.check import TOLERANCE, read_tolerance
from fortlift.commands.compare import binding
from fortlift.commands.compare.compiled import run_compiled
from fortlift.commands.compare.figures import Figures, lines_of_code
from fortlift.commands.compare.rival import Rival
from fortlift.commands.table import table
from fortlift.diagnostics import Position
from fortlift.driver.options import Option, Options, UsageError, read_lines, take
from fortlift.driver.program import workshop_for
from fortlift.driver.request import Request, read_request, split_arguments

BFLOAT16_TOLERANCE = 2e-2


OWN_OPTIONS = (
    Option("--against", "DIR", "the folder with your design and its kernels, or your C for Coral", Path),
    Option("--line", "N[,N...]", "the loops that your design stands for (default: all)", read_lines),
    Option("--tolerance", "X", "the largest relative difference that counts as agreement", read_tolerance),
)


@dataclass(frozen=True)
class Comparison:
    positions: tuple[Position, ...]
    compiled: Figures
    rival: Figures
    compiled_lines: int
    rival_lines: int
    agreements: tuple[binding.Agreement, ...]
    tolerance: float  # fit for the design's types


def compare(request: Request, folder: Path, arguments: Sequence[str] = (), lines: Sequence[int] = ()) -> Comparison:
    if request.options.runtime == "xrt":
        raise UsageError("compare counts the simulator's cycles and bytes, so it cannot use --runtime xrt")
    rival = _read_rival(folder, request.options)
    with workshop_for(request.command, request.options) as workshop:
        compiled = run_compiled(request, arguments, lines, workshop)
        buffers = rival.buffers(compiled.variables)
        pairs = list(zip(buffers, binding.bind(buffers, compiled.variables, rival.position), strict=True))
        results, figures = rival.run({pair[0]: binding.contents(*pair) for pair in pairs}, workshop.scratch)
    agreements = tuple(
        binding.judge(buffer, variable, result)
        for (buffer, variable), result in zip(pairs, results, strict=True)
        if buffer.is_written and variable and variable.after is not None
    )
    sizes = lines_of_code(Path(text.file.path) for text in request.texts), lines_of_code(rival.files)
    tolerance = BFLOAT16_TOLERANCE if any(each.dtype.name == "bfloat16" for each in buffers) else TOLERANCE
    return Comparison(tuple(compiled.positions), compiled.figures, figures, *sizes, agreements, tolerance)


def _read_rival(folder: Path, options: Options) -> Rival:
    if options.target == "coral":
        from fortlift.commands.compare.coral import CoralRival

        return CoralRival.build(folder, options)
    from fortlift.commands.compare.aie import AieRival

    return AieRival.read(folder)


def main(words: Sequence[str]) -> int:
    ours, arguments = split_arguments(words)
    own, others = take(OWN_OPTIONS, ours)
    if "against" not in own:
        raise UsageError("compare needs --against DIR, the folder with your design")
    request = read_request(others)
    found = compare(request, own["against"], arguments, own.get("line", ()))
    tolerance = own.get("tolerance", found.tolerance)
    print(f"\nfirst run of {', '.join(map(str, found.positions))}\n\n{_figures(found, own['against'])}\n")
    for each in found.agreements:
        verdict = "agrees" if each.relative <= tolerance else f"DIFFERS, most at element {each.element}"
        differences = f"absolute {each.absolute:.2e}, relative {each.relative:.2e}"
        print(f"{each.buffer} against {each.variable}: {verdict} (largest difference: {differences})")
    return int(any(each.relative > tolerance for each in found.agreements))


def _figures(found: Comparison, folder: Path) -> str:
    names = {"cycles": "modelled cycles", "bytes_in": "bytes in", "bytes_out": "bytes out", "cores": "cores"}
    rows = [(title, getattr(found.compiled, name), getattr(found.rival, name)) for name, title in names.items()]
    rows.append(("lines of code", found.compiled_lines, found.rival_lines))
    cells = [
        (title, f"{ours:,}", f"{theirs:,}", f"{ours / theirs:.2f}" if theirs else "-") for title, ours, theirs in rows
    ]
    return table([("", "fortlift", str(folder), "ratio"), *cells])
