"""Placement rules."""

from tubeseg.core.rules.ett import EttRule

__all__ = ["EttRule"]
