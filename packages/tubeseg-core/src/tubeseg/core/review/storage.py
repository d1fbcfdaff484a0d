"""The corrections folder: one file for each reviewed film, beside results that are never changed."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tubeseg.core.review.history import History
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.files import StrPath, check_format, read_text, replacing

FORMAT = 1
CORRECTIONS = "corrections"


class ReviewStore:
    """The reviews in the output folder `out`. Reading takes no lock, since a file is only ever replaced whole."""

    def __init__(self, out: StrPath) -> None:
        self.folder = Path(out) / CORRECTIONS

    def read(self, film_id: str) -> History:
        """A film's review, which has no steps if there has been none."""
        path = self._path(film_id)
        if not path.exists():
            return History()
        with errors_from(path):
            record = json.loads(read_text(path))
            check_format(record, FORMAT)
            return History.from_dict(record)

    def write(self, film_id: str, history: History) -> None:
        """Store a review. It is on the disk when this returns. Hold `locked` from reading it until here."""
        with replacing(self._path(film_id)) as scratch, scratch.open("w", encoding="utf-8") as file:
            json.dump({"format": FORMAT, **history.to_dict()}, file, allow_nan=False)
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other thread and process from changing a review."""
        from filelock import FileLock

        self.folder.mkdir(exist_ok=True)
        with FileLock(self.folder / ".lock"):
            yield

    def versions(self) -> dict[str, tuple[int, int]]:
        """The id of each film with a review, and numbers that change whenever the review does."""
        if not self.folder.is_dir():
            return {}
        with os.scandir(self.folder) as entries:
            states = {entry.name: entry.stat() for entry in entries if entry.name.endswith(".json")}
        return {name.removesuffix(".json"): (state.st_mtime_ns, state.st_size) for name, state in states.items()}

    def _path(self, film_id: str) -> Path:
        path = self.folder / f"{film_id}.json"
        if path.parent != self.folder:
            raise TubesegError(f"{film_id!r} is not a film's id")
        return path
