"""Joining fragments end to end. One rule bridges faint gaps and carries lines straight through crossings."""

from collections.abc import Sequence

import numpy as np

from tubeseg.core.geometry import Array
from tubeseg.detect.linking.maps import values_at

HEADING_PX = 14
WIDEST_GAP_PX = 70
COSTLIEST_JOIN = 2.3
GAP_PX_PER_COST = 22
RADIANS_PER_COST = 0.5
TYPE_CLASH_COST = 3.0
SURE_OF_TYPE_PX = 60


def join(pieces: Sequence[Array], likelihood: Array, type_votes: Array) -> list[Array]:
    """Chain `pieces`, cheapest join first. `type_votes` is each piece's share of each type.

    A join costs for the unseen part of its gap, for turning, and for linking two long pieces of
    different types, which keeps an ETT from running on into the gastric tube beside it.
    """
    oriented = [line for piece in pieces for line in (piece, piece[::-1])]  # end e of the list is oriented[e][0]
    ends = np.array([line[0] for line in oriented]).reshape(-1, 2)
    headings = np.array([line[1] - line[min(HEADING_PX, len(line) - 1)] for line in oriented]).reshape(-1, 2)
    headings /= np.maximum(np.hypot(*headings.T), 1e-6)[:, None]
    first, second = np.triu_indices(len(ends), 1)
    gaps = ends[second] - ends[first]
    near = (np.hypot(*gaps.T) < WIDEST_GAP_PX) & (first // 2 != second // 2)
    first, second, gaps = first[near], second[near], gaps[near]

    # Measured from a little way back along each piece, as thinning leaves the very ends ragged.
    chords = gaps + 4 * (headings[first] - headings[second])
    chords /= np.maximum(np.hypot(*chords.T), 1e-6)[:, None]
    turn = sum(np.arccos(np.clip((chords * way).sum(1), -1, 1)) for way in (headings[first], -headings[second]))
    seen = values_at(likelihood, ends[first, None] + np.linspace(0.1, 0.9, 9)[:, None] * gaps[:, None]).mean(1)
    sureness = np.minimum([len(line) / SURE_OF_TYPE_PX for line in oriented], 1)
    clash = 1 - np.minimum(type_votes[first // 2], type_votes[second // 2]).sum(1)
    costs = (
        np.hypot(*gaps.T) * (1 - 0.8 * np.minimum(2 * seen, 1)) / GAP_PX_PER_COST
        + turn / RADIANS_PER_COST
        + TYPE_CLASH_COST * clash * np.minimum(sureness[first], sureness[second])
    )

    partner: dict[int, int] = {}
    far_end = {end: end ^ 1 for end in range(len(ends))}
    for pair in np.argsort(costs)[: np.count_nonzero(costs < COSTLIEST_JOIN)]:
        one, other = int(first[pair]), int(second[pair])
        if one in far_end and other in far_end and far_end[one] != other:  # both free, and no ring is closed
            partner[one], partner[other] = other, one
            start, stop = far_end.pop(one), far_end.pop(other)
            far_end[start], far_end[stop] = stop, start

    chains = []
    for end in (start for start, stop in far_end.items() if start < stop):
        chain = [oriented[end]]
        while end ^ 1 in partner:
            chain.append(oriented[end := partner[end ^ 1]])
        chains.append(np.vstack(chain))
    return chains
