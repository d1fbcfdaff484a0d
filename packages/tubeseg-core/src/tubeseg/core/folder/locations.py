"""Where each result's film is. Paths can name people, so this record is private."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from tubeseg.core.folder.records import content_digest, film_id, has_first_release_stamp
from tubeseg.core.support import json_lines
from tubeseg.core.support.files import MAX_FILE_BYTES, digest
from tubeseg.core.support.json_lines import Record
from tubeseg.core.support.layout import LOCATIONS, private_folder

FileState = tuple[int, int, int]


def file_state(path: Path) -> FileState | None:
    """Numbers that change whenever a file is written to or another takes its name. None if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_digest(path: Path) -> str | None:
    """The SHA-256 of a file, or None if it cannot be read as a film."""
    state = file_state(path)
    return _digest(path, state) if state and state[0] <= MAX_FILE_BYTES and path.is_file() else None


@lru_cache(maxsize=64)
def _digest(path: Path, state: FileState) -> str | None:
    try:
        return digest(path)
    except OSError:
        return None


class Locations:
    """The last known place of each film, both absolute and relative to the output folder."""

    def __init__(self, out: Path) -> None:
        self._out = Path(os.path.realpath(out))
        self._known: dict[str, Record] = {}
        self._bytes_read = 0
        self.refresh()

    def refresh(self) -> None:
        """Take in what has been recorded since the last call. Of several lines for one film, the last counts."""
        with suppress(FileNotFoundError, PermissionError), (self._out / LOCATIONS).open("rb") as file:
            file.seek(self._bytes_read)
            for line in json_lines.lines(file):
                if line.is_finished:
                    self._bytes_read = line.offset + len(line.text)
                if line.record:
                    self._known[line.record["id"]] = line.record

    def record(self, films: Mapping[str, Path]) -> None:
        """Note where the films with these ids are now."""
        entries = [self._entry(identity, path) for identity, path in films.items()]
        changed = [entry for entry in entries if entry != self._known.get(entry["id"])]
        if changed:
            private_folder(self._out)
            json_lines.append(self._out / LOCATIONS, map(json_lines.encode, changed))
            self._known.update((entry["id"], entry) for entry in changed)

    def _entry(self, identity: str, path: Path) -> Record:
        real = os.path.realpath(path)
        try:
            relative = Path(os.path.relpath(real, self._out)).as_posix()
        except ValueError:  # on another drive
            relative = real
        return {"id": identity, "path": real, "relative": relative, "state": list(file_state(path) or ())}

    def size(self, record: Record) -> int | None:
        """The size of a result's file, if it was noted."""
        state = self._known.get(record["id"], {}).get("state")
        return state[0] if state else None

    def places(self, record: Record) -> list[Path]:
        """Where a result's film would be, if it has not moved or has moved with the output folder."""
        known = self._known.get(record["id"])
        places = [self._out / known["relative"], Path(known["path"])] if known else self._guesses(record)
        return list(dict.fromkeys(Path(os.path.realpath(place)) for place in places))

    def _guesses(self, record: Record) -> Iterator[Path]:
        """With no location noted, `source` may be a path from any folder above the output folder."""
        source = PureWindowsPath(record["source"])  # which reads both kinds of separator
        if not source.root and film_id(Path(record["source"])) == record["id"]:
            yield Path(record["source"])
        if source.root:
            yield Path(record["source"])
        # An absolute path has lost its start if the project has moved.
        starts = range(1, len(source.parts) - 1) if source.root else [0]
        for folder in (self._out, *self._out.parents):
            guesses = (folder.joinpath(*source.parts[start:]) for start in starts)
            yield from filter(os.path.exists, guesses)

    def holds(self, path: Path, record: Record) -> bool:
        """Whether the file at `path` is certainly the one that the result was made from."""
        state = file_state(path)
        if state is None:
            return False
        known = self._known.get(record["id"])
        if known and list(state) == known["state"] and path in self.places(record):
            return True
        if expected := content_digest(record):
            return file_digest(path) == expected
        return has_first_release_stamp(record, path.stat())

    def find(self, record: Record) -> Path | None:
        """The file that a result was made from, or None if it is in none of its places."""
        return next((place for place in self.places(record) if self.holds(place, record)), None)
