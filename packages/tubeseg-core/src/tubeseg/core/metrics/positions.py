"""Each rule's verdicts, and how they compare with the labelled `position` of each device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tubeseg.core.findings import GOOD, INDETERMINATE, NOT_ASSESSED, Assessment, Device
from tubeseg.core.metrics import rejudging
from tubeseg.core.metrics.cases import Case
from tubeseg.core.metrics.devices import MISSED
from tubeseg.core.metrics.statistics import cross_table, proportion
from tubeseg.core.metrics.tracings import Tracing
from tubeseg.core.plugins import installed

NO_OPINION = (MISSED, INDETERMINATE.name, NOT_ASSESSED.name)


@dataclass(frozen=True)
class Placed:
    """A device that is labelled with a position, the one found along it, and the rule's verdict on its labels."""

    film: Tracing
    labelled: Device
    found: Device | None
    on_labels: Assessment | None

    @property
    def position(self) -> str:
        return str(self.labelled.position)

    @property
    def assessment(self) -> Assessment | None:
        return self.film.case.findings.assessment_of(self.found) if self.found else None

    @property
    def verdict(self) -> str:
        if self.found is None:
            return MISSED
        return self.assessment.verdict if self.assessment else NOT_ASSESSED.name

    @property
    def outcome(self) -> str:
        """The verdict, which never agrees with the position if it was given to the wrong type."""
        if self.found and self.found.type != self.labelled.type:
            return f"{self.verdict} as {self.found.type}"
        return self.verdict

    @property
    def is_misplaced(self) -> bool:
        """Whether its rule would raise an alarm with this position as its verdict."""
        declared = getattr(installed().rules.get(self.labelled.type), "verdicts", ())
        meaning = next((verdict for verdict in declared if verdict.name == self.position), None)
        return Assessment(self.labelled.type, self.position, reasons=("labelled",), meaning=meaning).urgency.is_alarm


def verdict_counts(cases: Sequence[Case]) -> dict[str, dict[str, int]]:
    """How often each verdict was given, by type."""
    return cross_table((found.device, found.verdict) for case in cases for found in case.findings.assessments)


def positions(traced: Sequence[Tracing]) -> dict[str, Any]:
    """Overall and by labelled type."""
    lines = []
    for film in traced:
        if any(device.position for device in film.labelled):
            on_labels = rejudging.assessments(film.case, film.labelled)
            pairs = zip(film.pairs, on_labels, strict=True)
            lines += [Placed(film, labelled, found, judged) for (labelled, found), judged in pairs if labelled.position]
    false_goods = [line for line in lines if line.is_misplaced and line.verdict == GOOD.name]
    by_type = {}
    for name in sorted({line.labelled.type for line in lines}):
        of_type = [line for line in lines if line.labelled.type == name]
        by_type[name] = {**_shares(of_type), "table": cross_table((line.position, line.outcome) for line in of_type)}
    return {"overall": _shares(lines), "by_type": by_type, "misplaced_but_good": list(map(_described, false_goods))}


def _shares(lines: Sequence[Placed]) -> dict[str, Any]:
    judged = [line for line in lines if line.verdict not in NO_OPINION]
    misplaced = [line for line in lines if line.is_misplaced]
    well_placed = [line for line in lines if line.position == GOOD.name]
    on_labels = [(line.position, line.on_labels.verdict) for line in lines if line.on_labels]
    return {
        "with_a_verdict": proportion(line.verdict not in NO_OPINION for line in lines),
        "agree": proportion(line.outcome == line.position for line in judged),
        "misplaced_called_good": proportion(line.verdict == GOOD.name for line in misplaced),
        "misplaced_with_an_alarm": proportion(map(_is_alarm, misplaced)),
        "well_placed_with_an_alarm": proportion(map(_is_alarm, well_placed)),
        "on_the_labels_geometry": {
            "with_a_verdict": proportion(verdict not in NO_OPINION for _, verdict in on_labels),
            "agree": proportion(position == verdict for position, verdict in on_labels if verdict not in NO_OPINION),
        },
    }


def _is_alarm(line: Placed) -> bool:
    return line.assessment is not None and line.assessment.urgency.is_alarm


def _described(line: Placed) -> dict[str, Any]:
    return {
        "image": line.film.case.label.image,
        "type": line.labelled.type,
        "position": line.position,
        "labelled_mm": line.on_labels and line.on_labels.distance_mm,
        "found_mm": line.assessment and line.assessment.distance_mm,
        "within_15_mm_of_a_limit": rejudging.is_nearly_good(line.film.case, line.labelled),
    }
