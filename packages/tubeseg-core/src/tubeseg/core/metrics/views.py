"""Which films were refused as not an upright frontal chest."""

from collections.abc import Sequence
from typing import Any

from tubeseg.core.metrics.cases import Case
from tubeseg.core.metrics.statistics import proportion

UNFIT_VIEWS = ("lateral", "other")


def refused(cases: Sequence[Case]) -> dict[str, Any]:
    """The share of read films that were called unfit, by their labels' ``view``. Any other view is a frontal chest."""
    outcomes = [
        (str(case.label.columns.get("view")).lower(), case.findings.unfit) for case in cases if not case.findings.error
    ]
    return {
        "frontal_chest": proportion(unfit for view, unfit in outcomes if view not in UNFIT_VIEWS),
        "not_frontal_chest": proportion(unfit for view, unfit in outcomes if view in UNFIT_VIEWS),
        **{name: proportion(unfit for view, unfit in outcomes if view == name) for name in UNFIT_VIEWS},
    }
