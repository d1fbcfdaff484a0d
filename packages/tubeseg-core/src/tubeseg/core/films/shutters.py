"""The parts of a picture that its DICOM header puts behind a shutter or the collimator."""

import numpy as np
from pydicom import Dataset

from tubeseg.core.films import header
from tubeseg.core.geometry import Array, Shape

EDGES = ("UpperHorizontalEdge", "LowerHorizontalEdge", "LeftVerticalEdge", "RightVerticalEdge")
MIN_OPEN_SHARE = 0.02
MAX_OVERHANG = 1.05  # an edge further out was written for a larger picture
MAX_SHADOW_CONTRAST = 0.15  # of the open part's


def shuttered_area(dataset: Dataset, shape: Shape) -> Array | None:
    """The pixels behind the display shutter, or None if there is no usable one."""
    return _closed_area(dataset, "Shutter", shape)


def collimated_area(dataset: Dataset, grey: Array) -> Array | None:
    """The pixels behind the collimator, provided that they show nothing.

    Its outline is often given on the whole detector, and not on the picture that was cut from it.
    """
    closed = _closed_area(dataset, "Collimator", grey.shape)
    if closed is None:
        return None
    import cv2

    smooth = cv2.blur(grey[::4, ::4].astype(np.float32), (5, 5))
    is_closed = closed[::4, ::4]
    if not is_closed.any() or is_closed.all():
        return None
    shadow, beam = (np.ptp(np.quantile(smooth[part], [0.1, 0.9])) for part in (is_closed, ~is_closed))
    return closed if shadow < MAX_SHADOW_CONTRAST * beam else None


def _closed_area(dataset: Dataset, device: str, shape: Shape) -> Array | None:
    outlines = header.text(dataset, f"{device}Shape").upper()
    if not outlines:
        return None
    closed = np.zeros(shape, bool)
    for outline, opening in (("RECTANGULAR", _rectangle), ("CIRCULAR", _circle), ("POLYGONAL", _polygon)):
        is_open = opening(dataset, device, shape) if outline in outlines else None
        if is_open is not None:
            closed |= ~is_open
    return closed if 0 < np.count_nonzero(closed) <= (1 - MIN_OPEN_SHARE) * closed.size else None


def _numbered(shape: Shape) -> tuple[Array, Array]:
    """Each row's and column's number. Headers count them from 1."""
    return np.arange(1.0, shape[0] + 1)[:, None], np.arange(1.0, shape[1] + 1)


def _rectangle(dataset: Dataset, device: str, shape: Shape) -> Array | None:
    edges = [edge for name in EDGES for edge in header.numbers(dataset, device + name)]
    if len(edges) != 4:
        return None
    top, bottom = sorted(edges[:2])
    left, right = sorted(edges[2:])
    if bottom > MAX_OVERHANG * shape[0] or right > MAX_OVERHANG * shape[1]:
        return None
    rows, cols = _numbered(shape)
    return ((top <= rows) & (rows <= bottom)) & ((left <= cols) & (cols <= right))


def _circle(dataset: Dataset, device: str, shape: Shape) -> Array | None:
    centre = header.numbers(dataset, f"CenterOfCircular{device}")
    radius = header.number(dataset, f"RadiusOfCircular{device}")
    if len(centre) != 2 or radius is None or not (0 < centre[0] < shape[0] and 0 < centre[1] < shape[1]):
        return None
    rows, cols = _numbered(shape)
    return (cols - centre[1]) ** 2 <= radius * radius - (rows - centre[0]) ** 2


def _polygon(dataset: Dataset, device: str, shape: Shape) -> Array | None:
    import cv2

    values = header.numbers(dataset, f"VerticesOfThePolygonal{device}")
    if len(values) < 6 or len(values) % 2 or max(map(abs, values)) > 2 * max(shape):
        return None
    corners = np.reshape(values, (-1, 2))[:, ::-1].astype(np.int32) - 1
    is_open = np.zeros(shape, np.uint8)
    cv2.fillPoly(is_open, [corners], 1)
    return is_open.view(bool)
