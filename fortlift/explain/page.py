"""The explanations as one HTML page that needs no other file."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import jinja2
from markupsafe import Markup

from fortlift import __version__
from fortlift.explain import facts, highlight, listing, overview
from fortlift.explain.explanation import Explanation, Offload, Pace, Realization
from fortlift.explain.overview import Entry
from fortlift.explain.pictures import svg
from fortlift.explain.pictures.graph import graph_picture
from fortlift.explain.pictures.memory import memory_picture
from fortlift.explain.pictures.mesh import mesh_picture
from fortlift.explain.pictures.roofline import roofline_picture
from fortlift.explain.pictures.timeline import timeline_picture
from fortlift.explain.words import about, counted, listed
from fortlift.progress import step
from fortlift.tensor.graph import Graph

MOST_COMPARED = 40  # loops with a plan; each other strategy takes as long as planning the whole program did
MOST_PLAIN = 500_000  # characters in the loops' views; those beyond are packed, and unpacked when they are shown
LONGEST_TITLE = 80


@dataclass(frozen=True)
class _Choice:
    """A setting of the switch. Those that come to the same plan share the panel of the first, their `twin`.

    Each has its own payoff, since an option may also rule out chains.
    """

    name: str
    flags: str
    built: Realization | None
    panel: int | None
    twin: str | None = None
    refusal: str | None = None

    @property
    def has_a_panel(self) -> bool:
        return bool(self.built and not self.twin)


@dataclass(frozen=True)
class _Article:
    plain: Markup
    packed: str = ""


def as_page(explanations: Sequence[Explanation], title: str) -> str:
    entries = overview.entries_of(explanations)
    page = _templates().get_template("page.html.jinja")
    return page.render(
        title=title if len(title) <= LONGEST_TITLE else overview.extent_of(entries),
        entries=entries,
        articles=zip(entries, _articles(entries), strict=True),
        has_a_report=any(entry.has_a_report for entry in entries),
        kinds=overview.kinds_among(entries),
        chains=facts.chains(explanations),
        entry_at={entry.loop.position: entry for entry in reversed(entries)},
        summary=facts.summary(explanations)[0],
        premises=facts.premises(explanations),
        version=__version__,
    )


def _articles(entries: Sequence[Entry]) -> Iterator[_Article]:
    template, room = _templates().get_template("loop.html.jinja"), MOST_PLAIN
    compares = sum(entry.has_a_plan for entry in entries) <= MOST_COMPARED
    leaders = {entry.loop.position: entry for entry in entries if not entry.loop.fused_into}
    for entry in entries:
        loop = entry.loop
        with step(f"drawing {loop.position}"):
            choices = _choices(loop.offload, compares) if loop.offload and entry.has_a_plan else []
            leader = leaders.get(loop.fused_into) if loop.fused_into else None
            text = template.render(entry=entry, choices=choices, compares=compares, leader=leader)
        room -= len(text)
        yield _Article(Markup(text)) if room >= 0 else _Article(Markup(), _packed(text))


def _packed(text: str) -> str:
    return base64.b64encode(zlib.compress(text.encode())).decode()


def _choices(offload: Offload, compares: bool) -> list[_Choice]:
    choices = [_Choice("As built", "", offload.built, 0)]
    for other in offload.alternatives() if compares else ():
        if not other.built:
            choices.append(_Choice(other.name, other.flags, None, None, refusal=other.refusal))
        elif twin := next(
            (each for each in choices if each.built and each.built.launches == other.built.launches), None
        ):
            choices.append(_Choice(other.name, other.flags, other.built, twin.panel, twin=twin.name))
        else:
            choices.append(_Choice(other.name, other.flags, other.built, len(choices)))
    return choices


def _rivals(choices: Sequence[_Choice], own: Realization, launch: int) -> list[tuple[str, Pace]]:
    others = ((each.name, each.built) for each in choices if each.has_a_panel and each.built is not own)
    return [
        (name, built.launches[launch].pace)
        for name, built in others
        if built and len(built.launches) == len(own.launches)
    ]


def _costs(loop: Explanation, built: Realization) -> list[facts.Row]:
    """A report speaks only of the plan that was built. Its chains come last, since they can be many."""
    estimate = ("estimate", tuple(facts.estimate_text(launch.pace) for launch in built.launches))
    if not loop.offload or built is not loop.offload.built:
        return [estimate, *facts.payoff_rows(built)]
    of_the_run = facts.run_rows(loop)
    return [estimate, *of_the_run[:1], *facts.payoff_rows(loop), *of_the_run[1:]]


def _axes(graph: Graph) -> str:
    groups = (("parallel along", graph.parallel), ("in order along", graph.serial))
    return "; ".join(f"{words} {listed(axis.name for axis in axes)}" for words, axes in groups if axes) or "once"


def _is_unchanged(offload: Offload) -> bool:
    return [program.graphs for program in offload.before] == [offload.after.graphs]


def _passes(offload: Offload) -> str:
    names = ", ".join(dict.fromkeys(offload.after.passes)) or "none"
    return f"{names}; the graph is the same before and after them" if _is_unchanged(offload) else names


def _finish(value: object) -> object:
    """A file's name may hold bytes that are no text."""
    return listing.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fortlift.explain"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finish,
    )
    pictures = (graph_picture, memory_picture, mesh_picture, roofline_picture, timeline_picture, svg.stylesheet)
    words = (about, counted, overview.chain_caption, _costs, _axes, _passes)
    code = (highlight.coloured, highlight.generated, listing.margin, svg.token, svg.tokens)
    helpers = (*pictures, *words, *code, overview.repetitions, _is_unchanged, _rivals)
    templates.globals |= {"facts": facts} | {each.__name__.lstrip("_"): each for each in helpers}
    return templates
