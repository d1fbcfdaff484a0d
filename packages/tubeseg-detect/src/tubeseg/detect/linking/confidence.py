"""How sure the maps are of a line."""

from collections.abc import Sequence

import numpy as np

from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array
from tubeseg.detect.activations import sigmoid
from tubeseg.detect.linking.maps import Maps, values_at

CLEAREST_PX = 50
THROUGHOUT_WEIGHT = 0.3
TYPICAL_PX = 200
# A logistic fit, on training films, of the share of each found line that lies on a labelled one.
CLARITY_WEIGHT, FAINTEST_WEIGHT, LENGTH_WEIGHT, TIP_WEIGHT = 0.7, 0.26, 0.38, 0.52
OFFSET = -0.65
"""It keeps a typical line's confidence near its clarity."""


def clarity(maps: Maps, line: Array, name: str, alike: Sequence[str]) -> float:
    """A real line is unmistakably of its type somewhere, and of that or a like one all along. A lead is seldom both."""
    of_alike = np.minimum(sum(maps.type_at(other, line) for other in alike), 1)
    clearest = np.sort(values_at(maps.likelihood, line) * maps.type_at(name, line))[-CLEAREST_PX:].mean()
    throughout = (values_at(maps.nearby, line) * of_alike).mean()
    return float(clearest * throughout**THROUGHOUT_WEIGHT)


def as_a_whole(maps: Maps, followed: Device) -> float:
    """The confidence of `followed`, raised if it is long, has no faint stretch, and ends at a tip."""
    line = followed.centerline
    faintest = np.quantile(values_at(maps.nearby, line), 0.25)
    log_odds = (
        CLARITY_WEIGHT * _logit(followed.confidence)
        + FAINTEST_WEIGHT * _logit(faintest)
        + LENGTH_WEIGHT * np.log(len(line) / TYPICAL_PX)
        + TIP_WEIGHT * (followed.end == "tip")
    )
    return float(sigmoid(np.array(log_odds + OFFSET)))


def _logit(chance: float) -> float:
    chance = min(max(chance, 0.01), 0.99)
    return float(np.log(chance / (1 - chance)))
