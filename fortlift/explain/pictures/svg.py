"""The few elements that the pictures are drawn with. All text is escaped here, and pictures.css has the colours."""

import re
import zlib
from collections.abc import Iterable
from importlib.resources import files

from markupsafe import Markup, escape

from fortlift.diagnostics import Position
from fortlift.explain.listing import printable

FONT_SIZE = 14
CHARACTER_WIDTH = 8.5  # of the monospaced font, or a little more

Value = str | float | None
Point = tuple[float, float]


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
        *parts,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        width=round(width),
        height=round(height),
        role="img",
        class_="picture",
    )


def stylesheet() -> Markup:
    return Markup(files(__package__).joinpath("pictures.css").read_text(encoding="utf-8"))


def standalone(drawn: str) -> str:
    """The picture as a file of its own, in the light colours."""
    rules = re.sub(r"light-dark\((#\w+), #\w+\)", r"\1", stylesheet())
    return f"{str(drawn).removesuffix('</svg>')}<style>{rules}</style></svg>"


def text(x: float, y: float, words: str, style: str | None = None) -> Markup:
    """The text is centred on y, and on x unless `style` has `start` or `end` among its classes."""
    return element("text", words, x=x, y=y + 0.35 * FONT_SIZE, class_=style)


def box(x: float, y: float, width: float, height: float, kind: str, radius: float = 5, **attributes: Value) -> Markup:
    return element("rect", x=x, y=y, width=width, height=height, rx=radius, class_=kind, **attributes)


def path(points: Iterable[Point], kind: str, width: float = 1.5, **attributes: Value) -> Markup:
    return element("path", d=f"M{_spelled(points)}", class_=kind, stroke_width=width, **attributes)


def arrow(points: list[Point], kind: str, width: float = 1.5) -> Markup:
    """The head is drawn, since a marker needs an id, and a page holds many pictures."""
    (from_x, from_y), (x, y) = points[-2:]
    length = max(abs(x - from_x), abs(y - from_y), 1e-9)
    along, down = (x - from_x) / length, (y - from_y) / length
    corners = [(x, y), *((x - 6 * along + side * down, y - 6 * down + side * along) for side in (-3.5, 3.5))]
    head = element("polygon", points=_spelled(corners), class_=kind)
    return path([*points[:-1], (x - 4 * along, y - 4 * down)], kind, width) + head


def _spelled(points: Iterable[Point]) -> str:
    return " ".join(f"{round(x, 1):g},{round(y, 1):g}" for x, y in points)


def linked(role: str, origins: Iterable[Position], tip: str, *parts: Markup) -> Markup:
    """Parts that light up with the statements that they come from. `role` says what the page counts them as."""
    return element("g", element("title", tip), *parts, class_=role, data_at=tokens(origins))
