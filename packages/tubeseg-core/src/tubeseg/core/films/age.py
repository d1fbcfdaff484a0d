"""The patient's age, as a header claims it."""

import re
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from tubeseg.core.films import header

if TYPE_CHECKING:
    from pydicom import Dataset

ADULT_FROM_YEARS = 16
OLDEST_YEARS = 115
DAYS_PER_YEAR = 365.25
YEARS_PER_UNIT = {"": 1, "Y": 1, "M": 1 / 12, "W": 7 / DAYS_PER_YEAR, "D": 1 / DAYS_PER_YEAR}
FILM_DATES = ("StudyDate", "AcquisitionDate", "ContentDate", "SeriesDate", "AcquisitionDateTime")
# Day zero of the calendars of spreadsheets and databases, which they write for "unknown".
EMPTY_UNTIL = date(1904, 1, 1)
AGE_CONFLICT = "the header's age and dates disagree about whether the patient is a child"


@dataclass(frozen=True)
class AgeClaim:
    """The youngest believable age, and what speaks against it."""

    years: float | None = None
    may_be_placeholder: bool = False
    conflict: str | None = None


def is_childs_age(years: float | None) -> bool:
    """Whether an age is known, and under 16."""
    return years is not None and years < ADULT_FROM_YEARS


def claimed_age(dataset: "Dataset") -> AgeClaim:
    """Weigh PatientAge against the dates.

    An age of zero is a newborn's, and also what many systems write when they do not know.
    """
    ages = [years for years in (_stated_years(dataset), _years_between_dates(dataset)) if years is not None]
    if not ages:
        return AgeClaim()
    youngest, oldest = min(ages), max(ages)
    conflict = AGE_CONFLICT if is_childs_age(youngest) != is_childs_age(oldest) else None
    if youngest == 0 and is_childs_age(oldest):
        return AgeClaim(oldest, may_be_placeholder=oldest == 0)
    return AgeClaim(youngest, may_be_placeholder=youngest == 0, conflict=conflict)


def _stated_years(dataset: "Dataset") -> float | None:
    stated = re.fullmatch(r"(\d{1,4}(?:[.,]\d+)?) ?(?:([YMWD])[A-Z]{0,5})?", header.text(dataset, "PatientAge").upper())
    if not stated or stated[1] == "999":
        return None
    years = float(stated[1].replace(",", ".")) * YEARS_PER_UNIT[stated[2] or ""]
    return years if years <= OLDEST_YEARS else None


def _years_between_dates(dataset: "Dataset") -> float | None:
    born = header.day(dataset, "PatientBirthDate")
    film_dates = (header.day(dataset, keyword) for keyword in FILM_DATES)
    taken = next((day for day in film_dates if day and day > EMPTY_UNTIL), None)
    if born is None or taken is None or not EMPTY_UNTIL < born <= taken:
        return None
    years = (taken - born).days / DAYS_PER_YEAR
    # Anonymisers and admission desks write 1 January of any year, so that date never proves an adult.
    is_new_years_day = (born.month, born.day) == (1, 1)
    if years > OLDEST_YEARS or (is_new_years_day and not is_childs_age(years)):
        return None
    return years
