"""Whether a spacing gives a film a believable size."""

from tubeseg.core.geometry import Spacing

NARROWEST_ADULT_MM, NARROWEST_CHILD_MM, WIDEST_MM = 220, 40, 550
MAX_ASPECT = 2


def size_problem(spacing: Spacing | None, width_px: int, *, child: bool) -> str | None:
    """Why `spacing` cannot be that of a film whose content is `width_px` wide, or None if it can."""
    if spacing is None:
        return "no pixel spacing is known"
    if not 1 / MAX_ASPECT <= spacing.row_mm / spacing.col_mm <= MAX_ASPECT:
        return "implausible spacing: its two values differ more than twofold"
    width_mm = width_px * spacing.col_mm
    narrowest_mm = NARROWEST_CHILD_MM if child else NARROWEST_ADULT_MM
    if not narrowest_mm <= width_mm <= WIDEST_MM:
        return (
            f"implausible spacing: the film would be {width_mm / 10:.0f} cm wide "
            "(a resized film with a stale spacing, or an infant of unknown age)"
        )
    return None
