"""The setting through which a network grows: a dilation for each block that is added at its coarsest."""

from collections.abc import Iterable

from tubeseg.core.support.errors import TubesegError


def checked_reaches(dilations: Iterable[int]) -> tuple[int, ...]:
    """`dilations` as a setting. They may come from a weights file, so their number and size are bounded."""
    reaches = tuple(map(int, dilations))
    if len(reaches) > 16 or not all(1 <= reach <= 16 for reach in reaches):
        raise TubesegError("reaches must be at most 16 numbers from 1 to 16")
    return reaches


def grown_reaches(present: tuple[int, ...], wanted: tuple[int, ...]) -> tuple[int, ...]:
    """The blocks that a network has, and then those of `wanted` that it has not yet come to."""
    return present + wanted[len(present) :]
