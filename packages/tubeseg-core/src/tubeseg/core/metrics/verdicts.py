"""Whether there is an airway tube, and whether its depth is judged right."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tubeseg.core.metrics.cases import Case, airway_tube, airway_types, quantities
from tubeseg.core.metrics.statistics import area_under_curve, proportion
from tubeseg.core.plugins import installed

# The reference standard. It does not follow a run's limits, so that runs can be compared.
TOO_LOW_MM, TOO_HIGH_MM = 20, 70
MIDDLE_MM = (35, 60)
CLEARLY_LOW_MM, CLEARLY_HIGH_MM = 15, 80

LOW_VERDICTS = ("bronchial", "too_low")
PLACEMENTS = (*LOW_VERDICTS, "too_high", "good")

Band = Callable[[float], bool]
MIDDLE = "{} to {} mm".format(*MIDDLE_MM)
DEPTH_BANDS: dict[str, Band] = {  # the first that fits
    "in a bronchus": lambda mm: mm <= 0,
    f"under {TOO_LOW_MM} mm": lambda mm: mm < TOO_LOW_MM,
    f"{TOO_LOW_MM} to {MIDDLE_MM[0]} mm": lambda mm: mm < MIDDLE_MM[0],
    MIDDLE: lambda mm: mm < MIDDLE_MM[1],
    f"over {MIDDLE_MM[1]} mm": lambda mm: True,
}
CLEAR_BANDS: dict[str, Band] = {
    f"under {CLEARLY_LOW_MM} mm": lambda mm: mm < CLEARLY_LOW_MM,
    MIDDLE: lambda mm: MIDDLE_MM[0] <= mm < MIDDLE_MM[1],
    f"over {CLEARLY_HIGH_MM} mm": lambda mm: mm > CLEARLY_HIGH_MM,
}


def presence(cases: Sequence[Case]) -> dict[str, Any]:
    """The AUC of the stages' mean score for the tube, and what was reported on each kind of film."""
    tube, *other_airways = airway_types()
    with_tube = [case for case in cases if case.label.airway_tube == tube]
    without = [case for case in cases if case.label.airway_tube not in (tube, None)]
    groups = {tube: with_tube, f"no_{tube}": without}
    for name in other_airways:
        groups[name] = [case for case in without if case.label.airway_tube == name]
    for name in _lookalikes():
        groups[f"{name}_only"] = [case for case in without if _has_only(case, name)]
    return {
        "auc": area_under_curve(list(map(_score, with_tube)), list(map(_score, without))),
        "films": {
            name: {
                "placement_verdict": proportion(case.verdict in PLACEMENTS for case in group),
                "no_tube": proportion(case.verdict == "no_tube" for case in group),
                "drawn": proportion(map(_is_drawn, group)),
            }
            for name, group in groups.items()
        },
    }


def _lookalikes() -> list[str]:
    """The types that come down the neck outside the airway."""
    return [name for name, kind in installed().device_types.items() if kind.entry == "top" and kind.site is None]


def _has_only(case: Case, name: str) -> bool:
    return case.label.airway_tube == "none" and any(device.type == name for device in case.label.devices or ())


def _score(case: Case) -> float:
    tip = case.findings.landmarks.get(quantities()[0])
    scores = list(case.findings.scores(airway_tube()).values()) or [tip.confidence if tip else 0]
    return sum(scores) / len(scores)


def _is_drawn(case: Case) -> bool:
    """Whether the result shows the tube at all, as a trace or as a tip."""
    is_traced = any(device.type == airway_tube() for device in case.findings.devices)
    return is_traced or quantities()[0] in case.findings.landmarks


def _measured(cases: Iterable[Case]) -> list[tuple[float, Case]]:
    """The cases that have a labelled distance, with it."""
    distances = ((case.labelled.distance, case) for case in cases)
    return [(mm, case) for mm, case in distances if mm is not None]


def by_depth(cases: Sequence[Case]) -> dict[str, dict[str, int]]:
    """The verdicts given, by the labelled distance."""
    counts: dict[str, Counter[str]] = {name: Counter() for name in DEPTH_BANDS}
    for mm, case in _measured(cases):
        band = next(name for name, holds in DEPTH_BANDS.items() if holds(mm))
        counts[band][case.verdict] += 1
    return {band: dict(verdicts) for band, verdicts in counts.items()}


def good_by_depth(cases: Sequence[Case]) -> dict[str, Any]:
    """The share called good, where the labelled distance leaves no doubt about the right answer."""
    measured = _measured(cases)
    return {
        name: proportion(case.verdict == "good" for mm, case in measured if holds(mm))
        for name, holds in CLEAR_BANDS.items()
    }


def too_low(cases: Sequence[Case], calls: Mapping[str, bool] | None) -> dict[str, Any]:
    """The confusion matrix for a low tip: the model's, a reader's, and either's.

    An abstention counts as "not called low". With a reader, all three cover the films that they read.
    """
    read = _measured(case for case in cases if calls is None or case.label.image in calls)
    is_low = [mm < TOO_LOW_MM for mm, _ in read]
    model = [case.verdict in LOW_VERDICTS for _, case in read]
    report = {"model": _confusion(is_low, model)}
    if calls is not None:
        reader = [calls[case.label.image] for _, case in read]
        report["reader"] = _confusion(is_low, reader)
        report["coupled"] = _confusion(is_low, list(map(any, zip(model, reader, strict=True))))
    return report


def too_high(cases: Sequence[Case]) -> dict[str, Any]:
    """The model's confusion matrix for a high tip."""
    measured = _measured(cases)
    is_high = [mm > TOO_HIGH_MM for mm, _ in measured]
    return {"model": _confusion(is_high, [case.verdict == "too_high" for _, case in measured])}


def _confusion(truths: Sequence[bool], calls: Sequence[bool]) -> dict[str, Any]:
    pairs = list(zip(truths, calls, strict=True))
    counts = Counter(pairs)
    return {
        "true_positive": counts[True, True],
        "false_negative": counts[True, False],
        "false_positive": counts[False, True],
        "true_negative": counts[False, False],
        "sensitivity": proportion(called for truth, called in pairs if truth),
        "specificity": proportion(not called for truth, called in pairs if not truth),
    }
