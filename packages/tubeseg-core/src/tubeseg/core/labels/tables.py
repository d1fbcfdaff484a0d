"""Tables with one value per film: spacings, and a human reader's calls."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from tubeseg.core.films.names import FilmNames
from tubeseg.core.geometry import Spacing
from tubeseg.core.support.errors import TubesegError, errors_from, warn_unmatched
from tubeseg.core.support.tables import Row, read_table

Value = TypeVar("Value")
CALLS = {"good": False, "too_high": False, "too_low": True, "bronchial": True}


def by_film(
    path: Path, rows: Sequence[Row], films: Iterable[str], value_of: Callable[[Row], Value], *, on_disk: bool = False
) -> dict[str, Value]:
    """The value of each of `films` that a row names. Rows that match no film are reported."""
    names, unmatched = FilmNames(films, on_disk=on_disk), []
    seen: dict[str, tuple[Value, int]] = {}
    for row in rows:
        name, value = row.text("image"), value_of(row)
        film = names.find(name, folder=path.parent)
        if film is None:
            unmatched.append(name)
        elif seen.setdefault(film, (value, row.line))[0] != value:
            raise TubesegError(f"lines {seen[film][1]} and {row.line} conflict about {name}")
    warn_unmatched(path, unmatched)
    return {film: value for film, (value, _) in seen.items()}


def read_spacing_table(path: Path, films: Iterable[str], *, on_disk: bool = False) -> dict[str, Spacing]:
    """The spacing of each of `films` that the table lists. `on_disk` is as for `FilmNames`."""

    def spacing(row: Row) -> Spacing:
        columns = ("row_mm", "col_mm") if row.cells.get("row_mm") or row.cells.get("col_mm") else ("mm",)
        values = [row.number(column) for column in columns]
        with errors_from(f"line {row.line} ({row.text('image')})"):
            return Spacing.of(values)

    with errors_from(path):
        rows = read_table(path, ("image", "row_mm", "col_mm"), ("image", "mm"), header_optional=True)
        return by_film(path, rows, films, spacing, on_disk=on_disk)


def read_reader_calls(path: Path, films: Iterable[str]) -> dict[str, bool]:
    """Whether a reader called the tube too low, for each of `films` that the table lists."""

    def too_low(row: Row) -> bool:
        call = "_".join(row.text("verdict").lower().split())
        if call not in CALLS:
            raise TubesegError(f"line {row.line}: verdict is {call!r}, not one of {', '.join(CALLS)}")
        return CALLS[call]

    with errors_from(path):
        return by_film(path, read_table(path, ("image", "verdict")), films, too_low)
