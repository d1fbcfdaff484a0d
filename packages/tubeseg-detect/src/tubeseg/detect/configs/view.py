"""The view network's settings and outputs."""

from dataclasses import dataclass

VIEWS = ("upright", "sideways", "upside_down", "negative", "other")
THUMBNAIL_PX = 128


@dataclass(frozen=True)
class ViewConfig:
    """It has no settings."""
