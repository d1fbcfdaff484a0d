"""Picking a line up again beyond its end: past a kink or a gap, or where it comes back on to the film."""

from collections.abc import Iterator, Sequence

import numpy as np

from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, distances_to
from tubeseg.detect.following import edge_margins
from tubeseg.detect.linking.maps import Maps, values_at

# Lengths are in the maps' pixels, of about 0.75 mm.
SHORTEST_PX = 45
HEADING_PX = 14
BESIDE_PX = 10
"""A piece that keeps this near the line is its other wall, or another tube."""
WIDEST_KINK_PX = 30
WIDEST_GAP_PX = 62
NEAR_EDGE_PX = 25
FURTHEST_RETURN_PX = 130
KINK_FROM_DEG = 60
KINK_PX = 20
ON_LINE_PX = 4
LONGEST_CROSSING_PX = 30
FREE_SHARE = 0.7
PLAIN_FROM = 0.55


def next_piece(device: Device, chains: Sequence[Array], claimed: Array, maps: Maps) -> Array | None:
    """The nearest piece of the `chains` that can be the rest of `device`, running away from it. None if none can.

    `claimed` marks the pixels of the devices found so far, and of this one.
    """
    pieces = [
        piece
        for free in _free_pieces(chains, claimed)
        if _is_plainly(device.type, free, maps)
        for piece in (free, free[::-1])
        if _gap_px(device, piece) < _widest_gap_px(device, piece, maps)
        and np.median(distances_to(piece, device.centerline)) > BESIDE_PX
    ]
    return min(pieces, key=lambda piece: _gap_px(device, piece), default=None)


def runs_back_into(onwards: Array, line: Array) -> bool:
    """Whether the piece, once followed, lies along `line` again. It is then a second tube, or a wrong turn."""
    is_on_line = distances_to(onwards[KINK_PX:], line) < ON_LINE_PX
    return bool(is_on_line[-1:].any() or is_on_line.sum() > LONGEST_CROSSING_PX)


def _gap_px(device: Device, piece: Array) -> float:
    return float(np.hypot(*(piece[0] - device.centerline[-1])))


def _widest_gap_px(device: Device, piece: Array, maps: Maps) -> float:
    line = device.centerline
    if device.end == "tip":
        # The follower has looked straight ahead, but to it a kink is like a tip.
        before, after = line[-1] - line[-HEADING_PX], piece[HEADING_PX] - piece[0]
        is_kink = before @ after < np.cos(np.radians(KINK_FROM_DEG)) * np.hypot(*before) * np.hypot(*after)
        return WIDEST_KINK_PX if is_kink else 0
    if edge_margins(np.array([line[-1], piece[0]]), maps.frame.shape).max() < NEAR_EDGE_PX:
        return FURTHEST_RETURN_PX
    return WIDEST_GAP_PX if device.end == "lost" else 0


def _free_pieces(chains: Sequence[Array], claimed: Array) -> Iterator[Array]:
    """What no device accounts for. A piece may cross one."""
    for chain in chains:
        free = np.flatnonzero(values_at(claimed, chain) == 0)
        if len(free) >= SHORTEST_PX and len(free) >= FREE_SHARE * (free[-1] - free[0]):
            yield chain[free[0] : free[-1] + 1]


def _is_plainly(device_type: str, piece: Array, maps: Maps) -> bool:
    chances = values_at(maps.likelihood, piece) * maps.type_at(device_type, piece)
    return bool(chances.mean() >= PLAIN_FROM)
