"""What the worklist holds in memory of each film."""

from collections.abc import Hashable
from typing import NamedTuple

from tubeseg.core.findings import Findings, Urgency
from tubeseg.core.folder import Record
from tubeseg.core.reports import wording
from tubeseg.serve.review.film_view import patient_words


class Row(NamedTuple):
    """`status` is the review's, and `words` is what a search looks in."""

    rank: tuple[Urgency, float, str]
    headline: str
    source: str
    patient: str
    status: str | None
    words: str


def row_of(record: Record, verdicts: list[wording.Status], status: str | None = None) -> Row:
    """The row for a line of results. Its `verdicts` come most urgent first."""
    source, patient = record["source"], patient_words(record.get("patient"))
    identifiers = filter(None, (record.get("identifiers") or {}).values())
    words = " ".join([source, patient, *identifiers, *(verdict.text for verdict in verdicts)])
    return Row((*verdicts[0].rank, source), verdicts[0].text, source, patient, status, words.casefold())


class ModelVerdicts:
    """Words each combination of verdicts once. Building every film's findings would slow a large folder's start."""

    def __init__(self) -> None:
        self._known: dict[Hashable, list[wording.Status]] = {}

    def of(self, record: Record) -> list[wording.Status]:
        """A line's verdicts. Only their text and rank are its own: the details may be another film's."""
        assessments = tuple(
            (found["device"], found["verdict"], found.get("device_id"), found.get("move_mm", found.get("distance_mm")))
            for found in record.get("assessments", ())
        )
        devices = tuple((device["type"], device.get("id")) for device in record.get("devices", ()))
        key = (bool(record.get("error")), record.get("version"), assessments, devices)
        if key not in self._known:
            self._known[key] = wording.statuses(Findings.from_dict(record))
        return self._known[key]
