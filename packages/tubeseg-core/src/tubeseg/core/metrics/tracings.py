"""A traced film's labelled and found devices, on one scale and paired off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from tubeseg.core.devices import UNKNOWN_TYPE
from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, Spacing, arc_lengths, resample
from tubeseg.core.metrics.cases import Case
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import TubesegError

TOLERANCE_MM = 3.0
TOLERANCE_OF_SIDE = 0.012  # on a film with no spacing
LONGEST_MM = 100_000
PAIRING_REACH_MM = 10
LEAST_LIKENESS = 0.2
SAME_TYPE_BONUS = 0.5


def sampled(devices: Sequence[Device], spacing: Spacing) -> Array:
    """Points a millimetre apart along the centrelines, in millimetres."""
    lines = [device.centerline * spacing.mm for device in devices]
    if any(arc_lengths(line)[-1] > LONGEST_MM for line in lines):
        raise TubesegError("a centreline is over 100 m long: check its points and the spacing")
    return np.vstack([np.zeros((0, 2)), *(resample(line, 1.0) for line in lines)])


def gaps(points: Array, others: Array) -> Array:
    """The distance from each point to the nearest of `others`; infinite if there are none."""
    return KDTree(others).query(points)[0]


@dataclass(frozen=True)
class Tracing:
    """One traced film. With no spacing, `scale` is the one at which `TOLERANCE_MM` is its share of the mean side."""

    case: Case
    labelled: tuple[Device, ...]
    scale: Spacing

    @property
    def found(self) -> tuple[Device, ...]:
        return self.case.findings.devices

    @cached_property
    def pairs(self) -> list[tuple[Device, Device | None]]:
        """Each labelled device with the found one that runs along it, if any. None is used twice."""
        scores = np.zeros((len(self.labelled), len(self.found)))
        for row, column in np.ndindex(scores.shape):
            labelled, found = self.labelled[row], self.found[column]
            likeness = _likeness(sampled([labelled], self.scale), sampled([found], self.scale))
            if likeness >= LEAST_LIKENESS:
                scores[row, column] = likeness + SAME_TYPE_BONUS * (labelled.type == found.type)
        chosen = zip(*linear_sum_assignment(scores, maximize=True), strict=True)
        partners = {row: self.found[column] for row, column in chosen if scores[row, column]}
        return [(device, partners.get(row)) for row, device in enumerate(self.labelled)]


def _likeness(first: Array, second: Array) -> float:
    """1 for the same line, falling to 0 as the points of each lie `PAIRING_REACH_MM` from the other."""
    apart = np.concatenate([gaps(first, second), gaps(second, first)])
    return float(np.maximum(1 - apart / PAIRING_REACH_MM, 0).mean())


def tracings(cases: Sequence[Case]) -> list[Tracing]:
    """The traced films. A labelled type that is neither installed nor reported becomes the unknown type."""
    known = {*installed().device_types, *(device.type for case in cases for device in case.findings.devices)}
    traced = []
    for case in cases:
        scale = case.spacing or _scale_by_side(case)
        if case.is_traced and scale:
            devices = case.label.devices or ()
            labelled = (device if device.type in known else replace(device, type=UNKNOWN_TYPE) for device in devices)
            traced.append(Tracing(case, tuple(labelled), scale))
    return traced


def _scale_by_side(case: Case) -> Spacing | None:
    shape = case.label.shape or case.findings.shape
    return Spacing.of(TOLERANCE_MM / (TOLERANCE_OF_SIDE * sum(shape) / 2)) if shape else None


def type_names(traced: Sequence[Tracing]) -> list[str]:
    """The types that were labelled or found."""
    return sorted({device.type for film in traced for device in (*film.labelled, *film.found)})
