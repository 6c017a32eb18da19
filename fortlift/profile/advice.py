"""The one change that would help a chain or a loop most. One that may alter results says how."""

from collections.abc import Iterable, Sequence

from fortlift.diagnostics import Position
from fortlift.profile.copies import rarer_update
from fortlift.profile.model import Advice, ProfiledRun, few, places, time_text
from fortlift.report import Ending, LoopRuns

SHORT_ROW = 250  # elements, below which a row's start costs more than its arithmetic
_FIXING = ("--strategy", "--columns", "--cores", "--tile", "--no-")  # the options that fix a part of the plan
# Loops with different options share no design, so an option for one file could cost more than it saves.
_FAST_MATH = (
    "If last bits may change, and no value is infinite, NaN or under 1e-31, compile all files with `-ffast-math`"
)


def against_ending(run: ProfiledRun, endings: Iterable[Ending]) -> Advice | None:
    """How to have more loops wait together, if the program keeps making them run."""
    for ending in endings:
        if run.recurs(ending.count) and (advice := _against(run, ending)):
            return advice
    return None


def _against(run: ProfiledRun, ending: Ending) -> Advice | None:
    place, name = ending.position, ending.variable or "an array"
    reasons = (each for loop in run.whole.loops for each in loop.alone)
    is_shared = any((each.cause, each.position) == ("shared_region", place) for each in reasons)
    match "shared_region" if ending.cause == "cpu_region" and is_shared else ending.cause:
        case "reduction":
            return Advice(
                "rarer_reduction",
                f"Nothing would help if later loops need the result of {place}. If it only decides when to stop or "
                "what to print, reduce in every tenth step, and run a copy of that loop without the reduction in the "
                "others. The program may then stop up to nine steps later.",
            )
        case "update" | "map" | "unmap" if place and place in run.on_copies:
            return run.on_copies[place]
        case "update" if place:  # of so little that its copies cost nothing themselves
            copies = (each for each in run.whole.copies if (each.position, each.variable) == (place, name))
            return rarer_update(name, place, next((each.direction for each in copies), "from"))
        case "clock":
            return Advice("rarer_clock", "Read the clock before and after the whole time loop, and not within it.")
        case "loop" if place:
            return for_its_form(place)
        case "cpu_region":
            remedy = next((loop.reason for loop in _first_after(run, ending) if loop.reason), None)
            why = f" It stays there because {remedy}." if remedy else ""
            return Advice("offload", f"Offload {ending.words}, which makes all that wait run.{why}")
        case "shared_region":
            return Advice(
                "own_regions",
                f"Give each loop of the region at {place} a `target` directive of its own, within a `target data` that "
                "maps all that passes between them. A loop cannot be in a chain while its region has other work.",
            )
        case "host_memory":
            return Advice(
                "hide_data",
                f"Loops on {name} cannot wait, since the host could see it at any time. Map it whole, in a region "
                "that has no statement for the CPU, and do not take its device address.",
            )
        case "layout":
            return Advice(
                "whole_arrays",
                "Map its arrays whole, and pass them whole, since a chain takes only contiguous arrays of up to three "
                "dimensions and their components.",
            )
    return None


def for_its_form(place: Position) -> Advice:
    return Advice(
        "chain_the_loop",
        f"The loop at {place} cannot be in a chain, and makes all that wait run. If you can, write it as one perfect "
        "nest of independent iterations over whole arrays, with subscripts such as `i + 1`.",
    )


def _first_after(run: ProfiledRun, region: Ending) -> list[LoopRuns]:
    """The region's first loop on the CPU, if it has one."""
    start = region.position
    loops = (loop for loop in run.whole.loops if loop.host_runs)
    later = [loop for loop in loops if start and loop.position.file == start.file and loop.position >= start]
    return sorted(later, key=lambda loop: loop.position)[:1]


def against_options(loop: LoopRuns) -> Advice | None:
    if fixing := [option for option in loop.options if option.startswith(_FIXING) and option != "--columns=5"]:
        chains = " and chain it" if loop.device == "aie" else ""
        return Advice(
            "options",
            f"Compile without {few(f'`{each}`' for each in fixing)}, so that fortlift can choose its plan{chains}.",
        )
    return None


