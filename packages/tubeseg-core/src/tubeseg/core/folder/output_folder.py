"""An output folder's results by id, and their films."""

import copy
import os
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tubeseg.core.films import Radiograph, read_radiograph
from tubeseg.core.folder.given import Given
from tubeseg.core.folder.locations import Locations
from tubeseg.core.folder.records import content_digest
from tubeseg.core.support import json_lines
from tubeseg.core.support.errors import TubesegError, TubesegWarning
from tubeseg.core.support.files import StrPath
from tubeseg.core.support.json_lines import Line, Record
from tubeseg.core.support.layout import RESULTS


def is_result(record: Record | None) -> bool:
    """Whether a line has what makes it one film's result in an output folder."""
    return record is not None and isinstance(record.get("id"), str) and isinstance(record.get("source"), str)


def read_records(out: StrPath) -> Iterator[Record]:
    """Yield each line of a folder's results. One that is still being written is left out."""
    path = Path(out) / RESULTS
    with path.open("rb") as file:
        for line in json_lines.lines(file):
            if line.record is not None:
                yield line.record
            elif line.is_finished:
                warnings.warn(f"{path}: a damaged line is left out", TubesegWarning, stacklevel=2)


class _Cursor:
    """How far the results have been read. It starts again when another file takes their place."""

    def __init__(self) -> None:
        self._file_identity = 0
        self._last = Line(0, b"", None)

    def rewind_if_replaced(self, file: BinaryIO) -> bool:
        """Move to the first unread line, and say whether that meant starting again."""
        identity = os.fstat(file.fileno()).st_ino
        file.seek(self._last.offset)
        if identity == self._file_identity and file.read(len(self._last.text)) == self._last.text:
            return False
        self._file_identity, self._last = identity, Line(0, b"", None)
        file.seek(0)
        return True

    def unread(self, file: BinaryIO) -> Iterator[tuple[int, Record]]:
        """Yield the offset and record of each result from the file's position on."""
        for line in json_lines.lines(file):
            if line.is_finished or line.record:
                self._last = line
            if line.record and is_result(line.record):
                yield line.offset, line.record


class OutputFolder:
    """Follows an output folder's results, holding only their offsets in memory. Threads may share it."""

    def __init__(self, out: StrPath) -> None:
        self.path = Path(out)
        self._lock = threading.Lock()
        self._offsets: dict[str, int] = {}
        self._offsets_so_far: dict[str, int] = {}  # while `updates` is reading the whole file
        self._indexed, self._reported = _Cursor(), _Cursor()
        self._locations: Locations | None = None

    def updates(self) -> Iterator[Record]:
        """Yield the results added since the last call: all of them at first, and after lines were replaced."""
        with (self.path / RESULTS).open("rb") as file:
            if self._reported.rewind_if_replaced(file):
                yield from self._read_whole(file)
            else:
                yield from (record for _, record in self._reported.unread(file))

    def _read_whole(self, file: BinaryIO) -> Iterator[Record]:
        """Yield every result, and index it on the way, so that `get` need not read a large file again."""
        offsets = self._offsets_so_far = {}
        try:
            for offset, record in self._reported.unread(file):
                offsets[record["id"]] = offset
                yield record
            with self._lock:
                self._offsets, self._indexed = offsets, copy.copy(self._reported)
        finally:
            self._offsets_so_far = {}

    def ids(self) -> list[str]:
        """The films that have a result now."""
        with self._lock, (self.path / RESULTS).open("rb") as file:
            self._index(file)
            return list(self._offsets)

    def get(self, film_id: str | None) -> Record | None:
        """One film's result, if it has one."""
        with self._lock, (self.path / RESULTS).open("rb") as file:
            file.seek(self._offsets_so_far.get(film_id or "", 0))
            record = json_lines.decode(file.readline()) if self._offsets_so_far else None
            if record and record.get("id") == film_id:
                return record
            self._index(file)
            if film_id not in self._offsets:
                return None
            file.seek(self._offsets[film_id])
            return json_lines.decode(file.readline())

    def _index(self, file: BinaryIO) -> None:
        if self._indexed.rewind_if_replaced(file):
            self._offsets.clear()
        self._offsets.update((record["id"], offset) for offset, record in self._indexed.unread(file))

    def film_path(self, record: Record) -> Path | None:
        """The file that a result was made from, or None if it has changed or is not where it was last seen."""
        with self._lock:
            locations = self._locations = self._locations or Locations(self.path)
            locations.refresh()
        found = locations.find(record)
        if found or content_digest(record):
            return found
        # A line with no digest knows its file by date, which copying changes. `read_film` checks the shape.
        return next((place for place in locations.places(record) if place.is_file()), None)

    def read_film(self, record: Record) -> Radiograph:
        """A result's film, with the spacing and age that it was given."""
        path = self.film_path(record)
        if path is None:
            raise TubesegError(f"{record['source']} has moved or changed: run analyze on it to find it again")
        given = Given.of(record)
        film = read_radiograph(path, spacing=given.spacing, age_years=given.age_years)
        if record.get("shape") and list(film.shape) != record["shape"]:
            raise TubesegError(f"{record['source']} has changed since it was analysed")
        film.source = record["source"]
        return film
