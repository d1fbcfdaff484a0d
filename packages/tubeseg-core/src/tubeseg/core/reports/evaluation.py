"""An evaluation as tables, and as a page with plots."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tubeseg.core.findings import Calibration
from tubeseg.core.reports.wording import VERDICTS
from tubeseg.core.support.files import write_json

Report = Mapping[str, Any]
Table = list[Sequence[object]]


def _number(value: float | None, interval: Sequence[float] | None = None, digits: int = 1) -> str:
    if value is None:
        return "-"
    return f"{value:.{digits}f}" + (f" ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})" if interval else "")


def _share(part: Report) -> str:
    return f"{part['count']}/{part['of']} ({part['share']:.0%})" if part["of"] else "-"


def _differences(part: Report) -> list[str]:
    mean, bias = (_number(part[f"{name}_mm"], part[f"{name}_interval_mm"]) for name in ("mean", "bias"))
    return [mean, _number(part["median_mm"]), bias]


def _retrieval(part: Report) -> list[str]:
    return [_number(part[name], digits=3) for name in ("precision", "recall", "f")]


def evaluation_tables(report: Report) -> Iterator[tuple[str, Table]]:
    """Yield each table's title and rows, of which the first is the heading."""
    sizes = ("mean (95% interval)", "median", "bias (95% interval)")
    yield "Films", [[name.replace("_", " ") for name in report["films"]], list(report["films"].values())]

    rows: Table = [("", "found", *sizes, "constant answer")]
    for name, part in report["errors"].items():
        rows.append((name, _share(part["found"]), *_differences(part), _number(report["constant_answer_mm"][name])))
    yield "Vertical error in mm, on adults with a spacing", rows

    if report["groups"]:
        rows = [(report["group_by"], "", "found", *sizes)]
        for group, errors in report["groups"].items():
            rows += [(group, name, _share(part["found"]), *_differences(part)) for name, part in errors.items()]
        yield f"Vertical error in mm, by {report['group_by']}", rows

    rows = [("films", "placement verdict", "no_tube")]
    rows += [(name, *map(_share, part.values())) for name, part in report["presence"]["films"].items()]
    yield f"Is there a tube? AUC {_number(report['presence']['auc'], digits=3)}", rows

    names = [*VERDICTS, "unread"]
    rows = [(band, *(counts.get(name, 0) for name in names)) for band, counts in report["verdicts_by_depth"].items()]
    yield "Verdicts by labelled distance", [("", *names), *rows]

    cells = ("true_positive", "false_negative", "false_positive", "true_negative")
    rows = [("", *(cell.replace("_", " ") for cell in cells), "sensitivity", "specificity")]
    for name, part in report["too_low"].items():
        rows.append((name, *(part[cell] for cell in cells), _share(part["sensitivity"]), _share(part["specificity"])))
    yield "Too low (under 20 mm)", rows

    doubt, fit = report["uncertainty"], report["uncertainty"]["fit"]
    curve = "{alpha_mm:.1f} + {beta_mm:.1f} exp(-{gamma:.1f} C)".format(**fit) if fit else "-"
    rows = [(_share(doubt["interval_coverage"]), _share(doubt["within_uncertainty"]), curve)]
    yield "Uncertainty", [("inside the 90% interval", "within U", "U refitted here, mm"), *rows]

    if report["agreement"]:
        rows = [(name, part["films"], *_differences(part)) for name, part in report["agreement"].items()]
        yield "Difference between the two label files in mm", [("", "films", *sizes), *rows]

    lines = report["centerlines"]
    if lines["films"]:
        parts = {"overall": lines["overall"], **lines["by_type"]}
        rows = [(name, part["devices"], *_retrieval(part)) for name, part in parts.items()]
        yield (
            f"Centrelines within 3 mm, on {lines['films']} films",
            [("", "devices", "precision", "recall", "F"), *rows],
        )
    if lines["empty_films_left_empty"]["of"]:
        yield "Films with no catheter", [("no device reported",), (_share(lines["empty_films_left_empty"]),)]
    if pixels := report["pixels"]:
        rows = [(point["threshold"], *_retrieval(point)) for point in pixels["curve"]]
        rows.append(("adaptive", *_retrieval(pixels["adaptive"])))
        yield f"Pixels, on {pixels['films']} films", [("threshold", "precision", "recall", "F"), *rows]


def _plots(report: Report) -> Iterator[Any]:
    from matplotlib.figure import Figure

    def axes(title: str, xlabel: str, ylabel: str) -> Any:
        return Figure((4.6, 3.7), layout="constrained").add_subplot(title=title, xlabel=xlabel, ylabel=ylabel)

    doubt = report["uncertainty"]
    if doubt["points"]:
        labelled, found, confidence = np.array([list(point.values()) for point in doubt["points"]]).T
        plot = axes("Tip to carina", "labelled (mm)", "found (mm)")
        plot.axline((20, 20), slope=1, color="grey", linewidth=1)
        plot.axvline(20, color="firebrick", linestyle=":")
        plot.axhline(20, color="firebrick", linestyle=":")
        plot.scatter(labelled, found, s=14)
        yield plot

        plot = axes("Error against confidence", "confidence", "distance error (mm)")
        plot.scatter(confidence, abs(found - labelled), s=10, color="silver", label="films")
        plot.scatter(*np.array([list(part.values()) for part in doubt["bins"]]).T, label="binned means")
        if doubt["fit"]:
            span = np.linspace(confidence.min(), confidence.max())
            plot.plot(
                span,
                Calibration.from_dict(doubt["fit"]).uncertainty_mm(span),
                color="firebrick",
                label="fitted U",
            )
        plot.legend()
        yield plot
    if report["pixels"]:
        plot = axes("Pixel precision and recall", "recall", "precision")
        curve = [(p["recall"], p["precision"]) for p in report["pixels"]["curve"] if None not in p.values()]
        plot.plot(*np.reshape(curve, (-1, 2)).T, marker="o")
        plot.set(xlim=(0, 1), ylim=(0, 1))
        yield plot


def write_evaluation(report: Report, out: Path) -> None:
    """Write evaluation.json and a self-contained evaluation.html."""
    from tubeseg.core.reports.pages import write_page

    write_json(out / "evaluation.json", report)
    plots = {}
    for plot in _plots(report):
        plot.figure.savefig(picture := io.BytesIO(), format="png", dpi=130)
        plots[plot.get_title()] = base64.b64encode(picture.getvalue()).decode()
    write_page(
        out / "evaluation.html",
        "evaluation.html",
        tables=evaluation_tables(report),
        plots=plots,
        split=report["split"],
    )
