"""Labelled films, in our format and in other people's."""

from tubeseg.core.labels.label import Label
from tubeseg.core.labels.reading import read_labels

__all__ = ["Label", "read_labels"]
