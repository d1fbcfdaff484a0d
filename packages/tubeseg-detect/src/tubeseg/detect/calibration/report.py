"""What a calibration is, and what it will do to the verdicts, in words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tubeseg.core.findings import Calibration
from tubeseg.detect.calibration.films import Measurement

WORST_FILMS_NAMED = 3


def describe(fit: Calibration) -> str:
    """The constants in one line."""
    return (
        f"U = {fit.alpha_mm:.1f} + {fit.beta_mm:.1f} exp(-{fit.gamma:.1f} C) mm; "
        f"90% interval ± {fit.interval_factor:.2f} U; from {fit.films} films."
    )


def describe_bias(fit: Calibration) -> str:
    """The bias in one line."""
    direction, remedy = ("long", "subtracted") if fit.bias_mm >= 0 else ("short", "added")
    return f"Bias: distances were {abs(fit.bias_mm):.1f} mm too {direction}. That will be {remedy}."


def effect_table(
    measurements: Sequence[Measurement],
    calibrations: Sequence[Calibration | None],
    verdicts: Sequence[Counter[str]],
) -> list[list[object]]:
    """Rows that compare the films before and after. Each of the last two arguments holds the two in that order."""
    confidences = np.array([measurement.confidence for measurement in measurements])
    errors = np.array([measurement.error_mm for measurement in measurements])

    def column(fit: Calibration | None) -> list[str]:
        if fit is None:
            return [f"{np.abs(errors).mean():.1f}", "none", "none"]
        remaining = np.abs(errors - fit.bias_mm)
        reach = fit.interval_factor * fit.uncertainty_mm(confidences)
        return [f"{remaining.mean():.1f}", f"± {np.median(reach):.1f}", str(np.sum(remaining <= reach))]

    titles = ["mean error, mm", "median 90% interval, mm", "labels inside it"]
    rows: list[list[object]] = [[f"On these {len(measurements)} films", "before", "after"]]
    rows += map(list, zip(titles, *map(column, calibrations), strict=True))
    names = sorted(set().union(*verdicts))
    return rows + [[name, *(counts[name] for counts in verdicts)] for name in names]


def lost_verdicts_warning(
    measurements: Sequence[Measurement], fit: Calibration, before: Counter[str], after: Counter[str]
) -> str | None:
    """A warning, if the calibration takes away half of the `good` verdicts or more."""
    if not before["good"] or after["good"] > before["good"] / 2:
        return None
    worst = sorted(measurements, key=lambda measurement: -abs(measurement.error_mm - fit.bias_mm))
    named = ", ".join(f"{film.image} ({film.error_mm:+.0f} mm)" for film in worst[:WORST_FILMS_NAMED])
    return (
        f"with this calibration {after['good']} of these films are good, where {before['good']} were. "
        f"On few films the largest errors set the interval: check the labels of {named}, and label more films."
    )
