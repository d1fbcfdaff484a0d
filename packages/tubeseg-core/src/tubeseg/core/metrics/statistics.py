"""Estimates with 95% intervals. Those of means and of pooled scores allow for several films of one patient."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from tubeseg.core.geometry import Array

RESAMPLES = 2000
RESAMPLES_AT_ONCE = 100
BETA_SQUARED = 0.3


def pooled_interval(rows: ArrayLike, patients: Sequence[str], score: Callable[..., Array]) -> list[float] | None:
    """The interval of `score`, a function of the sums of the columns of `rows`.

    It comes from a seeded bootstrap that resamples whole patients, and is None with fewer than two.
    """
    names, owners = np.unique(patients, return_inverse=True)
    if len(names) < 2:
        return None
    sums = [np.bincount(owners, column) for column in np.asarray(rows, float).T]
    result = stats.bootstrap(
        sums,
        lambda *columns, axis: score(*(column.sum(axis) for column in columns)),
        paired=True,
        n_resamples=RESAMPLES,
        batch=RESAMPLES_AT_ONCE,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    return [float(end) for end in result.confidence_interval]


def mean_interval(values: ArrayLike, patients: Sequence[str]) -> list[float] | None:
    """The interval of a mean."""
    return pooled_interval(np.column_stack([values, np.ones(len(patients))]), patients, np.divide)


def sizes(errors_mm: ArrayLike, patients: Sequence[str]) -> dict[str, Any]:
    """The mean and median size of errors."""
    lengths = np.abs(np.asarray(errors_mm, float))
    return {
        "mean_mm": float(lengths.mean()) if len(lengths) else None,
        "mean_interval_mm": mean_interval(lengths, patients),
        "median_mm": float(np.median(lengths)) if len(lengths) else None,
    }


def differences(signed_mm: Sequence[float], patients: Sequence[str]) -> dict[str, Any]:
    """The size of differences, and their bias."""
    return {
        **sizes(signed_mm, patients),
        "bias_mm": float(np.mean(signed_mm)) if len(signed_mm) else None,
        "bias_interval_mm": mean_interval(signed_mm, patients),
    }


def proportion(hits: Iterable[object]) -> dict[str, Any]:
    """The share of `hits` that are true, with its Wilson interval, which treats them as independent."""
    outcomes = [bool(hit) for hit in hits]
    count, total = sum(outcomes), len(outcomes)
    if not total:
        return {"count": 0, "of": 0, "share": None, "interval": None}
    interval = stats.binomtest(count, total).proportion_ci(method="wilson")
    return {"count": count, "of": total, "share": count / total, "interval": [float(end) for end in interval]}


def cross_table(pairs: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    """How often each pair occurs, by its first member and then its second."""
    table: dict[str, dict[str, int]] = {}
    for (row, column), count in sorted(Counter(pairs).items()):
        table.setdefault(row, {})[column] = count
    return table


def area_under_curve(positives: Sequence[float], negatives: Sequence[float]) -> float | None:
    """The chance that a positive outscores a negative, with ties counting half."""
    if not (positives and negatives):
        return None
    wins = stats.mannwhitneyu(positives, negatives, method="asymptotic").statistic
    return float(wins / (len(positives) * len(negatives)))


def _ratio(part: Any, whole: Any) -> Any:
    """0 where there is nothing to divide by."""
    return part / np.where(whole > 0, whole, 1)


def f_measure(precision: Any, recall: Any) -> Any:
    """F with β² = 0.3, which weighs precision above recall, as Yi et al. do."""
    return _ratio((1 + BETA_SQUARED) * precision * recall, BETA_SQUARED * precision + recall)


RETRIEVAL_SCORES: dict[str, Callable[..., Any]] = {
    "precision": lambda right, predicted, recalled, labelled: _ratio(right, predicted),
    "recall": lambda right, predicted, recalled, labelled: _ratio(recalled, labelled),
    "f": lambda right, predicted, recalled, labelled: f_measure(_ratio(right, predicted), _ratio(recalled, labelled)),
}


def retrieval(right: float, predicted: float, recalled: float, labelled: float) -> dict[str, float | None]:
    """Precision, recall and F from pooled lengths or areas. One with nothing to measure is None."""
    is_defined = {"precision": predicted, "recall": labelled, "f": labelled}
    return {
        name: float(score(right, predicted, recalled, labelled)) if is_defined[name] else None
        for name, score in RETRIEVAL_SCORES.items()
    }


def pooled_retrieval(counts: Sequence[ArrayLike], patients: Sequence[str]) -> dict[str, Any]:
    """`retrieval` over films, each with its four counts, and the interval of each score."""
    rows = np.reshape(np.array(counts), (-1, 4))
    report: dict[str, Any] = retrieval(*rows.sum(axis=0))
    relevant = np.flatnonzero(rows.any(axis=1))
    owners = [patients[film] for film in relevant.tolist()]
    for name, score in RETRIEVAL_SCORES.items():
        report[f"{name}_interval"] = None if report[name] is None else pooled_interval(rows[relevant], owners, score)
    return report
