"""Typed, ordered devices from the segmenter's maps."""

from collections.abc import Sequence

import cv2
import numpy as np

from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, resample, simplify
from tubeseg.core.reports.wording import device_type
from tubeseg.detect.linking.fragments import fragments
from tubeseg.detect.linking.joining import join, values_at

THRESHOLD = 0.4
ALSO_OF_TYPE = 0.7
SHORTEST_PX = 35
CLEAREST_PX = 35
# Chosen on val. Leads mimic the thin types, and a tracheostomy is too wide to have a sharp centre.
LEAST_CONFIDENCE = {"ett": 0.7, "tracheostomy": 0.4, "gastric": 0.985, "venous": 0.98}
LEAST_FOR_OTHERS = 0.94
MOST_FRAGMENTS = 400
CHEST_MIDDLE = (0.45, 0.47)


def devices_from_maps(likelihood: Array, type_maps: Array, types: Sequence[str]) -> list[Device]:
    """Return devices in the maps' pixels, plainest first.

    Parameters
    ----------
    likelihood : (rows, cols)
        The chance of a catheter.
    type_maps : (types, rows, cols)
        The chance of each of `types`, given a catheter. Each type is thinned apart, so two tubes
        that touch stay two, and a stretch that both cover belongs to both.
    """
    mask = likelihood > THRESHOLD
    chances, pieces = type_maps[:, mask], []
    for member in (chances > ALSO_OF_TYPE) | (np.arange(len(types))[:, None] == chances.argmax(0)):
        layer = np.zeros_like(mask)
        layer[mask] = member
        pieces += fragments(layer)
    pieces = sorted(pieces, key=len, reverse=True)[:MOST_FRAGMENTS]
    votes = np.array([values_at(type_maps, piece).mean(1) for piece in pieces]).reshape(-1, len(types))

    devices: list[Device] = []
    sites, claimed = set(), np.zeros((len(types), *mask.shape), np.uint8)
    chains = join(pieces, likelihood, votes / np.maximum(votes.sum(1, keepdims=True), 1e-6))
    lines = [(line := resample(chain, 1.0), values_at(likelihood, line)) for chain in chains]
    for line, seen in sorted(lines, key=lambda pair: -(pair[1] ** 4).sum()):
        typed = values_at(type_maps, line) * seen
        kind = device_type(types[index := int(typed.sum(1).argmax())])
        # A real line is unmistakable somewhere along it, which a lead or a rib's edge seldom is.
        # In the neck all tubes look alike, so one in the airway must also be sure of its type.
        confidence = float(np.sort(typed[index] if kind.site else seen)[-CLEAREST_PX:].mean())
        is_speck = len(line) < SHORTEST_PX or confidence < LEAST_CONFIDENCE.get(types[index], LEAST_FOR_OTHERS)
        if is_speck or kind.site in sites or values_at(claimed[index], line).mean() > 0.6:
            continue
        sites.update([kind.site] if kind.site else [])
        cv2.polylines(claimed[index], [line[:, ::-1].astype(np.int32)], False, 1, 5)
        devices.append(Device(types[index], _from_entry(_smoothed(line), kind.entry, mask.shape), confidence))
    return devices


def _smoothed(line: Array) -> Array:
    smooth = cv2.blur(line, (1, 7), borderType=cv2.BORDER_REPLICATE)
    return simplify(np.vstack([line[:1], smooth[3:-3], line[-1:]]), 0.5)


def _from_entry(line: Array, entry: str, shape: tuple[int, ...]) -> Array:
    ends = line[[0, -1]] / shape
    nearer_entry = {"top": -ends[:, 0], "bottom": ends[:, 0], "outside": np.hypot(*(ends - CHEST_MIDDLE).T)}[entry]
    return line if nearer_entry[0] >= nearer_entry[1] else line[::-1]
