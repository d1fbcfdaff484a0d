"""Whether a tube is there, and whether it is too low."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from tubeseg.core.metrics.cases import Case
from tubeseg.core.metrics.statistics import area_under_curve, proportion

TOO_LOW_MM = 20
LOW_VERDICTS = ("bronchial", "too_low")
PLACEMENTS = (*LOW_VERDICTS, "too_high", "good")
DEPTH_BANDS = (
    ("in a bronchus", 0),
    ("under 20 mm", TOO_LOW_MM),
    ("20 to 35 mm", 35),
    ("35 to 60 mm", 60),
    ("over 60 mm", 1e9),
)


def presence(cases: Sequence[Case]) -> dict[str, Any]:
    """The AUC of the stages' mean tube score, and the verdicts given on each kind of film."""

    def score(case: Case) -> float:
        tip = case.findings.landmarks.get("ett_tip")
        scores = list(case.findings.scores("ett").values()) or [tip.confidence if tip else 0]
        return sum(scores) / len(scores)

    without = [case for case in cases if case.label.airway_tube in ("none", "tracheostomy")]
    groups = {
        "ett": [case for case in cases if case.label.airway_tube == "ett"],
        "no_ett": without,
        "tracheostomy": [case for case in without if case.label.airway_tube == "tracheostomy"],
        "gastric_only": [
            case
            for case in without
            if case.label.airway_tube == "none" and any(device.type == "gastric" for device in case.label.devices or ())
        ],
    }
    return {
        "auc": area_under_curve(list(map(score, groups["ett"])), list(map(score, without))),
        "films": {
            name: {
                "placement_verdict": proportion([case.verdict in PLACEMENTS for case in group]),
                "no_tube": proportion([case.verdict == "no_tube" for case in group]),
            }
            for name, group in groups.items()
        },
    }


def by_depth(cases: Sequence[Case]) -> dict[str, dict[str, int]]:
    """The verdicts given, by the labelled distance."""
    counts: dict[str, Counter[str]] = {name: Counter() for name, _ in DEPTH_BANDS}
    for case in cases:
        if (distance := case.labelled.distance) is not None:
            band = next(name for name, top in DEPTH_BANDS if distance < top or distance == top == 0)
            counts[band][case.verdict] += 1
    return {band: dict(verdicts) for band, verdicts in counts.items()}


def too_low(cases: Sequence[Case], calls: Mapping[str, bool] | None) -> dict[str, Any]:
    """The confusion matrix for a tip under 20 mm: the model's, a reader's, and either's.

    An abstention counts as "not called low". With a reader, all three cover the films that they read.
    """
    readings = [
        (distance < TOO_LOW_MM, case.verdict in LOW_VERDICTS, bool(calls and calls[case.label.image]))
        for case in cases
        if (distance := case.labelled.distance) is not None and (calls is None or case.label.image in calls)
    ]
    report = {"model": _confusion([(low, model) for low, model, _ in readings])}
    if calls is not None:
        report["reader"] = _confusion([(low, reader) for low, _, reader in readings])
        report["coupled"] = _confusion([(low, model or reader) for low, model, reader in readings])
    return report


def _confusion(pairs: Sequence[tuple[bool, bool]]) -> dict[str, Any]:
    counts = Counter(pairs)
    return {
        "true_positive": counts[True, True],
        "false_negative": counts[True, False],
        "false_positive": counts[False, True],
        "true_negative": counts[False, False],
        "sensitivity": proportion([called for low, called in pairs if low]),
        "specificity": proportion([not called for low, called in pairs if not low]),
    }
