"""An output folder's films, each with the model's result and its review."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.folder import OutputFolder, Record
from tubeseg.core.gate import claims_of
from tubeseg.core.review import History, ReviewStore
from tubeseg.core.review.applying import apply_review
from tubeseg.core.support.errors import TubesegError, UsageError
from tubeseg.core.support.layout import RESULTS
from tubeseg.serve.review.edits import edited


class UnknownFilm(TubesegError):
    """The folder has no result with that id."""


class StaleRevision(TubesegError):
    """An edit was made to a film that has changed since the reviewer saw it."""


@dataclass(frozen=True)
class Review:
    """One film's line in the results, and its history."""

    record: Record
    history: History

    @property
    def id(self) -> str:
        return self.record["id"]

    @cached_property
    def model(self) -> Findings:
        """What the model said."""
        return Findings.from_dict(self.record)

    @cached_property
    def findings(self) -> Findings:
        """The result with its corrections."""
        return apply_review(self.history, self.model)

    @property
    def revision(self) -> str:
        """Changes with each edit, and when a run changes what the reviewer would see."""
        seen = [self.record.get(key) for key in ("landmarks", "devices", "assessments", "spacing")]
        return f"{self.history.revision}-{hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:12]}"

    @property
    def patient(self) -> Mapping[str, Any]:
        """The pseudonym and the film's place among that patient's. Empty if the header named no patient."""
        return self.record.get("patient") or {}


class Reviews:
    """Reads and edits the reviews of the output folder `out`. Threads may share it."""

    def __init__(self, out: Path) -> None:
        if not (out / RESULTS).is_file():
            raise UsageError(f"{out} has no {RESULTS}: name the --out folder of analyze or listen")
        self.out = out.resolve()
        self.folder = OutputFolder(self.out)
        self.store = ReviewStore(self.out)

    def record(self, film_id: str) -> Record:
        """A film's line in the results."""
        record = self.folder.get(film_id)
        if record is None:
            raise UnknownFilm("This folder has no such film.")
        return record

    def get(self, film_id: str) -> Review:
        """A film as it stands now."""
        return Review(self.record(film_id), self.store.read(film_id))

    def read_film(self, record: Record) -> Radiograph:
        """A result's pixels. A film that failed is not tried again, since it may be one that crashes a decoder."""
        if record.get("error"):
            raise TubesegError(record["error"])
        return self.folder.read_film(record)

    def previous(self, review: Review) -> Review | None:
        """The same patient's film before this one, if the folder has it."""
        record = self.folder.get(review.patient.get("previous"))
        return Review(record, self.store.read(record["id"])) if record else None

    def edit(self, film_id: str, revision: object, edit: Mapping[str, Any]) -> Review:
        """Make and store one edit, unless the film has changed since `revision`."""
        with self.store.locked():
            before = self.get(film_id)
            if revision != before.revision:
                raise StaleRevision("Another tab or a new run changed this film first. You now see that version.")
            after = Review(before.record, edited(before.history, self._with_claims(before), before.findings, edit))
            apply_review(after.history, before.model)  # raises if the edit cannot be judged, so that it is not stored
            self.store.write(film_id, after.history)
        return after

    def _with_claims(self, review: Review) -> Findings:
        """The model's findings. Release 0.1.0 did not store the header's claims, such as that this is a child."""
        if review.model.fitness is not None:
            return review.model
        return replace(review.model, claims=claims_of(self.read_film(review.record)))

    def output_path(self, film_id: str, kind: str) -> Path | None:
        """One of the files that writers made of a film, if it is there and inside the folder."""
        file = self.get(film_id).findings.files.get(kind)
        if file is None:
            return None
        path = (self.out / file).resolve()
        is_own = path.is_relative_to(self.out) and path.name.startswith(film_id)
        is_hidden = is_own and any(part.startswith(".") for part in path.relative_to(self.out).parts)
        return path if is_own and not is_hidden and path.is_file() else None
