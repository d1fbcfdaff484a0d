"""Following lines to their ends, a strip at a time, at the film's own detail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import End
from tubeseg.core.geometry import Array, Frame, arc_lengths
from tubeseg.core.support.files import StrPath
from tubeseg.detect.activations import sigmoid, softmax
from tubeseg.detect.configs.follower import BEHIND_PX, STRIDE
from tubeseg.detect.peaks import densest_patch
from tubeseg.detect.preprocessing import working_image
from tubeseg.detect.runner import load_runner
from tubeseg.detect.strips import last_stretch, strip_ahead, strip_channels, strip_pixels

# Rows and reaches are in cells of the network's maps, which span 0.9 mm on an adult.
FIRST_ROW = BEHIND_PX // STRIDE
LAST_TIP_ROW = 68
"""A tip further down could be the start of a gap, with the stub beyond the strip."""
LONGEST_STEP = 50
SHORTEST_STEP = 8
STEP_SHORT_BY = 10
"""A step stops this far before the line fades, so that the next look sees the same place in its middle."""
TIP_REACH = 4
SEEN_FROM = 0.3
TIP_FROM = 0.45
MOST_STEPS = 16
EDGE_PX = 6
SECOND_LOOKS = ((1.0, True, 56), (1.15, False, 44), (0.88, True, 76))
"""Of a tip: each a zoom, whether it is mirrored, and how many pixels before the tip the marked line stops."""


@dataclass(frozen=True)
class Trail:
    """A line in the pixels of the follower's image, as far as it has been followed.

    Attributes
    ----------
    backwards
        Whether it runs towards the device's entry.
    end
        How it ends; None while it goes on.
    tip_chance
        The chance that the line's real tip lies within a few millimetres of its last point.
    """

    line: Array
    type: str
    backwards: bool = False
    end: End | None = None
    tip_chance: float = 0.0


@dataclass(frozen=True)
class _Look:
    """The network's answer on one strip: the chances of the line, and of its tip, in each cell."""

    strip: Frame
    course: Array
    tip: Array

    def to_image(self, cells: Array) -> Array:
        return self.strip.to_source((cells + 0.5) * STRIDE - 0.5)


class LineFollower:
    """Walks along each line with the network's help, until it finds the tip, loses the line or leaves the film."""

    def __init__(self, weights: StrPath | None = None, *, device: str = "cpu", threads: int | None = None) -> None:
        self.runner = load_runner(weights, "follower", device=device, threads=threads)

    def image(self, film: Radiograph, coarse: Frame) -> tuple[Array, Frame]:
        """The image that trails lie in, and its frame over `coarse`, which is another network's over `film`."""
        pixels, frame = working_image(film, self.runner.config.side_px)
        return pixels, Frame(frame.matrix @ np.linalg.inv(coarse.matrix), frame.shape)

    def follow(self, pixels: Array, trail: Trail, *, goes_on: Callable[[Trail], bool] = lambda trail: True) -> Trail:
        """`trail`, carried on to its end. It is lost at the first step that fails `goes_on`."""
        for _ in range(MOST_STEPS):
            (look,) = self._look(pixels, [(trail, strip_ahead(trail.line))])
            trail = _on_film(_advanced(trail, look), pixels.shape, keep=len(trail.line))
            if trail.end or not goes_on(trail):
                break
        return replace(trail, end=trail.end or "lost")

    def tip_votes(self, pixels: Array, trail: Trail) -> tuple[Array, Array]:
        """Places where `trail`'s tip may be, and their chances, from several more looks at its end."""
        views = []
        for zoom, mirrored, short_px in SECOND_LOOKS:
            behind = replace(trail, line=shortened(trail.line, short_px))
            strip = strip_ahead(behind.line, zoom=zoom)
            views.append((behind, strip.mirror() if mirrored else strip))
        places, chances = [], []
        for look in self._look(pixels, views):
            cells = np.argwhere(look.tip >= min(1e-3, look.tip.max()))
            places.append(look.to_image(cells))
            chances.append(look.tip[tuple(cells.T)] / len(views))
        return np.concatenate(places), np.concatenate(chances)

    def _look(self, pixels: Array, views: Sequence[tuple[Trail, Frame]]) -> list[_Look]:
        inputs = []
        for trail, strip in views:
            behind = strip.to_frame(trail.line)
            inputs.append(strip_channels(strip_pixels(pixels, strip), behind, trail.type, backwards=trail.backwards))
        looks = []
        for (_, strip), (course, tip, no_tip) in zip(views, self.runner(inputs), strict=True):
            chances = softmax(np.append(tip, no_tip))
            looks.append(_Look(strip, sigmoid(course), chances[:-1].reshape(tip.shape)))
        return looks


