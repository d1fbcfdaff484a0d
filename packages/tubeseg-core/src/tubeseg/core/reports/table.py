"""results.csv."""

import csv
import re
from pathlib import Path

from tubeseg.core.findings import Assessment, Findings
from tubeseg.core.plugins import installed
from tubeseg.core.reports import wording
from tubeseg.core.reports.history import Histories, History
from tubeseg.core.reports.triage import triaged_rows
from tubeseg.core.support.files import replacing

ASSESSMENT_COLUMNS = ("verdict", "distance_mm", "uncertainty_mm", "interval_low_mm", "interval_high_mm", "reasons")
COLUMNS = (
    *("source", *ASSESSMENT_COLUMNS, "devices", "error", "draft_report", "overlay", "note"),
    *("urgency", "verdicts", "reviewed", "patient", "patient_order", "hours_since_previous", "changes", "version"),
)
TYPE_COLUMNS = ("verdict", "distance_mm", "reasons")
NOT_TEXT_TO_A_SPREADSHEET = re.compile(r"\s*[=+\-@]|[\t\r\n]|[\d\s.,:/%eE+-]+$")

Row = dict[str, object]


def write_table(out: Path) -> None:
    """One row per film, most urgent first."""
    histories = Histories(out)
    rows = triaged_rows(out, lambda findings: _row(findings, histories.of(findings)))
    of_rules = [f"{name}_{column}" for name in installed().rules for column in TYPE_COLUMNS]
    columns = dict.fromkeys([*COLUMNS, *of_rules, *(column for row in rows for column in row)])
    with (
        replacing(out / "results.csv") as scratch,
        scratch.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        table = csv.DictWriter(file, columns)
        table.writeheader()
        table.writerows({column: _as_text(cell) for column, cell in row.items()} for row in rows)


def _row(findings: Findings, history: History) -> Row:
    by_urgency = sorted(findings.assessments, key=lambda assessment: assessment.rank)
    row: Row = {
        "source": findings.source,
        **_assessment_cells(findings.assessment()),
        "devices": " ".join(device.type for device in findings.devices),
        "error": findings.error,
        "draft_report": wording.draft_report(findings),
        "overlay": findings.files.get("overlay"),
        "note": wording.DISCLAIMER,
        "urgency": wording.film_rank(findings)[0].name.lower(),
        "verdicts": "; ".join(f"{assessment.device}: {assessment.verdict}" for assessment in by_urgency),
        "reviewed": "yes" if findings.reviewed else "no",
        "patient": history.patient.get("pseudonym"),
        "patient_order": history.patient.get("order"),
        "hours_since_previous": history.patient.get("hours_since_previous"),
        "changes": "; ".join(history.changes),
        "version": findings.version,
    }
    for name in dict.fromkeys(assessment.device for assessment in by_urgency):
        cells = _assessment_cells(findings.assessment(name))
        row |= {f"{name}_{column}": cells[column] for column in TYPE_COLUMNS}
    return row | (findings.extra.get("identifiers") or {})


def _assessment_cells(assessment: Assessment | None) -> Row:
    if assessment is None:
        return {}
    numbers = (assessment.distance_mm, assessment.uncertainty_mm, *(assessment.interval_mm or (None, None)))
    rounded = (None if number is None else round(number, 2) for number in numbers)
    return dict(zip(ASSESSMENT_COLUMNS, (assessment.verdict, *rounded, "; ".join(assessment.reasons)), strict=True))


def _as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula or read as a number."""
    return f"'{cell}" if isinstance(cell, str) and NOT_TEXT_TO_A_SPREADSHEET.match(cell) else cell
