"""Thinning that plans the whole path, so that it crosses gaps and stays on its own tube."""

import numpy as np

from tubeseg.core.geometry import Array, Point

STEP_MM = 7.0
STEEPEST = 0.65  # columns per row
TIP_SLACK_MM = 2.0
BEND_COST = 0.7
LEAN_COST = 0.6
STEP_COST = 0.45


def climb(support: Array, tip: Point, *, pixel_mm: float) -> tuple[Array, Array]:
    """Find the smooth path up from `tip` that gathers most `support`, by dynamic programming.

    The path is straight steps of 7 mm. Bending, leaning and starting beside the tip each have a
    cost. So has every step, which makes the path end where the support does.

    Returns
    -------
    path : (n + 1, 2) points, tip first
    gathered : (n,) the mean support on each step
    """
    step_px = round(STEP_MM / pixel_mm)
    start_row = int(np.clip(round(tip[0]), 0, len(support) - 1))
    widest_shift = round(STEEPEST * step_px)
    shifts = np.arange(-widest_shift, widest_shift + 1)
    columns = np.arange(support.shape[1])
    gains = _step_gains(support[start_row::-1], shifts, step_px)

    bend_cost = (BEND_COST * (shifts[:, None] - shifts) ** 2).astype(np.float32)
    step_cost = (LEAN_COST * (shifts / step_px) ** 2 + STEP_COST)[:, None]
    start_cost = ((columns - tip[1]) * pixel_mm / TIP_SLACK_MM) ** 2
    origins = columns - shifts[:, None]
    on_strip = (origins >= 0) & (origins < len(columns))
    origins = origins.clip(0, len(columns) - 1)

    # scores[k][s, c] is that of the best path of k steps that arrives at column c by shifts[s].
    scores = [np.tile(-start_cost, (len(shifts), 1))]
    for gain in gains:
        leaving = (scores[-1] - bend_cost[..., None]).max(axis=1) + gain - step_cost
        arriving = np.take_along_axis(leaving, origins, axis=1)
        scores.append(np.where(on_strip, arriving, -np.inf))

    # Walk back from the best score of any length.
    steps = int(np.argmax([score.max() for score in scores]))
    shift, col = np.unravel_index(scores[steps].argmax(), scores[steps].shape)
    path = [(max(start_row - steps * step_px, 0), col)]
    gathered = []
    for step in reversed(range(steps)):
        col = origins[shift, col]
        gathered.append(gains[step, shift, col])
        path.append((start_row - step * step_px, col))
        shift = (scores[step][:, col] - bend_cost[shift]).argmax()
    return np.array(path[::-1], dtype=float), np.array(gathered[::-1])


def _step_gains(upwards: Array, shifts: Array, step_px: int) -> Array:
    """gains[k, s, c]: the mean support on step k, if it leaves column c and moves shifts[s] sideways.

    The first row of `upwards` is the tip's.
    """
    height, width = upwards.shape
    margin = shifts.max()
    steps = (height - 1 + step_px // 2) // step_px
    padded = np.pad(upwards, ((0, step_px), (margin, margin)))
    bands = padded[: steps * step_px].reshape(steps, step_px, padded.shape[1])
    gains = np.zeros((steps, len(shifts), width), np.float32)
    for index, shift in enumerate(shifts):
        for row in range(step_px):
            first = margin + round(shift * row / step_px)
            gains[:, index] += bands[:, row, first : first + width] / step_px
    return gains
