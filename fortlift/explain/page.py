"""The explanations as one HTML page that needs no other file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import jinja2
from markupsafe import Markup

from fortlift import __version__
from fortlift.explain import facts, highlight, listing
from fortlift.explain.explanation import Explanation, Offload, Pace, Realization
from fortlift.explain.pictures import svg
from fortlift.explain.pictures.graph import graph_picture
from fortlift.explain.pictures.memory import memory_picture
from fortlift.explain.pictures.mesh import mesh_picture
from fortlift.explain.pictures.roofline import roofline_picture
from fortlift.explain.pictures.timeline import timeline_picture
from fortlift.explain.words import about, listed
from fortlift.progress import step
from fortlift.tensor.graph import Graph


@dataclass(frozen=True)
class _Choice:
    """A setting of the switch. Those that come to the same plan share a panel."""

    name: str
    flags: str
    built: Realization | None
    panel: int | None
    remark: str | None = None


def as_page(explanations: Sequence[Explanation], title: str) -> str:
    loops = []
    for loop in explanations:
        with step(f"comparing the strategies for {loop.position}"):
            has_a_plan = loop.offload and loop.offload.built.launches and not loop.fused_into
            loops.append((loop, _choices(loop.offload) if loop.offload and has_a_plan else []))
    footer = [*facts.summary(explanations), *facts.premises(explanations)]
    return (
        _templates()
        .get_template("page.html.jinja")
        .render(title=title, loops=loops, footer=footer, version=__version__)
    )


def _choices(offload: Offload) -> list[_Choice]:
    choices = [_Choice("As built", "", offload.built, 0)]
    for other in offload.alternatives():
        launches = other.built.launches if other.built else None
        if twin := next((each for each in choices if each.built and each.built.launches == launches), None):
            choices.append(_Choice(other.name, other.flags, twin.built, twin.panel, f"same as “{twin.name}”"))
        else:
            choices.append(
                _Choice(other.name, other.flags, other.built, len(choices) if other.built else None, other.refusal)
            )
    return choices


def _rivals(choices: Sequence[_Choice], own: Realization, launch: int) -> list[tuple[str, Pace]]:
    others = ((each.name, each.built) for each in choices if each.built is not own and not each.remark)
    return [
        (name, built.launches[launch].pace)
        for name, built in others
        if built and len(built.launches) == len(own.launches)
    ]


def _axes(graph: Graph) -> str:
    groups = (("parallel along", graph.parallel), ("in order along", graph.serial))
    return "; ".join(f"{words} {listed(axis.name for axis in axes)}" for words, axes in groups if axes) or "once"


def _is_unchanged(offload: Offload) -> bool:
    return [program.graphs for program in offload.before] == [offload.after.graphs]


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
    pictures = (graph_picture, memory_picture, mesh_picture, roofline_picture, timeline_picture)
    helpers = (
        highlight.coloured,
        highlight.code_lines,
        listing.margin,
        about,
        svg.token,
        svg.tokens,
        _axes,
        _is_unchanged,
        _rivals,
    )
    templates.globals |= {"facts": facts} | {each.__name__.lstrip("_"): each for each in (*pictures, *helpers)}
    return templates
