"""Joining the two limbs of an arch. A port's line turns over the collarbone too sharply to be thinned in one piece."""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from tubeseg.core.geometry import Array, resample
from tubeseg.detect.linking.maps import Maps

# Lengths are in the maps' pixels, of about 0.75 mm.
SHORTEST_LIMB_PX = 35
WIDEST_GAP_PX = 16
BELOW_TOP_PX = 20
"""Two lines that come on to the film together are no arch."""
OF_TYPE_FROM = 0.6


def with_arches_joined(lines: list[Array], maps: Maps, types: Collection[str]) -> list[Array]:
    """`lines`, in which any two of one of the `types` that hang from the same point are made one."""
    limbs = {number: _downwards(line) for number, line in enumerate(lines) if len(line) >= SHORTEST_LIMB_PX}
    joined = dict(enumerate(lines))
    for (one, first), (other, second) in combinations(limbs.items(), 2):
        are_free = joined.get(one) is lines[one] and joined.get(other) is lines[other]
        if are_free and _hang_together(first, second) and _share_a_type(first, second, maps, types):
            joined[one] = resample(np.vstack([first[::-1], second]), 1.0)
            del joined[other]
    return list(joined.values())


def _downwards(line: Array) -> Array:
    return line if line[0, 0] < line[-1, 0] else line[::-1]


def _hang_together(first: Array, second: Array) -> bool:
    if np.hypot(*(first[0] - second[0])) > WIDEST_GAP_PX or first[0, 0] < BELOW_TOP_PX:
        return False
    return all(limb[SHORTEST_LIMB_PX - 1, 0] - limb[0, 0] > SHORTEST_LIMB_PX / 3 for limb in (first, second))


def _share_a_type(first: Array, second: Array, maps: Maps, types: Collection[str]) -> bool:
    return any(min(maps.type_at(name, limb).mean() for limb in (first, second)) >= OF_TYPE_FROM for name in types)