def against_arithmetic(loop: LoopRuns) -> Advice:
    """The loop is the one with the most of it."""
    place = loop.position
    if loop.real8 and "--real8=demote" not in loop.options:
        return Advice(
            "real4",
            f"{place} emulates real(8), which cannot pay. Declare its variables real(4), if seven digits will do. "
            "Otherwise compile without `--real8 emulate`, and the CPU runs it.",
        )
    if "-ffp-contract=off" in loop.options:
        return Advice(
            "contract", "If last bits may differ from the CPU's, compile all files without `-ffp-contract=off`."
        )
    if loop.vectorized is False:
        return Advice(None, f"{place} is not vectorised, and no option would change that. {_see(loop)}")
    if "-ffast-math" in loop.options:
        return Advice(None, f"Nothing but less work at {place} would help. {_see(loop)}")
    return Advice(
        "fast_math",
        f"{_FAST_MATH}, which drops the checks from real arithmetic. "
        f"Otherwise nothing but less work at {place} would help.",
    )


def against_rare_values(excess: float) -> Advice:
    return Advice(
        "rare_values",
        f"It takes {excess:.0f} times the cycles that ordinary values would, so it meets infinities, NaN or values "
        "under 1e-31, as a field does that fades to zero. If it is the last, and those may lose their digits and "
        "others their last bits, compile all files with `-ffast-math`.",
    )


def against_designs(loops: Sequence[LoopRuns], run: ProfiledRun) -> Advice:
    everywhere = [loop for loop in run.whole.loops if loop.device_runs]
    if len({loop.options for loop in everywhere}) > 1:
        return Advice(
            "same_options", "Compile all files with the same options, since only then do loops share a design."
        )
    if all("-ffast-math" in loop.options or "-ffp-contract=off" in loop.options or loop.real8 for loop in loops):
        cause = f"{places(loop.position for loop in loops)} and the loops between their runs do not fit one design"
        if len(loops) == 1 and (changes := loops[0].reconfigurations // max(loops[0].device_runs, 1)) > 1:
            cause = f"the code of {loops[0].position} fills several designs, so a run changes design {changes:,} times"
        return Advice(None, f"No option would help: {cause}. Larger arrays would spread the cost.")
    return Advice(
        "fast_math", f"{_FAST_MATH}, whose smaller kernels may share a design. Otherwise no option would help."
    )


def against_staging(loop: LoopRuns) -> Advice:
    name = loop.staged or "an array"
    if loop.real8 and "--real8=demote" in loop.options:
        return Advice(
            "real4",
            f"Declare {name} real(4). The device computes with that already, and the host converts it in every run; "
            "the host's own arithmetic on it then has seven digits too.",
        )
    return Advice(
        "direct_access",
        f"The host rearranges {name} for every run of {loop.position}, since DMA cannot follow the access. If you "
        "can, keep it in the order in which the loop uses it, so that its subscripts step evenly forwards, and store "
        "under no condition on the indices.",
    )


def against_launches(kernel_seconds: float, run: ProfiledRun) -> Advice:
    rates = run.whole.device.rates
    return Advice(
        None,
        f"Nothing but more work in each run would help: one takes {time_text(kernel_seconds)}, and a launch "
        f"{time_text(rates.launch / rates.hertz)}.",
    )


def against_rows(row: int, loop: LoopRuns, arithmetic: float) -> Advice:
    """`arithmetic` is its share of the cores' work."""
    longest = max((extent for size in loop.sizes[:1] for _, extent in size.extents), default=0)
    if row < SHORT_ROW and longest >= 2 * row:
        return Advice(
            "longer_rows",
            f"Make the dimension of {longest:,} the first of the arrays of {loop.position}, in all of their uses, so "
            f"that rows have that many elements and not {row:,}.",
        )
    if arithmetic > 1 / 3:
        return against_arithmetic(loop)
    return Advice(None, f"Nothing but a first dimension of more than {row:,} elements would help.")


def for_coral(loop: LoopRuns) -> Advice:
    if "--no-vectorize" in loop.options:
        return Advice("options", "Compile it without `--no-vectorize`.")
    if loop.real8 and "--real8=demote" not in loop.options:
        return against_arithmetic(loop)
    if loop.vectorized is False and "--coral-core=2025" in loop.options:
        return Advice(None, f"The core of 2025 has vectors only of integers. {_see(loop)}")
    return against_options(loop) or nothing_known(loop)


def nothing_known(loop: LoopRuns) -> Advice:
    return Advice(None, f"Nothing in the report points to a change. {_see(loop)}")


def _see(loop: LoopRuns) -> str:
    target = " --target coral" if loop.device == "coral" else ""
    return f"`fortlift explain {loop.position.file} --line {loop.position.line}{target}` shows its plan."
