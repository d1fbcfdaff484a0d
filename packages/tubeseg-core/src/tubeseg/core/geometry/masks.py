"""From a tube's mask to its centreline."""

import numpy as np

from tubeseg.core.geometry.centerlines import arc_lengths, simplify
from tubeseg.core.geometry.points import Array
from tubeseg.core.support.errors import TubesegError

MAX_PARTS = 32
MAX_GAP = 4  # times the length of the part beyond it; anything shorter is a stray mark
MIN_ELONGATION = 3  # length over width, of a part that has a direction
NEIGHBOUR_STEPS = np.array([(0, 1), (1, -1), (1, 0), (1, 1)])


def mask_centerline(mask: Array) -> Array:
    """The path along the middle of `mask`, from end to end and across the gaps between its parts."""
    import cv2

    _, numbered, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask, np.uint8))
    largest_first = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])
    pieces = []
    for number in largest_first[:MAX_PARTS]:
        left, top, width, height, area = stats[number]
        if area >= 2:
            part = np.pad(numbered[top : top + height, left : left + width] == number, 1)
            pieces.append(_middle_path(part) + np.array([top - 1, left - 1]))
    if not pieces:
        raise TubesegError("a device's mask is empty")
    width_px = stats[largest_first[0], cv2.CC_STAT_AREA] / arc_lengths(pieces[0])[-1]
    return simplify(_joined(pieces, width_px), 0.75)


def _joined(pieces: list[Array], width_px: float) -> Array:
    """Grow the first piece at either end, by whichever piece is nearest."""
    line, *others = pieces
    while others:
        joins = [
            (number, start, piece)
            for number, other in enumerate(others)
            for start in (line, line[::-1])
            for piece in (other, other[::-1])
        ]
        gaps = [np.hypot(*(start[-1] - piece[0])) for _, start, piece in joins]
        number, start, piece = joins[np.argmin(gaps)]
        del others[number]
        if min(gaps) <= MAX_GAP * arc_lengths(piece)[-1]:
            is_blob = arc_lengths(piece)[-1] < MIN_ELONGATION * width_px
            line = np.vstack([start, _straight_through(piece, start[-1]) if is_blob else piece])
    return line


def _straight_through(blob: Array, start: Array) -> Array:
    """A part that is too short to have a direction is crossed through its middle, coming from `start`."""
    middle = (blob[0] + blob[-1]) / 2
    heading = (middle - start) / max(np.hypot(*(middle - start)), 1)
    return np.array([middle, middle + heading * ((blob - middle) @ heading).max()])


def _middle_path(part: Array) -> Array:
    """The path between the two furthest ends of one connected part, which has an empty margin."""
    import cv2
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    points = np.argwhere(part)
    index = np.full(part.shape, -1, np.int32)
    index[part] = np.arange(len(points))
    depth = cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 5)[part]
    neighbours = index[tuple((points[:, None] + NEIGHBOUR_STEPS).transpose(2, 0, 1))]
    starts, step = np.nonzero(neighbours >= 0)
    ends = neighbours[starts, step]
    lengths = np.hypot(*NEIGHBOUR_STEPS.T)[step]

    def paths_from(start: int | np.integer, costs: Array) -> tuple[Array, Array]:
        graph = coo_array((costs, (starts.astype(np.int32), ends)), shape=(len(points), len(points)))
        return dijkstra(graph, directed=False, indices=start, return_predecessors=True)

    first = paths_from(0, lengths)[0].argmax()
    last = paths_from(first, lengths)[0].argmax()
    _, previous = paths_from(first, lengths / (depth[starts] * depth[ends]))  # the middle is cheapest
    path = [last]
    while path[-1] != first:
        path.append(previous[path[-1]])
    width_px = 2 * int(np.median(depth[path]))
    line = _with_centred_end(points[path].astype(float), part, width_px)
    return _with_centred_end(line[::-1], part, width_px)


def _with_centred_end(line: Array, part: Array, width_px: int) -> Array:
    """The furthest point of a square end is its corner. Run straight out through its middle instead."""
    if len(line) <= MIN_ELONGATION * width_px:
        return line
    kept = line[:-width_px]
    heading = kept[-1] - kept[-1 - width_px]
    heading /= np.abs(heading).max()
    end = kept[-1]
    while part[tuple(np.round(end + heading).astype(int))]:
        end = end + heading
    return np.vstack([kept, end])
