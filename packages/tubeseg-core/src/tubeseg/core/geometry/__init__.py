"""Points, centrelines, spacing and frames. Coordinates are (row, col) from the first pixel's centre."""

from tubeseg.core.geometry.centerlines import (
    arc_lengths,
    as_centerline,
    distances_to,
    draw_centerline,
    resample,
    simplify,
)
from tubeseg.core.geometry.frames import Frame
from tubeseg.core.geometry.orientation import Entry, from_entry
from tubeseg.core.geometry.points import Array, Point, Shape
from tubeseg.core.geometry.spacing import Spacing, SpacingLike

__all__ = [
    "Array",
    "Entry",
    "Frame",
    "Point",
    "Shape",
    "Spacing",
    "SpacingLike",
    "arc_lengths",
    "as_centerline",
    "distances_to",
    "draw_centerline",
    "from_entry",
    "resample",
    "simplify",
]
