"""The whole evaluation of a results file."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tubeseg.core.findings import read_results
from tubeseg.core.labels import Label
from tubeseg.core.labels.reading import select_split
from tubeseg.core.labels.tables import read_reader_calls
from tubeseg.core.metrics import landmarks, verdicts
from tubeseg.core.metrics.cases import pair
from tubeseg.core.metrics.centerlines import centerlines
from tubeseg.core.metrics.pixels import pixels
from tubeseg.core.support.errors import TubesegError, UsageError
from tubeseg.core.support.files import StrPath

FORMAT = 1


def evaluate(
    results: StrPath,
    labels: Sequence[Label],
    *,
    split: str | None = None,
    group_by: str | None = None,
    reader: StrPath | None = None,
    second_labels: Sequence[Label] | None = None,
) -> dict[str, Any]:
    """Score a results file, or its folder, and return the report as JSON-ready data.

    Landmarks and verdicts are scored on films that have a spacing and are not known to be a child's.

    Parameters
    ----------
    group_by
        A key of the label records to break the errors down by.
    reader
        A table of a human reader's calls, with the columns ``image,verdict``.
    second_labels
        Another reading of the same films, for inter- or intra-rater agreement.
    """
    chosen = select_split(list(labels), split)
    cases = pair(read_results(results), chosen)
    if not cases:
        raise TubesegError(f"none of the {len(chosen)} labelled films, such as {chosen[0].image}, has a result")
    if group_by and not any(group_by in case.label.columns for case in cases):
        raise UsageError(f"no label has the key {group_by!r}; there are: {', '.join(cases[0].label.columns)}")
    adults = [case for case in cases if case.is_measurable_adult]
    groups = defaultdict(list)
    for case in adults if group_by else ():
        groups[str(case.label.columns.get(str(group_by)))].append(case)
    calls = read_reader_calls(Path(reader), [label.image for label in labels]) if reader else None
    training = [label for label in labels if label.split == "train" and not label.is_child]
    return {
        "format": FORMAT,
        "split": split,
        "films": {
            "labelled": len(chosen),
            "with_a_result": len(cases),
            "unread": sum(case.findings.error is not None for case in cases),
            "adults_with_a_spacing": len(adults),
        },
        "errors": landmarks.errors(adults),
        "constant_answer_mm": landmarks.constant_answers(adults, training),
        "group_by": group_by,
        "groups": {name: landmarks.errors(groups[name]) for name in sorted(groups)},
        "presence": verdicts.presence(adults),
        "verdicts_by_depth": verdicts.by_depth(adults),
        "too_low": verdicts.too_low(adults, calls),
        "uncertainty": landmarks.uncertainty(adults),
        "agreement": landmarks.agreement(adults, second_labels) if second_labels else None,
        "centerlines": centerlines(cases),
        "pixels": pixels(cases, Path(results) if Path(results).is_dir() else Path(results).parent),
    }
