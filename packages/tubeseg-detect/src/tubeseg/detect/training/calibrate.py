"""Fitting a detector's uncertainty to its errors on labelled films."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Calibration
from tubeseg.core.labels import Label
from tubeseg.core.support.errors import TubesegError
from tubeseg.detect.detector import LandmarkDetector
from tubeseg.detect.training.augment import degrade, random_pose
from tubeseg.detect.weights.storage import amend_header

DEGRADED_COPIES = 4


def _with_copies(label: Label, copies: int, rng: np.random.Generator) -> Iterator[tuple[Radiograph, Label]]:
    film = label.read_film()
    if film.spacing_problem or film.is_child:
        return
    yield film, label
    upright = film.upright_frame(560)
    film, label = film.resampled(upright), label.moved(upright)
    for _ in range(copies):
        pose = random_pose(rng, film.shape, 1, mirror_share=0)
        posed = film.resampled(pose)
        yield Radiograph(degrade(rng, posed.pixels), posed.spacing), label.moved(pose)


def fit_calibration(detector: LandmarkDetector, labels: Sequence[Label], *, copies: int = 0) -> Calibration:
    """Fit to the adults that have both landmarks and a spacing, and to degraded `copies` of each."""
    rng, confidences, errors = np.random.default_rng(0), [], []
    for original in (label for label in labels if label.ett_tip and label.carina):
        for film, label in _with_copies(original, copies, rng):
            found = detector(film)
            if len(found) == 2 and film.spacing and label.carina and label.ett_tip:
                rows = (found["carina"].row - found["ett_tip"].row) - (label.carina.row - label.ett_tip.row)
                errors.append(rows * film.spacing.row_mm)
                confidences.append(min(mark.confidence for mark in found.values()))
    return Calibration.fit(confidences, errors, detector=detector.identity)


def calibrate_weights(weights: Path, labels: Sequence[Label], device: str) -> str:
    """Store a calibration in `weights`, and say what was done.

    Degraded copies stand in for other hospitals' films, and give the curve its doubtful end.
    """
    try:
        detector = LandmarkDetector.pretrained(weights, device=device)
        calibration = fit_calibration(detector, labels, copies=DEGRADED_COPIES)
    except TubesegError as error:
        return (
            f"Not calibrated on the val split ({error}). Verdicts stay indeterminate until you run tubeseg calibrate."
        )
    amend_header(weights, "detector", calibration=replace(calibration, detector=detector.identity).to_dict())
    return describe(calibration)


def describe(fit: Calibration) -> str:
    """The constants in one line."""
    return (
        f"U = {fit.alpha_mm:.1f} + {fit.beta_mm:.1f} exp(-{fit.gamma:.1f} C) mm; "
        f"90% interval ± {fit.interval_factor:.2f} U; from {fit.films} measurements."
    )
