"""Is this an upright frontal chest? Judged from the pixels alone."""

from typing import NamedTuple

import cv2
import numpy as np

from tubeseg.core.geometry import Array
from tubeseg.core.support.files import StrPath
from tubeseg.detect.networks.view import THUMBNAIL_PX, VIEWS
from tubeseg.detect.preprocessing import filter_channels, stretch
from tubeseg.detect.runner import Runner
from tubeseg.detect.weights import shipped
from tubeseg.detect.weights.storage import load_network

REASONS = {
    "sideways": "the film looks turned on its side",
    "upside_down": "the film looks upside down",
    "negative": "the film looks like a negative",
    "other": "the film does not look like a frontal chest",
}
SMALLEST_SIDE_PX = 128
UPRIGHT_FROM = 0.5


class View(NamedTuple):
    """Why the film is unfit, if it is, and the chance that it shows a small child."""

    unfit: tuple[str, ...]
    child: float = 0.0


def thumbnail_channels(pixels: Array) -> Array:
    """What the view network sees of a film."""
    return filter_channels(stretch(cv2.resize(pixels, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)))


class ViewCheck:
    """Two plain tests, for blank films and for noise, and then a small classifier."""

    def __init__(self, weights: StrPath | None = None, *, device: str = "cpu") -> None:
        self.runner = Runner(load_network(weights or shipped("view"), "view")[0], device)

    def __call__(self, pixels: Array, source_shape: tuple[int, int]) -> View:
        """Judge a working image, made from content of `source_shape` pixels."""
        spread = float(pixels[::2, ::2].std())
        if spread < 0.02:
            return View(("the film is blank",))
        if min(source_shape) < SMALLEST_SIDE_PX:
            return View((f"the film is under {SMALLEST_SIDE_PX} pixels across",))
        if cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA).std() < 0.4 * spread:
            return View(("the film shows only noise",))
        ((logits,),) = self.runner([thumbnail_channels(pixels)])
        chances = logits[: len(VIEWS)].softmax(0).numpy()
        unfit = () if chances[0] >= UPRIGHT_FROM else (REASONS[VIEWS[1 + int(np.argmax(chances[1:]))]],)
        return View(unfit, float(logits[-1].sigmoid()))
