"""The scale-recurrent network's settings and outputs."""

from dataclasses import dataclass

from tubeseg.core.support.errors import TubesegError
from tubeseg.detect.configs.reaches import checked_reaches

CLASSES = ("background", "catheter", "text")
DETAILS = ("centerline", "body")
"""The middle of each device's stripe, and the whole of its width."""


@dataclass(frozen=True, kw_only=True)
class SegmenterConfig:
    """Which network, and what it sees.

    Attributes
    ----------
    body
        The encoder and decoder: ``"light"`` or the ``"paper"``'s.
    recurrent
        Three scales joined by a ConvLSTM, or a plain U-Net at full scale.
    types
        The device types that it tells apart. With none, every device is a ``catheter``.
    preprocessing
        ``"filters"``, the paper's ``"clahe"``, or ``"clahe-denoise"``.
    detailed
        Whether the light body ends with the `DETAILS`, at the input's own resolution.
    reaches
        The dilation of each block that the light body adds at its coarsest, to see further along a line.
    """

    body: str = "light"
    recurrent: bool = True
    types: tuple[str, ...] = ()
    preprocessing: str = "filters"
    side_px: int = 512
    detailed: bool = False
    reaches: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "types", tuple(map(str, self.types)))
        object.__setattr__(self, "reaches", checked_reaches(self.reaches))
        if self.body not in ("light", "paper"):
            raise TubesegError(f"body must be light or paper, not {self.body!r}")
        if self.preprocessing not in ("filters", "clahe", "clahe-denoise"):
            raise TubesegError(f"preprocessing must be filters, clahe or clahe-denoise, not {self.preprocessing!r}")
        if (self.detailed or self.reaches) and self.body != "light":
            raise TubesegError("only the light body can be detailed, or have reaches")
        if not (64 <= self.side_px <= 2048 and len(self.types) <= 100):
            raise TubesegError("side_px must be from 64 to 2048, with at most 100 types")

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the network's outputs: each scale's logits, coarse first, and then any details."""
        scales = ("logits_4", "logits_2", "logits_1") if self.recurrent else ("logits_1",)
        return (*scales, "details") if self.detailed else scales

    @classmethod
    def light(cls, types: tuple[str, ...]) -> SegmenterConfig:
        """The shipped network, for these device types."""
        return cls(types=types, detailed=True, reaches=(1, 2, 4, 2))

    @classmethod
    def paper(cls) -> SegmenterConfig:
        """The paper's network exactly, with 5,227,024 parameters."""
        return cls(body="paper", preprocessing="clahe")
