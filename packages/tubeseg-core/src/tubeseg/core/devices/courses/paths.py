"""Smooth paths through waypoints, and ways to cut them."""

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.geometry import Array, arc_lengths, resample

STEP_MM = 7.0  # close enough that the B-spline of a path's points stays on the path


def jitter(rng: np.random.Generator, points: ArrayLike, sd_mm: ArrayLike) -> Array:
    """`points`, each moved at random."""
    points = np.array(points, dtype=float)
    return points + rng.standard_normal(points.shape) * np.asarray(sd_mm)


def through(*waypoints: ArrayLike) -> Array:
    """The path that a springy tube takes through points and lists of points."""
    from scipy.interpolate import make_interp_spline

    points = np.vstack([np.reshape(some, (-1, 2)) for some in waypoints])
    along = arc_lengths(points)
    distinct = np.diff(along, prepend=-1) > 0
    spline = make_interp_spline(along[distinct], points[distinct], bc_type="natural", check_finite=False)
    return spline(np.linspace(0, along[-1], int(along[-1] / STEP_MM) + 3))


def stiffened(path: Array, passes: int) -> Array:
    """`path` with its bends eased, and the same ends."""
    path = path.copy()
    for _ in range(passes):
        path[1:-1] = (path[:-2] + path[1:-1] + path[2:]) / 3
    return path


def length(path: Array) -> float:
    """The distance along the whole of `path`."""
    return float(arc_lengths(path)[-1])


def distance_to(path: Array, point: ArrayLike) -> float:
    """How far along `path` it comes nearest to `point`."""
    fine = resample(path, 2.0)
    nearest = np.linalg.norm(fine - np.asarray(point), axis=1).argmin()
    return float(nearest / (len(fine) - 1) * length(path))


def distance_to_level(path: Array, down: float) -> float:
    """How far along `path` it reaches the level `down`, on its final descent."""
    rises = np.flatnonzero(np.diff(path[:, 0]) <= 0)
    top = rises[-1] + 1 if len(rises) else 0
    return float(np.interp(down, path[top:, 0], arc_lengths(path)[top:]))


def cut(path: Array, length_mm: float) -> Array:
    """The first `length_mm` of `path`, or all of a shorter one."""
    along = arc_lengths(path)
    length_mm = float(np.clip(length_mm, STEP_MM, along[-1]))
    tip = [np.interp(length_mm, along, axis) for axis in path.T]
    return np.vstack([path[along < length_mm - STEP_MM / 2], tip])


def cut_at_level(path: Array, down: float) -> Array:
    """`path` as far as the level `down`, on its final descent."""
    return cut(path, distance_to_level(path, down))
