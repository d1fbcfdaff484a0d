"""Taking out of a picture's grey levels what is not film: padding, and values far beyond the anatomy's.

Dense things are bright in all that these functions are given.
"""

import numpy as np

from tubeseg.core.geometry import Array

SAMPLE_SIDE_PX = 256
MIN_PADDING_STEP = 0.03  # of the film's range; a saturated area fades into its neighbours
OUTLIER_HEADROOM = 0.25  # of the film's range


def blacken(grey: Array, area: Array | None) -> Array:
    """Give `area` the darkest level of the rest, as if it were air."""
    if area is None or not area.any() or area.all():
        return grey
    darkest = grey[~area].min()
    return np.where(area if grey.ndim == 2 else area[..., None], darkest, grey)


def padded_area(grey: Array, marked: Array) -> Array | None:
    """Those of the `marked` pixels that are padding, and not anatomy that happens to have its value."""
    if not marked.any() or marked.all():
        return None
    rest = grey[~marked]
    darkest, brightest = float(rest.min()), float(rest.max())
    if grey[marked].max() <= darkest:
        return marked
    area = _parts_touching(marked, np.r_[0, -1], slice(None)) | _parts_touching(marked, slice(None), np.r_[0, -1])
    steps = np.concatenate([_steps_at_edge(grey, area), _steps_at_edge(grey.T, area.T)])
    return area if len(steps) and np.median(steps) > MIN_PADDING_STEP * (brightest - darkest) else None


def tame_outliers(grey: Array) -> Array:
    """Stop undeclared padding, burned-in text and dead pixels from squeezing the film into a few levels."""
    if grey.itemsize == 1:
        return grey
    if grey.dtype.kind == "f":
        grey = blacken(grey, ~np.isfinite(grey))
    lowest, highest = grey.min(), grey.max()
    step = max(1, min(grey.shape) // SAMPLE_SIDE_PX)
    sample = grey[::step, ::step]
    sample = sample[(sample > lowest) & (sample < highest)]
    if not sample.size:
        return grey
    dark, bright = np.quantile(sample.astype(float), [0.001, 0.999])
    span = bright - dark
    if not span:
        return grey
    if highest > bright + span:
        grey = blacken(grey, _parts_touching(grey == highest, np.r_[0, 0, -1, -1], np.r_[0, -1, 0, -1]))
        grey = np.minimum(grey, grey.dtype.type(bright + OUTLIER_HEADROOM * span))
    if lowest < dark - span:
        grey = blacken(grey, grey < dark - span)
    return grey


def _parts_touching(mask: Array, rows: Array | slice, cols: Array | slice) -> Array:
    """The connected parts of `mask` that hold any of the pixels at [`rows`, `cols`]."""
    import cv2

    count, parts = cv2.connectedComponents(np.ascontiguousarray(mask).view(np.uint8), connectivity=4)
    touches = np.zeros(count, bool)
    touches[parts[rows, cols]] = True
    touches[0] = False
    return touches[parts]


def _steps_at_edge(grey: Array, area: Array) -> Array:
    """The changes in grey level down the columns, where they enter or leave `area`."""
    crossings = area[1:] != area[:-1]
    return np.abs(grey[1:][crossings].astype(float) - grey[:-1][crossings])
