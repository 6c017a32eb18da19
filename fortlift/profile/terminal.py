"""A profile as text. All of it goes through `_text`, so that no name of the user's is taken for markup or a control."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fortlift.explain.listing import printable
from fortlift.explain.words import about, counted
from fortlift.profile.model import Advice, ChainMember, Expense, Measure, Profile, few, time_text
from fortlift.report import ChainArray, Ending, LoopRuns, Seconds

BAR_WIDTH = 30
EVEN = 1.1  # within this factor, the model cannot tell two times apart
MOST_IN_A_ROW = 3
_PARTS = {"reconfigurations": "changes of design", "first_load": "first load"}


def as_renderable(profile: Profile, most: int | None) -> RenderableType:
    """`most` limits each list."""
    folder = _common_folder(profile)
    sections = [_summary(profile), _ranks(profile, most), *_expenses(profile, most, folder)]
    sections += [_on_host(profile, most, folder), iter([_text(f"The files are in {folder}", "dim")] * bool(folder))]
    blocks = [Group(*parts) for section in sections if (parts := list(section))]
    return Group(*(Padding(block, (int(number > 0), 0, 0, 0), expand=False) for number, block in enumerate(blocks)))


def _common_folder(profile: Profile) -> str:
    """Build tools give whole paths, which would fill the lines."""
    folders = [os.path.dirname(loop.position.file) for loop in profile.run.whole.loops]
    folder = os.path.commonpath(folders) if folders and all(map(os.path.isabs, folders)) else "/"
    return "" if folder == "/" else f"{folder}/"


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text.replace("\t", " ")), style, overflow="fold")


def _columns(*justified: str) -> Table:
    table = Table.grid(padding=(0, 2))
    for each in justified:
        table.add_column(justify="right" if each == ">" else "left", overflow="fold")
    return table


def _indented(table: Table, columns: int = 2) -> RenderableType:
    return Padding(table, (0, 0, 0, columns), expand=False)


def _amount(profile: Profile, amount: float) -> str:
    measure = profile.run.measure
    if measure in (Measure.SECONDS, Measure.CPU_SECONDS):
        return time_text(amount)
    return f"{amount:,.0f} {'cycles' if measure is Measure.CYCLES else 'launch' if amount == 1 else 'launches'}"


def _summary(profile: Profile) -> Iterator[RenderableType]:
    whole, ranks = profile.run.whole, len(profile.run.ranks)
    summed = f", summed over {ranks} ranks" * (ranks > 1)
    if not any(loop.device_runs for loop in whole.loops):
        yield _text("No loop ran on the device.", "bold")
    if profile.run.measure is Measure.CYCLES:
        yield _text(f"{profile.total:,.0f} modelled cycles on Coral{summed}", "bold")
        seconds = whole.seconds or Seconds()
        copies = "" if whole.is_early else f", and copies for {time_text(seconds.copies)}"
        yield _text(
            f"Coral has no clock of its own. Its host also stages data for {time_text(seconds.staging)}{copies}."
        )
    elif not whole.seconds:
        launches = sum(loop.launches for loop in whole.loops)
        counts = (
            f"{launches:,} {'launch' if launches == 1 else 'launches'} and {counted(whole.reconfigurations, 'load')}"
        )
        yield _text(f"{counts} of a design, on a real {whole.chip.title()}{summed}", "bold")
        yield _text(
            f"A chip counts no cycles, so shares are of {profile.run.measure.value}. Time the run itself, or "
            "build with `--runtime sim` for modelled times."
        )
    elif profile.total:
        yield _text(f"modelled time: {time_text(profile.total)} on {whole.chip.title()}{summed}", "bold")
        yield _indented(_parts(whole.seconds))
    yield from map(_text, _verdict(profile))


def _parts(seconds: Seconds) -> Table:
    table = _columns("<", ">", ">", "<")
    for part, time in asdict(seconds).items():
        if time:
            share = time / seconds.total
            bar = _text("#" * round(BAR_WIDTH * share), "cyan")
            table.add_row(_text(_PARTS.get(part, part)), _text(time_text(time)), _text(f"{share:.0%}"), bar)
    return table


def _verdict(profile: Profile) -> Iterator[str]:
    whole, cpu = profile.run.whole, profile.cpu_seconds
    if any(loop.cpu_share for loop in whole.loops):
        yield "The CPU ran a part of some loops, and the figures leave that part out."
    elif cpu and profile.once is not None and (rest := profile.total - profile.once) > 0:
        yield f"The assumed CPU would take {time_text(cpu)} for the same loops: {_faster(profile.total, cpu)}."
        yield f"Without the first load and one-off copies, the NPU takes {time_text(rest)}: {_faster(rest, cpu)}."
    elif cpu:
        yield f"The assumed CPU would take {time_text(cpu)} for the same loops."
    if whole.is_early and whole.seconds:
        yield "An early release wrote this report. Times follow from its counters, which leave out copies and flushes."
    if not whole.is_detailed:
        yield "It has no routines, sizes, chains or copies. Rebuild the program to get those."


def _faster(npu: float, cpu: float) -> str:
    ratio = max(npu / cpu, cpu / npu)
    if ratio < EVEN:
        return "the two are about even"
    return f"the {'NPU' if npu < cpu else 'CPU'} is {about(ratio, 2)} times as fast"


def _ranks(profile: Profile, most: int | None) -> Iterator[RenderableType]:
    run = profile.run
    if len(run.ranks) < 2 or not profile.total:
        return
    ranks = sorted(run.ranks, key=run.amount_of, reverse=True)
    excess = run.amount_of(ranks[0]) * len(ranks) / profile.total - 1
    yield _text(f"Each rank has its own device. The busiest sets the pace, and has {excess:.0%} more than the mean.")
    table = _columns("<", ">")
    for report in ranks[:most]:
        table.add_row(_text(str(report.path)), _text(_amount(profile, run.amount_of(report))))
    yield _indented(table)
    yield from _left_out(len(ranks[:most]), len(ranks), "rank")


def _left_out(shown: int, count: int, noun: str) -> Iterator[RenderableType]:
    if count > shown:
        yield _text(f"`--all` shows {counted(count - shown, 'more ' + noun)}.", "dim")


def _expenses(profile: Profile, most: int | None, folder: str) -> Iterator[Iterator[RenderableType]]:
    """Copies that have no share are last, and must not be hidden for that."""
    ranked = [each for each in profile.expenses if each.amount is not None]
    shown = [*ranked[:most], *[each for each in profile.expenses if each.amount is None][:most]]
    first_with: dict[Advice, int] = {}
    for number, expense in enumerate(shown, 1):
        first = first_with.setdefault(expense.advice, number)
        yield _expense(profile, number, expense, expense.advice.text if first == number else f"As for {first}.", folder)
    yield _left_out(len(shown), len(profile.expenses), "expense")


def _expense(profile: Profile, number: int, expense: Expense, advice: str, folder: str) -> Iterator[RenderableType]:
    where = f" in {few(expense.routines)}" if expense.routines else ""
    yield _text(f"{number}. {expense.title.replace(folder, '')}{where}", "bold")
    table = _columns("<", "<")
    table.columns[0].min_width, table.columns[0].no_wrap = len("alone due to"), True
    rows = {
        "takes": _takes(profile, expense),
        "ran": expense.facts,
        "limited by": expense.limit_words,
        "arithmetic": _arithmetic(expense.members),
        "arrays": _arrays(expense.arrays),
        "ended by" if expense.kind == "chain" else "alone due to": _endings(expense.endings),
    }
    for label, text in rows.items():
        if text:
            table.add_row(_text(label, "dim"), _text(text.replace(folder, "")))
    table.add_row(_text("advice", "dim"), _text(advice.replace(folder, ""), "green" if expense.advice.change else ""))
    yield _indented(table, 3)


def _takes(profile: Profile, expense: Expense) -> str:
    share = profile.share(expense)
    if expense.amount is None or share is None:
        return f"{time_text(expense.seconds.total)} of the host's time" if expense.seconds else ""
    has_cpu = expense.cpu_seconds and profile.run.measure is Measure.SECONDS
    cpu = f"; the assumed CPU would take {time_text(expense.cpu_seconds or 0)}" if has_cpu else ""
    return f"{_amount(profile, expense.amount)}, {share:.0%}{cpu}"


def _arithmetic(members: Sequence[ChainMember]) -> str:
    busiest = [each for each in members[:MOST_IN_A_ROW] if each.arithmetic >= 0.005 and len(members) > 1]
    return "; ".join(f"{each.arithmetic:.0%} at {_where(each.loop)}" for each in busiest)


def _where(loop: LoopRuns) -> str:
    return f"{loop.position} in {loop.routine}" if loop.routine else str(loop.position)


def _arrays(arrays: Sequence[ChainArray]) -> str:
    uses = {
        "loads": [each.name for each in arrays if each.loaded],
        "stores": [each.name for each in arrays if each.stored],
        "keeps on the chip": [each.name for each in arrays if each.stays_on_chip],
    }
    return "; ".join(f"{use} {few(names)}" for use, names in uses.items() if names)


def _endings(endings: Sequence[Ending]) -> str:
    return "; ".join(each.words + f" ({each.count:,} times)" * (each.count > 1) for each in endings[:MOST_IN_A_ROW])


def _on_host(profile: Profile, most: int | None, folder: str) -> Iterator[RenderableType]:
    if not profile.on_host:
        return
    yield _text("These ran on the CPU, which no figure above counts:", "bold")
    table = _columns("<", ">", "<")
    for loop in profile.on_host[:most]:
        table.add_row(
            _text(_where(loop).removeprefix(folder)), _text(counted(loop.host_runs, "run")), _text(loop.reason or "")
        )
    yield _indented(table)
    yield from _left_out(len(profile.on_host[:most]), len(profile.on_host), "loop")
