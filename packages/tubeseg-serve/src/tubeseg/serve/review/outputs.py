"""Writes a corrected film's pictures and exports again, and then the folder's tables."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tubeseg.core.batch import write_film, write_summaries
from tubeseg.core.folder import writers_of
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.privacy import safe_message
from tubeseg.serve.review.reviews import Review, Reviews

logger = logging.getLogger(__name__)

QUIET_SECONDS = 3.0  # each DICOM export is a new version, so a burst of edits is written once
RETRY_SECONDS = 30.0
REST_PER_SECOND_OF_TABLES = 4  # a large folder's tables take long, and must leave time for the viewer


class OutputUpdater:
    """A review records the revision that its outputs show, so a restart finishes what a kill cut short."""

    def __init__(self, reviews: Reviews) -> None:
        self._reviews = reviews
        self._due: dict[str, float] = {}
        self._awaiting_tables: dict[str, int] = {}  # the revision of each film whose own files are written
        self._writers: set[str] = set()
        self._tables_due = 0.0
        self._writing = threading.Lock()

    def schedule(self, film_id: str) -> None:
        """Write this film's outputs once its edits have paused."""
        self._due[film_id] = time.monotonic() + QUIET_SECONDS

    def run(self) -> None:
        """Write whatever falls due, for ever."""
        while True:
            time.sleep(QUIET_SECONDS / 6)
            self._write(time.monotonic())

    def finish(self) -> None:
        """Write all that is waiting, now."""
        self._write(float("inf"))

    def _write(self, due_by: float) -> None:
        with self._writing:
            for film_id, due in self._due.copy().items():
                if due <= due_by:
                    del self._due[film_id]
                    self._write_film(film_id)
            if self._awaiting_tables and self._tables_due <= due_by:
                self._write_tables()

    def _write_film(self, film_id: str) -> None:
        """A failure is shown beside the film, and is tried again at its next edit or the next start."""
        try:
            review = self._reviews.get(film_id)
            self._awaiting_tables[film_id] = review.history.written_revision
            self._writers.update(writers_of(review.record))
            if self._write_files(review):
                self._awaiting_tables[film_id] = review.history.revision
        except Exception as error:
            warning = f"Its pictures and exports do not show the review yet: {safe_message(error)}"
            logger.warning("%s: %s", film_id, warning)
            self._note(film_id, warnings=(warning,))

    def _write_files(self, review: Review) -> bool:
        """Run the writers that the film was analysed with, and say whether all of them succeeded."""
        film = self._reviews.read_film(review.record)
        before = writers_of(review.record)
        written = write_film(before, film, review.findings, self._reviews.out, review.id)
        # Such as the mask of a deleted line. A writer that wrote nothing, as it does with no map, leaves its files.
        outdated = {kind: None for name, kinds in before.items() if written.writers[name] for kind in kinds or ()}
        files = {**outdated, **written.files}
        self._note(review.id, files=files, replaced_files=review.model.files, warnings=tuple(written.warnings))
        return not written.warnings

    def _write_tables(self) -> None:
        revisions, self._awaiting_tables = self._awaiting_tables, {}
        started = time.monotonic()
        try:
            write_summaries(self._reviews.out, self._writers)
        except Exception as error:  # on Windows, a table cannot be replaced while a spreadsheet has it open
            logger.warning("the tables do not show the reviews yet: %s", safe_message(error))
            self._awaiting_tables = revisions
            self._tables_due = time.monotonic() + RETRY_SECONDS
            return
        self._tables_due = time.monotonic() + REST_PER_SECOND_OF_TABLES * (time.monotonic() - started)
        for film_id, revision in revisions.items():
            self._note(film_id, written_revision=revision)

    def _note(self, film_id: str, **changes: Any) -> None:
        """Change a review's record of its outputs. If that fails too, they are only written once more."""
        store = self._reviews.store
        with suppress(OSError, TubesegError), store.locked():
            store.write(film_id, replace(store.read(film_id), **changes))
