"""Files of one JSON object a line, which one process appends to while others read."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

Record = dict[str, Any]


class Line(NamedTuple):
    """A line that is not blank. `record` is None if it is not a JSON object."""

    offset: int
    text: bytes
    record: Record | None

    @property
    def is_finished(self) -> bool:
        return self.text.endswith(b"\n")


def encode(record: Record) -> bytes:
    """One whole line."""
    return json.dumps(record, allow_nan=False).encode() + b"\n"


def decode(text: bytes) -> Record | None:
    """The object on one line, or None if it is damaged."""
    try:
        record = json.loads(text)
    except ValueError, RecursionError:
        return None
    return record if isinstance(record, dict) else None


def lines(file: BinaryIO) -> Iterator[Line]:
    """Yield the lines from the file's position on."""
    offset = file.tell()
    for text in file:
        if text.strip():
            yield Line(offset, text, decode(text))
        if not text.endswith(b"\n"):
            return  # what a writer adds next is the rest of this line
        offset += len(text)


def intact_records(path: Path) -> Iterator[Record]:
    """Yield the records that can be read. A file that does not exist has none."""
    if path.is_file():
        with path.open("rb") as file:
            yield from (line.record for line in lines(file) if line.record is not None)


def append(path: Path, texts: Iterable[bytes]) -> int:
    """Add lines, all or none, and return the offset of the first."""
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        separator = b"" if file.read(1) in (b"", b"\n") else b"\n"
        unwritten = memoryview(separator + b"".join(texts))
        try:
            while unwritten:
                unwritten = unwritten[file.write(unwritten) :]
        except OSError as error:
            file.truncate(size)
            raise OSError(error.errno, error.strerror, str(path)) from error
    return size + len(separator)
