"""evaluation.json and evaluation.html."""

import base64
from pathlib import Path

from tubeseg.core.reports.evaluation.tables import Report, evaluation_tables
from tubeseg.core.reports.wording import DISCLAIMER
from tubeseg.core.support.files import replacing, write_json


def write_evaluation(report: Report, out: Path) -> None:
    """Write evaluation.json and a self-contained evaluation.html."""
    write_json(out / "evaluation.json", report)

    from jinja2 import Environment, PackageLoader, StrictUndefined

    from tubeseg.core.reports.evaluation.plots import plots

    templates = Environment(loader=PackageLoader("tubeseg.core.reports"), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("evaluation.html").render(
        disclaimer=DISCLAIMER,
        tables=evaluation_tables(report),
        plots={title: base64.b64encode(picture).decode() for title, picture in plots(report)},
        split=report["split"],
    )
    with replacing(out / "evaluation.html") as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")
