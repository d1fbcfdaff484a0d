"""How much of the labelled centrelines was found, and how much of what was found is labelled."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, Spacing
from tubeseg.core.metrics.cases import Case
from tubeseg.core.metrics.statistics import pooled_retrieval, proportion
from tubeseg.core.metrics.tracings import TOLERANCE_MM, Tracing, gaps, sampled, tracings, type_names
from tubeseg.core.reports.wording import is_for_infants


def overlap(found: Sequence[Device], labelled: Sequence[Device], spacing: Spacing) -> Array:
    """Millimetres: found within 3 mm of a label, found, labelled within 3 mm of a find, labelled."""
    ours, theirs = sampled(found, spacing), sampled(labelled, spacing)
    right = np.count_nonzero(gaps(ours, theirs) <= TOLERANCE_MM)
    recalled = np.count_nonzero(gaps(theirs, ours) <= TOLERANCE_MM)
    return np.array([right, len(ours), recalled, len(theirs)])


def centerlines(cases: Sequence[Case]) -> dict[str, Any]:
    """Pooled over the traced films: overall, per type, and for the types that only infants have, taken as one.

    Films labelled free of catheters are scored apart, by whether anything was reported on them.
    """
    traced = tracings(cases)
    names = type_names(traced)
    empty = [case for case in cases if case.label.devices == () and not case.label.columns.get("lines_seen")]
    return {
        "films": len(traced),
        "overall": _score(traced, names),
        "by_type": {name: _score(traced, [name]) for name in names},
        "infant_types": _score(traced, list(filter(is_for_infants, names))),
        "empty_films_left_empty": proportion(not case.findings.devices for case in empty),
    }


def _score(traced: Sequence[Tracing], names: Collection[str]) -> dict[str, Any]:
    counts, devices = [], 0
    for film in traced:
        found = [device for device in film.found if device.type in names]
        labelled = [device for device in film.labelled if device.type in names]
        counts.append(overlap(found, labelled, film.scale))
        devices += len(labelled)
    return {"devices": devices, **pooled_retrieval(counts, [film.case.patient for film in traced])}
