"""Estimates with intervals that allow for several films of one patient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 2000


def mean_interval(values: ArrayLike, patients: Sequence[str]) -> list[float] | None:
    """The 95% interval of a mean, by a seeded bootstrap that resamples whole patients."""
    names, groups = np.unique(patients, return_inverse=True)
    if len(names) < 2:
        return None
    sums, counts = np.bincount(groups, np.asarray(values, float)), np.bincount(groups)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(names), size=len(names)) for _ in range(RESAMPLES))
    return np.quantile([sums[draw].sum() / counts[draw].sum() for draw in draws], [0.025, 0.975]).tolist()


def differences(signed_mm: Sequence[float], patients: Sequence[str]) -> dict[str, Any]:
    """The mean and median size of differences and their bias, with intervals."""
    sizes = np.abs(signed_mm)
    return {
        "mean_mm": float(sizes.mean()) if len(sizes) else None,
        "mean_interval_mm": mean_interval(sizes, patients),
        "median_mm": float(np.median(sizes)) if len(sizes) else None,
        "bias_mm": float(np.mean(signed_mm)) if len(sizes) else None,
        "bias_interval_mm": mean_interval(signed_mm, patients),
    }


def proportion(hits: Sequence[bool]) -> dict[str, Any]:
    """A share with its counts and its 95% Wilson interval, which treats films as independent."""
    count, total, z = int(sum(hits)), len(hits), 1.96
    if not total:
        return {"count": 0, "of": 0, "share": None, "interval": None}
    centre, reach = count + z**2 / 2, z * (count * (total - count) / total + z**2 / 4) ** 0.5
    interval = [(centre - reach) / (total + z**2), (centre + reach) / (total + z**2)]
    return {"count": count, "of": total, "share": count / total, "interval": interval}


def area_under_curve(positives: Sequence[float], negatives: Sequence[float]) -> float | None:
    """The chance that a positive outscores a negative, with ties counting half."""
    if not (positives and negatives):
        return None
    ranked = np.sort(negatives)
    beaten = np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")
    return float(beaten.mean() / 2 / len(ranked))


def f_measure(precision: float | None, recall: float | None) -> float | None:
    """F with β² = 0.3, which weighs precision above recall, as Yi et al. do."""
    if recall is None:
        return None
    return 1.3 * precision * recall / (0.3 * precision + recall) if precision and recall else 0.0


def retrieval(right: float, predicted: float, recalled: float, labelled: float) -> dict[str, float | None]:
    """Precision, recall and F from pooled lengths or areas."""
    precision = float(right / predicted) if predicted else None
    recall = float(recalled / labelled) if labelled else None
    return {"precision": precision, "recall": recall, "f": f_measure(precision, recall)}
