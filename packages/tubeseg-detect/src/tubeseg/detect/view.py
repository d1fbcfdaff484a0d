"""What the whole film shows: is it an upright frontal chest, how large is the patient, and where is the diaphragm?"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.films.radiograph import TYPICAL_WIDTH_MM
from tubeseg.core.findings import Findings, Landmark
from tubeseg.core.geometry import Array, Frame
from tubeseg.core.support.files import StrPath
from tubeseg.detect.activations import sigmoid, softmax
from tubeseg.detect.configs.view import ANATOMY, ANATOMY_STRIDE, ViewConfig
from tubeseg.detect.peaks import densest_patch
from tubeseg.detect.preprocessing import thumbnail_channels, working_image
from tubeseg.detect.runner import load_runner
from tubeseg.detect.stages import VIEW

REASONS = {
    "sideways": "the film looks turned on its side",
    "upside_down": "the film looks upside down",
    "negative": "the film looks like a negative",
    "other": "the film does not look like a frontal chest",
    "lateral": "the film looks like a lateral view, and not a frontal chest",
}
SMALLEST_SIDE_PX = 128
UPRIGHT_FROM = 0.5
ON_FILM_FROM = 0.5
WORKING_SIDE_PX = 512
PLACE_REACH_CELLS = 2


class ViewCheck:
    """The ``view`` stage: two plain tests, for blank films and for noise, and then a network on a thumbnail."""

    name, needs, gives = VIEW

    def __init__(self, weights: StrPath | None = None, *, device: str = "cpu", threads: int | None = None) -> None:
        self.runner = load_runner(weights, "view", device=device, threads=threads)
        self.config: ViewConfig = self.runner.config
        self.identity = self.runner.identity

    def ensure(self, film: Radiograph, findings: Findings) -> Findings:
        """Run this stage, unless a pipeline already has. It is for a learnt stage that is called by itself."""
        return findings if self.name in findings.scores("child") else self.run(film, findings)

    def run(self, film: Radiograph, findings: Findings) -> Findings:
        """Add why the film is unfit; or else the chance of a small child, the body's size and the anatomy."""
        pixels, frame = working_image(film, WORKING_SIDE_PX)
        reason = _plainly_unfit(film, pixels)
        if reason:
            return self._refused(findings, reason)
        views, *anatomy = self.runner([thumbnail_channels(pixels, self.config.side_px)])[0]
        chances = softmax(views[: len(self.config.views)])
        if chances[0] < UPRIGHT_FROM:
            return self._refused(findings, REASONS[self.config.views[1 + int(chances[1:].argmax())]])
        if not self.config.anatomy:
            return findings.with_evidence({f"child.{self.name}": float(sigmoid(views[-1]))})

        (child, airway_in_view, log_size), on_film, places = anatomy
        scores = {f"child.{self.name}": sigmoid(child), f"abdomen.{self.name}": sigmoid(-airway_in_view)}
        side_px = np.sqrt(np.prod(film.content.shape))
        return replace(
            findings.with_evidence({claim: float(score) for claim, score in scores.items()}),
            landmarks={**findings.landmarks, **self._landmarks(on_film, places, frame, self.gives)},
            adult_pixel_mm=float(TYPICAL_WIDTH_MM * np.exp(log_size) / side_px),
        )

    def carina(self, pixels: Array) -> Array | None:
        """Where the carina is in a working image, if these weights can tell and it is on the film."""
        if not self.config.anatomy:
            return None
        *_, on_film, places = self.runner([thumbnail_channels(pixels, self.config.side_px)])[0]
        found = self._landmarks(on_film, places, Frame.of(pixels.shape), ["carina"])
        return np.array(found["carina"].point) if found else None

    def _refused(self, findings: Findings, reason: str) -> Findings:
        return replace(findings.with_evidence({f"child.{self.name}": 0.0}), unfit=(*findings.unfit, reason))

    def _landmarks(self, on_film: Array, places: Array, frame: Frame, names: Sequence[str]) -> dict[str, Landmark]:
        """Those of `names` that are on the film, from the network's logits."""
        cells = frame.resize((self.config.side_px // ANATOMY_STRIDE,) * 2)
        landmarks = {}
        for name, chance, logits in zip(ANATOMY, sigmoid(on_film), places, strict=True):
            if name in names and chance >= ON_FILM_FROM:
                cell, share = densest_patch(softmax(logits.ravel()).reshape(logits.shape), PLACE_REACH_CELLS)
                row, col = cells.to_source(cell).tolist()
                landmarks[name] = Landmark(row, col, float(chance * share))
        return landmarks


def _plainly_unfit(film: Radiograph, pixels: Array) -> str | None:
    spread = float(pixels[::2, ::2].std())
    if spread < 0.02:
        return "the film is blank"
    if min(film.content.shape) < SMALLEST_SIDE_PX:
        return f"the film is under {SMALLEST_SIDE_PX} pixels across"
    if cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA).std() < 0.4 * spread:
        return "the film shows only noise"
    return None
