"""The record, in a weights file, of the films that it was trained on."""

import json
from collections.abc import Iterable

import cv2
import numpy as np
import safetensors

from tubeseg.core.geometry import Array
from tubeseg.core.support.errors import errors_from
from tubeseg.core.support.files import StrPath

HEADER_KEY = "trained_on"
# Among 2,037 real films, different ones were 53 bits apart or more. Copies that were resized and
# compressed were within 7, and those with another gamma within 26.
SAME_FILM_WITHIN_BITS = 40


def fingerprint(pixels: Array) -> str:
    """256 bits, in hexadecimal, that stay nearly the same when a film is resized or saved in another format.

    They are the signs of 16 × 16 spatial frequencies. The lowest are left out, since all chests share them.
    """
    small = cv2.resize(np.asarray(pixels, np.float32), (64, 64), interpolation=cv2.INTER_AREA)
    signs = cv2.dct(small)[2:18, 2:18] > 0
    return np.packbits(signs).tobytes().hex()


def is_among(pixels: Array, fingerprints: Iterable[str]) -> bool:
    """Whether this film, or a copy of it, is one of those with `fingerprints`."""
    own = int(fingerprint(pixels), 16)
    return any((own ^ int(other, 16)).bit_count() <= SAME_FILM_WITHIN_BITS for other in fingerprints)


def read_trained_on(weights: StrPath) -> list[str]:
    """The fingerprints that a weights file lists. Weights from release 0.1.0 list none."""
    with errors_from(weights), safetensors.safe_open(weights, "numpy") as file:
        return list(json.loads(file.metadata()["tubeseg"]).get(HEADER_KEY, ()))
