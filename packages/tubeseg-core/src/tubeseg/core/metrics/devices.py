"""Each labelled device: whether it was found, as what, where its tip was put and how its end was classed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tubeseg.core.metrics.landmarks import NEAR_MM
from tubeseg.core.metrics.statistics import cross_table, proportion, sizes
from tubeseg.core.metrics.tracings import Tracing, type_names

MISSED = "missed"


def devices(traced: Sequence[Tracing]) -> dict[str, Any]:
    """By type. A device counts as found only if it was given its own type."""
    return {
        name: {**_detection(traced, name), "tip": _tips(traced, name), "ends": _ends(traced, name)}
        for name in type_names(traced)
    }


def _detection(traced: Sequence[Tracing], name: str) -> dict[str, Any]:
    partners = [found for film in traced for labelled, found in film.pairs if labelled.type == name]
    types = [found.type if found else MISSED for found in partners]
    reported = sum(device.type == name for film in traced for device in film.found)
    return {
        "found": proportion(given == name for given in types),
        "found_as": {given: types.count(given) for given in sorted(set(types))},
        "false": proportion([False] * types.count(name) + [True] * (reported - types.count(name))),
    }


def _tips(traced: Sequence[Tracing], name: str) -> dict[str, Any]:
    """The straight distance from each labelled real tip to where its device's trace ends, on films with a spacing."""
    errors_mm, patients, near, near_and_seen = [], [], [], []
    for film in traced:
        for labelled, found in film.pairs:
            if labelled.type != name or labelled.end != "tip" or not film.case.spacing:
                continue
            error_mm = np.inf
            if found and found.type == name:
                error_mm = float(np.linalg.norm(np.subtract(found.tip, labelled.tip) * film.scale.mm))
                errors_mm.append(error_mm)
                patients.append(film.case.patient)
            near.append(error_mm <= NEAR_MM)
            near_and_seen.append(near[-1] and found and found.end == "tip")
    return {
        **sizes(errors_mm, patients),
        "within_10_mm": proportion(near),
        "within_10_mm_and_called_a_tip": proportion(near_and_seen),
    }


def _ends(traced: Sequence[Tracing], name: str) -> dict[str, Any]:
    ends = [
        (labelled.end, found.end or "unstated")
        for film in traced
        for labelled, found in film.pairs
        if labelled.end and found and labelled.type == found.type == name
    ]
    return {"agree": proportion(labelled == found for labelled, found in ends), "table": cross_table(ends)}
