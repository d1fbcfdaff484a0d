"""Thinning that plans the whole path, so that it crosses gaps and stays on its own tube."""

import numpy as np

from tubeseg.core.geometry import Array, Point

STEP_MM = 7.0
STEEPEST = 0.65  # columns per row
TIP_SLACK_MM = 2.0
BEND_COST = 0.7
LEAN_COST = 0.6
TOLL = 0.45


def climb(support: Array, tip: Point, *, pixel_mm: float) -> tuple[Array, Array]:
    """Find the smooth path up from `tip` that gathers most `support`, by dynamic programming.

    The path is straight steps of 7 mm. It pays for bending, for leaning and for starting beside the
    tip, and a toll for each step, so it ends where the support does.

    Returns
    -------
    path : (n + 1, 2) points, tip first
    gathered : (n,) the mean support on each step
    """
    step, cols = round(STEP_MM / pixel_mm), support.shape[1]
    start = int(np.clip(round(tip[0]), 0, len(support) - 1))
    count, reach = (start + step // 2) // step, round(STEEPEST * step)
    shifts = np.arange(-reach, reach + 1)
    rising = np.pad(support[start::-1], ((0, step), (reach, reach)))[: count * step].reshape(
        count, step, cols + 2 * reach
    )
    # gains[k, s, c]: the support on step k if it leaves column c and moves shifts[s] sideways.
    gains = np.zeros((count, len(shifts), cols), np.float32)
    for number, shift in enumerate(shifts):
        for row in range(step):
            first = reach + round(shift * row / step)
            gains[:, number] += rising[:, row, first : first + cols] / step

    bend = (BEND_COST * (shifts[:, None] - shifts) ** 2).astype(np.float32)
    lean = (LEAN_COST * (shifts / step) ** 2 + TOLL)[:, None]
    origins = np.arange(cols) - shifts[:, None]
    on_strip, origins = (origins >= 0) & (origins < cols), origins.clip(0, cols - 1)
    totals = [np.tile(-(((np.arange(cols) - tip[1]) * pixel_mm / TIP_SLACK_MM) ** 2), (len(shifts), 1))]
    for gain in gains:
        leaving = (totals[-1] - bend[..., None]).max(axis=1) + gain - lean
        totals.append(np.where(on_strip, np.take_along_axis(leaving, origins, 1), -np.inf))

    last = int(np.argmax([total.max() for total in totals]))
    index, col = np.unravel_index(totals[last].argmax(), totals[last].shape)
    path, gathered = [(max(start - last * step, 0), col)], []
    for k in reversed(range(last)):
        col = origins[index, col]
        gathered.append(gains[k, index, col])
        path.append((start - k * step, col))
        index = (totals[k][:, col] - bend[index]).argmax()
    return np.array(path[::-1], dtype=float), np.array(gathered[::-1])
