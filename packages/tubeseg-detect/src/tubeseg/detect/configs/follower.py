"""The follower's settings, and the layout of the strip of film that it looks at."""

from dataclasses import dataclass

from tubeseg.core.support.errors import TubesegError
from tubeseg.detect.configs.reaches import checked_reaches

STRIP_PX = (192, 96)
"""A strip's rows and columns. The line comes in at the top, and runs down the middle."""
BEHIND_PX = 48
"""How many of the strip's rows show what has been followed already."""
STRIDE = 2
FAMILIES = ("ett", "tracheostomy", "gastric", "venous")
"""The types whose ends the follower knows by name. It treats all others alike."""
IMAGE_CHANNELS = 4
"""Three of the film, and one that marks the line behind."""
CUE_CHANNELS = len(FAMILIES) + 1
"""Constant planes: the line's family, and whether it is followed backwards, to its entry."""


@dataclass(frozen=True, kw_only=True)
class FollowerConfig:
    """What the follower sees, and how wide it is.

    Attributes
    ----------
    side_px
        Strips are cut from the film at the area of a square with this side: 0.45 mm a pixel on an adult.
    widths
        The channels at strides 2, 4, 8 and 16.
    reaches
        The dilation of each block that is added at stride 16, to tell this line from those beside it.
    """

    side_px: int = 864
    widths: tuple[int, ...] = (16, 32, 48, 64)
    reaches: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "widths", tuple(map(int, self.widths)))
        object.__setattr__(self, "reaches", checked_reaches(self.reaches))
        if not 256 <= self.side_px <= 2048:
            raise TubesegError("side_px must be from 256 to 2048")
        if len(self.widths) != 4 or not all(1 <= width <= 512 for width in self.widths):
            raise TubesegError("widths must be four numbers from 1 to 512")

    @classmethod
    def shipped(cls) -> FollowerConfig:
        """The shipped network."""
        return cls(reaches=(1, 2, 1, 3, 1))
