"""A folder's results, most urgent first."""

import json
from collections.abc import Iterator
from pathlib import Path

from tubeseg.core.findings import RESULTS_NAME, Findings
from tubeseg.core.reports.wording import urgency


def triaged(out: Path) -> Iterator[Findings]:
    """Yield the findings in the order of `urgency`, holding only their sort keys in memory."""
    with (out / RESULTS_NAME).open("rb") as file:
        order, offset = [], 0
        for line in file:
            findings = Findings.from_dict(json.loads(line))
            ett, priority = findings.assessment(), urgency(findings).priority
            depth = ett.distance_mm or 0 if ett and ett.verdict in ("bronchial", "too_low") else 0
            order.append((priority, depth, findings.source, offset))
            offset += len(line)
        for *_, offset in sorted(order):
            file.seek(offset)
            yield Findings.from_dict(json.loads(file.readline()))
