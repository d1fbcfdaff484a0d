"""From a detector's confidence to millimetres of doubt, and its bias at one site."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.files import StrPath, check_format, finite, read_text, write_json

FORMAT = 1
COVERAGE = 0.9
FEWEST_FILMS = 9  # with fewer, no rank of the errors bounds 90% of new ones
FOLDS = 5


@dataclass(frozen=True)
class Calibration:
    """CarinaNet's expected error U = α + β·exp(−γC), and a 90% interval of ± `interval_factor`·U.

    C is the lower of the tip's and the carina's confidence.

    Attributes
    ----------
    films
        How many real films it was fitted to.
    detector
        Identifies the weights whose confidences were fitted.
    bias_mm
        By how much the detector's distance from tip to carina is too long.
    tip_bias_mm
        The part of that which comes from placing the tip too high. The rest is the carina's.
    """

    alpha_mm: float
    beta_mm: float
    gamma: float
    interval_factor: float
    films: int = 0
    detector: str = ""
    bias_mm: float = 0.0
    tip_bias_mm: float = 0.0

    def __post_init__(self) -> None:
        numbers = [finite(n) for n in (self.alpha_mm, self.beta_mm, self.gamma, self.interval_factor)]
        if min(numbers) < 0 or not self.alpha_mm or not self.interval_factor:
            raise TubesegError("a calibration's constants must be positive")
        finite(self.bias_mm)
        finite(self.tip_bias_mm)

    def uncertainty_mm(self, confidence: Any) -> Any:
        """U, for one confidence or an array of them."""
        return self.alpha_mm + self.beta_mm * np.exp(-self.gamma * confidence)

    def bias_for(self, *, tip: bool = True, carina: bool = True) -> float:
        """The millimetres to subtract from a distance, given which of its two ends the detector placed."""
        carina_bias_mm = self.bias_mm - self.tip_bias_mm
        return tip * self.tip_bias_mm + carina * carina_bias_mm

    @classmethod
    def fit(
        cls, confidences: ArrayLike, errors_mm: ArrayLike, *, detector: str = "", films: ArrayLike | None = None
    ) -> Calibration:
        """Fit U to absolute distance errors by Laplace likelihood, then the conformal factor.

        Each error is compared with a curve fitted without its fifth of the films, so that the fit does
        not flatter the interval. `films` numbers the film that each error comes from, where some are
        of copies: a film counts once, and its copies stay in its fifth.
        """
        confidence = np.asarray(confidences, float)
        error = np.abs(np.asarray(errors_mm, float))
        film = np.arange(len(error)) if films is None else np.asarray(films)
        distinct = np.unique(film)
        check_enough_films(len(distinct))

        ratios = np.empty(len(error))
        for fold in np.array_split(distinct, FOLDS):
            held = np.isin(film, fold)
            curve = cls._fit_curve(confidence[~held], error[~held])
            ratios[held] = error[held] / curve.uncertainty_mm(confidence[held])
        factor = max(_conformal_bound(ratios), 1.0)
        curve = cls._fit_curve(confidence, error)
        return replace(curve, interval_factor=factor, films=len(distinct), detector=detector)

    def widened(self, confidences: ArrayLike, errors_mm: ArrayLike) -> Calibration:
        """This curve, scaled up as far as its interval needs to cover these errors. It is never scaled down."""
        error = np.abs(np.asarray(errors_mm, float))
        check_enough_films(len(error))
        reach_mm = self.interval_factor * self.uncertainty_mm(np.asarray(confidences, float))
        scale = max(_conformal_bound(error / reach_mm), 1.0)
        return replace(self, alpha_mm=scale * self.alpha_mm, beta_mm=scale * self.beta_mm, films=len(error))

    @classmethod
    def _fit_curve(cls, confidence: Any, error: Any) -> Calibration:
        from scipy.optimize import minimize

        def curve(constants: Any) -> Calibration:
            alpha_mm, beta_mm, gamma = map(float, constants)
            return cls(alpha_mm, beta_mm, gamma, interval_factor=1.0)

        def cost(constants: Any) -> float:
            scale = curve(constants).uncertainty_mm(confidence)
            return float(np.mean(error / scale + np.log(scale)))

        # The bounds on β and γ keep U rising steadily with doubt, even from a sample with few doubtful films.
        return curve(minimize(cost, [2, 20, 3], bounds=[(0.5, 200), (10, 200), (1, 4.5)]).x)

    def to_dict(self) -> dict[str, Any]:
        """The stored record."""
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Calibration:
        """The inverse of `to_dict`."""
        check_format(record, FORMAT)
        return cls(**{key: value for key, value in record.items() if key != "format"})

    def save(self, path: StrPath) -> None:
        """Write this calibration as JSON."""
        write_json(Path(path), self.to_dict())

    @classmethod
    def load(cls, path: StrPath) -> Calibration:
        """Read what `save` or ``tubeseg calibrate`` wrote."""
        with errors_from(path):
            return cls.from_dict(json.loads(read_text(Path(path))))


def check_enough_films(count: int) -> None:
    """Refuse to calibrate on too few films."""
    if count < FEWEST_FILMS:
        raise TubesegError(f"calibration needs {FEWEST_FILMS} measured tubes or more, and has {count}")


def _conformal_bound(ratios: Any) -> float:
    """The ⌈0.9 (n + 1)⌉-th smallest, which a new ratio stays under nine times in ten."""
    rank = math.ceil(COVERAGE * (len(ratios) + 1))
    return float(np.sort(ratios)[rank - 1])
