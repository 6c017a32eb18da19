"""The levels of the compiler, as text for a terminal and as pictures for a notebook."""

import base64
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Literal, get_args

from fortlift.diagnostics import FortliftError
from fortlift.explain.explanation import Explanation, Offload
from fortlift.explain.page import as_page
from fortlift.explain.pictures.graph import graph_picture
from fortlift.explain.pictures.memory import memory_picture
from fortlift.explain.pictures.mesh import mesh_picture
from fortlift.explain.pictures.roofline import roofline_picture
from fortlift.explain.pictures.svg import standalone
from fortlift.explain.pictures.timeline import timeline_picture
from fortlift.explain.terminal import Screen, as_text

Level = Literal["nest", "tensor", "plan", "loops", "hlaie", "kernel", "host"]

_NOTHING = "No loop is launched on the device; show() says why."
_FRAME = "width: 100%; height: 80vh; min-height: 600px; border: 1px solid #c3cad4; background: white"


@dataclass(frozen=True)
class _Figure:
    caption: str
    svg: str

    @property
    def html(self) -> str:
        """As an image, since a notebook that is not trusted drops inline SVG."""
        data, caption = base64.b64encode(self.svg.encode()).decode(), escape(self.caption)
        image = f'<img src="data:image/svg+xml;base64,{data}" alt="{caption}" style="max-width: 100%">'
        return f'<div style="display: inline-block; vertical-align: top; margin: 8px"><div>{caption}</div>{image}</div>'


class LevelView:
    """Prints as text, and is a picture in a notebook."""

    def __init__(self, text: str, figures: Sequence[_Figure] = (), page: Callable[[], str] | None = None) -> None:
        self.text = text
        self.pictures = [figure.svg for figure in figures]
        self._figures, self._page = figures, page

    @cached_property
    def html(self) -> str:
        if self._page:
            return self._page()
        listing = f"<pre>{escape(self.text)}</pre>"
        pictures = "".join(figure.html for figure in self._figures)
        return f"{pictures}<details><summary>As text</summary>{listing}</details>" if pictures else listing

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        """A whole page has styles and a script of its own, which must not reach the notebook's."""
        if self._page:
            return f'<iframe srcdoc="{escape(self.html)}" sandbox="allow-scripts" style="{_FRAME}"></iframe>'
        return self.html


def snapshot(files: Iterable[str], texts: Mapping[str, str]) -> dict[str, bytes]:
    """The sources as they were compiled, since they may be edited before anyone looks."""
    on_disk = {file: Path(file).read_bytes() for file in files if os.path.isfile(file)}
    return on_disk | {name: text.encode("utf-8", "replace") for name, text in texts.items()}


def whole_view(loops: Sequence[Explanation]) -> LevelView:
    title = ", ".join(dict.fromkeys(loop.position.file.rpartition("/")[2] for loop in loops))
    return LevelView(as_text(loops, Screen()), page=lambda: as_page(loops, title))


def level_view(level: Level, loops: Sequence[Explanation], emit: Callable[[str], str]) -> LevelView:
    """`emit` gives the text of `fortlift compile --emit`."""
    if level not in get_args(Level):
        raise FortliftError(f"there is no level {level!r}; the levels are {', '.join(get_args(Level))}")
    offloads = [(loop.position, loop.offload) for loop in loops if loop.offload and not loop.fused_into]
    offloads = [(place, offload) for place, offload in offloads if offload.built.launches]
    if level == "kernel":
        return LevelView("\n\n".join(offload.built.code["kernel"] for _, offload in offloads) or _NOTHING)
    figures = [
        _Figure(f"{place}: {caption}", standalone(svg))
        for place, offload in offloads
        for caption, svg in _pictures(level, offload)
    ]
    return LevelView(emit(level) or _NOTHING, figures)


def _pictures(level: Level, offload: Offload) -> Iterator[tuple[str, str]]:
    for graph in offload.after.graphs if level == "tensor" else ():
        yield "tensor graph", graph_picture(graph, offload.after.names)
    for launch in offload.built.launches:
        if launch.mesh and level in ("plan", "hlaie"):
            yield "mesh and streams", mesh_picture(launch.mesh)
        if level == "plan":
            yield "memory", memory_picture(launch.memories)
            yield "roofline, estimated", roofline_picture(launch.pace)
            yield "timeline, estimated", timeline_picture(launch.pace)
