"""The templates of generated files."""

from collections.abc import Callable
from typing import Any

import jinja2


def template(package: str, name: str, **filters: Callable[..., Any]) -> jinja2.Template:
    """`name` is a path in the package."""
    loader = jinja2.PackageLoader(package, "")
    templates = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters |= filters
    return templates.get_template(name)
