"""Analysing many films into one folder, resumably."""

from tubeseg.core.batch.analysis import Analysis
from tubeseg.core.batch.run import run_batch

__all__ = ["Analysis", "run_batch"]
