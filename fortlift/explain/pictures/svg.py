"""The few elements that the pictures are drawn with. All text is escaped here."""

import zlib
from collections.abc import Iterable
from typing import Literal

from markupsafe import Markup, escape

from fortlift.diagnostics import Position
from fortlift.explain.listing import printable

INK, FAINT, RULE, PAPER = "#1b2330", "#566173", "#c3cad4", "#ffffff"
# A line and a fill for each kind of thing. They stay apart for readers who confuse red and green.
COLOURS = {
    "in": ("#0b63b6", "#dcecfb"),
    "out": ("#a3358f", "#f8e3f3"),
    "compute": ("#0a7560", "#dcf3ea"),
    "code": ("#0a7560", "#dcf3ea"),
    "other": ("#566173", "#edf0f4"),
}
FONT_SIZE = 14
CHARACTER_WIDTH = 8.5  # of the monospaced font, or a little more

Value = str | float | None


def token(position: Position) -> str:
    """Names a statement in `data-at`, by which the page finds what to light up."""
    return f"{zlib.crc32(position.file.encode(errors='replace')) % 36**3:x}-{position.line}"


def tokens(origins: Iterable[Position]) -> str | None:
    return " ".join(map(token, sorted(origins))) or None


def element(name: str, *children: Markup | str, **attributes: Value) -> Markup:
    """`stroke_width` is written `stroke-width`, `class_` is `class`, and None leaves an attribute out."""
    values = (
        (key, f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else value)
        for key, value in attributes.items()
    )
    spelled = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"' for key, value in values if value is not None
    )
    inside = "".join(child if isinstance(child, Markup) else escape(printable(child)) for child in children)
    return Markup(f"<{name}{spelled}>{inside}</{name}>" if inside else f"<{name}{spelled}/>")


def picture(width: float, height: float, description: str, parts: Iterable[Markup]) -> Markup:
    return element(
        "svg",
        element("title", description),
        element("rect", width=width, height=height, fill=PAPER),
        *parts,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        width=round(width),
        height=round(height),
        role="img",
        font_family="ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace",
        font_size=FONT_SIZE,
        fill=INK,
    )


def text(
    x: float, y: float, words: str, anchor: Literal["start", "middle", "end"] = "middle", **attributes: Value
) -> Markup:
    """The text is centred on y, rather than standing on it."""
    return element("text", words, x=x, y=y + 0.35 * FONT_SIZE, text_anchor=anchor, **attributes)


def box(x: float, y: float, width: float, height: float, kind: str, radius: float = 5) -> Markup:
    line, fill = COLOURS[kind]
    return element("rect", x=x, y=y, width=width, height=height, rx=radius, fill=fill, stroke=line)


def path(points: Iterable[tuple[float, float]], colour: str, width: float = 1.5, **attributes: Value) -> Markup:
    steps = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return element("polyline", points=steps, fill="none", stroke=colour, stroke_width=width, **attributes)


def arrow(points: list[tuple[float, float]], colour: str, width: float = 1.5) -> Markup:
    """The head is drawn, since a marker needs an id, and a page holds many pictures."""
    (from_x, from_y), (x, y) = points[-2:]
    length = max(abs(x - from_x), abs(y - from_y), 1e-9)
    along, down = (x - from_x) / length, (y - from_y) / length
    corners = [(x, y), *((x - 6 * along + side * down, y - 6 * down + side * along) for side in (-3.5, 3.5))]
    head = element("polygon", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in corners), fill=colour)
    return path([*points[:-1], (x - 4 * along, y - 4 * down)], colour, width) + head


def linked(role: str, origins: Iterable[Position], tip: str, *parts: Markup) -> Markup:
    """Parts that light up with the statements that they come from. `role` says what the page counts them as."""
    return element("g", element("title", tip), *parts, class_=role, data_at=tokens(origins))
