"""Analysing many films into one folder, resumably."""

from tubeseg.core.batch.analysis import Analysis
from tubeseg.core.batch.run import run_batch
from tubeseg.core.batch.writing import write_film, write_summaries

__all__ = ["Analysis", "run_batch", "write_film", "write_summaries"]
