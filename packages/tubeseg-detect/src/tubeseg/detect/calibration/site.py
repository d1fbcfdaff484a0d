"""The bias and spread of a detector's errors at one site."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import trim_mean

from tubeseg.core.findings.calibration import Calibration, check_enough_films
from tubeseg.detect.calibration.films import Measurement

FILMS_FOR_A_NEW_CURVE = 50
TRIMMED_SHARE = 0.2  # at each end, so that a few tips on the wrong tube do not move the bias


def why_not_narrower(measurements: Sequence[Measurement]) -> str | None:
    """Why these films can show that the interval must be wider, but not that it may be narrower."""
    own_labels = sum(measurement.is_own_label for measurement in measurements)
    if own_labels:
        return f"on {own_labels} films a label is the detector's own point, which hides its small errors"
    if len(measurements) < FILMS_FOR_A_NEW_CURVE:
        return f"that takes {FILMS_FOR_A_NEW_CURVE} films"
    return None


def fit_site(measurements: Sequence[Measurement], before: Calibration | None, detector: str) -> Calibration:
    """Fit the bias, and then the spread about it. `before` is the calibration stored with the weights."""
    check_enough_films(len(measurements))
    confidences = [measurement.confidence for measurement in measurements]
    errors = np.array([measurement.error_mm for measurement in measurements])
    tip_errors = [measurement.tip_error_mm for measurement in measurements]

    # Each film is compared with the bias of the others, so that the interval allows for the bias's own error.
    residuals = [error - trim_mean(np.delete(errors, film), TRIMMED_SHARE) for film, error in enumerate(errors)]
    if before and why_not_narrower(measurements):
        spread = before.widened(confidences, residuals)
    else:
        spread = Calibration.fit(confidences, residuals)
    return replace(
        spread,
        detector=detector,
        bias_mm=float(trim_mean(errors, TRIMMED_SHARE)),
        tip_bias_mm=float(trim_mean(tip_errors, TRIMMED_SHARE)),
    )
