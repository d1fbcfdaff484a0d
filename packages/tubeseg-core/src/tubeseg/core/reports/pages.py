"""Rendering HTML templates."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tubeseg.core.reports.wording import DISCLAIMER
from tubeseg.core.support.files import replacing


def write_page(path: Path, template: str, **context: Any) -> None:
    """Stream a template to `path`, escaping all text."""
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
    )
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(pages.get_template(template).generate(disclaimer=DISCLAIMER, **context))
