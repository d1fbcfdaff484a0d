"""Which labelled films a calibration may use, and the detector's error on each."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Landmark
from tubeseg.core.labels import Label
from tubeseg.detect.weights.trained_on import fingerprint, is_among

SAME_POINT_PX = 0.1


@dataclass(frozen=True)
class Measurement:
    """The detector against the labels on one film.

    Attributes
    ----------
    error_mm
        By how much its distance from tip to carina is too long.
    tip_error_mm
        How far too high its tip is.
    is_own_label
        Whether a label is the detector's own point, which a reviewer left as it was.
    """

    image: str
    confidence: float
    error_mm: float
    tip_error_mm: float
    is_own_label: bool = False


def usable_films(
    labels: Sequence[Label], trained_on: Sequence[str], left_out: Counter[str]
) -> Iterator[tuple[Radiograph, Label]]:
    """Yield each film that can be measured and is new to the weights. `left_out` counts the others, by reason."""
    seen: set[str] = set()
    for label in labels:
        if not (label.ett_tip and label.carina):
            left_out["without both a tip and a carina"] += 1
            continue
        film = label.read_film()
        identity = fingerprint(film.pixels) + repr(label.ett_tip)
        if is_among(film.pixels, trained_on):
            left_out["that the weights were trained on"] += 1
        elif identity in seen:
            left_out["listed twice"] += 1
        elif film.is_child:
            left_out["of children"] += 1
        elif film.spacing_problem:
            left_out["without a usable spacing"] += 1
        else:
            seen.add(identity)
            yield film, label


def measure(found: Mapping[str, Landmark], film: Radiograph, label: Label) -> Measurement | None:
    """Compare the landmarks that were `found` with the labels. None if either lacks one."""
    tip, carina = found.get("ett_tip"), found.get("carina")
    if not (tip and carina and label.ett_tip and label.carina and film.spacing):
        return None
    tip_error_mm = (label.ett_tip.row - tip.row) * film.spacing.row_mm
    carina_error_mm = (carina.row - label.carina.row) * film.spacing.row_mm
    apart_px = np.linalg.norm(np.subtract([tip.point, carina.point], [label.ett_tip, label.carina]), axis=1)
    return Measurement(
        image=label.image,
        confidence=min(tip.confidence, carina.confidence),
        error_mm=tip_error_mm + carina_error_mm,
        tip_error_mm=tip_error_mm,
        is_own_label=bool(apart_px.min() < SAME_POINT_PX),
    )
