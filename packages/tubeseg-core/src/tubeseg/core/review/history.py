"""Every step of one film's review, so that each can be undone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

from tubeseg.core.findings import Corrections, Findings
from tubeseg.core.findings.records import Record
from tubeseg.core.support.errors import TubesegError

Status = Literal["corrected", "accepted"]


@dataclass(frozen=True)
class Step(Record):
    """All the corrections as they stood after one edit. None stands for the model's result, unreviewed."""

    time: str
    corrections: Corrections | None


@dataclass(frozen=True, kw_only=True)
class History(Record):
    """One film's review.

    Attributes
    ----------
    model
        The findings that the reviewer saw. Corrections name its devices, which a later run may number differently.
    steps, steps_done
        The steps after the first `steps_done` were undone.
    revision
        Counts every change, undoing included.
    written_revision, warnings
        The revision that the tables, pictures and exports show, and what failed when they were last written.
    files, replaced_files
        The files that were written then, by kind, with None for one that no longer applies; and those
        that the film's line in the results named at that time.
    """

    model: Findings | None = None
    steps: tuple[Step, ...] = ()
    steps_done: int = 0
    revision: int = 0
    written_revision: int = 0
    warnings: tuple[str, ...] = ()
    files: Mapping[str, str | None] = field(default_factory=dict)
    replaced_files: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.steps_done <= len(self.steps):
            raise TubesegError("steps_done does not match the steps")

    @property
    def corrections(self) -> Corrections | None:
        """The corrections in force, if there are any."""
        return self.steps[self.steps_done - 1].corrections if self.steps_done else None

    @property
    def status(self) -> Status | None:
        """How far the review has come."""
        if self.corrections is None:
            return None
        return "accepted" if self.corrections.accepted else "corrected"

    @property
    def can_undo(self) -> bool:
        """Whether any step is in force."""
        return self.steps_done > 0

    @property
    def can_redo(self) -> bool:
        """Whether any step was undone."""
        return self.steps_done < len(self.steps)

    def was_made_on(self, findings: Findings) -> bool:
        """Whether these findings have the very landmarks and devices that the reviewer saw."""
        return self.model is not None and _marks(self.model) == _marks(findings)

    def reviewed_findings(self, latest: Findings) -> Findings:
        """The model's findings that the corrections apply to.

        They are the `latest`, unless a run has since seen other things on a reviewed film. Then the
        reviewer's reading stands, under the latest spacing, age and limits.
        """
        if self.corrections is None or self.model is None:
            return latest
        if latest.fitness is None:  # a result of release 0.1.0, whose header was read when it was reviewed
            latest = replace(latest, claims=self.model.claims)
        if self.was_made_on(latest):
            return latest
        kept = ("source", "spacing", "claims", "limits", "files", "extra")
        return replace(self.model, **{name: getattr(latest, name) for name in kept})

    def newest_files(self, of_run: Mapping[str, str]) -> dict[str, str]:
        """A film's files by kind: those written after its review, unless a run has written that kind since."""
        ours = {kind: file for kind, file in self.files.items() if of_run.get(kind) == self.replaced_files.get(kind)}
        return {kind: file for kind, file in {**of_run, **ours}.items() if file}

    def after(self, corrections: Corrections | None, latest: Findings) -> History:
        """This history with one more step, in place of any that were undone."""
        model = self.reviewed_findings(latest)
        earlier = self.steps[: self.steps_done] if self.was_made_on(model) else ()
        steps = (*earlier, Step(datetime.now(UTC).isoformat(timespec="seconds"), corrections))
        return replace(self._at(len(steps), steps), model=replace(model, files={}, extra={}))

    def undone(self) -> History:
        """This history one step back."""
        if not self.can_undo:
            raise TubesegError("there is nothing to undo")
        return self._at(self.steps_done - 1, self.steps)

    def redone(self) -> History:
        """The inverse of `undone`."""
        if not self.can_redo:
            raise TubesegError("there is nothing to redo")
        return self._at(self.steps_done + 1, self.steps)

    def _at(self, steps_done: int, steps: tuple[Step, ...]) -> History:
        return replace(self, steps=steps, steps_done=steps_done, revision=self.revision + 1)


def _marks(findings: Findings) -> tuple[Any, Any]:
    """What a reviewer sees on the film, rounded as it is stored."""
    record = findings.to_dict()
    return record["landmarks"], record["devices"]
