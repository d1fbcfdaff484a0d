"""B-spline paths."""

import numpy as np
from scipy.interpolate import BSpline

from tubeseg.core.geometry import Array, arc_lengths


def bspline(control: Array, *, step: float) -> Array:
    """Points about `step` apart on the clamped cubic B-spline of `control`, by de Boor's algorithm."""
    degree = min(3, len(control) - 1)
    knots = np.pad(np.linspace(0, 1, len(control) - degree + 1), degree, mode="edge")
    count = max(16, int(arc_lengths(control)[-1] / step))
    return BSpline.construct_fast(knots, np.ascontiguousarray(control), degree)(np.linspace(0, 1, count))
