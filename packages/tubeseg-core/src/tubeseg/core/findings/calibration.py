"""From a detector's confidence to millimetres of doubt."""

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


@dataclass(frozen=True)
class Calibration:
    """CarinaNet's expected error U = α + β·exp(−γC), and a 90% interval of ± `interval_factor`·U.

    C is the lower of the tip's and the carina's confidence. `detector` identifies the weights
    whose confidences were fitted.
    """

    alpha_mm: float
    beta_mm: float
    gamma: float
    interval_factor: float
    films: int = 0
    detector: str = ""

    def __post_init__(self) -> None:
        numbers = [finite(n) for n in (self.alpha_mm, self.beta_mm, self.gamma, self.interval_factor)]
        if min(numbers) < 0 or not self.alpha_mm or not self.interval_factor:
            raise TubesegError("a calibration's constants must be positive")

    def uncertainty_mm(self, confidence: Any) -> Any:
        """U, for one confidence or an array of them."""
        return self.alpha_mm + self.beta_mm * np.exp(-self.gamma * confidence)

    @classmethod
    def fit(cls, confidences: ArrayLike, errors_mm: ArrayLike, *, detector: str = "") -> "Calibration":
        """Fit U to absolute distance errors by Laplace likelihood, then the conformal factor.

        The factor is the ⌈0.9 (n + 1)⌉-th smallest of error / U. Each U there comes from a curve
        fitted without that error's fifth of the data, so that the fit does not flatter the interval.
        """
        confidence, error = np.asarray(confidences, float), np.abs(np.asarray(errors_mm, float))
        if len(error) < FEWEST_FILMS:
            raise TubesegError(f"calibration needs {FEWEST_FILMS} measured tubes or more, and has {len(error)}")
        ratios = np.empty(len(error))
        for held in np.array_split(np.arange(len(error)), 5):
            curve = cls._fit_curve(np.delete(confidence, held), np.delete(error, held))
            ratios[held] = error[held] / curve.uncertainty_mm(confidence[held])
        factor = max(float(np.sort(ratios)[math.ceil(COVERAGE * (len(error) + 1)) - 1]), 1.0)
        curve = cls._fit_curve(confidence, error)
        return replace(curve, interval_factor=factor, films=len(error), detector=detector)

    @classmethod
    def _fit_curve(cls, confidence: Any, error: Any) -> "Calibration":
        from scipy.optimize import minimize

        def cost(constants: Any) -> float:
            scale = constants[0] + constants[1] * np.exp(-constants[2] * confidence)
            return float(np.mean(error / scale + np.log(scale)))

        # The bounds on β and γ keep U rising steadily with doubt, even from a sample with few doubtful films.
        best = minimize(cost, [2, 20, 3], bounds=[(0.5, 200), (10, 200), (1, 4.5)])
        return cls(float(best.x[0]), float(best.x[1]), float(best.x[2]), 1.0)

    def to_dict(self) -> dict[str, Any]:
        """The stored record."""
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Calibration":
        """The inverse of `to_dict`."""
        check_format(record, FORMAT)
        return cls(**{key: value for key, value in record.items() if key != "format"})

    def save(self, path: StrPath) -> None:
        """Write this calibration as JSON."""
        write_json(Path(path), self.to_dict())

    @classmethod
    def load(cls, path: StrPath) -> "Calibration":
        """Read what `save` or ``tubeseg calibrate`` wrote."""
        with errors_from(path):
            return cls.from_dict(json.loads(read_text(Path(path))))
