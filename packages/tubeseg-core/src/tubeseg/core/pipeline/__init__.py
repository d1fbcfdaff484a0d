"""Running stages and rules over a film."""

from tubeseg.core.pipeline.pipeline import Pipeline
from tubeseg.core.pipeline.plan import Plan

__all__ = ["Pipeline", "Plan"]
