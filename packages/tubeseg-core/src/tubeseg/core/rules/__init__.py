"""Placement rules."""

from tubeseg.core.rules.ett import EttRule
from tubeseg.core.rules.gastric import GastricRule
from tubeseg.core.rules.heights import TracheostomyRule, UmbilicalArterialRule, UmbilicalVenousRule
from tubeseg.core.rules.venous import VenousRule

__all__ = ["EttRule", "GastricRule", "TracheostomyRule", "UmbilicalArterialRule", "UmbilicalVenousRule", "VenousRule"]
