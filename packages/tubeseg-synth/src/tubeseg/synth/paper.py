"""The catheters of Yi et al.: fixed widths in pixels, along B-splines that know no anatomy."""

import numpy as np

from tubeseg.core.devices import CrossSection
from tubeseg.core.geometry import Shape, Spacing
from tubeseg.synth.recipe import Stroke

TYPES = ("ett", "gastric", "uvc", "uac")
UMBILICAL = ("uvc", "uac")
WEIGHTS = (0.15, 0.35)


def paper_stroke(rng: np.random.Generator, kind: str, shape: Shape, spacing: Spacing) -> Stroke:
    """One catheter, 9 pixels wide on a film 512 wide, or 6 and two-edged if it is umbilical.

    The cross-section keeps the paper's proportions: outer 160, inner 80, stripe 30.
    """
    umbilical = kind in UMBILICAL
    outer_mm = (6 if umbilical else 9) * shape[1] / 512 * spacing.col_mm
    points = rng.uniform(0, 1, (rng.integers(4, 7), 2)) * (np.array(shape) - 1)
    return Stroke(
        kind=kind,
        is_device=True,
        points=tuple(points if (points[0, 0] < points[-1, 0]) != umbilical else points[::-1]),
        section=CrossSection(outer_mm, outer_mm / 2, 0 if umbilical else outer_mm * 30 / 160, 0.1, 1.0),
        weight=rng.uniform(*WEIGHTS),
        angle_deg=0.0 if umbilical else rng.uniform(0, 180),
    )
