"""Reviewers' corrections: how they are stored beside the results, and the results with them applied."""

from tubeseg.core.review.applying import corrected, read_corrected
from tubeseg.core.review.history import History
from tubeseg.core.review.storage import ReviewStore

__all__ = ["History", "ReviewStore", "corrected", "read_corrected"]
