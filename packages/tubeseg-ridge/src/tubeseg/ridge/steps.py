"""CarinaNet's five steps (Oliver et al., Critical Care 2023), in millimetres.

The defaults are the paper's where it gives them, and otherwise those of its authors' code.

Images are (rows, cols) arrays on square pixels of `pixel_mm`. Points are (row, col) in those pixels.
"""

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Array, Frame, Point
from tubeseg.ridge.dbscan import dbscan

__all__ = ["clean", "cluster", "keep_verticals", "region", "ridge_strength", "thin"]

PAPER_PIXEL_MM = 0.2  # the spacing that the authors' code assumes
LONGEST_MM = 300


def region(
    film: Radiograph, tip: Point, *, width_mm: float = 60, below_mm: float = 10, pixel_mm: float = 0.5
) -> tuple[Array, Frame]:
    """Step 1: the strip from just below `tip` to the top of the film's content, and its frame."""
    mm = film.working_mm
    top = max(film.content.to_source((0, 0))[0], tip[0] - LONGEST_MM / mm[0])
    rows = max(2, round(((tip[0] - top) * mm[0] + below_mm) / pixel_mm))
    cols = 2 * round(width_mm / pixel_mm / 2) + 1
    zoom = mm / pixel_mm
    frame = Frame(np.diag([*zoom, 1.0]), film.shape).crop(top * zoom[0], tip[1] * zoom[1] - cols // 2, (rows, cols))
    return frame.apply(film.pixels), frame


def ridge_strength(image: Array, *, pixel_mm: float, sigma_mm: float = 0.6, lines_only: bool = False) -> Array:
    """Step 2: the size of the Hessian's most negative eigenvalue, which is large on bright lines.

    It is also large on the bright side of an edge, such as a film's border. `lines_only` caps it
    at how far a pixel rises above both of its sides, which on an edge is nothing.
    """
    sigma = sigma_mm / pixel_mm
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    vertical, horizontal = (cv2.Sobel(smooth, -1, *order, ksize=1) for order in ((0, 2), (2, 0)))
    mixed = cv2.Sobel(smooth, -1, 1, 1, ksize=1, scale=0.25)
    lowest_eigenvalue = (vertical + horizontal) / 2 - np.hypot((vertical - horizontal) / 2, mixed)
    strength = np.maximum(-lowest_eigenvalue, 0) * sigma**2
    if not lines_only:
        return strength
    across = np.ones((1, round(8 * sigma) | 1), np.uint8)
    return np.minimum(strength, cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, across))


def keep_verticals(ridges: Array, *, pixel_mm: float, length_mm: float = 2.0, centred: bool = False) -> Array:
    """Step 3a: suppress what is not near vertical.

    The paper's filter is ten rows of (1, 0, −1), which at 0.2 mm a pixel is the default. Its rows
    are zero on a ridge's crest, and so split it in two. `centred` uses (−1, 2, −1), a millimetre
    and a half apart, which peaks there.
    """
    rows = max(1, round(length_mm / pixel_mm))
    if centred and rows % 2 == 0:
        rows += 1
    along = np.ones(rows, np.float32)
    gap = max(1, round((1.5 if centred else PAPER_PIXEL_MM) / pixel_mm))
    across = np.zeros(2 * gap + 1, np.float32)
    across[::gap] = (-0.5, 1, -0.5) if centred else (1, 0, -1)
    filtered = cv2.sepFilter2D(ridges.astype(np.float32), -1, across, along / len(along))
    return np.maximum(filtered, 0) if centred else np.abs(filtered)


def clean(edges: Array, *, pixel_mm: float, area_mm2: float = 40.0, keep: float = 0.1) -> Array:
    """Step 3b: a grey-level area opening, then the brightest `keep` of the pixels as a boolean mask.

    An opening commutes with thresholding, so this finds by bisection the lowest threshold at which
    the regions of `area_mm2` or more cover no more than `keep`.
    """
    low, high, mask = 0.0, float(np.quantile(edges, 1 - keep)), None
    for level in range(7):
        threshold = (low + high) / 2 if level else high
        _, regions, stats, _ = cv2.connectedComponentsWithStats((edges > threshold).view(np.uint8))
        large = stats[:, cv2.CC_STAT_AREA] * pixel_mm**2 >= area_mm2
        large[0] = False
        if mask is None or stats[large, cv2.CC_STAT_AREA].sum() <= keep * edges.size:
            high, mask = threshold, large[regions]
        else:
            low = threshold
    return np.asarray(mask)


def cluster(mask: Array, *, pixel_mm: float, radius_mm: float = 1.0) -> list[Array]:
    """Step 4: DBSCAN's clusters of the mask's pixels, without its noise.

    The authors' code asks for 10 points within the radius at 0.2 mm a pixel. This asks for the same area.
    """
    min_points = max(3, round(10 * (PAPER_PIXEL_MM / pixel_mm) ** 2))
    numbers = dbscan(mask.astype(bool), radius_px=max(radius_mm / pixel_mm, 1.5), min_points=min_points)
    points, of_points = np.argwhere(numbers), numbers[numbers > 0]
    return [points[of_points == number] for number in np.unique(of_points)]


def thin(clusters: list[Array], tip: Point, *, pixel_mm: float, step_mm: float = 2.0) -> Array:
    """Step 5: climb the cluster nearest `tip`, from centroid to centroid. Returns (n, 2) points, tip first."""
    if not clusters:
        return np.zeros((0, 2))
    points = min(clusters, key=lambda some: np.hypot(*(some - tip).T).min())
    path = [points[np.hypot(*(points - tip).T).argmin()].astype(float)]
    while True:
        points = points[points[:, 0] < path[-1][0]]
        near = points[np.hypot(*(points - path[-1]).T) <= step_mm / pixel_mm]
        if not len(near):
            return np.array(path)
        path.append(near.mean(axis=0))
