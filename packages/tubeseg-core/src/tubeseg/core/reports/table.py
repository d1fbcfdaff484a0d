"""results.csv."""

import csv
import re
from pathlib import Path

from tubeseg.core.findings import Assessment
from tubeseg.core.reports.triage import triaged
from tubeseg.core.reports.wording import DISCLAIMER, draft_report
from tubeseg.core.support.files import replacing

COLUMNS = (
    *("source", "verdict", "distance_mm", "uncertainty_mm", "interval_low_mm", "interval_high_mm"),
    *("reasons", "devices", "error", "draft_report", "overlay", "note"),
)
NOT_TEXT_TO_A_SPREADSHEET = re.compile(r"\s*[=+\-@]|[\t\r\n]|[\d\s.,:/%eE+-]+$")


def _as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula or read as a number."""
    return f"'{cell}" if isinstance(cell, str) and NOT_TEXT_TO_A_SPREADSHEET.match(cell) else cell


def write_table(out: Path) -> None:
    """One row per film, most urgent first."""
    with (
        replacing(out / "results.csv") as scratch,
        scratch.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        table = csv.writer(file)
        table.writerow(COLUMNS)
        for number, findings in enumerate(triaged(out)):
            ett = findings.assessment() or Assessment("ett", "")
            row = (
                *(
                    findings.source,
                    ett.verdict,
                    ett.distance_mm,
                    ett.uncertainty_mm,
                    *(ett.interval_mm or (None, None)),
                ),
                "; ".join(ett.reasons),
                " ".join(device.type for device in findings.devices),
                *(findings.error, draft_report(findings), findings.files.get("overlay")),
                None if number else DISCLAIMER,
            )
            table.writerow(map(_as_text, row))
