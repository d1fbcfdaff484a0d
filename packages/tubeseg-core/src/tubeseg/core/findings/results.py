"""Reading results.jsonl."""

import json
from collections.abc import Iterator
from pathlib import Path

from tubeseg.core.findings.findings import Findings
from tubeseg.core.support.errors import errors_from
from tubeseg.core.support.files import StrPath

RESULTS_NAME = "results.jsonl"


def read_results(path: StrPath) -> Iterator[Findings]:
    """Yield each film's findings from a results file, or from the folder that holds one."""
    path = Path(path) / RESULTS_NAME if Path(path).is_dir() else Path(path)
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                with errors_from(f"{path}, line {number}"):
                    findings = Findings.from_dict(json.loads(line))
                yield findings
