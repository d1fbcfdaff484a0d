"""An evaluation's plots."""

import io
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tubeseg.core.findings import Calibration
from tubeseg.core.reports.evaluation.tables import Report


def plots(report: Report) -> Iterator[tuple[str, bytes]]:
    """Yield each plot's title and PNG."""
    doubt, pixels = report["uncertainty"], report["pixels"]
    drawings: list[tuple[Callable[[Axes, Report], None], Report]] = []
    if doubt["points"]:
        drawings += [(_distances, doubt), (_errors, doubt)]
    if pixels:
        drawings.append((_precision_and_recall, pixels))
    for draw, part in drawings:
        figure, picture = Figure((4.6, 3.7), layout="constrained"), io.BytesIO()
        axes = figure.add_subplot()
        draw(axes, part)
        figure.savefig(picture, format="png", dpi=130)
        yield axes.get_title(), picture.getvalue()


def _column(records: list[Report], key: str) -> np.ndarray:
    return np.array([record[key] for record in records])


def _distances(axes: Axes, doubt: Report) -> None:
    axes.set(title="Tip to carina", xlabel="labelled (mm)", ylabel="found (mm)")
    axes.axline((0, 0), slope=1, color="grey", linewidth=1)
    axes.axvline(doubt["too_low_mm"], color="firebrick", linestyle=":")
    axes.axhline(doubt["too_low_mm"], color="firebrick", linestyle=":")
    axes.scatter(_column(doubt["points"], "labelled_mm"), _column(doubt["points"], "found_mm"), s=14)


def _errors(axes: Axes, doubt: Report) -> None:
    axes.set(title="Error against confidence", xlabel="confidence", ylabel="distance error (mm)")
    confidences = _column(doubt["points"], "confidence")
    errors_mm = abs(_column(doubt["points"], "found_mm") - _column(doubt["points"], "labelled_mm"))
    axes.scatter(confidences, errors_mm, s=10, color="silver", label="films")
    axes.scatter(_column(doubt["bins"], "confidence"), _column(doubt["bins"], "mean_mm"), label="binned means")
    if doubt["fit"]:
        span = np.linspace(confidences.min(), confidences.max())
        axes.plot(span, Calibration.from_dict(doubt["fit"]).uncertainty_mm(span), color="firebrick", label="fitted U")
    axes.legend()


def _precision_and_recall(axes: Axes, pixels: Report) -> None:
    axes.set(title="Pixel precision and recall", xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1))
    curve = [point for point in pixels["curve"] if None not in point.values()]
    axes.plot(_column(curve, "recall"), _column(curve, "precision"), marker="o")
