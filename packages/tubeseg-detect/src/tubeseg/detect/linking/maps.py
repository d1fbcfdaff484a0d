"""What the segmenter says of each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.geometry import Array, Frame
from tubeseg.detect.activations import sigmoid, softmax
from tubeseg.detect.configs.segmenter import CLASSES, SegmenterConfig


def values_at(image: Array, points: Array) -> Array:
    """The nearest pixel of (..., rows, cols) `image` to each of (..., 2) `points`."""
    at = np.clip(np.rint(points), 0, np.array(image.shape[-2:]) - 1).astype(np.intp)
    return image[..., at[..., 0], at[..., 1]]


@dataclass(frozen=True)
class Maps:
    """Chances from 0 to 1, on `frame`'s pixels.

    Attributes
    ----------
    likelihood : (rows, cols)
        Of a catheter's centreline.
    types : (types, rows, cols)
        Of each of `type_names`, given a catheter.
    body : (rows, cols)
        Of lying within a device's whole width, if the network says.
    """

    likelihood: Array
    types: Array
    type_names: Sequence[str]
    frame: Frame
    body: Array | None = None

    @cached_property
    def nearby(self) -> Array:
        """The highest likelihood within a pixel, for a trace that is slightly off."""
        return cv2.dilate(self.likelihood, np.ones((3, 3), np.uint8))

    def type_at(self, name: str, points: Array) -> Array:
        """The chance that a catheter at each of `points` is of one type."""
        return values_at(self.types[self.type_names.index(name)], points)

    @classmethod
    def of(cls, outputs: Sequence[Array], config: SegmenterConfig, frame: Frame) -> Maps:
        """From the network's `outputs` on `frame`."""
        named = dict(zip(config.outputs, outputs, strict=True))
        logits = named["logits_1"]
        chances = [softmax(logits[: len(CLASSES)])[1], *sigmoid(logits[len(CLASSES) :])]
        likelihood, *types = (cv2.resize(chance, frame.shape[::-1]) for chance in chances)
        body = likelihood if config.body == "paper" else None  # the paper's network learns whole masks
        if config.detailed:
            centerline, body = sigmoid(named["details"])
            likelihood = (likelihood + centerline) / 2
        return cls(
            likelihood, np.stack(types or [np.ones_like(likelihood)]), config.types or (UNKNOWN_TYPE,), frame, body
        )
