"""Tolerant reading of a DICOM header: an attribute that is broken counts as absent.

What these functions return is still the header's own text. Never put it in a message or a result.
"""

import math
import re
from datetime import date
from typing import TYPE_CHECKING, Any

from tubeseg.core.support.privacy import muted_libraries

if TYPE_CHECKING:
    from pydicom import Dataset


def value(dataset: "Dataset", keyword: str) -> Any:
    """An attribute's value as pydicom converts it, or None."""
    try:
        with muted_libraries():
            return dataset.get(keyword)
    except Exception:  # conversion raises every kind there is
        return None


def text(dataset: "Dataset", keyword: str) -> str:
    """An attribute as it was written, without padding. Backslashes separate its values."""
    written = value(dataset, keyword)
    if written is None and keyword in dataset:
        written = dataset.get_item(keyword, keep_deferred=True).value
    if isinstance(written, bytes):
        written = written.decode("latin-1")
    return "\\".join(str(part).strip(" \0") for part in _parts(written))


def numbers(dataset: "Dataset", keyword: str) -> list[float]:
    """An attribute's numbers, which may have decimal commas. Empty unless all are finite."""
    written = text(dataset, keyword)
    # Beside a decimal point, a comma can only separate two values.
    written = written.replace(",", "\\" if "." in written else ".")
    try:
        found = [float(part) for part in re.split(r"[\\/;\s]+", written) if part]
    except ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def number(dataset: "Dataset", keyword: str) -> float | None:
    """An attribute's first number."""
    return next(iter(numbers(dataset, keyword)), None)


def items(dataset: "Dataset", keyword: str) -> "list[Dataset]":
    """The items of a sequence."""
    from pydicom import Sequence

    sequence = value(dataset, keyword)
    return list(sequence) if isinstance(sequence, Sequence) else []


def day(dataset: "Dataset", keyword: str) -> date | None:
    """A date, with or without separators. If either day or month could come first, it is read day first."""
    written = text(dataset, keyword)
    year_first = re.match(r"(\d{4})(\d\d)(\d\d)", written) or re.match(r"(\d{4})\D(\d\d?)\D(\d\d?)", written)
    year_last = re.match(r"(\d\d?)\D(\d\d?)\D(\d{4})", written)
    if year_first:
        year, month, day_of_month = map(int, year_first.groups())
    elif year_last:
        day_of_month, month, year = map(int, year_last.groups())
        if month > 12:
            day_of_month, month = month, day_of_month
    else:
        return None
    try:
        return date(year, month, day_of_month)
    except ValueError:
        return None


def _parts(written: Any) -> list[Any]:
    from pydicom.multival import MultiValue

    if written is None:
        return []
    return list(written) if isinstance(written, MultiValue | list | tuple) else [written]