def shortened(line: Array, by_px: float) -> Array:
    """`line` less its last `by_px`, but never less than enough to give a heading."""
    return last_stretch(line[::-1], max(arc_lengths(line)[-1] - by_px, BEHIND_PX / 2))[::-1]


def edge_margins(points: Array, shape: tuple[int, ...]) -> Array:
    """How far inside an image of `shape` each of (n, 2) `points` lies."""
    return np.minimum(points, np.array(shape) - 1 - points).min(axis=1)


def _advanced(trail: Trail, look: _Look) -> Trail:
    """`trail` after one look: a step longer, or ended."""
    tip, tip_chance = densest_patch(look.tip, TIP_REACH)
    has_tip = look.tip.sum() > TIP_FROM
    if has_tip and tip[0] <= LAST_TIP_ROW:
        path = _path(look.course, to=tip)
        cells = np.vstack([path[path[:, 0] < tip[0] - 1], tip])
        return replace(trail, line=np.vstack([trail.line, look.to_image(cells)]), end="tip", tip_chance=tip_chance)
    path = _path(look.course, to=tip if has_tip else None)
    step = min(len(path) - (3 if has_tip else 1) * STEP_SHORT_BY, LONGEST_STEP)
    if step < SHORTEST_STEP:
        turns_away = len(path) >= SHORTEST_STEP and abs(path[-1, 1] - path[0, 1]) > 0.8 * len(path)
        line = np.vstack([trail.line, look.to_image(path[1:])])
        return replace(trail, line=line, end=None if turns_away else "lost")
    return replace(trail, line=np.vstack([trail.line, look.to_image(path[2:step])]))


def _path(course: Array, *, to: Array | None) -> Array:
    """The (n, 2) cells of the brightest way down `course` from the marked line: `to` a cell, or until it fades."""
    gains = course[FIRST_ROW:] - np.float32(SEEN_FROM)
    cols = np.arange(course.shape[1])
    totals = gains.copy()
    totals[0] -= 0.5 * np.abs(cols - cols.mean())
    sideways = np.ones((1, 5), np.uint8)  # up to two columns a row
    for row in range(1, len(totals)):
        totals[row] += cv2.dilate(totals[row - 1 : row], sideways)[0]
    if to is None:
        row, col = map(int, np.unravel_index(totals.argmax(), totals.shape))
    else:
        row, col = max(int(to[0]) - FIRST_ROW, 0), int(np.clip(round(to[1]), 0, cols[-1]))
    path = [col]
    for above in totals[:row][::-1]:
        first = max(path[-1] - 2, 0)
        path.append(first + int(above[first : path[-1] + 3].argmax()))
    rows = FIRST_ROW + np.arange(len(path))
    near = np.clip(np.array(path[::-1])[:, None] + np.arange(-2, 3), 0, cols[-1])
    weights = course[rows[:, None], near] ** 2 + 1e-6
    return np.stack([rows, (near * weights).sum(1) / weights.sum(1)], axis=1)


def _on_film(trail: Trail, shape: tuple[int, ...], *, keep: int) -> Trail:
    """`trail`, ended where it runs into the edge of the film. Its first `keep` points stay."""
    margins = edge_margins(trail.line, shape)
    if margins[-1] > EDGE_PX:
        return trail
    last_inside = np.flatnonzero(margins > 0).max(initial=0)
    return replace(trail, line=trail.line[: max(last_inside + 1, keep)], end="leaves_film", tip_chance=0.0)
