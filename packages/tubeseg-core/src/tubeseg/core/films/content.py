"""Where the exposed film lies within a picture."""

import numpy as np

from tubeseg.core.geometry import Array

MIN_SIDE_PX = 16
FLAT_SHARE = 0.025  # of the busiest row's spread

THUMBNAIL_PX = 256
DETAIL_PX = (7, 41)  # in the thumbnail: anything finer is noise, and anything coarser is shading
QUIET_SHARE = 0.3  # of a busy row's detail
BAND_PX = 5
PLATE_SHARE = 0.12  # the same, for the plate as a whole
EDGE_REACH_PX = 15
MIN_EDGE_STEP = 0.02
MIN_EDGE_RATIO = 3  # to the usual step between the rows within reach
MIN_PLATE_PX = 8
MIN_NOISE = 0.003


def content_box(pixels: Array) -> tuple[slice, slice]:
    """The rows and columns within any flat border and any unexposed plate."""
    top, left, part = 0, 0, pixels
    for spans in (_within_flat_border, _within_plate):
        for _ in range(2):  # a border may lie around another, or hide it
            rows, cols = spans(part)
            if part[rows, cols].shape == part.shape:
                break
            top, left, part = top + rows.start, left + cols.start, part[rows, cols]
    return slice(top, top + part.shape[0]), slice(left, left + part.shape[1])


def _within_flat_border(pixels: Array) -> tuple[slice, slice]:
    return _rows_not_flat(pixels), _rows_not_flat(pixels.T)


def _rows_not_flat(pixels: Array) -> slice:
    spread = _row_spread(pixels[:, :: max(1, pixels.shape[1] // 96)])
    busy = np.flatnonzero(spread > FLAT_SHARE * spread.max())
    return slice(int(busy[0]), int(busy[-1]) + 1) if len(busy) >= MIN_SIDE_PX else slice(0, len(pixels))


def _row_spread(pixels: Array) -> Array:
    """Each row's range, less its extremes, so that a few letters leave a row flat."""
    ordered = np.sort(pixels, axis=1)
    margin = ordered.shape[1] // 16
    return ordered[:, -1 - margin] - ordered[:, margin]


def _within_plate(pixels: Array) -> tuple[slice, slice]:
    import cv2

    height, width = pixels.shape
    if min(height, width) < THUMBNAIL_PX // 2:
        return slice(0, height), slice(0, width)
    step = max(1, min(height, width) // (3 * THUMBNAIL_PX))
    thumbnail = cv2.resize(pixels[::step, ::step], (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    return _rows_within_plate(thumbnail, height), _rows_within_plate(thumbnail.T, width)


def _rows_within_plate(thumbnail: Array, height: int) -> slice:
    detail = _row_detail(thumbnail)
    top, bottom = _plate_depth(thumbnail, detail), len(thumbnail) - _plate_depth(thumbnail[::-1], detail[::-1])
    scale = height / len(thumbnail)
    return slice(round(top * scale), round(bottom * scale)) if bottom - top >= MIN_SIDE_PX else slice(0, height)


def _plate_depth(thumbnail: Array, detail: Array) -> int:
    """How many rows at the top show nothing, down to a straight edge. Anatomy may show little, but has no such edge."""
    busy = np.quantile(detail, 0.9)
    quiet_rows = int(np.argmax(detail > QUIET_SHARE * busy))
    if not quiet_rows:
        return 0
    steps = _row_steps(thumbnail)
    last_row = min(quiet_rows + BAND_PX, len(steps) - EDGE_REACH_PX)
    for row in range(MIN_PLATE_PX, last_row):
        if _is_edge(steps, row) and np.median(detail[:row]) < PLATE_SHARE * busy:
            return row + 1
    return min(quiet_rows, _rows_of_noise(thumbnail))


def _rows_of_noise(thumbnail: Array) -> int:
    """How many rows at the top are flat but for noise. Such a plate has no edge where it meets air of its own shade."""
    import cv2

    noise = _row_noise(thumbnail)
    spread = _row_spread(cv2.blur(thumbnail, (DETAIL_PX[0], BAND_PX)))
    rows = int(np.argmax(spread > FLAT_SHARE * spread.max() + noise))
    return rows if rows >= MIN_PLATE_PX and np.median(noise[:rows]) > MIN_NOISE else 0


def _row_noise(pixels: Array) -> Array:
    return np.median(np.abs(np.diff(pixels, axis=1)), axis=1)


def _is_edge(steps: Array, row: int) -> bool:
    if steps[row] < max(steps[row - 2 : row + 3].max(), MIN_EDGE_STEP):
        return False
    above, below = steps[max(0, row - EDGE_REACH_PX) : row - 2], steps[row + 3 : row + EDGE_REACH_PX]
    return bool(steps[row] > MIN_EDGE_RATIO * max(np.median(above), np.median(below)))


def _row_detail(thumbnail: Array) -> Array:
    """How much each row shows, beyond what its noise would give."""
    import cv2

    bands = cv2.blur(thumbnail, (1, BAND_PX))
    fine, coarse = (cv2.blur(bands, (width, 1)) for width in DETAIL_PX)
    return _row_spread(fine - coarse) - _row_noise(bands)


def _row_steps(thumbnail: Array) -> Array:
    """How much each row differs from the next."""
    import cv2

    return np.abs(cv2.blur(np.diff(thumbnail, axis=0), (DETAIL_PX[1], 1))).mean(axis=1)
