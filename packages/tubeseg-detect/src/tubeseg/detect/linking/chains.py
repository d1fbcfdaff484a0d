"""Rough lines from the segmenter's maps."""

from collections.abc import Collection

import numpy as np

from tubeseg.core.geometry import Array, resample
from tubeseg.detect.linking.arches import with_arches_joined
from tubeseg.detect.linking.fragments import fragments
from tubeseg.detect.linking.joining import join
from tubeseg.detect.linking.maps import Maps, values_at

THRESHOLD = 0.4
ALSO_OF_TYPE = 0.7
MOST_FRAGMENTS = 400


def chains(maps: Maps, arching: Collection[str]) -> list[Array]:
    """Lines with a point at every pixel, plainest first, and in no particular direction.

    Each type is thinned apart, so two tubes that touch stay two, and a stretch that both cover belongs to both.
    The `arching` types may turn sharply at their highest point.
    """
    mask = maps.likelihood > THRESHOLD
    chances, pieces = maps.types[:, mask], []
    likeliest = np.arange(len(chances))[:, None] == chances.argmax(0)
    for member in (chances > ALSO_OF_TYPE) | likeliest:
        layer = np.zeros_like(mask)
        layer[mask] = member
        pieces += fragments(layer)
    pieces = sorted(pieces, key=len, reverse=True)[:MOST_FRAGMENTS]
    votes = np.array([values_at(maps.types, piece).mean(1) for piece in pieces]).reshape(-1, len(chances))
    shares = votes / np.maximum(votes.sum(1, keepdims=True), 1e-6)
    lines = [resample(chain, 1.0) for chain in join(pieces, maps.likelihood, shares)]
    lines = with_arches_joined(lines, maps, arching)
    return sorted(lines, key=lambda line: -(values_at(maps.likelihood, line) ** 4).sum())
