"""Editing a real tube's stripe, to give it the gaps and fading that few labelled films show.

The tube runs down the picture, as it does in a follower's strip. Lengths are in its pixels.
"""

import cv2
import numpy as np

from tubeseg.core.geometry import Array
from tubeseg.detect.strips import draw_line

OFFSETS = np.arange(-7, 8, dtype=np.float32)
MEASURED_PX = 90
FEWEST_ROWS = 50
GAP_PX = (15, 38)
STUB_PX = (10, 20)
FADE_PX = (27, 78)


class Stripe:
    """The bright line along the last rows of `line`, measured so that it can be taken out of `pixels`.

    Its own cross-profile is subtracted, which leaves the film's noise and texture as they were.
    """

    def __init__(self, pixels: Array, line: Array) -> None:
        self.pixels, self.tip = pixels, line[-1]
        self.rows = np.arange(max(int(self.tip[0]) - MEASURED_PX, 0), int(self.tip[0]) + 1)
        self.cols = np.interp(self.rows, *line.T)
        along = cv2.blur(self._straightened(), (1, 15))
        crest = OFFSETS[3:-3][along[:, 3:-3].argmax(1)]
        self.cols += np.polyval(np.polyfit(self.rows, crest, 2), self.rows)  # a label only runs near the crest
        self.profile = np.maximum(np.median(self._straightened(), axis=0), 0) * np.hanning(len(OFFSETS)) ** 0.25

    @staticmethod
    def fits(pixels: Array, line: Array) -> bool:
        """Whether enough of `line` runs down `pixels` and ends there."""
        (top, _), (bottom, col) = line[0], line[-1]
        runs_down = bool((np.diff(line[:, 0]) > 0).all()) and bottom - max(top, 0) > FEWEST_ROWS
        return runs_down and bottom < len(pixels) - 1 and 0 < col < pixels.shape[1]

    def with_gap(self, rng: np.random.Generator) -> Array:
        """A side hole cuts the stripe, and a stub follows."""
        stub, gap = rng.uniform(*STUB_PX), rng.uniform(*GAP_PX)
        from_tip = self.tip[0] - self.rows
        removed = np.interp(from_tip, [stub - 1.5, stub + 1.5, stub + gap - 1.5, stub + gap + 1.5], [0, 1, 1, 0])
        return self._dimmed(removed * rng.uniform(0.85, 1))

    def faded(self, rng: np.random.Generator) -> Array:
        """The stripe dims where it enters denser tissue."""
        start = rng.uniform(*FADE_PX)
        removed = np.interp(self.tip[0] - self.rows, [start - rng.uniform(3, 20), start], [1, 0])
        return self._dimmed(removed * rng.uniform(0.4, 0.75))

    def with_false_stub(self, rng: np.random.Generator) -> Array:
        """A bright fleck beyond the tip, which is off the tube's line or lies across it."""
        lean = (self.cols[-1] - self.cols[-30]) / 29
        beyond = rng.uniform(15, 55)
        is_aside = rng.random() < 0.6
        aside = rng.choice([-1, 1]) * rng.uniform(8, 20) if is_aside else rng.normal(0, 4)
        angle = rng.normal(0, 0.3) if is_aside else rng.uniform(0.6, np.pi - 0.6)
        centre = self.tip + np.array([beyond, lean * beyond + aside])
        half = rng.uniform(*STUB_PX) / 2 * np.array([np.cos(angle), np.sin(angle)])
        fleck = draw_line(self.pixels.shape, np.array([centre - half, centre + half]), int(rng.integers(1, 3)))
        return self.pixels + cv2.GaussianBlur(fleck, (0, 0), 0.9) * np.float32(self.profile.max() * rng.uniform(0.8, 2))

    def _straightened(self) -> Array:
        """The pixels across the stripe on each row, less the slope of the tissue behind it."""
        cols = (self.cols[:, None] + OFFSETS).astype(np.float32)
        rows = np.broadcast_to(self.rows[:, None], cols.shape).astype(np.float32)
        across = cv2.remap(self.pixels, cols, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return across - np.linspace(across[:, :2].mean(1), across[:, -2:].mean(1), len(OFFSETS), axis=1)

    def _dimmed(self, removed: Array) -> Array:
        """Take the share `removed` of the stripe out of each row."""
        shapes = np.stack([self.profile, np.gradient(self.profile)])  # the second absorbs a small shift
        amounts = cv2.blur(self._straightened() @ np.linalg.pinv(shapes), (1, 9))
        offsets = np.arange(self.pixels.shape[1]) - self.cols[:, None]
        edited = self.pixels.copy()
        for shape, amount in zip(shapes, amounts.T, strict=True):
            edited[self.rows] -= (removed * amount)[:, None] * np.interp(offsets, OFFSETS, shape, 0, 0)
        return edited
