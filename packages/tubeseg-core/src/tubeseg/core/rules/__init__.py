"""Placement rules."""

from tubeseg.core.rules.ett import EttRule
from tubeseg.core.rules.heights import TracheostomyRule, UmbilicalArterialRule, UmbilicalVenousRule

__all__ = ["EttRule", "TracheostomyRule", "UmbilicalArterialRule", "UmbilicalVenousRule"]
