"""Tables as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import finite, read_text

DELIMITERS = ",;\t"
MAX_TITLE_LINES = 2
BLANKS = ("", "-", "?", "na", "n/a", "nan", "null", "none", "unknown")
FORMULA_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!")

Line = tuple[int, list[str]]


def plain_name(name: str) -> str:
    """A column's or a category's name in lower case, with ``_`` between its words."""
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


@dataclass(frozen=True)
class Row:
    """One line of a table: its number in the file, and its cells by their columns' plain names."""

    line: int
    cells: dict[str, str]

    def is_blank(self, column: str) -> bool:
        """Whether a cell is empty, or holds one of the usual signs for that."""
        return self.cells.get(column, "").lower() in BLANKS + FORMULA_ERRORS

    def text(self, column: str) -> str:
        """A cell that must not be empty."""
        if not self.cells.get(column):
            raise TubesegError(f"line {self.line}: {column} is empty")
        return self.cells[column]

    def number(self, column: str) -> float:
        """A cell as a number, with a decimal point or a decimal comma, and perhaps its "mm"."""
        text = self.text(column)
        try:
            return finite(text.removesuffix("mm").replace(",", "."))
        except ValueError:
            raise TubesegError(f"line {self.line}: {column} is {text!r}, which is not a number") from None


def _lines(text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _rows(lines: Sequence[Line], columns: Sequence[str]) -> list[Row]:
    if not lines:
        raise TubesegError("the table has no rows")
    for line, cells in lines:
        if len(cells) > len(columns):
            raise TubesegError(f"line {line} has {len(cells)} cells for {len(columns)} columns")
    return [Row(line, dict(zip(columns, cells, strict=False))) for line, cells in lines]


def read_table(path: Path, *layouts: Sequence[str], header_optional: bool = False) -> list[Row]:
    """Read the rows below the first line that names all the columns of one of `layouts`.

    With `header_optional`, a table that has no such line starts at the first one that is a name
    followed by numbers.
    """
    text = read_text(path)
    if "\0" in text:
        raise TubesegError("not a text file: if it is a workbook, save it as CSV")
    readings = [list(_lines(text, delimiter)) for delimiter in DELIMITERS if delimiter in text]
    for lines in readings:
        rows = _rows_below_header(lines, layouts)
        if rows:
            return rows
    if header_optional:
        for lines in reversed(readings):  # commas last, as they may be decimal
            rows = _rows_without_header(lines, layouts)
            if rows:
                return rows
    expected = " or ".join(",".join(layout) for layout in layouts)
    raise TubesegError(f"expected the columns {expected}")


def _rows_below_header(lines: Sequence[Line], layouts: Sequence[Sequence[str]]) -> list[Row]:
    known = {name.replace("_", ""): name for layout in layouts for name in layout}
    for place, (line, cells) in enumerate(lines):
        columns = [known.get(name.replace("_", ""), name) for name in map(plain_name, cells)]
        layout = next((layout for layout in layouts if set(layout) <= set(columns)), None)
        if layout is None:
            continue
        for name in layout:
            if columns.count(name) > 1:
                raise TubesegError(f"line {line} has two columns named {name}")
        below = [(number, row) for number, row in lines[place + 1 :] if row != cells]  # a header may be repeated
        return _rows(below, columns)
    return []


def _rows_without_header(lines: Sequence[Line], layouts: Sequence[Sequence[str]]) -> list[Row]:
    for place, (_, cells) in enumerate(lines[: MAX_TITLE_LINES + 1]):
        layout = next((layout for layout in layouts if len(layout) == len(cells)), None)
        if layout and all(re.fullmatch(r"[-+\d.,eE]+", cell) for cell in cells[1:]):
            has_other_header = place > 0 and len(lines[place - 1][1]) == len(cells)  # whose unit we cannot know
            return [] if has_other_header else _rows(lines[place:], layout)
    return []
