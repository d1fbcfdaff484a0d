"""A position on a film."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, int]


class Point(NamedTuple):
    """A position in pixels, with the origin at the centre of the first pixel."""

    row: float
    col: float
