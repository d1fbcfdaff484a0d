"""The calibration that training stores with a detector's weights."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Calibration
from tubeseg.core.labels import Label
from tubeseg.core.support.errors import TubesegError
from tubeseg.detect.calibration.films import measure, usable_films
from tubeseg.detect.calibration.report import describe
from tubeseg.detect.detector import LandmarkDetector
from tubeseg.detect.training.augment import degrade, random_pose
from tubeseg.detect.weights.files import amend_header
from tubeseg.detect.weights.trained_on import read_trained_on

DEGRADED_COPIES = 4
COPY_SIDE_PX = 1024


def calibrate_weights(weights: Path, labels: Sequence[Label], device: str) -> str:
    """Store a calibration in `weights`, and say what was done.

    Degraded copies stand in for other hospitals' films, and give the curve its doubtful end. No bias is
    fitted: these labels come from the readers whom the network has just learnt from.
    """
    try:
        detector = LandmarkDetector.pretrained(weights, device=device)
        calibration = _fit(detector, labels, read_trained_on(weights))
    except TubesegError as error:
        return (
            f"Not calibrated on the val split ({error}). Verdicts stay indeterminate until you run tubeseg calibrate."
        )
    amend_header(weights, "detector", calibration=calibration.to_dict())
    return describe(calibration)


def _fit(detector: LandmarkDetector, labels: Sequence[Label], trained_on: Sequence[str]) -> Calibration:
    rng = np.random.default_rng(0)
    confidences, errors, films = [], [], []
    for number, (film, label) in enumerate(usable_films(labels, trained_on, Counter())):
        real = measure(detector(film), film, label)
        if real is None:
            continue
        copies = [measure(detector(copy), copy, moved) for copy, moved in _degraded_copies(film, label, rng)]
        for measurement in filter(None, [real, *copies]):
            confidences.append(measurement.confidence)
            errors.append(measurement.error_mm)
            films.append(number)
    return Calibration.fit(confidences, errors, films=films, detector=detector.identity)


def _degraded_copies(film: Radiograph, label: Label, rng: np.random.Generator) -> Iterator[tuple[Radiograph, Label]]:
    upright = film.upright_frame(COPY_SIDE_PX)
    film, label = film.resampled(upright), label.moved(upright)
    for _ in range(DEGRADED_COPIES):
        pose = random_pose(rng, film.shape, 1, mirror_share=0)
        posed = film.resampled(pose)
        yield Radiograph(degrade(rng, posed.pixels), posed.spacing), label.moved(pose)
