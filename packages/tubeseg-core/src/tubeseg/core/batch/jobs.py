"""The work on one film."""

from dataclasses import dataclass
from pathlib import Path

from tubeseg.core.findings import Findings
from tubeseg.core.folder import Given, Record
from tubeseg.core.folder.locations import file_digest


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """One film.

    Attributes
    ----------
    id, source
        The stem of its outputs, and its name in the results.
    writers
        Those to run.
    origin
        What is running: the keys that a new result gets to say so.
    completes
        Whether the earlier findings stand, and only the outputs and the patient are brought up to date.
    replaces
        The id of the stored result that this one follows.
    follows_whole_result
        Whether every stage had its say in that result.
    earlier
        That result, if the job completes it. It is attached only as the job is handed to a worker.
    """

    id: str
    source: str
    path: str
    given: Given
    writers: tuple[str, ...]
    origin: Record
    completes: bool = False
    identifiers: bool = False
    replaces: str | None = None
    follows_whole_result: bool = False
    earlier: Record | None = None

    def record(self, findings: Findings, stamp: str | None) -> Record:
        """The line for results.jsonl of findings that are new."""
        return {**findings.to_dict(), **self.origin, "source": self.source, "id": self.id, "stamp": stamp}

    def failure(self, message: str) -> Record:
        """The line for a film that gave no findings."""
        return self.record(Findings(error=message), file_digest(Path(self.path)))
