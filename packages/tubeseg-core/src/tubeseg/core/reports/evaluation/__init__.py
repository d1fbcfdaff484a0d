"""An evaluation as tables, and as a page with plots."""

from tubeseg.core.reports.evaluation.page import write_evaluation
from tubeseg.core.reports.evaluation.tables import evaluation_tables

__all__ = ["evaluation_tables", "write_evaluation"]
