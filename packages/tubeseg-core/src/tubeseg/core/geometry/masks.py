"""From a tube's mask to its centreline."""

import numpy as np

from tubeseg.core.geometry.centerlines import simplify
from tubeseg.core.geometry.points import Array
from tubeseg.core.support.errors import TubesegError


def mask_centerline(mask: Array) -> Array:
    """The path along the middle of the largest part of `mask`, between its two furthest ends."""
    import cv2
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    count, parts, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask, np.uint8))
    if count < 2 or stats[1:, cv2.CC_STAT_AREA].max() < 2:
        raise TubesegError("a device's mask is empty")
    largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    left, top, width, height, area = stats[largest]
    part = np.pad(parts[top : top + height, left : left + width] == largest, 1)
    points = np.argwhere(part)
    index = np.full(part.shape, -1, np.int32)
    index[part] = np.arange(area)
    depth = cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 5)[part]
    steps = np.array([(0, 1), (1, -1), (1, 0), (1, 1)])
    neighbours = index[tuple((points[:, None] + steps).transpose(2, 0, 1))]
    starts, step = np.nonzero(neighbours >= 0)
    ends = neighbours[starts, step]
    lengths = np.hypot(*steps.T)[step]

    def furthest(costs: Array, start: int | np.integer) -> tuple[Array, Array]:
        graph = coo_array((costs, (starts.astype(np.int32), ends)), shape=(area, area))
        return dijkstra(graph, directed=False, indices=start, return_predecessors=True)

    first = furthest(lengths, 0)[0].argmax()
    path = [furthest(lengths, first)[0].argmax()]
    previous = furthest(lengths / (depth[starts] * depth[ends]), first)[1]  # the middle is cheapest
    while path[-1] != first:
        path.append(previous[path[-1]])
    return simplify(points[path] + np.array([top - 1.0, left - 1.0]), 0.75)
