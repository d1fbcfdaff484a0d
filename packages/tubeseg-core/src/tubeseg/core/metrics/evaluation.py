"""The whole evaluation of a results file."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tubeseg.core.findings import read_results
from tubeseg.core.labels import Label
from tubeseg.core.labels.reading import select_split
from tubeseg.core.labels.tables import read_reader_calls
from tubeseg.core.metrics import landmarks, pixels, verdicts, views
from tubeseg.core.metrics.cases import Case, pair
from tubeseg.core.metrics.centerlines import centerlines
from tubeseg.core.metrics.devices import devices
from tubeseg.core.metrics.positions import positions, verdict_counts
from tubeseg.core.metrics.tracings import tracings
from tubeseg.core.metrics.uncertainty import uncertainty
from tubeseg.core.support.errors import TubesegError, TubesegWarning, UsageError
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
    It scores what the model said, and never a reviewer's corrections.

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
    _warn_if_mixed(cases)
    adults = [case for case in cases if case.is_measurable_adult]
    children = [case for case in cases if case.label.is_child]
    traced = tracings(cases)
    calls = read_reader_calls(Path(reader), [label.image for label in labels]) if reader else None
    training = [label for label in labels if label.split == "train" and not label.is_child]
    folder = Path(results) if Path(results).is_dir() else Path(results).parent
    return {
        "format": FORMAT,
        "split": split,
        "films": {
            "labelled": len(chosen),
            "with_a_result": len(cases),
            "unread": sum(case.findings.error is not None for case in cases),
            "adults_with_a_spacing": len(adults),
            "children": len(children),
        },
        "errors": landmarks.errors(adults),
        "constant_answer_mm": landmarks.constant_answers(adults, training),
        "anatomy": landmarks.anatomy(adults),
        "group_by": group_by,
        "groups": _errors_by(group_by, adults) if group_by else {},
        "refused": views.refused(cases),
        "presence": verdicts.presence(adults),
        "verdicts_by_depth": verdicts.by_depth(adults),
        "good_by_depth": verdicts.good_by_depth(adults),
        "too_low": verdicts.too_low(adults, calls),
        "too_high": verdicts.too_high(adults),
        "uncertainty": uncertainty(adults),
        "agreement": landmarks.agreement(adults, second_labels) if second_labels else None,
        "centerlines": centerlines([case for case in cases if case.spacing]),
        "centerlines_without_spacing": centerlines([case for case in cases if not case.spacing]),
        "devices": devices(traced),
        "verdicts": verdict_counts(cases),
        "positions": positions([film for film in traced if film.case.is_measurable_adult]),
        "children": {
            "presence": verdicts.presence(children),
            "centerlines": centerlines(children),
            "devices": devices([film for film in traced if film.case.label.is_child]),
        },
        "pixels": pixels.pixels(cases, folder),
        "masks": pixels.masks(cases, folder),
    }


def _errors_by(column: str, cases: Sequence[Case]) -> dict[str, Any]:
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(str(case.label.columns.get(column)), []).append(case)
    return {name: landmarks.errors(groups[name]) for name in sorted(groups)}


def _warn_if_mixed(cases: Sequence[Case]) -> None:
    makers = {
        (case.findings.version, *sorted(case.findings.weights.items())) for case in cases if not case.findings.error
    }
    if len(makers) > 1:
        message = f"these results come from {len(makers)} different versions or sets of weights, and are scored as one"
        warnings.warn(message, TubesegWarning, stacklevel=3)
