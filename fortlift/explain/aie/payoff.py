"""Whether a loop pays on the AIE array, in words."""

import math
from collections.abc import Iterator, Mapping, Sequence

from fortlift.decompose.aie.payoff import AT_BEST, EVEN, Balance, Run, Surroundings, balance, payoff
from fortlift.decompose.aie.plan import Plan
from fortlift.devices import LAPTOP_CPU, PHOENIX
from fortlift.explain.aie.pace import extents_for
from fortlift.explain.explanation import PayoffAccount
from fortlift.explain.graphs import has_fixed_size
from fortlift.explain.words import about, counted, duration, listed
from fortlift.tensor.graph import Axis

PREMISE = (
    f"Payoff is against an assumed laptop CPU ({LAPTOP_CPU.cores} cores, {LAPTOP_CPU.hertz / 1e9:g} GHz, "
    f"{LAPTOP_CPU.bytes_per_second / 1e9:g} GB/s). "
    f"The AIE's clock is {PHOENIX.rates.hertz / 1e9:g} GHz."
)
_PARTS = {
    "kernels": "those cycles",
    "launches": "launching",
    "reconfigurations": "changing designs",
    "first_load": "loading the first design",
    "flushes": "flushes",
    "staging": "staging",
    "copies": "map copies",
}


def payoff_of(
    plans: Sequence[Plan], known: Mapping[Axis, int], surroundings: Surroundings, can_chain: bool
) -> PayoffAccount:
    """For one run, at the size of the estimate. Where that is assumed, it also says from what size the loop pays."""
    runs = [(plan, extents_for(plan, known)) for plan in plans]
    found, is_fixed = balance(runs, surroundings), all(has_fixed_size(plan.graph, known) for plan in plans)
    details = [_sums(found), *_once(found, plans[0], surroundings)]
    if surroundings != AT_BEST:
        eased = ["its data on the device"] * surroundings.maps_data + ["its design loaded"] * bool(surroundings.changes)
        details.append(f"with {listed(eased)}, {_verdict(runs, AT_BEST, is_fixed)[1]}")
    if can_chain:
        details.append("that is alone: it can also run in a chain, which may pay more")
    least, text = _verdict(runs, surroundings, is_fixed)
    pays = found.speedup > EVEN if is_fixed else least is not None
    return PayoffAccount(pays, least, found.speedup, text, PREMISE, tuple(details))


def payoff_of_runs(found: Balance) -> PayoffAccount:
    """For all the runs of a report."""
    text = f"{_word(found.speedup)}: in this run, {_speed(found.speedup)}"
    return PayoffAccount(found.speedup > EVEN, None, found.speedup, text, PREMISE, (_sums(found),))


def _verdict(runs: Sequence[Run], surroundings: Surroundings, is_fixed: bool) -> tuple[int | None, str]:
    speedup = balance(runs, surroundings).speedup
    if is_fixed:
        return None, f"{_word(speedup)}: {_speed(speedup)}"
    found = payoff([plan for plan, _ in runs], surroundings)
    if found.break_even:
        verdict = f"from about {about(found.break_even, 2)} iterations"
    else:
        verdict = "about even, at best" if found.speedup > 1 / EVEN else "no, at any size"
    return found.break_even, f"{verdict}; at the size above, {_speed(speedup)}"


def _word(speedup: float) -> str:
    return "yes" if speedup > EVEN else "about even" if speedup > 1 / EVEN else "no"


def _speed(speedup: float) -> str:
    return f"{about(speedup, 3 if 0.9 < speedup < 1.1 else 2)} times the CPU's speed"


def _sums(found: Balance) -> str:
    parts = ", ".join(f"{duration(found.parts[name])} for {_PARTS[name]}" for name in _PARTS if found.parts.get(name))
    return f"{duration(sum(found.parts.values()))} against the CPU's {duration(found.cpu)}: {parts}"


def _once(found: Balance, plan: Plan, surroundings: Surroundings) -> Iterator[str]:
    """A design that never changes is still loaded at the start."""
    if not surroundings.changes:
        loading = plan.device.rates.reconfiguration / plan.device.rates.hertz
        saved = found.cpu - sum(found.parts.values())
        runs = counted(math.ceil(loading / saved), "such run") if found.speedup > EVEN else None
        back = f", which takes {runs} to win back" if runs else ""
        yield f"the first run also loads the design, in {duration(loading)}{back}"
