"""The one place where the stages' observations are compared, merged, or found to conflict."""

from tubeseg.core.fusion.fuse import fuse
from tubeseg.core.fusion.observation import Observation

__all__ = ["Observation", "fuse"]
