"""From the anchors of several looks at a film to one position per landmark."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from tubeseg.core.geometry import Array, Frame
from tubeseg.detect.activations import sigmoid
from tubeseg.detect.configs.detector import COURSE_STRIDE, COURSES, LANDMARKS, STRIDE, DetectorConfig

VOTERS = 24
AGREEMENT_PX = 15.0


class Vote(NamedTuple):
    """A landmark in the working image: its box, its mean score over the looks, and how far their votes scatter."""

    centre: Array
    size: Array
    score: float
    scatter_px: float


@dataclass(frozen=True)
class Look:
    """The network's answer on one `frame` over the working image."""

    frame: Frame
    scores: Array
    centres: Array
    sizes: Array
    courses: Array

    @classmethod
    def of(cls, config: DetectorConfig, frame: Frame, outputs: Sequence[Array]) -> Look:
        """Keep each landmark's best anchors, and turn their offsets into boxes."""
        logits, offsets, courses = outputs[:3]
        cells = np.argsort(-logits.reshape(len(logits), -1), axis=1)[:, :VOTERS]
        rows, cols = np.unravel_index(cells, logits.shape[1:])
        landmarks = np.arange(len(logits))[:, None]
        offsets = offsets[landmarks, :, rows, cols]
        anchors = np.stack([rows, cols], axis=-1) * STRIDE + (STRIDE - 1) / 2
        centres = anchors + offsets[..., :2] * STRIDE
        sizes = np.exp(np.clip(offsets[..., 2:], -2, 2)) * config.anchor_px
        zoom = np.hypot(*frame.matrix[:2, :2])
        scores = sigmoid(logits[landmarks, rows, cols])
        return cls(frame, scores, frame.to_source(centres), sizes / zoom, sigmoid(courses))

    def sees(self, point: Array) -> bool:
        """Whether `point` is in view."""
        at = self.frame.to_frame(point)
        return bool(((at >= -8) & (at < np.array(self.frame.shape) + 8)).all())

    def course_at(self, points: Array, kind: str) -> Array:
        """The likelihood of a tube of `kind` at (..., 2) `points`."""
        cells = ((self.frame.to_frame(points) + 0.5) / COURSE_STRIDE - 0.5).astype(np.float32).reshape(1, -1, 2)
        course = self.courses[COURSES.index(kind)]
        return cv2.remap(course, cells[..., 1], cells[..., 0], cv2.INTER_LINEAR).reshape(points.shape[:-1])

    def course_above(self, point: Array, kind: str) -> float:
        """The mean likelihood of a tube of `kind` over the 40 pixels above `point`, in a widening cone."""
        row, col = (self.frame.to_frame(point) / COURSE_STRIDE).astype(int)
        course = self.courses[COURSES.index(kind)]
        rows = [(row - up, 2 + up // 2) for up in range(1, 11) if 0 <= row - up < len(course)]
        return float(np.mean([course[r, max(col - w, 0) : max(col + w + 1, 0)].max(initial=0) for r, w in rows] or [0]))


def vote(looks: Sequence[Look], landmark: str) -> Vote:
    """The score-weighted mean of the densest cluster of boxes."""
    index = LANDMARKS.index(landmark)
    scores, centres, sizes = (
        np.concatenate([getattr(look, field)[index] for look in looks]) for field in ("scores", "centres", "sizes")
    )
    weights = scores.astype(float) ** 2 + 1e-30

    def nearness(points: Array, to: Array) -> Array:
        return np.exp(-((points - to) ** 2).sum(-1) / (2 * AGREEMENT_PX**2))

    centre = centres[(nearness(centres[:, None], centres) @ weights).argmax()]
    for _ in range(2):
        centre = np.average(centres, axis=0, weights=weights * nearness(centres, centre))
    agreed = [
        (look.scores[index] * nearness(look.centres[index], centre) ** 0.25).max()
        for look in looks
        if look.sees(centre)
    ]
    scatter = np.average(np.minimum(np.abs(centres[:, 0] - centre[0]), 4 * AGREEMENT_PX), weights=weights)
    return Vote(centre, np.average(sizes, axis=0, weights=weights), float(np.mean(agreed or [0])), float(scatter))
