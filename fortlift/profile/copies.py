"""Finds the data that is copied again and again, and says how to copy it once."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from fortlift.diagnostics import Position
from fortlift.explain.words import counted
from fortlift.profile.model import Advice, Expense, Measure, ProfiledRun, bytes_text, few, places
from fortlift.report import Copies, Seconds

SCALAR_BYTES = 16  # so little is a scalar or a reduction's result, which has to travel


def expenses_of_copies(run: ProfiledRun) -> Iterator[Expense]:
    arrays = [each for each in run.whole.copies if each.bytes > SCALAR_BYTES * each.count]
    explicit = [each for each in arrays if each.construct in ("update", "always")]
    for copies in _grouped(explicit, lambda each: each.position):
        if any(run.recurs(_count(same)) for same in _grouped(copies, lambda each: (each.variable, each.direction))):
            yield _expense(run, "updates", copies, _advice_on_updates(run, copies))
    maps = [each for each in arrays if each.construct not in ("update", "always")]
    repeated = [same for same in _grouped(maps, lambda each: each.variable) if _is_mapped_again(run, same)]
    for variables in _sharing_directives(repeated):
        yield _expense(run, "maps", [each for same in variables for each in same], _advice_on_maps(run, variables))


def _grouped(copies: Iterable[Copies], key: Callable[[Copies], Hashable]) -> list[list[Copies]]:
    groups: dict[Hashable, list[Copies]] = {}
    for each in copies:
        groups.setdefault(key(each), []).append(each)
    return list(groups.values())


def _count(copies: Iterable[Copies], *directions: str) -> int:
    return sum(each.count for each in copies if not directions or each.direction in directions)


def _is_mapped_again(run: ProfiledRun, copies: Sequence[Copies]) -> bool:
    """A dummy's name may stand for many arrays, so a few maps of it count only if their values show that it is one."""
    return bool(_resent(copies)) or run.recurs(_count(copies, "to", "fill"))


def _sharing_directives(variables: Iterable[list[Copies]]) -> list[list[list[Copies]]]:
    """One `target data` serves the variables that are mapped together, even through others."""
    groups: list[list[list[Copies]]] = []
    for copies in variables:
        own = {each.position for each in copies}
        met = [group for group in groups if any(each.position in own for same in group for each in same)]
        groups = [group for group in groups if not any(group is each for each in met)]
        groups.append([*(same for group in met for same in group), copies])
    return groups


def _expense(run: ProfiledRun, kind: str, copies: Sequence[Copies], advice: Advice) -> Expense:
    size, positions = sum(each.bytes for each in copies), tuple(sorted({each.position for each in copies}))
    seconds = Seconds(copies=size / run.whole.device.host.copy)
    facts = f"{counted(_count(copies), 'time')}, {bytes_text(size)}"
    if unchanged := sum(each.unchanged for each in copies):
        facts += f"; {unchanged:,} of them brought nothing new"
    return Expense(
        kind=kind,
        title=f"{kind} of {few(each.variable for each in copies)} at {places(positions)}",
        amount=seconds.total if run.measure is Measure.SECONDS else None,
        limit="copies",
        limit_words="the host's copying",
        advice=advice,
        seconds=seconds if run.whole.seconds else None,
        facts=facts,
        positions=positions,
    )


def _advice_on_maps(run: ProfiledRun, variables: Sequence[Sequence[Copies]]) -> Advice:
    clauses: dict[str, list[str]] = {}
    for copies in variables:
        kind = "to" * bool(_count(copies, "to")) + "from" * bool(_count(copies, "from"))
        clauses.setdefault(kind or "alloc", []).append(copies[0].variable)
    changed = [copies[0].variable for copies in variables if _arrives_changed(run, copies)]
    if not any(_resent(copies) or _count(copies, "fill") for copies in variables):
        return Advice(
            None,
            f"Every map of {few(copies[0].variable for copies in variables)} brought new values, so `target data` "
            "alone would save little. They could stay only if the host's work on them moved to the device too.",
        )
    maps = " ".join(f"map({kind}: {', '.join(names)})" for kind, names in clauses.items())
    text = (
        f"Put `!$omp target data {maps}` around the loop or the calls that reach these maps. Within it, add a "
        "`target update` wherever the host reads or changes one of those."
    )
    return Advice("target_data", text + (f" It does seem to change {few(changed)}." if changed else ""))


def _resent(copies: Iterable[Copies]) -> int:
    return sum(each.unchanged for each in copies if each.direction == "to")


def _arrives_changed(run: ProfiledRun, copies: Sequence[Copies]) -> bool:
    """Whether more maps brought new values than each rank's first."""
    return _count(copies, "to") - _resent(copies) > (0 if _count(copies, "fill") else len(run.ranks))


def _advice_on_updates(run: ProfiledRun, copies: Sequence[Copies]) -> Advice:
    place, is_update = copies[0].position, copies[0].construct == "update"
    by_variable = sorted(_grouped(copies, lambda each: (each.variable, each.direction)), key=_bytes, reverse=True)
    for same in by_variable:
        count, unchanged = _count(same), sum(each.unchanged for each in same)
        if 2 * unchanged > count:
            side = "the host has changed" if same[0].direction == "to" else "a loop has changed"
            how = f"Update {same[0].variable}" if is_update else f"Drop `always`, and update {same[0].variable}"
            return Advice(
                "needless_update",
                f"{unchanged:,} of the {count:,} copies of {same[0].variable} at {place} brought nothing new. "
                f"{how} only when {side} it.",
            )
    return rarer_update(by_variable[0][0].variable, place, by_variable[0][0].direction)


def _bytes(copies: Iterable[Copies]) -> int:
    return sum(each.bytes for each in copies)


def rarer_update(variable: str, place: Position, direction: str) -> Advice:
    verb = "changes" if direction == "to" else "reads"
    return Advice(
        "rarer_update",
        f"If the host {verb} {variable} only in some steps, copy it at {place} only in those. If it does so in every "
        "step, that work must move to the device, or nothing would help.",
    )
