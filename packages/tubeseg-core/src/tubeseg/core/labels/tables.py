"""Tables with one value per film: spacings, and a human reader's calls."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tubeseg.core.films.names import FilmNames
from tubeseg.core.geometry import Spacing
from tubeseg.core.support.errors import TubesegError, errors_from, warn_about, warn_unmatched
from tubeseg.core.support.tables import Row, plain_name, read_table

AGE_WORDS = {"age", "patientage"}
SPACING_WORDS = {"mm", "cm", "um", "dpi", "spacing", "pixelspacing", "pixel", "size", "row", "col"}
CALLS = {"good": False, "too_high": False, "too_low": True, "bronchial": True}


def by_film[Value](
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
    """The spacing of each of `films` that the table gives one. `on_disk` is as for `FilmNames`."""
    with errors_from(path):
        rows = _spacing_rows(path)
        filled = [row for row in rows if _spacing_columns(row)]
        spacings = by_film(path, filled, films, _spacing, on_disk=on_disk)
        blank = [row.cells.get("image") or f"line {row.line}" for row in rows if not _spacing_columns(row)]
    warn_about(f"{path}: no spacing is given for", blank)
    return spacings


def _spacing_rows(path: Path) -> list[Row]:
    """The rows, or none if the table only gives ages."""
    try:
        return read_table(path, ("image", "row_mm", "col_mm"), ("image", "mm"), header_optional=True)
    except TubesegError:
        if _gives_only_ages(path):
            return []
        raise


def _gives_only_ages(path: Path) -> bool:
    try:
        rows = read_table(path, ("image",))
    except TubesegError:
        return False
    words = {word for row in rows for column in row.cells for word in column.split("_")}
    return bool(words & AGE_WORDS) and not words & SPACING_WORDS


def _spacing_columns(row: Row) -> tuple[str, ...]:
    """The columns that hold a row's spacing. Half of a pair is none."""
    for columns in (("row_mm", "col_mm"), ("mm",)):
        if not any(map(row.is_blank, columns)):
            return columns
    return ()


def _spacing(row: Row) -> Spacing:
    values = [row.number(column) for column in _spacing_columns(row)]
    with errors_from(f"line {row.line} ({row.text('image')})"):
        return Spacing.of(values)


def read_reader_calls(path: Path, films: Iterable[str]) -> dict[str, bool]:
    """Whether a reader called the tube too low, for each of `films` that the table lists."""

    def too_low(row: Row) -> bool:
        call = plain_name(row.text("verdict"))
        if call not in CALLS:
            raise TubesegError(f"line {row.line}: verdict is {row.text('verdict')!r}, not one of {', '.join(CALLS)}")
        return CALLS[call]

    with errors_from(path):
        rows = read_table(path, ("image", "verdict"))
        calls = by_film(path, [row for row in rows if not row.is_blank("verdict")], films, too_low)
        blank = [row.text("image") for row in rows if row.is_blank("verdict")]
    warn_about(f"{path}: no verdict is given for", blank)
    return calls
