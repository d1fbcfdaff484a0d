"""A film beside the same patient's previous one."""

from pathlib import Path
from typing import Any, NamedTuple

from tubeseg.core.findings import Findings
from tubeseg.core.folder import OutputFolder
from tubeseg.core.patients import compare
from tubeseg.core.reports.wording import device_title
from tubeseg.core.review import corrected


class History(NamedTuple):
    """A line's ``patient`` record, the previous film if it has a result, and what has changed since, in words."""

    patient: dict[str, Any]
    previous: Findings | None = None
    changes: tuple[str, ...] = ()


class Histories:
    """Looks up the previous films of one output folder."""

    def __init__(self, out: Path) -> None:
        self._folder = OutputFolder(out)

    def of(self, findings: Findings) -> History:
        patient = findings.extra.get("patient") or {}
        record = self._folder.get(patient["previous"]) if patient.get("previous") else None
        if record is None:
            return History(patient)
        previous = corrected(self._folder.path, record["id"], Findings.from_dict(record))
        changes = (change.words(device_title(change.device)) for change in compare(previous, findings))
        return History(patient, previous, tuple(changes))
