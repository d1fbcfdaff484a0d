"""Ages as users write them, on the command line and in a table of films."""

import re
from collections.abc import Sequence
from pathlib import Path

from tubeseg.core.films.age import OLDEST_YEARS, YEARS_PER_UNIT
from tubeseg.core.labels.tables import by_film
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.tables import Row, read_table

UNIT = r"y(?:ears?|rs?)?|m(?:onths?|os?)?|w(?:eeks?|ks?)?|d(?:ays?)?"
AGE = re.compile(rf"(\d*[.,]?\d+)\s*({UNIT})?")
AGE_COLUMN = re.compile(rf"(?:patient_?)?age(?:_(?:in_)?\(?({UNIT})\)?)?")


def parse_age(text: str, unit: str = "years") -> float:
    """The years in an age such as ``62``, ``3d``, ``6 weeks`` or DICOM's ``018M``. A bare number is in `unit`."""
    match = AGE.fullmatch(text.strip().lower())
    if match:
        initial = (match[2] or unit)[0].upper()
        years = float(match[1].replace(",", ".")) * YEARS_PER_UNIT[initial]
        if years <= OLDEST_YEARS:
            return years
    raise TubesegError(f"{text!r} is not an age, such as 62, 18m, 6w or 3d")


def read_ages(path: Path, films: Sequence[str]) -> dict[str, float]:
    """The age in years of each of `films` that a spacing table gives one."""
    try:
        rows = read_table(path, ("image",))
    except TubesegError:  # it has no header, so it holds only spacings
        return {}
    with errors_from(path):
        return by_film(path, [row for row in rows if _age_cells(row)], films, _age, on_disk=True)


def _age_cells(row: Row) -> list[tuple[str, str]]:
    """The text and unit of each age in a row."""
    columns = filter(None, map(AGE_COLUMN.fullmatch, row.cells))
    return [(row.cells[column[0]], column[1] or "years") for column in columns if not row.is_blank(column[0])]


def _age(row: Row) -> float:
    """Of several columns the oldest counts, since a baby's age in whole years is 0."""
    with errors_from(f"line {row.line}"):
        return max(parse_age(text, unit) for text, unit in _age_cells(row))
