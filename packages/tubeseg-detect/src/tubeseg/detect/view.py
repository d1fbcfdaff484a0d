"""Is this an upright frontal chest? Judged from the pixels alone."""

from dataclasses import replace

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.geometry import Array
from tubeseg.core.support.files import StrPath
from tubeseg.detect.activations import sigmoid, softmax
from tubeseg.detect.configs.view import THUMBNAIL_PX, VIEWS
from tubeseg.detect.preprocessing import filter_channels, stretch, working_image
from tubeseg.detect.runner import load_runner
from tubeseg.detect.stages import VIEW

REASONS = {
    "sideways": "the film looks turned on its side",
    "upside_down": "the film looks upside down",
    "negative": "the film looks like a negative",
    "other": "the film does not look like a frontal chest",
}
SMALLEST_SIDE_PX = 128
UPRIGHT_FROM = 0.5
WORKING_SIDE_PX = 512


def thumbnail_channels(pixels: Array) -> Array:
    """What the view network sees of a film."""
    return filter_channels(stretch(cv2.resize(pixels, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)))


class ViewCheck:
    """The ``view`` stage: two plain tests, for blank films and for noise, and then a small classifier."""

    name, needs, gives = VIEW

    def __init__(self, weights: StrPath | None = None, *, device: str = "cpu", threads: int | None = None) -> None:
        self.runner = load_runner(weights, "view", device=device, threads=threads)
        self.identity = self.runner.identity

    def ensure(self, film: Radiograph, findings: Findings) -> Findings:
        """Run this stage, unless a pipeline already has. It is for a learnt stage that is called by itself."""
        return findings if self.name in findings.scores("child") else self.run(film, findings)

    def run(self, film: Radiograph, findings: Findings) -> Findings:
        """Add why the film is unfit, if it is, and the chance of a small child."""
        pixels, _ = working_image(film, WORKING_SIDE_PX)
        reason, child = _plainly_unfit(film, pixels), 0.0
        if reason is None:
            logits = self.runner([thumbnail_channels(pixels)])[0][0]
            chances, child = softmax(logits[: len(VIEWS)]), float(sigmoid(logits[-1]))
            reason = None if chances[0] >= UPRIGHT_FROM else REASONS[VIEWS[1 + int(np.argmax(chances[1:]))]]
        unfit = (*findings.unfit, reason) if reason else findings.unfit
        return replace(findings.with_evidence({f"child.{self.name}": child}), unfit=unfit)


def _plainly_unfit(film: Radiograph, pixels: Array) -> str | None:
    spread = float(pixels[::2, ::2].std())
    if spread < 0.02:
        return "the film is blank"
    if min(film.content.shape) < SMALLEST_SIDE_PX:
        return f"the film is under {SMALLEST_SIDE_PX} pixels across"
    if cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA).std() < 0.4 * spread:
        return "the film shows only noise"
    return None
