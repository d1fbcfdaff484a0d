"""How much of the labelled centrelines was found, and how much of what was found is labelled."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, Spacing, arc_lengths, resample
from tubeseg.core.metrics.cases import Case
from tubeseg.core.metrics.statistics import proportion, retrieval
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import TubesegError

TOLERANCE_MM = 3.0
LONGEST_MM = 100_000


def overlap(found: Sequence[Device], labelled: Sequence[Device], spacing: Spacing) -> Array:
    """Millimetres: found within 3 mm of a label, found, labelled within 3 mm of a find, labelled."""
    from scipy.spatial import KDTree

    def sampled(devices: Sequence[Device]) -> Array:
        lines = [device.centerline * spacing.mm for device in devices]
        if any(arc_lengths(line)[-1] > LONGEST_MM for line in lines):
            raise TubesegError("a centreline is over 100 m long: check its points and the spacing")
        return np.vstack([np.zeros((0, 2)), *(resample(line, 1.0) for line in lines)])

    def near(points: Array, others: Array) -> int:
        return int((KDTree(others).query(points)[0] <= TOLERANCE_MM).sum()) if len(points) and len(others) else 0

    ours, theirs = sampled(found), sampled(labelled)
    return np.array([near(ours, theirs), len(ours), near(theirs, ours), len(theirs)])


def centerlines(cases: Sequence[Case]) -> dict[str, Any]:
    """Pooled over the traced films that have a spacing, overall and per type.

    A labelled type that is neither installed nor reported counts as ``catheter``. Films labelled
    free of catheters are scored apart, by whether anything was reported on them.
    """
    traced = [
        (case.findings.devices, case.label.devices or (), case.spacing)
        for case in cases
        if case.spacing and (case.label.devices or case.label.columns.get("devices") == [])
    ]
    known = {*installed().device_types, *(device.type for found, _, _ in traced for device in found)}

    def kind(device: Device) -> str:
        return device.type if device.type in known else UNKNOWN_TYPE

    def score(name: str | None) -> dict[str, Any]:
        totals = np.zeros(4)
        for found, labelled, spacing in traced:
            ours, theirs = ([d for d in devices if name in (None, kind(d))] for devices in (found, labelled))
            totals += overlap(ours, theirs, spacing)
        devices = sum(name in (None, kind(device)) for _, labelled, _ in traced for device in labelled)
        return {"devices": devices, **retrieval(*totals)}

    empty = [case for case in cases if case.label.devices == () and not case.label.columns.get("lines_seen")]
    names = sorted({kind(device) for found, labelled, _ in traced for device in (*found, *labelled)})
    return {
        "films": len(traced),
        "overall": score(None),
        "by_type": {name: score(name) for name in names},
        "empty_films_left_empty": proportion([not case.findings.devices for case in empty]),
    }
