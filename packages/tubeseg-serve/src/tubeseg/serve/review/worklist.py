"""The list of an output folder's films, most urgent first, kept current while a run adds to it."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from tubeseg.core.findings import Findings
from tubeseg.core.folder import Record
from tubeseg.core.reports import wording
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.privacy import safe_message
from tubeseg.serve.review.film_view import changes_since, short_name
from tubeseg.serve.review.reviews import Review, Reviews
from tubeseg.serve.review.rows import ModelVerdicts, Row, row_of

REFRESH_SECONDS = 1.0
FILTERS: dict[str, Callable[[Row], bool]] = {
    "all": lambda row: True,
    "waiting": lambda row: row.status != "accepted",
    "alarms": lambda row: row.rank[0].is_alarm,
    "reviewed": lambda row: row.status is not None,
}


class Worklist:
    """`on_outdated` is called with each film whose pictures and exports are older than its review."""

    def __init__(self, reviews: Reviews, on_outdated: Callable[[str], None]) -> None:
        self._reviews = reviews
        self._on_outdated = on_outdated
        self._lock = threading.Lock()
        self._rows: dict[str, Row] = {}
        self._review_versions: dict[str, tuple[int, int]] = {}
        self._revisions: dict[str, int] = {}
        self._model_verdicts = ModelVerdicts()
        self._arrivals = 0
        self._edits = 0
        self._is_reading = True
        self._problem: str | None = None

    def follow(self) -> None:
        """Keep the list current, for ever."""
        while True:
            try:
                self.refresh()
                self._problem = None
            except (OSError, TubesegError) as error:
                self._problem = f"The results cannot be read: {safe_message(error)}"
            time.sleep(REFRESH_SECONDS)

    def refresh(self) -> None:
        """Take in new results, and the reviews that have changed."""
        folder = self._reviews.folder
        versions = self._reviews.store.versions()
        changed = {film_id for film_id, version in versions.items() if version != self._review_versions.get(film_id)}
        changed |= self._review_versions.keys() - versions.keys()

        arrivals_before = self._arrivals
        for record in folder.updates():
            self._read(record, has_review=record["id"] in versions)
            changed.discard(record["id"])
            self._arrivals += 1
        if self._arrivals != arrivals_before and not self._is_reading:
            self._keep_only(folder.ids())
        for record in filter(None, map(folder.get, changed)):
            self._read(record, has_review=True)
        self._review_versions = versions
        self._is_reading = False

    def update(self, review: Review) -> None:
        """Show a film as its review has left it."""
        self._set(review.id, row_of(review.record, wording.statuses(review.findings), review.history.status))
        self._edits += 1
        is_new = self._revisions.get(review.id) != review.history.revision
        self._revisions[review.id] = review.history.revision
        if is_new and review.history.written_revision != review.history.revision:
            self._on_outdated(review.id)

    def status(self) -> dict[str, Any]:
        """Totals, and two counts that grow when films arrive and when they are edited."""
        with self._lock:
            rows = list(self._rows.values())
        return {
            "films": len(rows),
            "accepted": sum(row.status == "accepted" for row in rows),
            "is_reading": self._is_reading,
            "arrivals": self._arrivals,
            "edits": self._edits,
            "problem": self._problem,
        }

    def order(self, show: str, search: str) -> list[str]:
        """The ids of the films that pass the filter named `show` and hold every word of `search`."""
        if show not in FILTERS:
            raise TubesegError(f"show must be one of {', '.join(FILTERS)}")
        with self._lock:
            rows = {film_id: row for film_id, row in self._rows.items() if FILTERS[show](row)}
        for word in search.casefold().split():
            rows = {film_id: row for film_id, row in rows.items() if word in row.words}
        return sorted(rows, key=lambda film_id: rows[film_id].rank)

    def rows(self, ids: Iterable[str]) -> list[dict[str, Any]]:
        """What the page shows of each of these films."""
        with self._lock:
            rows = {film_id: self._rows[film_id] for film_id in ids if film_id in self._rows}
        return [
            {
                "id": film_id,
                "headline": row.headline,
                "urgency": row.rank[0].name.lower(),
                "source": row.source,
                "name": short_name(row.source),
                "patient": row.patient,
                "status": row.status,
                "changes": self._changes(film_id) if row.patient and not self._is_reading else "",
            }
            for film_id, row in rows.items()
        ]

    def _changes(self, film_id: str) -> str:
        try:
            review = self._reviews.get(film_id)
            return "; ".join(changes_since(self._reviews.previous(review), review))
        except TubesegError:
            return ""  # the film that cannot be read says so in its own row

    def _read(self, record: Record, *, has_review: bool) -> None:
        try:
            if has_review:
                self.update(Review(record, self._reviews.store.read(record["id"])))
            else:
                self._set(record["id"], row_of(record, self._model_verdicts.of(record)))
        except Exception as error:  # one damaged line or review must not hide the other films
            unread = Findings(source=record["source"], error=safe_message(error))
            self._set(record["id"], row_of(record, wording.statuses(unread)))

    def _set(self, film_id: str, row: Row) -> None:
        with self._lock:
            self._rows[film_id] = row

    def _keep_only(self, ids: Iterable[str]) -> None:
        with self._lock:
            for film_id in self._rows.keys() - ids:
                del self._rows[film_id]
