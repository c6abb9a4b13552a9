"""Fills the HTML templates. Every value is escaped."""

from typing import Any

import jinja2

from boxscore.text import printable

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("boxscore.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_ENVIRONMENT.filters["printable"] = printable
_ENVIRONMENT.globals["zip"] = zip


def render(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
