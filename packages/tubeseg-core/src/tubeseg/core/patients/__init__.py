"""Patients over time: whose film it is without saying who, the order of their films, and what changed."""

from tubeseg.core.patients.changes import Change, compare
from tubeseg.core.patients.key import PseudonymKey
from tubeseg.core.patients.timeline import place_in_time

__all__ = ["Change", "PseudonymKey", "compare", "place_in_time"]
