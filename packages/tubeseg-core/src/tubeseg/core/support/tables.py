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


@dataclass(frozen=True)
class Row:
    """One line of a table: its number in the file, and its cells by lower-case column name."""

    line: int
    cells: dict[str, str]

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


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _rows(lines: Sequence[tuple[int, list[str]]], columns: Sequence[str]) -> list[Row]:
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
    readings = [list(_lines(text, delimiter)) for delimiter in DELIMITERS if delimiter in text]
    for lines in readings:
        for place, (line, cells) in enumerate(lines):
            columns = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]
            if layout := next((layout for layout in layouts if set(layout) <= set(columns)), None):
                if repeated := [name for name in layout if columns.count(name) > 1]:
                    raise TubesegError(f"line {line} has two columns named {repeated[0]}")
                return _rows([entry for entry in lines[place + 1 :] if entry[1] != cells], columns)
    for lines in reversed(readings) if header_optional else ():  # commas last, as they may be decimal
        for place, (_, cells) in enumerate(lines[:3]):
            layout = next((layout for layout in layouts if len(layout) == len(cells)), None)
            if layout and all(re.fullmatch(r"[-+\d.,eE]+", cell) for cell in cells[1:]):
                if place and len(lines[place - 1][1]) == len(cells):
                    break  # it has a header, of other columns whose unit we cannot know
                return _rows(lines[place:], layout)
    raise TubesegError(f"expected the columns {' or '.join(','.join(layout) for layout in layouts)}")
