"""Scoring results against labels."""

from tubeseg.core.metrics.evaluation import evaluate

__all__ = ["evaluate"]
