"""The pixel spacing, as a header claims it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tubeseg.core.films import header
from tubeseg.core.geometry import Spacing

if TYPE_CHECKING:
    from pydicom import Dataset

FUNCTIONAL_GROUPS = ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
GROUP_MACROS = ("PixelMeasuresSequence", "FramePixelDataPropertiesSequence")
KEYWORDS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
SCREEN_PIXEL_MM = (25.4 / 72, 25.4 / 96)  # what converters make of a picture's default DPI
MAX_PIXEL_MM = 100  # a larger number is something else, perhaps an ID, and must not reach the results
MAX_MAGNIFICATION = 1.3  # of a chest on its detector, and so between two honest spacings


@dataclass(frozen=True)
class SpacingClaim:
    """The spacing to use, and why it cannot be trusted if the header contradicts it."""

    spacing: Spacing | None = None
    conflict: str | None = None


def claimed_spacing(dataset: "Dataset", is_possible: Callable[[Spacing], bool]) -> SpacingClaim:
    """Choose among a header's spacings. `is_possible` says whether one gives the film a believable size."""
    stated = _stated(dataset)
    # Converters write 1 mm when they know nothing.
    measured = [spacing for spacing in stated if (spacing.row_mm, spacing.col_mm) != (1, 1)]
    possible = list(filter(is_possible, measured)) or list(filter(is_possible, stated))
    if not possible:
        return SpacingClaim(next(iter(measured or stated), None))
    chosen = possible[0]
    for other in possible[1:]:
        ratios = chosen.mm / other.mm
        if max(*ratios, *1 / ratios) > MAX_MAGNIFICATION:
            return SpacingClaim(chosen, f"the header's {chosen.source} and {other.source} disagree")
    return SpacingClaim(chosen)


def _stated(dataset: "Dataset") -> list[Spacing]:
    """Every usable spacing, the most direct first."""
    places = [("", dataset)]
    for sequence in FUNCTIONAL_GROUPS:
        for group in header.items(dataset, sequence)[:1]:
            places += [(f"{sequence}.", item) for macro in GROUP_MACROS for item in header.items(group, macro)]
    spacings = []
    for keyword in KEYWORDS:
        for prefix, place in places:
            values = header.numbers(place, keyword)
            is_size = len(values) in (1, 2) and all(0 < mm <= MAX_PIXEL_MM for mm in values)
            if is_size and not (keyword == "PixelSpacing" and _is_dpi(values)):
                spacings.append(Spacing.of(values, prefix + keyword))
    return spacings


def _is_dpi(values: list[float]) -> bool:
    return any(all(math.isclose(mm, screen_mm, abs_tol=5e-5) for mm in values) for screen_mm in SCREEN_PIXEL_MM)
