"""From the detector's rough tip to the end of the tube, at the film's own detail."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Array, Frame, resample
from tubeseg.detect.following import LineFollower, Trail
from tubeseg.detect.voting import Look

# In the detector's pixels, of about 0.75 mm.
SHAFT_PX = (60, 8)
"""The stretch above a rough tip that gives the tube's axis."""
LEANS_DEG = np.arange(-48, 49, 3)
SHIFTS_PX = np.arange(-8, 9)
START_ABOVE_PX = 28
SAME_PLACE_PX = 4.0
NEAR_PX = 7.0
ROUGH_TIP_PX = 20.0
"""How far from the expected tip a place loses half of the detector's support."""
BEYOND_PX = 10.0
"""The tip is expected this far beyond the rough one, which often stops at a gap. Too short is also the worse error."""
PAST_GAP_PX = (12, 45)
"""How far on a stub can end, if what was taken for the tip is the start of a gap in the stripe."""
SHOWN_FROM = 0.15
LEAST_CHANCE = 0.08
"""Below it, the follower has seen no tip, and the rough one stands."""


class TubeEnd(NamedTuple):
    """The tip in the detector's pixels, and the chances that the real one is within `NEAR_PX` of it, or past a gap."""

    point: Array
    chance: float
    chance_further: float = 0.0


def tube_end(
    follower: LineFollower, film: Radiograph, frame: Frame, looks: Sequence[Look], rough_tip: Array, tube: str
) -> TubeEnd:
    """Follow the `tube` that `looks` show above `rough_tip`. Both lie in `frame`, the detector's over `film`."""
    pixels, to_fine = follower.image(film, frame)
    shaft = _shaft(looks, rough_tip, tube)
    heading = (shaft[1] - shaft[0]) / np.linalg.norm(shaft[1] - shaft[0])
    start = Trail(to_fine.to_frame([shaft[0] - 10 * heading, shaft[1] - START_ABOVE_PX * heading]), tube)
    followed = follower.follow(pixels, start)
    trails = [followed] if followed.end == "tip" else []
    if not trails or np.linalg.norm(to_fine.to_source(followed.line[-1]) - rough_tip) > 1.5 * ROUGH_TIP_PX:
        trails.append(Trail(to_fine.to_frame([shaft[0] - 10 * heading, shaft[1]]), tube))

    votes = [follower.tip_votes(pixels, trail) for trail in trails]
    places = to_fine.to_source(np.concatenate([places for places, _ in votes]))
    chances = np.concatenate([chances for _, chances in votes])
    support = 1 / (1 + ((places - rough_tip - BEYOND_PX * heading) ** 2).sum(1) / ROUGH_TIP_PX**2)
    near = np.linalg.norm(places[:, None] - places, axis=-1) < SAME_PLACE_PX
    best = near[(near @ (chances * support)).argmax()]
    chances = chances / max(chances.sum(), 1)
    if chances[best].sum() < LEAST_CHANCE:
        return TubeEnd(rough_tip, 0.0)
    tip = np.average(places[best], axis=0, weights=chances[best])
    is_near = np.linalg.norm(places - tip, axis=1) < NEAR_PX
    onwards = (places - tip) @ heading
    is_further = (onwards > PAST_GAP_PX[0]) & (onwards < PAST_GAP_PX[1])
    return TubeEnd(tip, min(float(chances[is_near].sum()), 1.0), float(chances[is_further].sum()))


def tube_course(
    follower: LineFollower, film: Radiograph, frame: Frame, looks: Sequence[Look], tip: Array, tube: str
) -> Array:
    """The centreline of `tube` down to `tip`, followed back from there for as long as `looks` show it."""
    pixels, to_fine = follower.image(film, frame)
    top, _ = _shaft(looks, tip, tube)
    start = np.array([tip, tip + START_ABOVE_PX * (top - tip) / np.linalg.norm(top - tip)])
    followed = follower.follow(pixels, Trail(to_fine.to_frame(start), tube, backwards=True))
    line = resample(to_fine.to_source(followed.line), 2.0)
    credit = np.cumsum(np.max([look.course_at(line, tube) for look in looks], axis=0) - SHOWN_FROM)
    return line[: max(int(credit.argmax()), START_ABOVE_PX // 2) + 1][::-1]


def _shaft(looks: Sequence[Look], tip: Array, tube: str) -> Array:
    """The top of the straight line that best fits the tube's course above `tip`, and its point level with `tip`."""
    leans = np.radians(LEANS_DEG)[:, None, None]
    above = np.linspace(*SHAFT_PX, 14)
    rows = tip[0] - above * np.cos(leans) + 0 * SHIFTS_PX[:, None]
    cols = tip[1] + above * np.sin(leans) + SHIFTS_PX[:, None]
    lines = np.stack([rows, cols], axis=-1)
    fits = np.mean([look.course_at(lines, tube) for look in looks], axis=(0, -1))
    lean, shift = np.unravel_index((fits - 0.004 * np.abs(SHIFTS_PX)).argmax(), fits.shape)
    return np.array([lines[lean, shift, 0], tip + np.array([0, SHIFTS_PX[shift]])])
